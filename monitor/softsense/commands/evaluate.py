"""`softsense evaluate`."""

from typing import Annotated

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import ModelFile, PluginName, Settings, parse_settings, reads_files
from softsense.commands.train import Group, LabelledFile, LearnerName, ReportFile


@reads_files
def evaluate(
    plugin: PluginName,
    file: LabelledFile,
    read: ReadOptions,
    group: Group = None,
    learner: LearnerName = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Also score learning in service: each row, then its label.")
    ] = False,
    report: ReportFile = None,
    settings: Settings = None,
    model: ModelFile = None,
) -> None:
    """Score a plugin against a file's measured values, beside every learner and the plain baselines."""
    from softsense.commands.evaluation import evaluation
    from softsense.commands.study import check_writable, show

    check_writable(file, report)
    found = evaluation(plugin, parse_settings(settings, model), file, read, group, learner, learn)
    show(f"{plugin} evaluated on {file.name}", *found, report)

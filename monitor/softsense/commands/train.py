"""`softsense train`."""

from pathlib import Path
from typing import Annotated

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import ModelFile, PluginName, Settings, parse_settings, reads_files

LabelledFile = Annotated[Path, typer.Argument(metavar="FILE", help="Inputs with their measured values.")]
Group = Annotated[
    str | None,
    typer.Option(
        "--group",
        metavar="COLUMN",
        help="Hold out the rows of each group together; `time` predicts later rows from earlier ones.",
    ),
]
LearnerName = Annotated[
    str | None, typer.Option("--learner", metavar="NAME", help="A learner, or `auto` for the best validated.")
]
ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Also write a page of tables and plots.")
]


@reads_files
def train(
    plugin: PluginName,
    file: LabelledFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    read: ReadOptions,
    group: Group = None,
    learner: LearnerName = None,
    report: ReportFile = None,
    credit: Annotated[
        str, typer.Option("--credit", metavar="TEXT", help="The data's source, kept in the model file.")
    ] = "",
    settings: Settings = None,
    model: ModelFile = None,
) -> None:
    """Fit a plugin's model to a file, validate it, and write a model file."""
    from softsense.commands.study import Study, check_writable, show
    from softsense.learning.model_file import write_model

    check_writable(file, output, report)
    study = Study(plugin, parse_settings(settings, model), file, read, group, keep_model=False)
    outcome = study.compare(learner, thorough=False)
    fitted = study.model(outcome, credit)
    write_model(fitted, output)
    used = ", ".join(dict.fromkeys(fit.learner for fit in fitted.fits))
    sections = [
        *study.sections(outcome),
        *study.advice(fitted),
        ("", f"Wrote {output} ({used}). Use it with --model, or as the setting `model`."),
    ]
    show(f"{plugin} trained on {file.name}", sections, outcome.chosen, outcome.curves, report)

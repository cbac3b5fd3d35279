"""`softsense relperm`: fit a core's points, and write curves as a SWOF table."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import ModelFile, Settings, parse_settings, reads_files, tell
from softsense.errors import SoftsenseError

relperm = typer.Typer(
    help="Fit relative permeability curves, and write them as SWOF.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Swof = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a SWOF table here.")]
Swi = Annotated[float | None, typer.Option(min=0, max=0.95, help="Irreducible water saturation.")]
TableRows = Annotated[int, typer.Option("--rows", min=3, max=1000, help="Rows from Swi to residual oil.")]

_PHASES = ("krw", "kro")


@relperm.command()
@reads_files
def fit(
    file: Annotated[Path, typer.Argument(help="One core's sw, krw and kro; krw_error and kro_error too.")],
    read: ReadOptions,
    form: Annotated[Literal["corey", "let"], typer.Option(help="LET bends more freely.")] = "corey",
    swi: Swi = None,
    sor: Annotated[float | None, typer.Option(min=0, max=0.8, help="Residual oil saturation.")] = None,
    output: Swof = None,
    rows: TableRows = 21,
) -> None:
    """Fit curves to a core's points, and print them as settings for water_cut."""
    from dataclasses import asdict

    import numpy as np

    from softsense.adapters.files.table import Table
    from softsense.signals import Signal
    from softsense_plugins.physics.relperm_fit import fit_curves
    from softsense_plugins.physics.swof import format_swof

    aliases = {"sw": ("water_saturation",), "krw": (), "kro": ("krow",)}
    aliases |= {f"{phase}_error": (f"{phase}err",) for phase in _PHASES}
    table = Table(file, [Signal(name, "fraction", aliases=also) for name, also in aliases.items()], read)
    if missing := [name for name in ("sw", *_PHASES) if name not in table.sources]:
        raise table.lacks(missing)
    points = table.read()
    tell(table.remarks())
    sw, measured = points["sw"], np.array([points[phase] for phase in _PHASES])
    errors = None
    if all(f"{phase}_error" in points for phase in _PHASES):
        errors = np.array([points[f"{phase}_error"] for phase in _PHASES])
        if not (errors[np.isfinite(measured + sw)] > 0).all():
            raise SoftsenseError(
                "Give every point an error above 0, or leave them out with --map krw_error=."
            )
    rock = fit_curves(sw, measured, form, swi, sor, errors)
    krw_error, kro_error = np.nanmean(np.abs(np.array(rock.at(sw)) - measured), axis=1)
    print(
        f"# The core's Swi is {rock.swi:.3f}. Mean absolute error: krw {krw_error:.4f}, kro {kro_error:.4f}."
    )
    for name, value in ({"sor": rock.sor} | asdict(rock.curves)).items():  # type: ignore[call-overload]
        print(f"{name} = {np.round(value, 4).tolist()}")
    if output:
        output.write_text(format_swof(rock, rows))


@relperm.command()
def export(
    swi: Swi = None,
    settings: Settings = None,
    model: ModelFile = None,
    porosity: Annotated[float | None, typer.Option(min=0.001, max=0.6, help="For a model's curves.")] = None,
    permeability: Annotated[float | None, typer.Option(min=1e-6, help="mD, for a model's curves.")] = None,
    output: Swof = None,
    rows: TableRows = 21,
) -> None:
    """Write the curves that water_cut would use for one rock, with these settings or this model."""
    from softsense.discovery import instantiate
    from softsense_plugins.physics.swof import format_swof
    from softsense_plugins.water_cut import WaterCut
    from softsense_plugins.water_cut.core_model import ANY_VISCOSITIES
    from softsense_plugins.water_cut.export import curves_of_rock

    plugin = instantiate(WaterCut, ANY_VISCOSITIES | parse_settings(settings, model))
    assert isinstance(plugin, WaterCut)
    rock, unlike_the_cores = curves_of_rock(plugin, swi, porosity, permeability)
    if unlike_the_cores:
        tell(["This rock is unlike the model's cores, so its curves are extrapolated."])
    text = format_swof(rock, rows)
    if output:
        output.write_text(text)
    else:
        print(text, end="")

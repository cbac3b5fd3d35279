"""The SWOF keyword of reservoir simulators: rows of Sw, krw, kro and capillary pressure."""

import re
from pathlib import Path

import numpy as np

from softsense.columns import Floats
from softsense.errors import SoftsenseError
from softsense_plugins.physics.relperm import RockCurves, Tabulated

_COLUMNS = 4
_REPEAT = re.compile(r"(\d{1,3})\*(.*)")
_KEYWORD = re.compile(r"[A-Z][A-Z0-9_]*")


def read_swof(path: Path, number: int = 1) -> RockCurves:
    """One table of a file or a whole deck, counting from 1."""
    try:
        tables = _tables(path.read_text(encoding="utf-8-sig", errors="replace"))
        if not 1 <= number <= len(tables):
            raise SoftsenseError(f"there is no SWOF table {number}; it has {len(tables)}, each ended by '/'.")
        return _curves(tables[number - 1])
    except OSError as error:
        raise SoftsenseError(f"{path}: {error.strerror}.") from error
    except SoftsenseError as error:
        raise SoftsenseError(f"{path}: {error}") from error


def format_swof(rock: RockCurves, rows: int = 21) -> str:
    """A table from Swi to residual oil, with a last row at Sw = 1 and no capillary pressure."""
    s = np.linspace(0, 1, rows)
    if isinstance(rock.curves, Tabulated):
        s = rock.curves.s
    table = np.column_stack([rock.swi + s * (1 - rock.swi - rock.sor), *rock.curves(s)]).tolist()
    if round(rock.sor, 6) > 0:
        table.append([1.0, table[-1][1], 0.0])
    lines = (f"  {sw:.6f}  {krw:<12.6g} {kro:<12.6g} 0" for sw, krw, kro in table)
    return "\n".join(["SWOF", "-- Sw        krw          kro          Pc", *lines, "/", ""])


def _tables(text: str) -> list[list[float]]:
    tables: list[list[float]] = []
    values: list[float] = []
    inside = False
    for number, line in enumerate(text.splitlines(), 1):
        data, slash, _ = line.partition("--")[0].partition("/")
        words = data.split()
        if words and _KEYWORD.fullmatch(words[0]):
            inside, values = words[0] == "SWOF", []
        elif inside:
            values += [value for word in words for value in _numbers(word, number)]
            if slash:
                # An empty table stands for a copy of the one before.
                tables += [values] if values else tables[-1:]
                values = []
    return tables


def _numbers(word: str, line: int) -> list[float]:
    """`2*0.5` is 0.5 twice, and `1*` a value left to interpolation."""
    repeat = _REPEAT.fullmatch(word)
    count, text = (int(repeat[1]), repeat[2] or "nan") if repeat else (1, word)
    try:
        return [float(text.upper().replace("D", "E"))] * count
    except ValueError:
        raise SoftsenseError(f"line {line}: {word!r} is not a number.") from None


def _curves(values: list[float]) -> RockCurves:
    if len(values) % _COLUMNS or len(values) < 2 * _COLUMNS:
        raise SoftsenseError("a SWOF table needs two or more rows of Sw, krw, kro and Pc.")
    table = np.reshape(values, (-1, _COLUMNS))[:, :3]
    sw = table[:, 0]
    if np.isnan(table[[0, -1]]).any() or not (np.diff(sw) > 0).all():
        raise SoftsenseError("Sw must rise from row to row, and the first and last rows be written in full.")
    krw, kro = _interpolated(sw, table[:, 1]), _interpolated(sw, table[:, 2])
    if np.nanmin(table) < 0 or np.nanmax(table) > 1:
        raise SoftsenseError("Sw, krw and kro must be fractions from 0 to 1.")
    if (np.diff(krw) < 0).any() or (np.diff(kro) > 0).any() or krw[0] != 0 or kro[-1] != 0:
        raise SoftsenseError("krw must rise from 0 and kro fall to 0. `softsense relperm` fits rough points.")
    if (krw + kro == 0).any():
        raise SoftsenseError(f"neither oil nor water flows at Sw = {sw[np.argmin(krw + kro)]:g}.")
    mobile = slice(int(np.argmax(kro == 0)) + 1)
    sw, krw, kro = sw[mobile], krw[mobile], kro[mobile]
    return RockCurves(Tabulated((sw - sw[0]) / (sw[-1] - sw[0]), krw, kro), float(sw[0]), float(1 - sw[-1]))


def _interpolated(sw: Floats, kr: Floats) -> Floats:
    given = ~np.isnan(kr)
    return np.interp(sw, sw[given], kr[given])

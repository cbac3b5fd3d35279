"""Columns as a LAS 2.0 log."""

import re
from collections.abc import Mapping
from typing import IO
from zlib import crc32

import numpy as np

from softsense.adapters.files.write_csv import number_rows
from softsense.columns import EXTRAPOLATED, GOOD, KEYS, NO_TIME, Columns, Texts, factorise, present, take
from softsense.contract import Output
from softsense.errors import SoftsenseError
from softsense.numbers import LAS_NULL
from softsense.times import format_time

_DECIMALS = 9
_ROWS_AT_ONCE = 20_000
_QUALITY = Output("quality", classes=(GOOD, EXTRAPOLATED))


def _line(mnemonic: str, unit: str, value: object, description: str) -> str:
    value, description = (" ".join(str(text).split()) for text in (value, description.replace(":", ",")))
    unit = re.sub(r"[\s:.]", "", unit.replace("°", "deg"))
    return f"{mnemonic:<24}.{unit:<10} {value:<24} : {description}"


def _mnemonic(name: str) -> str:
    return re.sub(r"\W", "_", name).upper()


def _codes(column: Texts, classes: tuple[str, ...]) -> dict[str, int]:
    """Classes count from 1, present or not. Another word among them, such as a reason in `quality`, has a
    code made from its letters, so as to be the same in every file. Names count in order of appearance.
    """
    words = [word for word in factorise(column)[0] if word is not None]
    codes = {word: code for code, word in enumerate(classes or words, 1)}
    for word in sorted(set(words) - codes.keys()):
        code = 100_000 + crc32(word.encode(errors="replace")) % 900_000
        while code in codes.values():
            code += 1
        codes[word] = code
    return codes


def write_las(stream: IO[bytes], columns: Columns, about: Mapping[str, Output]) -> None:
    """Write one well. `about` has each column's unit, description and classes.

    LAS 2.0 holds only numbers, so a class becomes a code, with its name among the parameters.
    """
    if "depth" not in columns or not present(columns["depth"]).any():
        raise SoftsenseError("A LAS file needs depths; name their column with --map depth=COLUMN:m.")
    columns = take(columns, present(columns["depth"]))
    wells = factorise(columns["asset"])[0] if "asset" in columns else [None]
    if len(wells) > 1:
        raise SoftsenseError(f"A LAS file holds one well and these rows have {len(wells)}; write CSV.")
    curves, legend = {"DEPT": columns["depth"]}, []
    definitions = [_line("DEPT", "m", "", "Depth")]
    for name, column in columns.items():
        if name in KEYS and name != "pass":
            continue
        output = about.get(name) or (_QUALITY if name == "quality" else Output(name))
        mnemonic, description = _mnemonic(name), output.description or name
        if column.dtype == object:
            codes = _codes(column, output.classes)
            legend += [_line(f"{mnemonic}_{n}", "", word, f"{mnemonic} = {n}") for word, n in codes.items()]
            column = np.array([codes.get(word, np.nan) for word in column.tolist()])
            description += " (codes in the parameters)"
        curves[mnemonic] = column.astype(np.float64)
        definitions.append(_line(mnemonic, output.unit, "", description))
    depth = columns["depth"].round(6)
    steps = np.diff(depth)
    step = round(float(steps.mean()), 6) if len(steps) and np.ptp(steps) < 1e-5 else 0
    time = int(columns["time"][0]) if "time" in columns else NO_TIME
    header = [
        "~Version",
        _line("VERS", "", "2.0", "CWLS log ASCII standard"),
        _line("WRAP", "", "NO", "One line per depth step"),
        "~Well",
        _line("STRT", "m", depth[0], "First depth"),
        _line("STOP", "m", depth[-1], "Last depth"),
        _line("STEP", "m", step, "Step; 0 when uneven"),
        _line("NULL", "", LAS_NULL, "Null value"),
        _line("WELL", "", wells[0] or "", "Well"),
        _line("DATE", "", "" if time == NO_TIME else format_time(time), "Log date"),
        *(_line(mnemonic, "", "", "") for mnemonic in ("COMP", "FLD", "LOC", "CTRY", "SRVC", "UWI")),
        "~Curve",
        *definitions,
        "~Parameter",
        *legend,
        "~ASCII\n",
    ]
    text = "\n".join(header)
    stream.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    for start in range(0, len(depth), _ROWS_AT_ONCE):
        part = [curve[start : start + _ROWS_AT_ONCE].round(_DECIMALS) for curve in curves.values()]
        rows = number_rows([np.where(np.isfinite(curve), curve, LAS_NULL) for curve in part])
        stream.write("\n".join([*rows, ""]).replace(",", " ").encode())

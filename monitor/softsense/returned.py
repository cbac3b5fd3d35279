"""Holds what a plugin returns to what it declared."""

from collections.abc import Mapping, Sequence, Set

import numpy as np

from softsense.columns import Columns
from softsense.contract import Output, Plugin
from softsense.errors import ContractError, did_you_mean


def as_columns(plugin: Plugin, method: str, returned: object, size: int) -> Columns:
    """Arrays of one value a row, or of one for all rows."""
    if not isinstance(returned, dict | Mapping):
        example = next((output.name for output in plugin.spec().outputs), "name")
        raise ContractError(
            f"{type(plugin).__name__}.{method} returns {type(returned).__name__}, not a dict. "
            f'End it with: return {{"{example}": values}}.'
        )
    columns = {name: np.asarray(column) for name, column in returned.items()}
    for name, column in columns.items():
        if column.ndim and column.shape != (size,) and ":" not in str(name):
            if column.shape != (size, 1):
                raise ContractError(
                    f"{type(plugin).__name__}.{method} returns {name!r} with shape {column.shape} for "
                    f"{size} rows. Return one value a row."
                )
            columns[name] = column[:, 0]
    return columns


class Names:
    """An output may be left out, as by a model that was not trained for it, but not misspelt or halved."""

    def __init__(self, plugin: Plugin, outputs: Sequence[Output]) -> None:
        self._plugin = type(plugin).__name__
        self._outputs = outputs
        self._declared = {name for output in outputs for name in output.columns}

    def check(self, returned: Set[str]) -> None:
        if self._declared <= returned:
            return
        for name in sorted(map(str, returned - self._declared - {"quality"})):
            if ":" not in name:
                absent = sorted(self._declared - returned)
                hint = did_you_mean(name, absent) or f" It leaves out {', '.join(absent)}."
                raise ContractError(f"{self._plugin} returns {name!r} without declaring it.{hint}")
        for output in self._outputs:
            lacking = [name for name in output.columns if name not in returned]
            if 0 < len(lacking) < len(output.columns):
                raise ContractError(
                    f"{self._plugin} declares {output.name!r} with an interval, and does not return "
                    f"{' or '.join(map(repr, lacking))}. Add what is missing, or drop interval=True."
                )

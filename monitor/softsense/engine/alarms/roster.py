"""Numbers assets, so that their state can live in arrays and be stored a page at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Ints

PAGE = 128


class Roster:
    def __init__(self) -> None:
        self.names: list[str] = []
        self._codes: dict[str, int] = {}
        self._changed = np.zeros(0, dtype=bool)

    @property
    def capacity(self) -> int:
        return len(self._changed) * PAGE

    def codes(self, assets: Sequence[str]) -> Ints:
        """Each asset's number. New ones are numbered in order of appearance."""
        try:
            return np.fromiter(map(self._codes.__getitem__, assets), np.int64, len(assets))
        except KeyError:
            for asset in assets:
                if self._codes.setdefault(asset, len(self.names)) == len(self.names):
                    self.names.append(asset)
            self._changed = grown(self._changed, -(-len(self.names) // PAGE), False)
            return self.codes(assets)

    def find(self, asset: str) -> int | None:
        return self._codes.get(asset)

    def touch(self, codes: Ints | int) -> None:
        self._changed[codes // PAGE] = True

    def touched(self) -> Iterator[tuple[int, slice]]:
        """The pages that were touched since the last call."""
        for page in self._changed.nonzero()[0].tolist():
            self._changed[page] = False
            yield page, slice(page * PAGE, min((page + 1) * PAGE, len(self.names)))


def grown(array: NDArray[Any], size: int, fill: float) -> NDArray[Any]:
    if len(array) >= size:
        return array
    return np.concatenate([array, np.full((size - len(array), *array.shape[1:]), fill, dtype=array.dtype)])

"""All that one asset has learnt for one model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from softsense.columns import Columns, Floats
from softsense.learning.judge import HELD
from softsense.learning.track import Track
from softsense.packing import pack, unpack

_KEPT_LESSONS = 200
_SETTLED_AT_ONCE = 50
_KEPT_VERSIONS = 100


@dataclass(frozen=True)
class Lesson:
    """A labelled row, kept in order to learn it again."""

    time: int
    predicted_at: int
    now: int
    frozen: bool
    inputs: Columns
    labels: Columns

    def packed(self) -> bytes:
        tables = [
            {name: column.tolist()[0] for name, column in t.items()} for t in (self.inputs, self.labels)
        ]
        return pack([self.time, self.predicted_at, self.now, self.frozen, *tables])

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        time, predicted_at, now, frozen, inputs, labels = unpack(data)
        return cls(time, predicted_at, now, frozen, _one_row(inputs), _one_row(labels))


def _one_row(values: dict[str, Any]) -> Columns:
    return {
        name: np.array([value], dtype=object if value is None or isinstance(value, str) else None)
        for name, value in values.items()
    }


@dataclass
class AssetLearning:
    tracks: dict[str, Track]
    lessons: dict[int, bytes] = field(default_factory=dict)
    """The latest, packed, by label key in order of arrival."""
    versions: list[tuple[int, Floats]] = field(default_factory=list)
    """The latest terms that answered, each with the count of readings after which it did."""
    settled_before: int = -1
    """A row predicted before this count may have taught a label that is no longer kept."""
    now: int = 0
    frozen: bool = False
    own_start: bytes | None = None
    """For a plugin that learns by itself: its snapshot before the kept lessons."""
    has_answered: bool = False

    def publish(self, terms: Floats) -> None:
        if self.versions and self.versions[-1][0] == self.now:
            self.versions.pop()
        self.versions = [*self.versions[-_KEPT_VERSIONS:], (self.now, terms)]

    def terms_at(self, count: int) -> Floats | None:
        """The terms that answered at this count of readings, or the oldest kept. None if none had."""
        older = (terms for since, terms in reversed(self.versions) if since < count)
        return next(older, self.versions[0][1] if len(self.versions) > _KEPT_VERSIONS else None)

    def held(self) -> set[tuple[str, int]]:
        """The output and key of each label that is held aside."""
        tracks = self.tracks.items()
        return {
            (name, key) for name, track in tracks for key, status in track.status.items() if status == HELD
        }

    def overflow(self) -> list[int]:
        """The keys of the lessons that there is no more room for."""
        full = len(self.lessons) >= _KEPT_LESSONS + _SETTLED_AT_ONCE
        return list(self.lessons)[:_SETTLED_AT_ONCE] if full else []

    def settle(self, keys: Iterable[int]) -> None:
        settled = {key: Lesson.unpacked(self.lessons.pop(key)).predicted_at for key in keys}
        self.settled_before = max(self.settled_before, *settled.values())
        for track in self.tracks.values():
            track.settle(settled)

    def snapshot(self) -> dict[str, Any]:
        return vars(self) | {
            "tracks": {name: track.snapshot() for name, track in self.tracks.items()},
            "lessons": list(self.lessons.items()),
            "versions": [[since for since, _ in self.versions], np.array([t for _, t in self.versions])],
        }

    def restore(self, state: dict[str, Any]) -> None:
        for name, track in self.tracks.items():
            track.restore(state["tracks"][name])
        self.lessons = dict(state["lessons"])
        self.versions = list(zip(*state["versions"], strict=True))
        for name in ("settled_before", "now", "frozen", "own_start", "has_answered"):
            setattr(self, name, state[name])

"""A file's rows as messages."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from softsense.adapters.decode.source import DEFAULT_ASSET
from softsense.adapters.files.options import ReadOptions
from softsense.adapters.files.readings import readings
from softsense.adapters.files.table import Table
from softsense.adapters.notify import topic_level
from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY, Signal
from softsense.signals.vocabulary import Vocabulary
from softsense.times import format_time


class Recording:
    """Known signals go out under the glossary's names and units, and other numbers under their headers."""

    def __init__(self, path: Path, options: ReadOptions, topic: str | None) -> None:
        known = Vocabulary(GLOSSARY.values())
        first = Table(path, GLOSSARY.values(), options)
        taken = {mapped.column for mapped in options.map.values()}
        others = [name for name in first.numeric_headers if name not in taken and not _binds(known, name)]
        self.table = Table(path, [*GLOSSARY.values(), *map(Signal, others)], options)
        kinds = {GLOSSARY[name].kind for name in self.table.sources if name in GLOSSARY}
        usual = (
            "field/{asset}/log" if "log" in kinds else "plant/{asset}/coal" if kinds == {"sample"} else None
        )
        self._topic = topic or usual or "plant/{asset}/boiler"
        self._has_times = "time" in self.table.sources

    def messages(self, rate: float | None) -> Iterator[tuple[float, str, Any]]:
        numbers = count()
        for chunk in self.table.chunks():
            for row in readings(chunk, DEFAULT_ASSET, 0):
                due = next(numbers) / rate if rate else 0.0
                keys = {"sample": row.sample, "pass": row.log_pass, "depth": row.depth}
                keys = {name: value for name, value in keys.items() if value is not None}
                # One time for rows that nothing else tells apart would make each a correction of the last.
                if row.time is not None and (self._has_times or keys):
                    keys["time"] = format_time(row.time)
                topic = self._topic.replace("{asset}", topic_level(row.asset))
                values = dict(zip(row.signals, row.values, strict=True))
                if "{signal}" not in topic:
                    yield due, topic, keys | values
                    continue
                for name, value in values.items():
                    # A topic cannot hold the # that ends some control systems' tag names.
                    yield (
                        due,
                        topic.replace("{signal}", topic_level(name.rstrip("#"))),
                        keys | {"value": value},
                    )


def _binds(vocabulary: Vocabulary, header: str) -> bool:
    try:
        return vocabulary.bind(header) is not None
    except SoftsenseError:
        return True

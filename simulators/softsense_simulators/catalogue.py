"""The simulators by name."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from softsense.columns import Columns
from softsense_simulators import cores, laboratory, logging_tool, plant, prospects

STREAMS = ("laboratory", "plant", "well")
TABLES: dict[str, Callable[[int], Columns]] = {
    "cores": cores.table,
    "layers": logging_tool.table,
    "prospects": lambda seed: prospects.table(seed, 120),
}


def stream(name: str, seed: int, day: float, asset: str | None = None) -> Iterator[tuple[float, str, Any]]:
    """Messages from now on: seconds to wait until, topic and payload."""
    start = datetime.now(UTC)
    options: dict[str, Any] = {"assets": (asset,)} if asset else {}
    if name == "well":
        return logging_tool.messages(seed, start, **options)
    if name == "plant":
        return plant.messages(seed, start, day=day, period=min(max(day / 600, 0.5), 5), **options)
    return laboratory.messages(seed, start, day=day, **options)

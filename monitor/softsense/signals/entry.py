"""One entry of the glossary."""

from dataclasses import dataclass
from math import inf
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["sample", "tag", "log"]
"""A `sample` signal is part of one laboratory analysis, a `tag` holds by itself in time, and a `log`
curve belongs to one depth."""


@dataclass(frozen=True)
class Signal:
    name: str
    unit: str = ""
    kind: Kind = "sample"
    description: str = ""
    valid: tuple[float, float] = (-inf, inf)
    aliases: tuple[str, ...] = ()
    """In order of preference, for a file that has several."""
    hold: float | None = None
    text: bool = False

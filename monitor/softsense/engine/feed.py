"""A plugin's input, completed from the glossary."""

from dataclasses import dataclass, replace
from math import inf

from softsense.columns import KEYS, SECOND
from softsense.contract import Input, Output
from softsense.signals import GLOSSARY, Kind, Signal
from softsense.signals.coal_report import spellings
from softsense.signals.units import conversion

DEFAULT_TAG_HOLD = 300.0
FOREVER = 2**62


@dataclass(frozen=True)
class Feed:
    declared: Input
    signal: Signal
    """What is read, in the unit in which it travels."""
    column: str
    """Its name in a joined frame: the signal's, with the window if it has one."""
    valid: tuple[float, float]
    scale: float
    offset: float
    hold: int
    delay: int
    average: int
    frozen_after: int
    """These four are in nanoseconds."""

    @property
    def required(self) -> bool:
        return not self.declared.optional and self.declared.either is None

    @property
    def sources(self) -> frozenset[str]:
        """The signals of which any one supplies it."""
        return frozenset(spellings(self.signal.name))


def resolve(declared: Input, upstream_kind: Kind | None = None, upstream_unit: str = "") -> Feed:
    name = declared.signal or declared.name
    known = GLOSSARY.get(name)
    if known is None:
        timed = declared.hold is not None or declared.average
        kind: Kind = "log" if name == "depth" else upstream_kind or ("tag" if timed else "sample")
        known = Signal(name, "m" if name == "depth" else upstream_unit or declared.unit or "", kind)
    signal = replace(
        known,
        kind=declared.kind or known.kind,
        aliases=(*declared.aliases, *known.aliases),
        text=declared.text or known.text or (name in KEYS and name != "depth"),
    )
    scale, offset = 1.0, 0.0
    if declared.unit and declared.unit != signal.unit:
        inverse, shift = conversion(declared.unit, signal.unit)
        scale, offset = 1 / inverse, -shift / inverse
    valid = signal.valid
    if declared.valid:
        valid = ((declared.valid[0] - offset) / scale, (declared.valid[1] - offset) / scale)
    hold = declared.hold if declared.hold is not None else signal.hold
    if hold is None:
        hold = DEFAULT_TAG_HOLD if signal.kind == "tag" else inf
    windowed = signal.kind == "tag" and (declared.delay or declared.average)
    return Feed(
        declared,
        signal,
        f"{name}@{declared.delay}~{declared.average}" if windowed else name,
        valid,
        scale,
        offset,
        hold=int(min(hold * SECOND, FOREVER)),
        delay=int(declared.delay * SECOND),
        average=int(declared.average * SECOND),
        frozen_after=int((declared.frozen_after or 0) * SECOND),
    )


def label_outputs(outputs: tuple[Output, ...], inputs: tuple[Input, ...]) -> tuple[Output, ...]:
    """The outputs whose measured values are labels."""
    taken = {declared.name for declared in inputs}
    has_main = any(output.interval for output in outputs)
    return tuple(
        output
        for output in outputs
        if output.name not in taken
        and (output.learn if output.learn is not None else not output.text and output.interval == has_main)
    )

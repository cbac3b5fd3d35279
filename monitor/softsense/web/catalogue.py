"""What the page needs to know of the configured models. It all comes from their declarations."""

from dataclasses import dataclass
from functools import lru_cache

from softsense.agent.setup import Setup
from softsense.columns import SECOND
from softsense.contract import Output
from softsense.engine.engine import HEALTH
from softsense.engine.model import Model
from softsense.records import INPUT

LONGEST_FRESH = 7 * 86400 * SECOND
_ORDER = ("log", "tag", "sample")
_WORDS = {
    "co": "CO", "co2": "CO₂", "o2": "O₂", "cv": "CV", "temp": "temperature", "kh": "kh",
    "sw": "Sw", "swi": "Swi", "krw": "krw", "kro": "kro", "t250": "T250", "nox": "NOx",
    "sio2": "SiO₂", "al2o3": "Al₂O₃", "fe2o3": "Fe₂O₃", "cao": "CaO", "mgo": "MgO", "na2o": "Na₂O",
    "k2o": "K₂O", "tio2": "TiO₂", "so3": "SO₃", "ad": "air dried",
}  # fmt: skip


@dataclass(frozen=True)
class Shown:
    """A model that has results of its own."""

    name: str
    kind: str
    """`tag`, `sample` or `log`; or `layers`, when its results are intervals of a log."""
    outputs: tuple[Output, ...]
    inputs: tuple[Output, ...]
    """The numbers that a sample or log row came from, named as the history stores them."""
    headline: tuple[Output, ...]
    """The first main estimate and the first class; or, of a classifier, the class and its first number."""
    intervals: str
    """The measurement of its zones or layers, if any."""
    interval_outputs: tuple[Output, ...]
    fresh_for: int
    """A result is stale once the engine would no longer hold the inputs that it came from."""


@lru_cache(maxsize=1024)
def label(name: str) -> str:
    """
    >>> label("loss_co"), label("krw"), label("softening_temp")
    ('Loss CO', 'krw', 'Softening temperature')
    """
    first, *rest = name.removeprefix(INPUT).split("_")
    return " ".join([_WORDS.get(first, first[:1].upper() + first[1:]), *(_WORDS.get(w, w) for w in rest)])


def models_of(setup: Setup, asset: str) -> list[Shown]:
    return _shown(setup.crews.of(asset))


def followed(setup: Setup) -> set[str]:
    """The measurements whose latest rows the page shows."""
    return {model.name for model in setup.crews.models if model.stored} | {HEALTH}


@lru_cache(maxsize=16)
def _shown(crew: tuple[Model, ...]) -> list[Shown]:
    ordered = sorted(crew, key=lambda model: _ORDER.index(model.wiring.kind))
    return [_describe(model) for model in ordered if model.stored]


def _describe(model: Model) -> Shown:
    spec, wiring = model.spec, model.wiring
    outputs = spec.outputs or spec.summary_outputs
    classes = [output for output in outputs if output.text and output.name.endswith("class")][:1]
    # A layer plugin's first outputs say where a layer is, and not what it is.
    estimates = [o for o in outputs if not o.text and o.name not in ("top", "bottom")]
    banded = [output for output in estimates if output.interval]
    holds = [
        feed.hold for feed in model.feeds if feed.signal.kind == wiring.kind and not feed.declared.optional
    ]
    return Shown(
        model.name,
        wiring.kind if spec.outputs else "layers",
        outputs,
        tuple(
            Output(
                INPUT + feed.declared.name, feed.declared.unit or feed.signal.unit, feed.signal.description
            )
            for feed in model.feeds
            if not feed.signal.text
        ),
        tuple(banded[:1] + classes if banded else classes + estimates[:1]) or outputs[:1],
        (f"{model.name}_{spec.summary_name}" if spec.outputs else model.name) if spec.summary_outputs else "",
        spec.summary_outputs,
        min([LONGEST_FRESH, *filter(None, holds)]),
    )

"""The coals at hand, and the properties of any blend of them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from softsense.columns import (
    EXTRAPOLATED,
    GOOD,
    Columns,
    Floats,
    Texts,
    answered,
    blank,
    present,
    size_of,
    texts,
)
from softsense.discovery import create_plugin
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError, did_you_mean
from softsense.signals import Signal
from softsense.signals.coal_report import AS_RECEIVED, first_known, harmonise
from softsense_plugins.physics.coal import co2_factor, latent_heat

MOST_COALS = 100
ELEMENTS = ("carbon", "hydrogen", "nitrogen", "oxygen")
BY_MASS = ("price", "moisture", "ash", "volatile_matter", "sulfur", *ELEMENTS, "gross_cv", "net_cv")
"""What averages by mass, as received."""
BY_ASH = ("sio2", "al2o3", "fe2o3", "cao", "mgo", "na2o", "k2o", "tio2", "so3")

_PLUGINS = ("coal_elements", "heating_value", "ignition", "slagging")
_SHOWN = {
    "ignition": ("ignition_index", "ignition_class", "burnout_index", "burnout_class", "fuel_ratio"),
    "slagging": (
        *("softening_temp", "softening_temp_low", "softening_temp_high", "slagging_class", "slagging_risk"),
        *("slagging_index", "base_acid_ratio", "fouling_index", "fouling_class"),
    ),
}
_OWN_SIGNALS = (
    Signal("coal", aliases=("name", "coal name", "mine", "supplier", "煤种", "名称"), text=True),
    Signal("share", "%", aliases=("proportion", "percent", "配比", "比例")),
    Signal("min_share", "%", aliases=("minimum share",)),
    Signal("max_share", "%", aliases=("maximum share",)),
    Signal("price", aliases=("cost", "价格", "单价")),
)


class Models:
    """The four coal plugins, with `settings` by plugin name."""

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        settings = settings or {}
        for name, given in settings.items():
            if name not in _PLUGINS or not isinstance(given, dict):
                raise SoftsenseError(
                    f"Write a setting as PLUGIN.KEY, with one of {', '.join(_PLUGINS)}; {name!r} is not that."
                    + did_you_mean(name, set(_PLUGINS) - {name})
                )
        self.runs = {name: TableRun(create_plugin(name, settings.get(name, {}))) for name in _PLUGINS}

    @property
    def signals(self) -> list[Signal]:
        """What to read from a file of coals."""
        labels = TableRun(self.runs["coal_elements"].model.plugin, learn=True).signals
        read = (signal for run in self.runs.values() for signal in run.signals)
        return list({signal.name: signal for signal in (*_OWN_SIGNALS, *read, *labels)}.values())


class Stock:
    """One row a coal. What was not measured is predicted for each coal by itself, before any blending."""

    def __init__(self, columns: Columns, models: Models) -> None:
        self._runs, self._given, self.size = models.runs, columns, size_of(columns)
        if not 0 < self.size <= MOST_COALS:
            raise SoftsenseError(
                f"A blend takes 1 to {MOST_COALS} coals, one a row; there are {self.size:,}."
            )
        named = next(
            (columns[key] for key in ("coal", "sample", "asset") if key in columns), texts(self.size)
        )
        self.names: list[str] = [name or f"coal {row}" for row, name in enumerate(named, 1)]

        estimates = self._runs["coal_elements"].feed(columns)
        self._require(answered(estimates["quality"]), estimates["quality"])
        self._require(estimates["basis"] == AS_RECEIVED, "shares are as received, so give its total moisture")
        heating = self._runs["heating_value"].feed(columns)
        self.extrapolated = (estimates["quality"] != GOOD) | (heating["quality"] != GOOD)
        measured = harmonise(columns, self.size)[0]
        self.values = values = {name: measured.get(name, blank(self.size)) for name in (*BY_MASS, *BY_ASH)}
        for signal in models.signals:
            if signal.name in values:
                low, high = signal.valid
                self._require(
                    ~((values[signal.name] < low) | (values[signal.name] > high)), f"impossible {signal.name}"
                )
        for name in ELEMENTS:
            values[name] = first_known(values[name], estimates[name])
        latent = latent_heat(values["hydrogen"], values["moisture"])
        values["net_cv"] = first_known(
            values["net_cv"], first_known(values["gross_cv"] - latent, heating["net_cv"])
        )
        values["gross_cv"] = first_known(values["gross_cv"], values["net_cv"] + latent)

    def _require(self, sound: Any, reasons: str | Texts) -> None:
        if not sound.all():
            row = int(sound.argmin())
            reason = reasons if isinstance(reasons, str) else reasons[row]
            raise SoftsenseError(f"{self.names[row]}: {reason}. Mend that row or take it out.")

    def column(self, name: str, default: float) -> Floats:
        """A column of shares, with `default` for its blanks."""
        values = first_known(self._given.get(name, blank(self.size)), np.full(self.size, default))
        self._require(values >= 0, f"its {name} is negative")
        return values

    def shares(self, stated: Sequence[str] = ()) -> Floats:
        """From `COAL=PARTS` texts, or else the column `share`; scaled to add up to 1."""
        parts = np.zeros(self.size) if stated else self.column("share", 0)
        for text in stated:
            name, _, number = map(str.strip, text.rpartition("="))
            if self.names.count(name) != 1 or not re.fullmatch(r"(\d{1,12}\.?\d*|\.\d+) *%?", number):
                raise SoftsenseError(
                    f"--share {text!r} must name one coal and its parts by mass, as in '{self.names[0]}=60'. "
                    f"The coals are: {', '.join(self.names)}."
                )
            parts[self.names.index(name)] = float(number.rstrip("%"))
        if not parts.any():
            raise SoftsenseError(
                "No coal has a share. Add a column `share`, give --share COAL=PARTS, "
                "or give --limit to have the cheapest blend found."
            )
        return parts / float(parts.sum())

    def blends(self, shares: Floats, analyses: Columns | None = None) -> Columns:
        """One row for each row of `shares`, which add up to 1.

        A property is blank when a coal in the blend lacks it. Indices are worked out again from the blended
        analysis, since they do not average.
        """
        ash = shares * self.values["ash"]
        with np.errstate(invalid="ignore"):
            ash /= ash.sum(axis=1, keepdims=True)
        mixed = {name: _mean(shares, self.values[name]) for name in BY_MASS}
        mixed |= {name: _mean(ash, self.values[name]) for name in BY_ASH}
        found = mixed | {
            "price_per_gj": mixed["price"] / mixed["net_cv"],
            "co2_factor": co2_factor(mixed["carbon"], mixed["net_cv"]),
        }
        extrapolated = shares @ self.extrapolated > 0
        for plugin, names in _SHOWN.items():
            result = self._runs[plugin].feed(analyses or mixed)
            found |= {name: result[name] for name in names}
            extrapolated |= result["quality"] == EXTRAPOLATED
        found["slagging_class"] = np.where(
            present(found["slagging_class"]), found["slagging_class"], "unknown"
        )
        return found | {"quality": np.array([GOOD, EXTRAPOLATED], dtype=object)[extrapolated.astype(int)]}

    def report(self, shares: Floats) -> Columns:
        """The blend, and under it each coal alone, as a mill that grinds only that coal would burn it."""
        blend, alone = self.blends(shares[None]), self.blends(np.eye(self.size), self._given)
        table = {"coal": np.array(["blend", *self.names], dtype=object), "share": np.r_[100, 100 * shares]}
        table |= {name: np.concatenate([blend[name], alone[name]]) for name in blend}
        known = {name: column for name, column in table.items() if present(column).any()}
        return {name: column if column.dtype == object else column.round(4) for name, column in known.items()}


def _mean(weights: Floats, values: Floats) -> Floats:
    mean: Floats = np.where(weights == 0, 0, weights * values).sum(axis=1)
    return mean

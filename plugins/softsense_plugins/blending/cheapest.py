"""Finds the cheapest blend within limits."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linprog, minimize

from softsense.columns import Floats, Mask
from softsense.errors import SoftsenseError, did_you_mean
from softsense_plugins.blending.stock import BY_MASS, Stock

_LIMIT = re.compile(r"\s*(\w+)\s*([<>])=?\s*(-?(?:\d+\.?\d*|\.\d+))\s*")
_TRIALS, _STARTS = 3000, 4
_STEP = 1e-6
_INSIDE = 1e-5
"""The search aims this far inside a limit, as a share of the property's range, and so ends within it."""


class Limit(NamedTuple):
    name: str
    sign: float
    """1 for a least value and -1 for a greatest."""
    value: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """
        >>> Limit.parse("sulfur <= 1.2")
        Limit(name='sulfur', sign=-1, value=1.2)
        """
        if not (match := _LIMIT.fullmatch(text)):
            raise SoftsenseError(
                f"--limit {text!r} is not like 'sulfur<=1.2' or 'net_cv>=21'. Keep the quotes."
            )
        return cls(match[1].lower(), 1 if match[2] == ">" else -1, float(match[3]))

    def __str__(self) -> str:
        return f"{self.name}{'>=' if self.sign > 0 else '<='}{self.value:g}"

    def margin(self, values: Floats) -> Floats:
        """Not negative where the limit is met."""
        return self.sign * (values - self.value)


def cheapest(stock: Stock, limits: Sequence[Limit], per_heat: bool = False) -> Floats:
    """The shares, adding up to 1, that cost least for a tonne or for a GJ of net heat.

    Limits on what averages by mass make a linear programme, whose answer is exact. The others are met by
    local searches from the best of many trial blends.
    """
    search = _Search(stock, limits, per_heat)
    shares = search.linear([limit for limit in limits if limit.name in BY_MASS])
    if shares is not None and not search.meets(shares[None])[0]:
        shares = search.nonlinear(shares)
    if shares is None:
        raise SoftsenseError(f"No blend was found that meets the limits. {search.explain()}")
    return shares


class _Search:
    def __init__(self, stock: Stock, limits: Sequence[Limit], per_heat: bool) -> None:
        self.stock, self.limits = stock, limits
        self.alone = alone = stock.blends(np.eye(stock.size))
        numbers = [name for name, column in alone.items() if column.dtype != object]
        self.least, self.most = stock.column("min_share", 0) / 100, stock.column("max_share", 100) / 100
        for name in ("price", *(limit.name for limit in limits)):
            if name not in numbers:
                raise SoftsenseError(
                    f"No limit on {name!r}.{did_you_mean(name, numbers)} Choose: {', '.join(numbers)}."
                )
            if (unknown := np.isnan(alone[name])).any():
                raise SoftsenseError(
                    f"The {name} of {stock.names[unknown.argmax()]} is unknown. Complete its row or drop it."
                )
        if self.least.sum() > 1 + 1e-9 or self.most.sum() < 1 - 1e-9 or (self.least > self.most).any():
            raise SoftsenseError("No shares between min_share and max_share add up to 100; both are in %.")
        self.price = alone["price"] / (np.abs(alone["price"]).max() or 1)
        self.amount = alone["net_cv"] / alone["net_cv"].max() if per_heat else np.ones(stock.size)
        self.ranges = np.array([np.ptp(alone[limit.name]) + 1e-3 for limit in limits])

    def cost(self, shares: Floats) -> Floats:
        cost: Floats = (shares @ self.price) / (shares @ self.amount)
        return cost

    def margins(self, shares: Floats) -> Floats:
        """A column a limit."""
        found = self.stock.blends(shares / shares.sum(axis=1, keepdims=True))
        margins = np.array([limit.margin(found[limit.name]) for limit in self.limits])
        scaled: Floats = margins.reshape(-1, len(shares)).T / self.ranges
        return np.where(np.isnan(scaled), -1, scaled)

    def meets(self, shares: Floats) -> Mask:
        bounded = (shares >= self.least - 1e-7) & (shares <= self.most + 1e-7)
        return np.asarray(np.hstack([self.margins(shares) >= -1e-7, bounded]).all(axis=1))

    def linear(self, limits: Sequence[Limit], objective: Floats | None = None) -> Floats | None:
        """Solve for the tonnes in one unit of `amount`, in which a cost per GJ is linear too."""
        each = np.eye(self.stock.size)
        margins = [limit.margin(self.alone[limit.name]) for limit in limits]
        rows = np.vstack([*margins, each - self.least[:, None], self.most[:, None] - each])
        costs = self.price if objective is None else objective
        solved = linprog(costs, A_ub=-rows, b_ub=np.zeros(len(rows)), A_eq=[self.amount], b_eq=[1])
        return _tidy(solved.x) if solved.success else None

    def _trials(self, limits: Sequence[Limit]) -> Floats:
        """Mixtures of the corners of the region that the linear limits leave."""
        random, size = np.random.default_rng(0), self.stock.size
        directions = np.vstack([-np.eye(size), random.normal(size=(30, size))])
        found = (self.linear(limits, direction) for direction in directions)
        corners = np.unique([corner for corner in found if corner is not None], axis=0)
        weights = random.dirichlet(np.full(len(corners), min(1, 2 / len(corners))), _TRIALS)
        return np.vstack([corners, weights @ corners])

    def nonlinear(self, unlimited: Floats) -> Floats | None:
        trials = self._trials([limit for limit in self.limits if limit.name in BY_MASS])
        shortfall = np.maximum(-self.margins(trials), 0).sum(axis=1)
        starts = np.vstack([unlimited, trials[np.lexsort((self.cost(trials), shortfall))[:_STARTS]]])
        found = np.vstack([starts, *map(self._descend, starts)])
        found = found[self.meets(found)]
        return found[self.cost(found).argmin()] if len(found) else None

    def _descend(self, start: Floats) -> Floats:
        steps = np.vstack([np.zeros(len(start)), _STEP * np.eye(len(start))])

        def slopes(shares: Floats) -> Floats:
            margins = self.margins(shares + steps)
            return np.asarray((margins[1:] - margins[0]).T / _STEP)

        constraints = [
            {"type": "eq", "fun": lambda shares: shares.sum() - 1},
            {"type": "ineq", "fun": lambda shares: self.margins(shares[None])[0] - _INSIDE, "jac": slopes},
        ]
        bounds = list(zip(self.least, self.most, strict=True))
        solved = minimize(self.cost, start, method="SLSQP", bounds=bounds, constraints=constraints, tol=1e-9)
        return _tidy(solved.x)

    def explain(self) -> str:
        reach = self.stock.blends(self._trials([]))
        for limit in self.limits:
            margins = limit.margin(reach[limit.name])
            if not (margins >= 0).any():
                nearest = reach[limit.name][np.nanargmax(margins)]
                return f"The nearest to {limit} is about {nearest:.4g}; loosen it or add another coal."
        return "Each can be met alone but not with the others; loosen one or add another coal."


def _tidy(amounts: Floats) -> Floats:
    amounts = np.where(amounts < 1e-9, 0, amounts)
    shares: Floats = amounts / amounts.sum()
    return shares

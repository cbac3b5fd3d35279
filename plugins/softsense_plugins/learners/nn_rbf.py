"""The nearest-neighbour clustering RBF network of Wang, Tan, Shi, Li, Cheng and Luo."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from softsense.columns import Floats, Ints
from softsense_plugins.learners.clustering import Clusters, founders
from softsense_plugins.learners.estimator import OnlineRegressor, numbers, require, spread
from softsense_plugins.learners.width_search import held_out_estimates

MOST_SEARCH_ROWS = 5000


class NNRBF(OnlineRegressor):
    """One pass of clustering on inputs scaled to [0, 1], then f(x) = Σ A g(x) / Σ B g(x).

    width: σ, for all outputs or one each. By default each output takes the best of `widths`.
    widths: the candidates; by default 20, from 0.5 % to 50 % of the diagonal of the scaled inputs.
    max_centres: the cap. A search passes over widths that would need more.
    forgetting: what each row's weight is multiplied by when another arrives.
    search_rows: the search uses a seeded sample of at most this many rows.

    `widths_` holds each output's σ. `width_errors_` is the curve: `width` (candidates), `mse` and `mae`
    (candidates by outputs), left out by group when `fit` is given groups. It is None without a search.

    >>> NNRBF(width=0.1).fit([[0.0], [0.5], [10.0]], [1.0, 3.0, 7.0]).predict([[0.2], [99.0]]).round(6)
    array([2., 7.])
    """

    splits_work = True

    widths_: Floats
    width_errors_: dict[str, Floats] | None
    networks_: list[dict[str, Any]]

    def __init__(
        self,
        width: float | Sequence[float] | None = None,
        widths: Sequence[float] | None = None,
        max_centres: int = 2000,
        forgetting: float = 1.0,
        warm_up: int = 200,
        search_rows: int = 1500,
        random_state: int | None = 0,
    ) -> None:
        self.width = width
        self.widths = widths
        self.max_centres = max_centres
        self.forgetting = forgetting
        self.warm_up = warm_up
        self.search_rows = search_rows
        self.random_state = random_state

    @property
    def n_centres_(self) -> Ints:
        """The number of centres behind each output."""
        sizes = {network["width"]: len(network["centres"]) for network in self.networks_}
        return np.array([sizes[width] for width in self.widths_])

    def _fit(self, inputs: Floats, targets: Floats, groups: Ints | None) -> None:
        self.offset_ = inputs.min(axis=0)
        self.scale_ = spread(np.ptp(inputs, axis=0), self.offset_)
        scaled, outputs = self._scaled(inputs), targets.shape[1]
        self.width_errors_ = None
        if self.width is None:
            self.widths_ = self._search(scaled, targets, groups)
        else:
            given = _positive(self.width, "width")
            require(
                len(given) in (1, outputs), f"width must be one number, or one for each of {outputs} outputs."
            )
            self.widths_ = np.resize(given, outputs)
        # Centres depend on the width alone, so outputs of equal width share a network.
        self.networks_ = [
            vars(Clusters(float(width), scaled[:0].copy(), np.empty(0), np.empty((0, int(sharing)))))
            for width, sharing in zip(*np.unique(self.widths_, return_counts=True), strict=True)
        ]
        self._update(scaled, targets)

    def _search(self, scaled: Floats, targets: Floats, groups: Ints | None) -> Floats:
        require(
            2 <= self.search_rows <= MOST_SEARCH_ROWS,
            f"search_rows must be from 2 to {MOST_SEARCH_ROWS}: the search's memory grows with its square.",
        )
        default = np.geomspace(0.005, 0.5, 20) * np.sqrt(scaled.shape[1])
        widths = default if self.widths is None else np.unique(_positive(self.widths, "widths"))
        if len(scaled) == 1:
            return np.full(targets.shape[1], widths[len(widths) // 2])
        sample = np.sort(
            np.random.default_rng(self.random_state).permutation(len(scaled))[: self.search_rows]
        )
        codes = np.arange(len(sample))
        if groups is not None and np.ptp(groups[sample]):
            codes = np.unique(groups[sample], return_inverse=True)[1]
        rows, truth = scaled[sample], targets[sample]
        errors = np.array([held_out_estimates(rows, truth, codes, width) - truth for width in widths])
        mse, mae = (errors**2).mean(axis=1), np.abs(errors).mean(axis=1)
        self.width_errors_ = {"width": widths, "mse": mse, "mae": mae}
        # Where the two curves have their least at different widths, their product gives each an equal say.
        cost = np.sqrt(mse) * mae
        while True:
            best = cost.argmin(axis=0)
            narrowest = int(best.min())
            if narrowest == len(widths) - 1 or self._within_cap(scaled, widths[narrowest]):
                return np.array(widths[best])
            cost[: narrowest + 1] = np.inf

    def _within_cap(self, scaled: Floats, width: float) -> bool:
        return len(scaled) <= self.max_centres or founders(scaled, width, self.max_centres) is not None

    def _update(self, scaled: Floats, targets: Floats) -> None:
        for network in self.networks_:
            clusters = Clusters(**network)
            clusters.learn(
                scaled, targets[:, self.widths_ == clusters.width], self.max_centres, self.forgetting
            )
            network.update(vars(clusters))

    def _predict(self, scaled: Floats) -> Floats:
        estimates = np.empty((len(scaled), self.n_outputs_))
        for network in self.networks_:
            estimates[:, self.widths_ == network["width"]] = Clusters(**network).predict(scaled)
        return estimates


def _positive(widths: float | Sequence[float], name: str) -> Floats:
    values = numbers(widths, name).ravel()
    require(values.size and (values > 0).all() and np.isfinite(values).all(), f"{name} must be above 0.")
    return values

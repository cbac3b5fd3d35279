"""One model's learning in service, per asset."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softsense.columns import Columns
from softsense.contract import Output, Plugin, Rows


@dataclass(frozen=True)
class Label:
    """Measured outputs, paired with the inputs of their row."""

    asset: str
    key: int
    """Names the row within its asset. A label with a key seen before corrects the earlier one."""
    time: int
    predicted_at: int
    """The engine's count of readings when the row was predicted; see `now`."""
    now: int
    """That count now. What is learnt here affects the rows predicted at a higher count."""
    rows: Rows
    """One row, with valid inputs."""
    values: Columns
    """One row of all the labels known for it so far; blank where not measured. Not range-checked."""


class SiteLearning:
    """Answers for a plugin with what each asset's own laboratory has taught it."""

    def __init__(self, plugin: Plugin, outputs: tuple[Output, ...], labels: tuple[Output, ...]) -> None:
        self.plugin = plugin

    def predict(self, rows: Rows) -> Columns:
        """The plugin's `predict`, each row's own asset's correction, then the plugin's `derive`."""
        estimates = {name: np.asarray(column) for name, column in self.plugin.predict(rows).items()}
        return estimates | dict(self.plugin.derive(rows, estimates))

    def learn(self, label: Label) -> list[dict[str, float | str]]:
        """Score, screen and learn one label. Returns the fields of `model_health` points, one an output:
        `output`, `status`, `measured`, `predicted`, `low`, `high`, `mae`, `coverage`, `drift`, ..."""
        raise NotImplementedError

    def changes(self) -> dict[str, dict[str, Any] | None]:
        """The packable state of each asset that changed since the last call; None once it is reset."""
        raise NotImplementedError

    def restore(self, asset: str, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def freeze(self, asset: str, frozen: bool) -> None:
        raise NotImplementedError

    def reset(self, asset: str) -> None:
        raise NotImplementedError

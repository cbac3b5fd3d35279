"""Minimising a network's loss over its parameter arrays."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from softsense.columns import Floats
from softsense_plugins.learners.estimator import require

Objective: TypeAlias = Callable[[Sequence[Floats]], tuple[float, list[Floats]]]
"""Parameter arrays to the loss and its gradient, an array for each."""


def minimise(objective: Objective, start: Sequence[Floats], solver: str, steps: int) -> list[Floats]:
    """`descent` is the papers' gradient descent. `lbfgs` follows the same gradient, in far fewer steps."""
    require(solver in ("descent", "lbfgs"), f"solver must be 'descent' or 'lbfgs', not {solver!r}.")
    require(steps >= 0, "steps must be 0 or more.")
    cuts = np.cumsum([part.size for part in start])[:-1]

    def parts(vector: Floats) -> list[Floats]:
        return [piece.reshape(like.shape) for piece, like in zip(np.split(vector, cuts), start, strict=True)]

    def flat(vector: Floats) -> tuple[float, Floats]:
        loss, gradients = objective(parts(vector))
        return loss, np.concatenate(gradients, axis=None)

    vector = np.concatenate(start, axis=None)
    # A trial step may overflow. Its loss is then no lower, and the step is refused.
    with np.errstate(over="ignore", invalid="ignore"):
        if solver == "descent" or steps == 0:
            return parts(_descend(flat, vector, steps))
        from scipy import optimize

        options = {"maxiter": steps, "gtol": 1e-7, "ftol": 1e-10}
        return parts(optimize.minimize(flat, vector, jac=True, method="L-BFGS-B", options=options).x)


def _descend(objective: Callable[[Floats], tuple[float, Floats]], vector: Floats, steps: int) -> Floats:
    """Momentum is 0.9. A step that helps raises the rate 5 %; one that does not is undone and halves it."""
    loss, gradient = objective(vector)
    rate, move = 0.1, np.zeros_like(vector)
    for _ in range(steps):
        move = 0.9 * move - rate * gradient
        new_loss, new_gradient = objective(vector + move)
        if new_loss < loss:
            vector, loss, gradient, rate = vector + move, new_loss, new_gradient, rate * 1.05
        else:
            rate, move = rate / 2, np.zeros_like(vector)
    return vector

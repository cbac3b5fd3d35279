"""A layered network of logistic units, as array functions. A layer is a matrix whose last row is the bias."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from softsense.columns import Floats


def first_layers(sizes: Sequence[int], random: np.random.Generator) -> list[Floats]:
    return [
        random.uniform(-1, 1, (ins + 1, outs)) * np.sqrt(6 / (ins + outs)) for ins, outs in pairwise(sizes)
    ]


def activations(layers: Sequence[Floats], inputs: Floats, bounded: bool) -> list[Floats]:
    """The inputs, then each layer's values. The last layer is logistic if `bounded`, and otherwise linear."""
    values = [inputs]
    for depth, layer in enumerate(layers, 1):
        sums = values[-1] @ layer[:-1]
        sums += layer[-1]
        if bounded or depth < len(layers):
            np.exp(np.minimum(-sums, 300.0), out=sums)
            sums += 1
            np.reciprocal(sums, out=sums)
        values.append(sums)
    return values


def loss_and_gradient(
    inputs: Floats, targets: Floats, bounded: bool, decay: float, layers: Sequence[Floats]
) -> tuple[float, list[Floats]]:
    """(Σ error² + decay Σ weight²) / 2n, biases aside, and its gradient by back-propagation."""
    values = activations(layers, inputs, bounded)
    delta = values[-1] - targets
    loss = np.vdot(delta, delta) + decay * sum(np.vdot(layer[:-1], layer[:-1]) for layer in layers)
    gradients, ones = [], np.ones(len(inputs))
    for depth in reversed(range(len(layers))):
        if bounded or depth < len(layers) - 1:
            delta *= values[depth + 1] * (1 - values[depth + 1])
        weights = layers[depth][:-1]
        gradients.append(np.vstack([values[depth].T @ delta + decay * weights, ones @ delta]) / len(inputs))
        if depth:
            delta = delta @ weights.T
    return float(loss) / (2 * len(inputs)), gradients[::-1]


def jacobians(layers: Sequence[Floats], inputs: Floats, bounded: bool) -> Floats:
    """The exact derivatives, as rows by outputs by inputs."""
    values = activations(layers, inputs, bounded)
    rows, outputs = values[-1].shape
    last = values[-1] * (1 - values[-1]) if bounded else np.ones((rows, outputs))
    chain: Floats = np.einsum("ro,ho->roh", last, layers[-1][:-1], order="C")
    for layer, hidden in zip(layers[-2::-1], values[-2:0:-1], strict=True):
        chain *= (hidden * (1 - hidden))[:, None]
        chain = (chain.reshape(-1, layer.shape[1]) @ layer[:-1].T).reshape(rows, outputs, len(layer) - 1)
    return chain

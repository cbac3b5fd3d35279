"""An artificial immune network that picks the number and places of RBF centres."""

import numpy as np

from softsense.columns import Floats
from softsense_plugins.learners.clustering import covering, squared_distances

FIRST_ANTIBODIES = 10
BEST = 3
"""Antibodies that each antigen stimulates."""
CLONES = 5
"""Of each stimulated antibody."""
MOST_ANTIGENS = 2000
"""Shown in one generation."""


def memory_cells(
    samples: Floats, suppression: float, limit: int, generations: int, random: np.random.Generator
) -> Floats:
    """Samples are antigens and centres antibodies, with the affinity 1 / (1 + distance).

    In each generation every antigen clones its best antibodies. A clone moves toward the antigen by a random
    share of the way, up to 1 - affinity. The antigen's best clone enters the memory. Then, in order of
    affinity, each cell suppresses those within `suppression` of it. The survivors are the next antibodies.
    """
    antibodies = random.uniform(
        samples.min(axis=0), samples.max(axis=0), (FIRST_ANTIBODIES, samples.shape[1])
    )
    for _ in range(generations):
        antigens = samples[random.permutation(len(samples))[:MOST_ANTIGENS]]
        distances = np.sqrt(squared_distances(antigens, antibodies))
        best = distances.argsort(axis=1)[:, :BEST]
        distances = np.take_along_axis(distances, best, axis=1)
        # Clones lie on the line to the antigen, so an antibody's best clone is the one that moves furthest.
        shares = random.random((*best.shape, CLONES)).max(axis=2) * distances / (1 + distances)
        left = distances * (1 - shares)
        winners = np.arange(len(antigens)), left.argmin(axis=1)
        parents = antibodies[best[winners]]
        memory = parents + shares[winners][:, None] * (antigens - parents)
        antibodies = covering(memory[left[winners].argsort(kind="stable")], suppression, limit)
    return antibodies

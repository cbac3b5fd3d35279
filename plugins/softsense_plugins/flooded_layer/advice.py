"""What to do after training: which layers to label next, and which groups could not be labelled."""

import numpy as np

from softsense.columns import Columns, Floats, Ints, Texts, present
from softsense_plugins.learners.sopnn import SOPNN

SUGGESTIONS = 20
_SHORTLIST = 500
_NEIGHBOURS = 10


def doubt(probabilities: Floats) -> Floats:
    """1 where the two likeliest classes tie, and 0 where the first is certain."""
    ranked = np.sort(probabilities, axis=1)
    found: Floats = 1 - (ranked[:, -1] - ranked[:, -2])
    return found


def worth_labelling(features: Floats, doubts: Floats, labels: Texts) -> Ints:
    """Unlabelled layers, best first. Each in turn is the one that resembles the most doubt not yet covered,
    so the list holds neither oddities nor the same question twice."""
    unlabelled = np.flatnonzero(~present(labels) & present(doubts))
    if not len(unlabelled):
        return unlabelled
    shortlist = unlabelled[np.argsort(-doubts[unlabelled], kind="stable")[:_SHORTLIST]]
    x = features[shortlist]
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)
    lengths = (x * x).sum(axis=1)
    distances = np.maximum(lengths[:, None] + lengths - 2 * x @ x.T, 0)
    reach = np.median(np.sort(distances, axis=1)[:, min(_NEIGHBOURS, len(x) - 1)]) + 1e-9
    likeness = np.exp(-distances / reach)
    uncovered = doubts[shortlist]
    chosen: list[int] = []
    for _ in range(min(SUGGESTIONS, len(shortlist))):
        worth = doubts[shortlist] * (likeness @ uncovered)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        uncovered = uncovered * (1 - likeness[chosen[-1]])
    return shortlist[chosen]


def failed_groups(network: SOPNN) -> Columns:
    failed = np.flatnonzero(network.failed_)
    labels = [
        ", ".join(f"{count} {name}" for name, count in zip(network.classes_, counts, strict=True) if count)
        for counts in network.members_[failed]
    ]
    return {"group": failed + 1, "labelled layers": np.array(labels, dtype=object)} if labels else {}

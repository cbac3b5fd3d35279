"""Class labels as people type them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from softsense.columns import Texts, factorise


def one_spelling(labels: Texts, declared: Sequence[str] = ()) -> Texts:
    """Labels that differ only in case and spaces, spelt as declared, or else as most of them are.

    >>> one_spelling(np.array(["Weak", "weak ", "weak", None, " ", "Oil"], dtype=object), ["oil"]).tolist()
    ['weak', 'weak', 'weak', None, None, 'oil']
    """
    written, codes = factorise(labels)
    tidy = [" ".join(label.split()) if isinstance(label, str) else "" for label in written]
    counts = Counter[str]()
    for label, count in zip(tidy, np.bincount(codes).tolist(), strict=True):
        counts[label] += count
    rising = sorted(counts, key=lambda label: (counts[label], label))
    spelling = {_folded(label): label for label in (*rising, *declared)}
    found: Texts = np.array([spelling[_folded(label)] or None for label in tidy], dtype=object)[codes]
    return found


def class_counts(labels: Texts) -> str:
    counts = Counter(filter(None, labels.tolist()))
    return "; ".join(f"{name} ({count:,})" for name, count in counts.most_common())


def _folded(label: str) -> str:
    return "".join(label.casefold().split())

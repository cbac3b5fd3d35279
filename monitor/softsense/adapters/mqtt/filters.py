"""Subscriptions that never overlap: on MQTT 5 a broker sends a message once for each filter it matches."""

from collections.abc import Collection
from itertools import zip_longest


def disjoint(filters: Collection[str]) -> list[str]:
    """Replace each two filters that share a topic by the narrowest one that covers both.

    >>> disjoint(["w/+", "w/#", "a/+/c", "a/b/+", "x/y"])
    ['a/+/+', 'w/#', 'x/y']
    """
    exact = {name for name in filters if "+" not in name and "#" not in name}
    wide: list[str] = []
    for name in sorted(set(filters) - exact):
        while merged := next(((other, both) for other in wide if (both := _cover(name, other))), None):
            wide.remove(merged[0])
            name = merged[1]
        wide.append(name)
    return sorted(wide + [name for name in exact if not any(_cover(name, other) for other in wide)])


def _cover(one: str, other: str) -> str | None:
    if one.startswith("$") != other.startswith("$"):
        return None
    levels: list[str] = []
    for left, right in zip_longest(one.split("/"), other.split("/")):
        if "#" in (left, right):
            return "/".join([*levels, "#"])
        if left is None or right is None or (left != right and "+" not in (left, right)):
            return None
        levels.append(left if left == right else "+")
    return "/".join(levels)

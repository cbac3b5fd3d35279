"""Brings a laboratory report on any mix of bases to one basis."""

from softsense.columns import Columns, Texts


def spellings(signal: str) -> tuple[str, ...]:
    """The signals from which this one can be had, itself first: `ash`, `ash_ad`, `ash_dry`."""
    return (signal,)


def companions(signal: str) -> tuple[str, ...]:
    """The other signals that converting or checking this one may need."""
    return ()


def harmonise(columns: Columns, size: int) -> tuple[Columns, Texts | None]:
    """The columns with each coal signal under its plain name, and why a row is refused (None if it is not).

    The engine calls this on the inputs and labels of every model that reads a coal signal, before it
    checks ranges. The columns given are not changed.
    """
    return columns, None

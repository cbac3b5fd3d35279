"""The one error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class SoftsenseError(ValueError):
    """A fault in the user's input or setup. Its text names the cause and the cure."""


class ContractError(SoftsenseError):
    """A plugin declares, reads or returns something that the contract does not allow."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message, or nothing when no known word is close.

    >>> did_you_mean("buckit", ["bucket", "url"])
    " Did you mean 'bucket'?"
    """
    close = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


class DeliveryError(SoftsenseError):
    """A server could not be reached, or would not take what was sent. The data is kept and sent again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

"""InfluxDB's line protocol, which Telegraf publishes by default, as the objects of its JSON format."""

import re
from typing import Any

from softsense.errors import SoftsenseError

_WORD = r"(?:[^\\ ,=\n]|\\.)++"
_VALUE = r'"(?:[^"\\]|\\.)*+"|[^ ,"\r\n]++'
_PAIR = re.compile(rf"({_WORD})=({_WORD})")
_FIELD = re.compile(rf"({_WORD})=({_VALUE})", re.DOTALL)
_LINE = re.compile(
    rf"(?P<name>(?:[^\\ ,\n]|\\.)++)(?P<tags>(?:,{_WORD}={_WORD})*+) ++"
    rf"(?P<fields>{_WORD}=(?:{_VALUE})(?:,{_WORD}=(?:{_VALUE}))*+)"
    r"(?: ++(?P<time>-?[0-9]{1,19}))? *+\r?(?:\n|\Z)",
    re.DOTALL,
)
_SKIPPED = re.compile(r"(?:\s++|#[^\n]*+)*+")
_ESCAPE = re.compile(r"\\([ ,=])")
_STRING_ESCAPE = re.compile(r'\\(["\\])')
_BOOLEANS = {"t": True, "true": True, "f": False, "false": False}
_START = re.compile(r'[^\s{\["]\S*+(?:(?<=\\) \S*+)*+ ++[^=\n]++=')


def looks_like_lines(text: str) -> bool:
    return bool(_START.match(text, _skip(text, 0)))


def parse_lines(text: str, most: int) -> tuple[list[dict[str, Any]], list[int]]:
    """The first `most` lines as objects, and the numbers of those among them that are malformed.

    >>> parse_lines('gas,asset=u1 o2=3.5,n=2i 1700000000000000000', 9)[0]
    [{'name': 'gas', 'tags': {'asset': 'u1'}, 'fields': {'o2': 3.5, 'n': 2.0}, 'time': 1700000000000000000}]
    """
    rows: list[dict[str, Any]] = []
    bad: list[int] = []
    at = 0
    while (at := _skip(text, at)) < len(text) and len(rows) + len(bad) < most:
        line = _LINE.match(text, at)
        if line is None:
            bad.append(len(rows) + len(bad) + 1)
            if len(bad) > 100:
                raise SoftsenseError("Over 100 of its lines are not line protocol.")
            at = text.find("\n", at) + 1 or len(text)
            continue
        tags = {_plain(key): _plain(value) for key, value in _PAIR.findall(line["tags"])}
        fields = {_plain(key): _value(value) for key, value in _FIELD.findall(line["fields"])}
        time = line["time"] and int(line["time"])
        rows.append({"name": _plain(line["name"]), "tags": tags, "fields": fields, "time": time})
        at = line.end()
    return rows, bad


def _skip(text: str, at: int) -> int:
    """Past blank lines and comments."""
    found = _SKIPPED.match(text, at)
    return found.end() if found else at


def _plain(word: str) -> str:
    return _ESCAPE.sub(r"\1", word) if "\\" in word else word


def _value(word: str) -> object:
    if word[0] == '"':
        return _STRING_ESCAPE.sub(r"\1", word[1:-1])
    try:
        return float(word[:-1] if word[-1] in "iu" else word)
    except ValueError:
        return _BOOLEANS.get(word.lower(), word)

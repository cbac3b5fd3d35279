"""A text file in blocks of whole lines."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from softsense.adapters.files.grid import JOINER
from softsense.errors import SoftsenseError

BLOCK = 2**20
LONGEST_LINE = 2**22
MOST_LINES_A_ROW = 100
_SAMPLE = 2**18
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @classmethod
    def open(cls, path: Path, encoding: str | None) -> "TextFile":
        if encoding is None:
            with path.open("rb") as file:
                sample = file.read(_SAMPLE)
            if len(sample) == _SAMPLE and (end := sample.rfind(b"\n")) > 0:
                sample = sample[: end + end % 2]  # whole characters, in UTF-16 too
            matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=inf)
            # UTF-8's accents also spell Chinese in GB18030, and no argument stops that from scoring better.
            match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
            if match is None:
                raise SoftsenseError("It is not text in UTF-8, UTF-16, GBK or cp1252; name its --encoding.")
            encoding = match.encoding
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise SoftsenseError(f"{encoding!r} is not an encoding; try utf-8, gbk or cp1252.") from None
        return cls(path, codecs.lookup(encoding).name)

    def blocks(self, size: int | None = None) -> Iterator[tuple[int, str]]:
        """The number of each block's first line, and its text without the last line end."""
        line = 1
        with self.path.open(encoding=self.encoding, errors="replace") as file:
            try:
                while text := file.read(size or BLOCK):
                    text += (rest := file.readline(LONGEST_LINE))
                    if len(rest) == LONGEST_LINE:
                        line += text.count("\n")
                        raise SoftsenseError(f"Line {line} is longer than {LONGEST_LINE:,} characters.")
                    if '"' in text:
                        text += _rest_of_quotation(text, file)
                    text = text.removesuffix("\n").replace("\ufeff", "").replace(JOINER, " ").rstrip("\x1a")
                    yield line, text
                    line += text.count("\n") + 1
            except UnicodeError:
                raise SoftsenseError(f"It is not text in {self.encoding}; name its --encoding.") from None


def _rest_of_quotation(text: str, file: TextIO) -> str:
    quotes, lines = text.count('"'), list[str]()
    while quotes % 2 and len(lines) < MOST_LINES_A_ROW:
        lines.append(file.readline(LONGEST_LINE))
        quotes += lines[-1].count('"')
    return "".join(lines)

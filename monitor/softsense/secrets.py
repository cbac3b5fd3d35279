"""Settings that come from the environment or a file, and never show in a log."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, SecretStr


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise ValueError(f"the environment variable {match[1]} is not set")
    return os.environ[match[1]]


def expand(value: object) -> object:
    """Fill in each `${NAME}`, and replace `file:PATH` by that file's text."""
    if not isinstance(value, str):
        return value
    text = re.sub(r"\$\{(\w+)\}", _variable, value)
    if not text.startswith("file:"):
        return text
    path = Path(text.removeprefix("file:"))
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


Secret = Annotated[SecretStr, BeforeValidator(expand)]

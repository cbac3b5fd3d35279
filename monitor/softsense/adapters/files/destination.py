"""Where a command's output goes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from softsense.errors import SoftsenseError


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that takes the place of the old one only once it is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.is_dir():
        raise SoftsenseError(f"{path} is a folder; name a file in it.")
    if not path.parent.is_dir():
        raise SoftsenseError(f"{path}: There is no folder {path.parent}; create it first.")
    if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout, or a pipe
        with path.open("wb") as stream:
            yield stream
        return
    partial = path.with_name(f".{os.getpid()}.{path.name[:100]}.part")
    try:
        with partial.open("wb") as stream:
            yield stream
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

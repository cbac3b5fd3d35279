"""One agent to a `data_dir`."""

import sqlite3
from pathlib import Path

from softsense.errors import SoftsenseError


class FolderLock:
    """An open SQLite transaction: it works on every system, and ends with its process however that ends."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o750)
        try:
            self._connection = sqlite3.connect(folder / "lock", timeout=0.2, check_same_thread=False)
        except sqlite3.Error as error:
            raise SoftsenseError(f"{folder} cannot be written: {error}. Check data_dir.") from None

    def acquire(self) -> bool:
        try:
            self._connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise SoftsenseError(f"The data folder cannot be locked: {error}. Check data_dir.") from None
            return False
        return True

    def release(self) -> None:
        self._connection.close()

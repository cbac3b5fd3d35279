import pytest

from softsense.adapters.files.options import Mapped, ReadOptions
from softsense.adapters.files.table import Table
from softsense.signals import GLOSSARY


@pytest.fixture
def table(tmp_path):
    """Opens text, bytes or a path, wanting the whole glossary."""

    def opened(content, maps=None, keep=(), **options):
        if isinstance(content, str | bytes):
            (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "file"
        maps = {signal: Mapped(column) for signal, column in (maps or {}).items()}
        return Table(content, GLOSSARY.values(), ReadOptions(maps, **options), keep)

    return opened


@pytest.fixture
def read(table):
    """The columns as lists, with None for a blank."""

    def columns(content, **options):
        found = table(content, **options).read()
        return {name: [cell if cell == cell else None for cell in found[name].tolist()] for name in found}

    return columns

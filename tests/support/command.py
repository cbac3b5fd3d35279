"""Runs the command as a user would."""

import os
import subprocess
import sys
from pathlib import Path

SOFTSENSE = [sys.executable, "-m", "softsense"]


def softsense(*arguments, check=True, **options):
    options.setdefault("env", os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])})
    done = subprocess.run(
        [*SOFTSENSE, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done

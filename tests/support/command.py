"""Runs the command as a user would."""

import subprocess
import sys

SOFTSENSE = [sys.executable, "-m", "softsense"]


def softsense(*arguments, check=True, **options):
    done = subprocess.run(
        [*SOFTSENSE, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done

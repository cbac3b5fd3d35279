"""Settings of the whole process, for commands that own theirs."""

import os


def use_one_numeric_thread() -> None:
    """The matrices are small: more threads would only spin. Call it before numpy is imported."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones rather than map each chunk's anew."""
    bytes(2**24)

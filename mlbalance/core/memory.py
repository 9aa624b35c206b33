"""Giving memory back to the system between the stages of a run."""

import ctypes
import sys
from contextlib import suppress


def return_freed_memory() -> None:
    """Arrow and the C library keep what a reader has freed, unless they are told."""
    if arrow := sys.modules.get("pyarrow"):  # slow to import, and ARFF does without it
        arrow.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has this function
        ctypes.CDLL(None).malloc_trim(0)

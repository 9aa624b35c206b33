"""Spread work over the cores that the process may use, keeping results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("cores", default=None)


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _limit.get() or allowed or 1)


@contextmanager
def limit_cores(jobs: int | None) -> Iterator[None]:
    """Use at most this many cores within the block. None and -1 add no limit."""
    token = _limit.set(jobs if jobs and jobs > 0 else _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], most: int
) -> Iterator[Result]:
    """`map` on at most `most` threads. It runs only a little ahead, which bounds its memory."""
    rest = iter(items)
    first = list(islice(rest, 2))
    items = chain(first, rest)
    workers = min(most, cores())
    if workers <= 1 or len(first) <= 1:
        yield from map(function, items)
        return
    import numpy.ma  # noqa: F401  NumPy loads it on first use, which two threads cannot do at once

    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

"""Where the folds run: through joblib, or on a Dask cluster."""

import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from mlbalance.core.messages import Message, MLBalanceError, missing_extra, quoted
from mlbalance.evaluation.fold import Setup, run_fold
from mlbalance.evaluation.inputs import EvaluationSet
from mlbalance.evaluation.methods import Method
from mlbalance.evaluation.outcomes import Outcomes

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 120  # a cluster may start its workers only when there is work

Job = tuple[str, int, str, Method]  # a data set's name, a fold, and a method's name and steps


def on_this_machine(
    sets: Mapping[str, EvaluationSet], jobs: Sequence[Job], setup: Setup, n_jobs: int | None
) -> Generator[Outcomes, None, None]:
    # joblib is slow to import, and needed by nothing else.
    from joblib.parallel import Parallel, delayed, get_active_backend

    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    pool = Parallel(n_jobs, return_as=return_as, initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield from pool(delayed(run_fold)(sets[name], *job, setup) for name, *job in jobs)
    except BrokenExecutor as error:
        template = (
            "a worker process died, perhaps because memory ran out; {--jobs:1} takes less memory, "
            "and shows any other cause"
        )
        raise MLBalanceError(Message("error", template)) from error


def _end_with(parent: int) -> None:
    """Make a worker exit when the run does, since a killed process cannot tell it to.

    The worker's own parent may be a fork server, so it looks for the run's process too.
    """
    if os.name != "posix":  # there, `os.kill` would end the process
        return
    starter = os.getppid()

    def watch() -> None:
        with suppress(ProcessLookupError):
            while os.getppid() == starter:
                os.kill(parent, 0)  # which sends no signal
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster_at(address: str) -> Iterator[Any]:
    """A client of the Dask scheduler."""
    if find_spec("distributed") is None:
        raise missing_extra("a Dask scheduler", "distributed", "dask")
    try:
        client = import_module("distributed").Client(
            address, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise MLBalanceError(
            f"cannot reach a Dask scheduler at {quoted(address)}; check that it runs, and give "
            "the address that it printed, such as tcp://HOST:8786"
        ) from error
    log = logging.getLogger("distributed.client")  # it would repeat our errors, with tracebacks
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        yield client
    finally:
        client.close()
        log.setLevel(level)


def on_cluster(
    sets: Mapping[str, EvaluationSet], jobs: Sequence[Job], setup: Setup, client: Any
) -> Generator[Outcomes, None, None]:
    try:
        # A set is a task and not scattered data, so the scheduler can replace a lost copy.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = {name: client.submit(_data_set, rows, pure=False) for name, rows in sets.items()}
        names, folds, methods, steps = zip(*jobs, strict=True)
        columns = [held[name] for name in names], folds, methods, steps
        futures = client.map(run_fold, *columns, setup=setup, pure=False)[::-1]
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        while futures:
            yield futures.pop().result()
    except MLBalanceError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())
        raise MLBalanceError(
            f"the Dask cluster failed ({type(error).__name__}: {reason}); check that it has "
            "workers, and that they and the scheduler have this mlbalance and your own classes"
        ) from error


def on_every_worker(client: Any, clean_up: Callable[[], None]) -> None:
    with suppress(Exception):  # if the cluster has failed, that is the error to report
        client.run(clean_up)


def _data_set(rows: EvaluationSet) -> EvaluationSet:
    return rows

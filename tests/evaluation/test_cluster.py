"""`--scheduler`, on a Dask cluster that these tests start on this machine's loopback."""

import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from distributed import LocalCluster

import mlbalance
from tests.evaluation.external.support import CENTROIDS, STUBBORN, program
from tests.evaluation.own import Repeat
from tests.support import COMMAND, HANG, SAMPLES, cli, posix_only

PHOTOS = SAMPLES / "photos.arff"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy machine must not be taken for a cluster that does not answer."""
    monkeypatch.setattr("mlbalance.evaluation.workers.CONNECT_SECONDS", HANG)
    monkeypatch.setattr("mlbalance.evaluation.workers.FIRST_WORKER_SECONDS", HANG)


class Tracked(str):
    """A path. Each process that unpickles it adds its number to that file."""

    def __reduce__(self):
        return arrived, (str(self),)


def arrived(path):
    with Path(path).open("a") as log:
        print(os.getpid(), file=log)
    return Tracked(path)


class Fatal(Repeat):
    """Ends the first worker that runs it."""

    def __init__(self, mark):
        self.mark, self.times = mark, 2

    def fit_resample(self, X, Y):
        try:
            self.mark.touch(exist_ok=False)
        except FileExistsError:
            return super().fit_resample(X, Y)
        os._exit(1)


@pytest.mark.parametrize("command", ["evaluate", "auto --dry-run"])
def test_the_report_equals_the_local_one(address, command):
    arguments = [*command.split(), PHOTOS, "--folds=3", "--json", "--jobs=1"]
    assert cli(*arguments, "--scheduler", address).json == cli(*arguments).json


def test_a_program_runs_on_the_workers(address):
    arguments = ["evaluate", PHOTOS, "--folds=2", "--json", "--classifier", CENTROIDS]
    assert cli(*arguments, "--scheduler", address).json == cli(*arguments, "--jobs=1").json


@posix_only
def test_an_interrupted_run_ends_the_programs_on_the_workers(address, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    classifier = program(STUBBORN, f"{{train}} {{test}} {tmp_path}/pipe")
    arguments = ["evaluate", PHOTOS, "--classifier", classifier, "--scheduler", address]
    with subprocess.Popen([*COMMAND, *arguments]) as run, (tmp_path / "pipe").open("rb") as pipe:
        assert pipe.read(1) == b"."
        run.terminate()
        assert run.wait(HANG) == 128 + signal.SIGTERM
        pipe.read()  # which returns once no program has it open


def test_each_set_travels_to_a_worker_once(address, tmp_path):
    logs = {name: tmp_path / name for name in ("one", "two")}
    photos = mlbalance.read(PHOTOS)
    sets = {name: photos.with_parts(origin=Tracked(log)) for name, log in logs.items()}
    mlbalance.evaluate(sets, folds=4, scheduler=address)
    for log in logs.values():
        arrivals = Counter(log.read_text().split())
        del arrivals[str(os.getpid())]  # the scheduler runs in this process
        assert set(arrivals.values()) == {1}


def test_a_worker_that_dies_costs_only_time(address, tmp_path):
    data, mark = mlbalance.read(PHOTOS), tmp_path / "died"
    found = mlbalance.evaluate(data, methods={"twice": Fatal(mark)}, folds=4, scheduler=address)
    assert mark.exists()
    assert found == mlbalance.evaluate(data, methods={"twice": Repeat()}, folds=4)


def test_an_error_in_a_fold_reads_as_it_does_locally(address):
    arguments = ["evaluate", PHOTOS, "--classifier=tests.evaluation.own.Broken", "--jobs=1"]
    ran = cli(*arguments, "--scheduler", address)
    ran.refused("Broken raised")
    assert ran == cli(*arguments)


def test_a_scheduler_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("mlbalance.evaluation.workers.CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        cli("evaluate", PHOTOS, "--scheduler", address).refused("cannot reach", address)


def test_a_cluster_with_no_worker_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("mlbalance.evaluation.workers.FIRST_WORKER_SECONDS", 0.3)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        cli("evaluate", PHOTOS, "--scheduler", empty.scheduler_address).refused("has workers")


def test_without_dask_it_says_how_to_install_it(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    cli("evaluate", PHOTOS, "--scheduler", address).refused("pip install", "[dask]")

import os
import socket

import numpy as np
import pytest
from distributed import LocalCluster

from analysis import parallel
from analysis.parallel import map_jobs
from auditory.errors import EarbenchError

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["here", "cores", "cluster"])
def where(request):
    if request.param == "cluster":
        return {"scheduler": request.getfixturevalue("scheduler")}
    return {"workers": 1 if request.param == "here" else 2}


def test_results_come_in_order_and_alike_wherever_they_are_made(where):
    def work(seed):
        matrix = np.random.default_rng(seed).normal(size=(200, 200))
        return (matrix @ matrix).sum(), os.getpid()

    seeds = [5, 3, 3, 8, 1, 0]
    totals, processes = zip(*map_jobs(work, iter(seeds), **where), strict=True)
    assert list(totals) == [total for total, _ in map_jobs(work, seeds, workers=1)]
    assert (os.getpid() in processes) == (where == {"workers": 1})
    assert list(map_jobs(work, [], **where)) == []


def test_a_job_is_never_taken_for_a_task(where):
    assert list(map_jobs(lambda job: job, [(len, "abc"), (len, "d")], **where)) == [(len, "abc"), (len, "d")]


def test_a_jobs_error_reaches_the_caller(where):
    def refuse(job):
        raise EarbenchError("Not this one.")

    with pytest.raises(EarbenchError, match="Not this one"):
        list(map_jobs(refuse, [1, 2], **where))


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(EarbenchError, match=f"No Dask scheduler answers at {address}"):
            list(map_jobs(abs, [1], scheduler=address))


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "WORKERS_TIMEOUT_S", 0.2)
    with (
        LocalCluster(n_workers=0, **ON_LOOPBACK) as cluster,
        pytest.raises(EarbenchError, match="has no workers"),
    ):
        list(map_jobs(abs, [1], scheduler=cluster.scheduler_address))

"""Workers in other processes give the local result, whatever happens to them."""

import concurrent.futures
import multiprocessing
import os
import shutil
import signal
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster

import oddsmith
from support import COIN, ENDLESS, GRID, RARE_FAULT, RETRANSMIT, ROOT, untimed


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster) as client:
        yield client


def models_made():
    return oddsmith._native.models_made()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_check_is_spread_and_each_worker_compiles_once(client):
    model, before = oddsmith.load(GRID), client.run(models_made)
    for seed in (3, 4):
        keywords = {"params": {"delivery": 0.97}, "half_width": 0.03, "seed": seed}
        assert untimed(model.check(executor=client, **keywords)) == untimed(model.check(**keywords))
    assert [count - before[worker] for worker, count in client.run(models_made).items()] == [1, 1]
    wait_until(lambda: not client.cluster.scheduler.tasks)


@pytest.mark.parametrize(
    "study",
    [
        lambda model, **more: model.sweep({"delivery": np.linspace(0.1, 1, 19)}, **more),
        lambda model, **more: model.solve({"delivery": (0, 1)}, properties="mostly", width=0.1, **more),
        lambda model, **more: model.compare(a={"delivery": 0.3}, b={"delivery": 0.31}, **more),
        lambda model, **more: model.compare(oddsmith.loads(RETRANSMIT.read_text().replace("0.3", "0.4")), **more),
    ],
)
def test_a_study_is_the_local_one(client, study):
    model = oddsmith.load(RETRANSMIT)
    assert untimed(study(model, seed=3, executor=client)) == untimed(study(model, seed=3))


def test_imports_and_series_travel_with_the_work(client, tmp_path):
    shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios")
    (tmp_path / "scenarios/main.odds").write_text('import "feeder.odds"')
    model = oddsmith.load(tmp_path / "scenarios/main.odds")
    shutil.rmtree(tmp_path / "scenarios")
    keywords = {"data": {"solar": np.arange(1440) % 50}, "samples": 300, "seed": 1}
    assert untimed(model.check(executor=client, **keywords)) == untimed(model.check(**keywords))


def test_a_fault_is_the_local_one(client):
    messages = []
    for executor in (client, None):
        with pytest.raises(oddsmith.ModelFault) as raised:
            oddsmith.loads(RARE_FAULT).check(executor=executor, **ENDLESS)
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


def test_ctrl_c_gives_a_beginning_of_the_local_result_and_frees_the_cluster(client):
    def interrupt(progress):
        if progress.traces:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        oddsmith.loads(COIN).check(executor=client, progress=interrupt, **ENDLESS)
    lucky = raised.value.partial["lucky"]
    assert lucky.successes == oddsmith.loads(COIN).check(samples=lucky.samples, seed=1)["lucky"].successes
    wait_until(lambda: not client.cluster.scheduler.tasks)


def test_a_worker_of_another_version_is_refused(client):
    def pretend(build):
        import oddsmith

        oddsmith._native.BUILD = build

    client.run(pretend, "0.0.1+other", workers=list(client.nthreads())[:1])
    try:
        with pytest.raises(oddsmith.VersionMismatch, match=r"has oddsmith 0\.0\.1\+other, and the client has"):
            oddsmith.loads(COIN).check(executor=client, **ENDLESS)
    finally:
        client.run(pretend, oddsmith._native.BUILD)


@pytest.mark.parametrize("vary", [None, {"delivery": np.linspace(0.9, 1, 8)}])
def test_a_worker_is_killed_midway(client, vary):
    def study(**more):
        model = oddsmith.load(GRID)
        return model.sweep(vary, samples=1000, seed=3, **more) if vary else model.check(samples=8000, seed=3, **more)

    def kill_a_busy_worker(progress):
        busy = [worker.address for worker in list(client.cluster.scheduler.workers.values()) if worker.processing]
        is_midway = not progress.stage.startswith("point 1 ") if vary else progress.traces > 0
        if is_midway and busy and not killed:
            killed.append(processes[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    client.wait_for_workers(2)
    killed, processes = [], client.run(os.getpid)
    assert untimed(study(executor=client, progress=kill_a_busy_worker)) == untimed(study())
    assert killed
    wait_until(lambda: len(client.nthreads().keys() - processes.keys()) == 1)


def test_workers_may_come_late_and_a_cluster_that_closes_is_an_error():
    model = oddsmith.loads(COIN)
    with local_cluster(0) as cluster, Client(cluster, set_as_default=False) as client:
        late = model.check(seed=1, executor=client, progress=lambda _: cluster.scale(1))
        assert untimed(late) == untimed(model.check(seed=1))
        with pytest.raises(Exception, match="(?i)closed|cancelled|not running") as raised:
            model.check(executor=client, progress=lambda now: now.traces and client.close(), **ENDLESS)
    assert raised.value.partial.traces > 0


@pytest.mark.parametrize("start", [None, "spawn"])
def test_any_executor_serves(start):
    model, vary = oddsmith.load(RETRANSMIT), {"delivery": [0.2, 0.4, 0.6, 0.8]}
    pool = (
        concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context(start))
        if start
        else concurrent.futures.ThreadPoolExecutor(2)
    )
    with pool:
        assert untimed(model.check(seed=3, executor=pool)) == untimed(model.check(seed=3))
        assert untimed(model.sweep(vary, seed=3, executor=pool, slots=5)) == untimed(model.sweep(vary, seed=3))
    with pytest.raises(RuntimeError, match="after shutdown"):
        model.check(executor=pool)

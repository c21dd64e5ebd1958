"""Measures the Python package and its clusters. The sides of a ratio run in turn, and their best times are divided."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from distributed import Client, Scheduler

import oddsmith

ROOT = Path(__file__).parents[2]
GRID = ROOT / "scenarios/smart_grid.odds"
ROUNDS = 3
# As in src/run/remote/dispatch.rs.
LONGEST_BATCH_SECONDS = 0.5


def race(*sides: Callable[[], object]) -> list[float]:
    def seconds(side: Callable[[], object]) -> float:
        started = time.perf_counter()
        side()
        return time.perf_counter() - started

    rounds = [[seconds(side) for side in sides] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


@contextmanager
def cluster(workers: int) -> Iterator[Client]:
    """A scheduler and one-thread workers, started by hand as processes of their own."""
    dask = [sys.executable, "-m", "dask"]
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/scheduler.json"
        shared = ["--host", "127.0.0.1", "--protocol", "tcp", "--scheduler-file", file, "--no-dashboard"]
        shared += ["--dashboard-address", "127.0.0.1:0"]
        commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]
        processes = [subprocess.Popen([*dask, *words, *shared], stderr=subprocess.DEVNULL) for words in commands]
        try:
            with Client(scheduler_file=file, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=60)
                yield client
        finally:
            for process in reversed(processes):
                process.terminate()
                process.wait()


def check() -> None:
    words = [str(ROOT / "target/release/oddsmith"), "check", str(GRID), "--samples", "30000", "--seed", "1"]
    command, python = race(
        lambda: subprocess.run(words, check=True, capture_output=True),
        lambda: oddsmith.load(GRID).check(samples=30_000, seed=1, progress=lambda _: None),
    )
    print(f"30,000 traces: the command {command:.2f} s, Python {python:.2f} s, ratio {python / command:.3f}")


def trace() -> None:
    model = oddsmith.loads("""
        entity Walker {
            var x = 0.0
            mode Left { after 1 { x -= uniform(0, 1); goto Right } }
            mode Right { after 1 { x += uniform(0, 1); goto Left } }
        }
        instance walker = Walker()
        signal x = walker.x
        signal ahead = walker.x > 0""")
    found = model.simulate(500_000, seed=1)
    simulating, converting = race(lambda: model.simulate(500_000, seed=1), found.to_pandas)
    rows, columns = found.to_pandas().shape
    print(
        f"{rows:,} rows of {columns} columns: simulate {simulating * 1e3:.0f} ms, to_pandas {converting * 1e3:.0f} ms"
    )


def workers() -> None:
    model = oddsmith.load(GRID)
    studies: dict[str, Callable[..., object]] = {
        "a check of 30,000 traces": partial(model.check, samples=30_000),
        "a sweep of 21 points": partial(model.sweep, {"delivery": "0.9..1:0.005"}, half_width=0.025),
    }
    with cluster(1) as single, cluster(2) as double:
        for name, study in studies.items():
            one, two, local = race(*(partial(study, seed=1, threads=2, executor=on) for on in (single, double, None)))
            print(
                f"{name}: one worker {one:.2f} s, two {two:.2f} s, ratio {one / two:.2f}; "
                f"two local threads {local:.2f} s"
            )


def scheduler() -> None:
    def usage(dask_scheduler: Scheduler) -> tuple[float, int]:
        return time.process_time(), dask_scheduler.n_tasks

    def cost(study: Callable[..., oddsmith.Report]) -> tuple[float, float, int]:
        """The processor seconds of the scheduler and of the client, and the number of batches."""
        (before, earlier), started = client.run_on_scheduler(usage), time.process_time()
        study(executor=client, seed=1)
        spent, (after, later) = time.process_time() - started, client.run_on_scheduler(usage)
        return after - before, spent, later - earlier

    with cluster(2) as client:
        # As for a hundred workers, whose batches at the start of a job are the shortest.
        *seconds, batches = cost(partial(oddsmith.load(GRID).check, samples=60_000, slots=100))
        each = [spent / batches for spent in seconds]
        print(
            f"{batches} batches: each costs the scheduler {each[0] * 1e3:.1f} ms and the client {each[1] * 1e3:.1f} ms"
        )
        print(f"at {LONGEST_BATCH_SECONDS} s a batch, that feeds {LONGEST_BATCH_SECONDS / max(each):.0f} threads")
        coin, traces = oddsmith.loads("var heads = bernoulli(0.5); property p = P=? [ heads ]"), 30_000_000
        *seconds, _ = cost(partial(coin.check, samples=traces))
        each = [spent / traces for spent in seconds]
        print(f"each outcome costs the scheduler {each[0] * 1e9:.0f} ns and the client {each[1] * 1e9:.0f} ns")


if __name__ == "__main__":
    for section in (check, trace, workers, scheduler):
        if "".join(sys.argv[1:]) in section.__name__:
            print(f"== {section.__name__}")
            section()

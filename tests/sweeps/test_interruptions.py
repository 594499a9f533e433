"""Real processes are killed, and every result is that of a sweep that ran through."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.sweeps.grids import read_cells, read_results, write_grid

pytestmark = pytest.mark.slow
GRID = 'attack = "mine:Plant"\nmodel = ["gcn", "mine:Net"]\ndefense = "mine:Wait"\nseeds = 6'
SLOWLY = '[defenses."mine:Wait"]\nseconds = 0.25'
CELLS = 12


@pytest.fixture(scope="module")
def start():
    started = []

    def start(*arguments, cwd=None):
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                cwd=cwd,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return write_grid(tmp_path_factory.mktemp("grid"), GRID, SLOWLY)


@pytest.fixture(scope="module")
def bench(start, grid):
    return lambda out, *more: start("graphward", "bench", grid, "--out", out, "--json", *more)


@pytest.fixture(scope="module")
def expected(bench, tmp_path_factory):
    finished(bench(out := tmp_path_factory.mktemp("whole")))
    return read_results(out)


def finished(process):
    return json.loads(process.communicate(timeout=120)[0])


def until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("blow", "options"),
    [(signal.SIGKILL, []), (signal.SIGINT, []), (signal.SIGINT, ["--workers", 2])],
)
def test_a_killed_sweep_resumes(bench, expected, tmp_path, blow, options):
    process = bench(tmp_path, *options)
    until(lambda: len(read_cells(tmp_path)) >= 3, process)
    os.killpg(process.pid, blow)
    assert process.wait(60) != 0
    kept = len(read_cells(tmp_path))
    resumed = finished(bench(tmp_path))
    assert kept < CELLS
    assert (resumed["reused"], resumed["computed"]) == (kept, CELLS - kept)
    assert read_results(tmp_path) == expected


def test_a_real_scheduler_survives_the_loss_of_a_worker(start, bench, expected, tmp_path):
    """The workers start elsewhere, so they see neither the user's file nor the results."""
    file, out, host = tmp_path / "scheduler.json", tmp_path / "out", ["--host", "127.0.0.1"]
    quiet = [*host, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = start(
        "dask", "scheduler", *quiet, "--port", 0, "--scheduler-file", file, cwd=tmp_path
    )
    until(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
    address = json.loads(file.read_text())["address"]
    workers = [
        start("dask", "worker", address, *quiet, "--nthreads", 1, "--no-nanny", cwd=tmp_path)
        for _ in range(2)
    ]
    process = bench(out, "--scheduler", address)
    until(lambda: len(read_cells(out)) >= 4, process)
    workers[0].kill()
    assert finished(process)["computed"] == CELLS
    assert read_results(out) == expected


def test_a_cell_that_kills_its_worker_fails_alone(start, tmp_path):
    grid = write_grid(tmp_path, 'attack = "erba"\ndefense = ["mine:Fatal", "none"]\nseeds = 1')
    printed = finished(
        start("graphward", "bench", grid, "--out", tmp_path, "--json", "--workers", 1)
    )
    assert (printed["computed"], printed["failed"]) == (1, 1)
    assert "worker" in printed["errors"][0]["error"]

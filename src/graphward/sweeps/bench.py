"""Run a grid, or what is left of it."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from graphward.errors import InputError, Unsupported, WriteError
from graphward.progress import Progress, reporting, track
from graphward.storage import Folder
from graphward.sweeps.agenda import Agenda
from graphward.sweeps.cells import Cell, Planner
from graphward.sweeps.fingerprint import Fingerprints
from graphward.sweeps.grid import Grid, GridLike, Request
from graphward.sweeps.store import CellResult, Listed, Manifest, Skipped, Store
from graphward.sweeps.worker import Worker


class Failed(BaseModel):
    cell: str
    error: str


class Sweep(BaseModel):
    """A cell is one combination and one seed."""

    model_config = ConfigDict(frozen=True)

    cells: int
    computed: int
    reused: int
    failed: int
    skipped: list[Skipped]
    """Pairings that cannot run. They are not among the cells."""
    errors: list[Failed]
    folder: str


def bench(
    grid: GridLike,
    *,
    out: Folder | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Sweep:
    """Compute each cell of a grid that the folder does not hold yet.

    Args:
        grid: A TOML file, or the same as a dict.
        out: The folder of results; by default `results`.
        workers: Start so many Dask workers on this machine.
        scheduler: The address of a Dask scheduler that is running.
        dry_run: Only check the grid and count its cells.

    Raises:
        InputError: Before any work, for a grid that cannot be used.
    """
    if workers is not None and (scheduler or workers < 1):
        raise InputError("Give --workers a number from 1, or give --scheduler, but not both.")
    parsed, planner = Grid.of(grid), Planner(device, local=not scheduler)
    store = Store(Path("results" if out is None else out).expanduser())
    planned, skipped = _planned(parsed, planner)
    named = [(_name(r, cell.seed), cell) for r, cells in planned for cell in cells]
    missing = {c.key: c for _, c in named if (done := store.get(c.key)) is None or done.error}
    errors: dict[str, str | None] = {}
    if not dry_run:
        listed = [
            Listed(labels=r.labels, given=r.given, cells={cell.seed: cell.key for cell in cells})
            for r, cells in planned
        ]
        store.register(parsed.name, Manifest(started=time.time(), requests=listed, skipped=skipped))
        results = _computed(Agenda(missing.values()), planner.code, workers, scheduler)
        try:
            with reporting(progress), closing(results):  # type: ignore[type-var]
                for _, result in zip(track(list(missing), "Cells"), results, strict=True):
                    store.put(result)
                    errors[result.key] = result.error
        except BaseException:
            with suppress(WriteError):
                store.tabulate()
            raise
        store.tabulate()
    states = Counter(bool(errors[cell.key]) for _, cell in named if cell.key in errors)
    return Sweep(
        cells=len(named),
        computed=states[False],
        reused=sum(cell.key not in missing for _, cell in named),
        failed=states[True],
        skipped=skipped,
        errors=[Failed(cell=name, error=e) for name, c in named if (e := errors.get(c.key))],
        folder=str(store.folder),
    )


def _planned(
    grid: Grid, planner: Planner
) -> tuple[list[tuple[Request, list[Cell]]], list[Skipped]]:
    planned, skipped = [], []
    for request in grid.requests:
        try:
            planned.append((request, planner.cells(request, grid.seeds)))
        except Unsupported as error:
            reason = str(error).partition(" Choose from")[0]
            skipped.append(Skipped(pairing=_name(request), reason=reason))
        except InputError as error:
            raise InputError(f"{_name(request)}: {error}") from error
    return planned, list(dict.fromkeys(skipped))


def _name(request: Request, seed: int | None = None) -> str:
    return ", ".join([*request.labels.values(), *([] if seed is None else [f"seed {seed}"])])


def _computed(
    agenda: Agenda, code: Fingerprints, workers: int | None, scheduler: str | None
) -> Iterator[CellResult]:
    if agenda and (workers or scheduler):
        from graphward.sweeps.cluster import connected, on_cluster

        with connected(workers, scheduler) as client:
            yield from on_cluster(client, agenda, code)
    worker = Worker()
    while cell := agenda.next("this process"):
        yield worker.compute(cell)

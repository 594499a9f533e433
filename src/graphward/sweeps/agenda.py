"""Which cell each worker takes next, so that shared stages are computed once."""

from collections import deque
from collections.abc import Collection, Iterable

from graphward.sweeps.cells import Cell


class Agenda:
    """A worker does all the cells of one poisoning, and then prefers another on the same split."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._waiting: dict[str, dict[str, deque[Cell]]] = {}
        self._taken: dict[str, tuple[str, deque[Cell]]] = {}
        for cell in cells:
            self.add(cell)

    def __bool__(self) -> bool:
        return bool(self._waiting) or any(cells for _, cells in self._taken.values())

    def add(self, cell: Cell) -> None:
        self._waiting.setdefault(cell.split, {}).setdefault(cell.poisoning, deque()).append(cell)

    def next(self, worker: str) -> Cell | None:
        split, cells = self._taken.get(worker, ("", deque()))
        if not cells and self._waiting:
            if split not in self._waiting:
                begun = {split for split, _ in self._taken.values()}
                split = min(self._waiting, key=begun.__contains__)
            cells = self._waiting[split].pop(next(iter(self._waiting[split])))
            if not self._waiting[split]:
                del self._waiting[split]
            self._taken[worker] = split, cells
        return cells.popleft() if cells else None

    def keep_only(self, workers: Collection[str]) -> None:
        """Take back the cells of workers that are gone."""
        for gone in self._taken.keys() - set(workers):
            for cell in self._taken.pop(gone)[1]:
                self.add(cell)

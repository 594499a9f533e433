"""A TU folder less some graphs, with its graphs and nodes numbered again."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphward.data.dataset import Dataset
from graphward.data.tables.numbers import numbers
from graphward.data.tables.table import Table
from graphward.data.tu import PARTS, find_prefix, part_file, read_part
from graphward.data.writing.removal import LEFT_OUT, Mask, Removal, check_unchanged, renumbering
from graphward.data.writing.rows import Lines, copied, places_of
from graphward.errors import InputError

NOTES = re.compile(r"readme|licen[cs]e|citation", re.IGNORECASE)

log = logging.getLogger(__name__)


def folder_without(folder: Path, dataset: Dataset, removal: Removal) -> list[tuple[str, bytes]]:
    """Only what lies beside `NAME_A.txt`. PyG's `processed/` would bring back the old graphs."""
    prefix = find_prefix(folder)
    edges, indicator = (read_part(prefix, part) for part in PARTS[:2])
    check_unchanged(
        folder, (len(edges), len(indicator)) == (dataset.edge_rows, dataset.graph.nodes)
    )
    ends, graph = _positions(edges), _positions(indicator)
    kept = {"graph": removal.kept, "node": removal.kept[graph[0]]}
    kept["edge"] = kept["node"][ends[0]]
    files = {
        Path(edges.name): _renumbered(edges, renumbering(kept["node"])[ends], kept["edge"]),
        Path(indicator.name): _renumbered(
            indicator, renumbering(kept["graph"])[graph], kept["node"]
        ),
    }
    for part in PARTS[2:]:
        if (path := part_file(prefix, part)).exists():
            files[path] = copied(read_part(prefix, part), kept[part.partition("_")[0]])
    for path in sorted(set(prefix.parent.glob("[!.]*")) - files.keys()):
        if path.is_file() and (content := _companion(path, prefix, kept)) is not None:
            files[path] = content
        else:
            log.warning(LEFT_OUT, path)
    return [(str(path.relative_to(folder)), content) for path, content in files.items()]


def _positions(table: Table) -> NDArray[Any]:
    return np.stack([numbers(table, name).values for name in table.columns]).astype(np.int64) - 1


def _renumbered(table: Table, positions: NDArray[Any], kept: Mask) -> bytes:
    """Every row is spaced and ended as the first one is."""
    lines, places = Lines.of(Path(table.name), table.delimited), places_of(table)
    gaps = re.split(rb"\d[\d.eE+-]*", lines.rows[places[0]].as_py())
    pieces = [pa.scalar(gaps[0], pa.large_binary())]
    for column, gap in zip(positions[:, kept], gaps[1:], strict=True):
        digits = pa.array(column + 1).cast(pa.large_string()).cast(pa.large_binary())
        pieces += [digits, pa.scalar(gap, pa.large_binary())]
    rows = pc.binary_join_element_wise(*pieces, pa.scalar(b"", pa.large_binary()))
    return lines.changed(places[kept], rows).without(places[~kept])


def _companion(path: Path, prefix: Path, kept: dict[str, Mask]) -> bytes | None:
    """Its name, or else its length, says whether it has a line for each graph, node or edge."""
    name = path.name.removeprefix(f"{prefix.name}_")
    if NOTES.search(name) or kept["graph"].all():
        return path.read_bytes()
    masks = [mask for kind, mask in kept.items() if name.startswith(kind)] or kept.values()
    with suppress(InputError):  # It is not text.
        lines = Lines.of(path)
        idle = np.asarray(pc.match_substring_regex(lines.rows, r"^\s*($|#(\s|$))"))
        for places in (np.flatnonzero(~idle), np.arange(len(idle))):
            if len(fits := [mask for mask in masks if len(mask) == len(places)]) == 1:
                return lines.without(places[~fits[0]])
    return None

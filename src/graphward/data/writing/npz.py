"""An `.npz` less a removal, with its nodes numbered again."""

import io
import logging
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphward.data.arrays import MASKS, checked_edges
from graphward.data.dataset import UNLABELLED, Dataset
from graphward.data.npz import MAX_BYTES
from graphward.data.writing.removal import LEFT_OUT, Mask, Removal, check_unchanged, renumbering

POSITIONS = re.compile(r"idx|index|indices|indptr")
"""In the name of an array whose values may be numbers of nodes or of edges."""

log = logging.getLogger(__name__)


def npz_without(path: Path, dataset: Dataset, removal: Removal) -> bytes:
    """An array that may depend on the old numbering in some unknown way is left out."""
    file = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(file, "w") as new:
        keys = {m: m.filename.removesuffix(".npy").strip().lower() for m in old.infolist()}
        listed = next(np.asarray(_opened(old, m)) for m in keys if keys[m] == "edge_index")
        ends = checked_edges(str(path), listed, len(dataset.y)).numpy()
        check_unchanged(path, ends.shape[1] == dataset.edge_rows)
        kept = {"node": removal.kept, "edge": removal.kept[ends].all(axis=0)}
        ends = renumbering(removal.kept)[ends[:, kept["edge"]]].astype(listed.dtype)
        if 2 not in (len(listed), ends.shape[1]):  # Two edges in rows would be read as columns.
            ends = ends.T
        for member, key in keys.items():
            array = ends if key == "edge_index" else _opened(old, member)
            if array is not None and key == "y" and (cleared := removal.cleared(dataset)).any():
                array = array.astype(np.int64 if array.dtype.kind in "bu" else array.dtype)
                array[cleared] = UNLABELLED
            if array is not None and key != "edge_index" and not removal.kept.all():
                array = _subset(key, array, kept)
            if array is None:
                log.warning(LEFT_OUT, f"{path}, {member.filename}")
                continue
            entry = zipfile.ZipInfo(member.filename, member.date_time)
            entry.compress_type = member.compress_type
            with new.open(entry, "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
    return file.getvalue()


def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any] | None:
    """Nothing for a pickle, which is never opened."""
    if member.file_size <= MAX_BYTES:
        with suppress(ValueError, MemoryError, zipfile.BadZipFile), archive.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    return None


def _subset(key: str, array: NDArray[Any], kept: dict[str, Mask]) -> NDArray[Any] | None:
    if key in ("x", "y", *MASKS):
        return array[kept["node"]]
    named = {kind: mask for kind, mask in kept.items() if kind in key}
    for mask in named.values():
        if array.size == 1 != len(mask) and array.item() == len(mask):  # Such as `num_nodes`.
            return np.full_like(array, mask.sum())
    whole = array.dtype.kind in "iu" and array.ndim > 0
    if whole and POSITIONS.search(key):
        return None
    fits = [
        (axis, mask)
        for axis, length in enumerate(array.shape)
        for mask in (named or kept).values()
        if length == len(mask)
    ]
    if len(fits) == 1 or (fits and key in ("edge_attr", "edge_weight")):
        return array.compress(fits[0][1], axis=fits[0][0])
    return None if fits or whole or named else array

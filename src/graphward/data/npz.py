"""Read a graph from NumPy's `.npz`."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphward.data.arrays import ARRAYS, EXTRAS, from_arrays
from graphward.data.dataset import Dataset
from graphward.errors import InputError

MAX_BYTES = 8 << 30
"""The most that the arrays of one file may unpack to."""


def read_npz(path: Path, directed: bool = False) -> Dataset:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            keys = [key for key in archive.files if key.strip().lower() in (*ARRAYS, *EXTRAS)]
            listing = zipfile.ZipFile(file).infolist()
            members = [m for m in listing if m.filename.removesuffix(".npy") in keys]
            if (size := sum(member.file_size for member in members)) > MAX_BYTES:
                raise ValueError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
            arrays = {key.strip().lower(): np.asarray(archive[key]) for key in keys}
            if len(arrays) < len(keys):
                raise ValueError(f"{', '.join(keys)} name one array twice")
            unused = [key for key in archive.files if key not in keys]
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: cannot be read ({error})."
            " Save plain arrays with numpy.savez(path, x=..., edge_index=..., y=...)."
        ) from error
    if unused and (missing := [key for key in ARRAYS if key not in arrays]):
        raise InputError(
            f'{path}: no array "{missing[0]}", but it holds {", ".join(unused)}. Name the arrays x,'
            " edge_index and y; for a graph without features or without labels, save no others."
        )
    skipped = tuple(f'array "{key}": not used' for key in unused)
    dataset = from_arrays(str(path), arrays, directed)
    return replace(dataset, skipped=dataset.skipped + skipped)

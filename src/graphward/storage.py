"""What graphward saves: a JSON document with a format version, and safetensors beside it."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from graphward.errors import InputError, WriteError

Folder = str | os.PathLike[str]
FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?(e[+-]?\d+)?\Z)\s*[=+\-@\t\r]")


class Document(BaseModel):
    """Stored as `<stem>.json` and, if it has tensors, `<stem>.safetensors`."""

    model_config = ConfigDict(frozen=True)
    stem: ClassVar[str]

    format: Literal[1] = 1

    @classmethod
    def path(cls, folder: Folder) -> Path:
        return Path(folder).expanduser() / f"{cls.stem}.json"

    def save(self, folder: Folder, tensors: Mapping[str, Tensor] | None = None) -> None:
        """The document comes last, so that where it exists the tensors are whole."""
        path = self.path(folder)
        if tensors is not None:
            claim(weights := path.with_suffix(".safetensors"))
            # Copies, since safetensors refuses tensors that share memory.
            own = {k: v.detach().cpu().contiguous().clone() for k, v in tensors.items()}
            replace_file(weights, save(own))
        write_document(path, self.model_dump(mode="json"))

    @classmethod
    def load(cls, folder: Folder) -> Self:
        return cls.read(cls.path(folder))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{part}: " for part in first["loc"])
            raise InputError(
                f"{path}: not a {cls.stem} file that this version can read ({where}{first['msg']})."
            ) from error

    @classmethod
    def tensors(cls, folder: Folder) -> dict[str, Tensor]:
        return read_safetensors(cls.path(folder).with_suffix(".safetensors"))


def read_safetensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: cannot be read as safetensors ({error}).") from error


def claim(path: Path) -> None:
    """Make sure, before any work, that the file can be written and replaces nothing."""
    if path.exists():
        raise InputError(f"{path} already exists. Choose another folder, or delete it first.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        path.unlink()
    except OSError as error:
        raise InputError(f"{path.parent}: cannot write there ({error.strerror}).") from error


def write_document(path: Path, document: Any) -> None:
    write_text(path, json.dumps(document, indent=1) + "\n")


def write_text(path: Path, text: str) -> None:
    claim(path)
    replace_file(path, text.encode())


def replace_file(path: Path, content: bytes) -> None:
    """A reader finds the old file or the new one, whole, even if the writer is killed."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise WriteError(
            f"{path}: cannot be written ({error.strerror}). What was saved before is whole."
            " Make room, or choose another folder, and run it again."
        ) from error


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    writer = csv.writer(text := io.StringIO())
    for row in rows:
        cells = ("" if cell is None else str(cell) for cell in row)
        writer.writerow("'" * bool(FORMULA.match(cell)) + cell for cell in cells)
    return text.getvalue()

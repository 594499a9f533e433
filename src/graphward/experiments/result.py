"""The result of an experiment, and its stored form."""

import json
import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from graphward.errors import InputError
from graphward.evaluation.intervals import Estimate

FILE_NAME = "result.json"


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    settings: dict[str, Any]
    """Everything needed to run it again."""
    warnings: list[str]
    """Reasons not to trust it."""
    summary: list[str]
    """What it means, in words."""
    metrics: dict[str, Estimate]
    seconds: dict[str, float]
    """Wall time of each stage, summed over seeds."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_document(Path(folder) / FILE_NAME, self.model_dump(mode="json"))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder) / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(
                f"{path}: not a result that this version can read ({error})."
            ) from error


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
    claim(path)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    partial.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    partial.replace(path)

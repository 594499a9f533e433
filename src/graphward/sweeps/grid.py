"""A grid file, crossed into one request for each combination."""

import hashlib
import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from graphward.data.reading import Reading, existing, read_text
from graphward.data.sources import DATASETS
from graphward.errors import InputError, unknown
from graphward.experiments.plan import parse_seeds
from graphward.models import MODELS
from graphward.settings import SECTIONS

AXES = {"dataset": "datasets", "attack": "attacks", "model": "models", "defense": "defenses"}
"""Each main axis, and the table that holds its entries' own settings."""
DEFAULTS = {"attack": "ba-logic", "model": "gcn", "defense": "none"}
OPTIONS = ("task", "target", "budget", "surrogate", "weights", "device")
PATHS = (*AXES, "surrogate", "weights", "dataset.nodes", "dataset.features", "dataset.featurizer")
BUILT_IN = {
    "dataset": {*DATASETS.entries},
    "model": {*MODELS.entries},
    "surrogate": {*MODELS.entries},
}
"""Such a name is never taken for a folder beside the grid, which may be that of the results."""
MAX_CELLS = 100_000
MAX_BYTES = 1 << 20

Value = bool | int | float | str
Lists = dict[str, list[Value]]
GridLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    labels: dict[str, str]
    """What the grid calls its dataset, attack, model and defense."""
    given: dict[str, Value]
    """Options of `run`, and with a dot its settings."""


@dataclass(frozen=True)
class Grid:
    name: str
    """Stays the same when the file is edited, and tells it from another sweep in one folder."""
    requests: list[Request]
    seeds: list[int]

    @classmethod
    def of(cls, grid: GridLike) -> Self:
        if isinstance(grid, Mapping):
            stem, origin, folder, table = "grid", repr(grid), Path(), dict(grid)
        else:
            path = existing(os.fspath(grid), MAX_BYTES)
            stem, origin, folder, table = path.stem, str(path.resolve()), path.parent, _read(path)
        seeds = parse_seeds(table.pop("seeds", 5))
        requests = []
        for request in _crossed(table, folder):
            requests.append(request)
            if len(requests) * len(seeds) > MAX_CELLS:
                raise InputError(f"The grid has over {MAX_CELLS:,} cells. Split it into several.")
        return cls(f"{stem}-{hashlib.sha256(origin.encode()).hexdigest()[:8]}", requests, seeds)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Give each key once, and one such as model.hidden under [settings]."
        hint *= "overwrite" in str(error)
        raise InputError(f"{path}: not TOML ({error}).{hint}") from error


def _crossed(table: dict[str, Any], folder: Path) -> Iterator[Request]:
    scopes = {axis: _table(plural, table.pop(plural, {})) for axis, plural in AXES.items()}
    common = _lists(_table("settings", table.pop("settings", {})), None) | _lists(table, None)
    if "dataset" not in common:
        raise InputError('The grid names no dataset. Add one, as in dataset = ["cora"].')
    entries = [
        _entries(axis, common.pop(axis, []) or [DEFAULTS[axis]], scopes[axis]) for axis in AXES
    ]
    for chosen in product(*(each.items() for each in entries)):
        labels, lists = {}, dict(common)
        for axis, (label, own) in zip(AXES, chosen, strict=True):
            labels[axis] = label
            lists |= own
        for values in product(*lists.values()):
            given = dict(zip(lists, values, strict=True))
            yield Request(labels, {key: _beside(folder, key, v) for key, v in given.items()})


def _entries(axis: str, names: list[Value], scopes: Mapping[str, Any]) -> dict[str, Lists]:
    """Each entry of an axis with its own table. With `base`, that is a variant of another."""
    labels = {str(name).lower(): str(name) for name in names}
    own = {name.lower(): _table(f"{AXES[axis]}.{name}", scope) for name, scope in scopes.items()}
    bases = {str(scope.get("base")).lower() for scope in own.values()}
    for name in sorted(own.keys() - labels.keys() - bases):
        raise InputError(f"[{AXES[axis]}.{name}]: the grid lists {unknown(axis, name, labels)}")
    entries = {}
    for name, label in labels.items():
        scope = dict(own.get(name, {}))
        base = _value(axis, scope.pop("base", label))
        inherited = {k: v for k, v in own.get(str(base).lower(), {}).items() if k != "base"}
        entries[label] = {axis: [base]} | _lists(inherited, axis) | _lists(scope, axis)
    return entries


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        hint = f"; did you mean {name[:-1]}?" if name in AXES.values() else "."
        raise InputError(f"{name} must be a table in the grid{hint}")
    return dict(value)


def _lists(table: Mapping[str, Any], section: str | None, prefix: str = "") -> Lists:
    """Every key in full, with its values. A bare key in an entry's table is that entry's."""
    lists: Lists = {}
    for key, value in table.items():
        path = prefix + key.strip().lower().replace("-", "_")
        if isinstance(value, Mapping):
            lists |= _lists(value, section, f"{path}.")
            continue
        values = value if isinstance(value, list | tuple | range) else [value]
        if not values:
            raise InputError(f"{path} is an empty list in the grid. Give a value, or leave it out.")
        lists[_full(path, section)] = list(dict.fromkeys(_value(path, each) for each in values))
    return lists


def _full(key: str, section: str | None) -> str:
    if key == "threat.budget":
        return "budget"
    if key in OPTIONS or key.partition(".")[0] in (SECTIONS if "." in key else ()):
        return key
    if section and "." not in key:
        return f"{section}.{key}"
    if key in Reading.model_fields:
        return f"dataset.{key}"
    if key not in AXES:
        raise unknown("grid key", key, [*AXES, *OPTIONS, "seeds", *(f"{s}.*" for s in SECTIONS)])
    return key


def _value(key: str, value: Any) -> Value:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}:{value.__qualname__}"
    if value is None:
        return "none"
    if isinstance(value, os.PathLike) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if not isinstance(value, Value):
        raise InputError(
            f"{key}: a grid takes numbers, names and classes, not a {type(value).__name__}."
            " Give a method's settings in its own table, and data as a file."
        )
    return value


def _beside(folder: Path, key: str, value: Value) -> Value:
    """A file that lies beside the grid, wherever the command is run."""
    if key not in PATHS or not isinstance(value, str) or folder == Path():
        return value
    module, colon, name = value.rpartition(":")
    file = f"{module.removesuffix('.py')}.py" if colon else value
    is_name = not colon and (key in ("attack", "defense") or file.lower() in BUILT_IN.get(key, ()))
    if is_name or not file or not (folder / file).exists():
        return value
    return f"{folder / file}:{name}" if colon else str(folder / file)

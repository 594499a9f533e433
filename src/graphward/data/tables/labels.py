"""Read a column of classes, and a column that gives the split."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from graphward.data.arrays import MASKS, parts_of
from graphward.data.dataset import PARTS, UNLABELLED, Label
from graphward.data.reading import Reading
from graphward.data.tables.layout import MISSING, NUMBER
from graphward.data.tables.numbers import numbers
from graphward.data.tables.table import USUAL_NAMES, Table, first, plain

WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})([.,]0*)?([eE][+-]?0+)?")
FRACTION = re.compile(r"-?\d*[.,]\d+(e[+-]?\d+)?", re.IGNORECASE)
FEW_CLASSES = 20
PART_NAMES = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation"}


def label_column(table: Table, reading: Reading, free: Sequence[str]) -> str | None:
    """The one that is asked for, or one with a usual name whose values repeat."""
    if reading.label is not None:
        return table.asked("label", reading)
    found = (table.named([name]) for name in USUAL_NAMES["label"])
    return next((name for name in found if name and name in free and repeats(table, name)), None)


def repeats(table: Table, name: str) -> bool:
    """Whether it has few enough values to be classes. Gephi's `Label` is a node's caption."""
    values = len(set(table.text(name).unique().to_pylist()) - {""})
    return values <= max(2, len(table) / 2, min(FEW_CLASSES, len(table) - 1))


def read_labels(table: Table, name: str, reading: Reading) -> tuple[Tensor, tuple[Label, ...]]:
    """Each row's class, and the classes in sorted order. Whole numbers become numbers."""
    text = table.text(name)
    encoded = text.dictionary_encode()
    values: list[str] = encoded.dictionary.to_pylist()
    unknown = {"", "nan", *(str(_as_label(value)).casefold() for value in reading.unlabelled or ())}
    known = [value for value in values if str(_as_label(value)).casefold() not in unknown]

    def wrong(value: str, why: str) -> Exception:
        return table.wrong(name, first(pc.equal(text, value)) or 0, why)

    numeric = all(WHOLE.fullmatch(value) for value in known)
    labels = {value: _as_label(value) if numeric else value for value in known}
    for value, label in labels.items() if reading.unlabelled is None else ():
        if value.lower() in MISSING or (label == -1 and 0 in labels.values()):
            raise wrong(
                value,
                f'which may mean unknown. If so give --unlabelled={value}; if not, --unlabelled=""',
            )
    fractions = [
        value for value in known if FRACTION.fullmatch(value) and not WHOLE.fullmatch(value)
    ]
    if fractions or (len(known) > FEW_CLASSES and not repeats(table, name)):
        raise wrong(
            (fractions or known)[0],
            f"one of {len(known):,} values: a regression target or an identifier, not classes."
            " Choose another --label, or turn its values into a few classes",
        )
    words = [value for value in known if not value.isascii() or not NUMBER.fullmatch(value)]
    in_words = pc.is_in(text, pa.array(words, pa.string())).true_count
    if (
        words
        and reading.classes is None
        and len(known) - len(words) > 1
        and 2 * in_words < len(text)
    ):
        raise wrong(words[0], "among numbers. Correct it, or name it in --unlabelled or --classes")
    spelled: dict[str, str] = {}
    for value in known:
        if (other := spelled.setdefault(normalize("NFKC", value).casefold(), value)) != value:
            raise wrong(value, f'and another row holds "{other}". Spell each class one way')

    classes = sorted(set(labels.values()))
    position = {label: place for place, label in enumerate(classes)}
    codes = np.array([position[labels[v]] if v in labels else UNLABELLED for v in values])
    return torch.from_numpy(codes[encoded.indices.to_numpy()]), tuple(classes)


def split_columns(table: Table, reading: Reading) -> list[str]:
    """The one that is asked for, or else one called `split`, or else PyG's masks."""
    if reading.split_column is not None:
        return [table.find(reading.split_column)]
    name = table.named(["split", "set", "partition"])
    if name and set(table.words(name).unique().to_pylist()) <= {"", *PARTS, *PART_NAMES}:
        return [name]
    return [name for name in table.columns if plain(name) in MASKS]


def read_split(table: Table, names: Sequence[str]) -> Tensor | None:
    """Each row's position in `PARTS`, or -1."""
    if not all(plain(name) in MASKS for name in names):
        return _read_parts(table, names[0])
    masks = {plain(name): np.nan_to_num(numbers(table, name).values) for name in names}
    return parts_of(table.name, masks, len(table)) if masks else None


def _read_parts(table: Table, name: str) -> Tensor:
    encoded = table.words(name).dictionary_encode()
    parts = [PART_NAMES.get(value, value) for value in encoded.dictionary.to_pylist()]
    for code, part in enumerate(parts):
        if part and part not in PARTS:
            row = first(pc.equal(encoded.indices, code)) or 0
            raise table.wrong(name, row, f"but it needs {', '.join(PARTS)} or nothing")
    codes = np.array([PARTS.index(part) if part else -1 for part in parts])
    return torch.from_numpy(codes[encoded.indices.to_numpy()])


def _as_label(text: str) -> Label:
    return int(whole[1]) if (whole := WHOLE.fullmatch(text)) else text

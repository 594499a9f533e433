"""Read a column as numbers, however its decimals and thousands are marked."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphward.data.tables.layout import MISSING
from graphward.data.tables.table import Column, Table, first

MARKS = {"point": (".", ","), "comma": (",", ".")}
"""The decimal mark, and the one between thousands."""
GAPS = r"[ \x{a0}\x{202f}'’]"


def numbers(table: Table, name: str, required: bool = False) -> NDArray[Any] | None:
    """64-bit floats, with NaN where one is missing; `None` for a column that is mostly words."""
    column = table.columns[name]
    if not (table.decimal == "comma" and pa.types.is_string(column.type)):
        with suppress(pa.ArrowException):
            return _floats(column)
    text = pc.replace_substring(table.words(name), "−", "-")
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(text, word), digit, text)
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)
    fits = {mark: pc.match_substring_regex(text, _pattern(*MARKS[mark])) for mark in MARKS}
    preferred = (table.decimal or "point").rstrip("?")
    stated = table.decimal in MARKS
    mark = preferred if stated else min(MARKS, key=lambda m: (fits[m].false_count, m != preferred))
    if (row := first(pc.invert(fits[mark]))) is not None:
        numeric = pc.or_(*fits.values())
        if not required and numeric.true_count <= numeric.false_count:
            return None
        raise table.wrong(
            name, row, "among numbers. Correct it, or leave the column out with --ignore"
        )
    values = _converted(text, mark)
    either = table.decimal is None and not any(fit.false_count for fit in fits.values())
    if either and (row := first(pc.match_substring(text, ","))) is not None:
        raise table.wrong(name, row, "where a comma may mark decimals or thousands. Give --decimal")
    return values


def strict_numbers(table: Table, name: str) -> NDArray[Any]:
    values = numbers(table, name, required=True)
    assert values is not None
    return values


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{thousands}]|{GAPS})\d{{3}})+)"
    return rf"^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"


def _converted(text: Column, mark: str) -> NDArray[Any]:
    decimal, thousands = MARKS[mark]
    bare = pc.replace_substring_regex(text, rf"[{thousands}]|{GAPS}|^\+", "")
    return _floats(pc.replace_substring(bare, decimal, "."))


def _floats(column: Column) -> NDArray[Any]:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))

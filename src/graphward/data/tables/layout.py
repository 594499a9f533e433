"""Where the table is in a text file: its separator, its first row, and whether that is a header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from graphward.data.tables.table import USUAL_NAMES, plain
from graphward.errors import InputError

SEPARATORS = "\t;,| "
"""In order of preference: a file with semicolons may also have a comma in every row."""
SAMPLE_LINES = 200
COMMENT = re.compile(r"\s*[#%](\s|$)")
NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?|true|false", re.IGNORECASE)
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?")

Tiebreak = Callable[[Sequence[str]], bool | None]
"""Given a first row that might be either, says whether it is a header, if it can tell."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    """Without the spaces around them."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def sample(lines: Sequence[str], separator: str) -> list[Row]:
    """The rows in these lines, other than blank ones and comments."""
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    blanked = ("\n" if COMMENT.match(line) else line for line in lines)
    reader = csv.reader(blanked, delimiter=separator, skipinitialspace=True)
    rows, line = [], 0
    try:
        for cells in reader:
            rows.append(Row(line, [cell.strip() for cell in cells]))
            line = reader.line_num
    except csv.Error:  # With the wrong separator, a whole line can be too long for one field.
        return []
    return [row for row in rows if row.filled]


def separator_and_rows(name: str, lines: Sequence[str]) -> tuple[str, list[Row]]:
    """The separator that gives most rows one width, and the rows from the first of that width."""
    best: tuple[int, int, str, list[Row]] = (0, 1, ",", sample(lines, ","))
    for separator in SEPARATORS:
        rows = sample(lines, separator)
        for width, count in Counter(len(row.cells) for row in rows).most_common(1):
            # A title may agree with a worse separator, so that one must be clearly ahead.
            if width > 1 and count > best[0] * 1.25 + (best[0] > 0):
                best = count, width, separator, rows
    _, width, separator, rows = best
    if not rows:
        raise InputError(f"{name}: is empty.")
    fitting = [place for place, row in enumerate(rows) if len(row.cells) == width]
    start = fitting[0]
    for place in fitting[: min(10, len(fitting) - 1)]:  # A spreadsheet pads a title to full width.
        row = rows[place]
        if not (row.cells[0] and 2 * row.filled <= width):
            start = place if is_header(rows[place:], (), lambda _: None) else start
            break
    return separator, rows[start:]


def has_decimal_commas(rows: Sequence[Row], separator: str) -> bool:
    """Between semicolons, even a comma before three digits is taken for a decimal mark."""
    pattern = re.compile(
        r"[+-]?[\d. ]*\d,\d+" if separator == ";" else r"[+-]?[\d.]*\d,(\d\d?|\d{4,})"
    )
    return any(pattern.fullmatch(cell) for row in rows for cell in row.cells if "," in cell)


def is_header(
    rows: Sequence[Row], named: Sequence[str], tiebreak: Tiebreak, ids: Collection[str] = ()
) -> bool | None:
    """Whether the first row names the columns, or `None` if that cannot be told.

    `ids` are those of its cells that name nodes.
    """
    top = rows[0].cells
    columns = [
        [row.cells[place] for row in rows[1:] if len(row.cells) == len(top)]
        for place in range(len(top))
    ]
    names = {*map(plain, named), *(name for usual in USUAL_NAMES.values() for name in usual)}
    if ids and all(NUMBER.fullmatch(c) or (c in ids and plain(c) not in names) for c in top):
        return False
    for cell, below in zip(top, columns, strict=True):
        if cell.lower() in MISSING or NUMBER.fullmatch(cell) or cell in below:
            continue
        values = [value for value in below if value.lower() not in MISSING]
        if plain(cell) in names or (values and all(map(NUMBER.fullmatch, values))):
            return True
    if not top[0] and len(top) > 1 and all(top[1:]) and all(columns[0]):
        return True  # pandas leaves its index column without a name.
    seen = {cell for below in columns for cell in below}
    if any(NUMBER.fullmatch(cell) or cell in seen for cell in top if cell):
        return False
    return tiebreak(top)

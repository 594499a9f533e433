"""Read a table strictly. Every cell of a text file stays text until its column's role is known."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphward.data.reading import Reading, check_size
from graphward.data.tables import layout
from graphward.data.tables.table import Column, Delimited, Table
from graphward.data.text import MAX_BYTES, existing, read_text
from graphward.errors import InputError

BLOCK_BYTES = 16 << 20
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def read_table(
    name: str | Path, reading: Reading, tiebreak: layout.Tiebreak, ids: Column = None
) -> Table:
    """`ids` are the nodes that its rows may name."""
    path = existing(name)
    if path.suffix.lower() in (".parquet", ".pq"):
        table = _read_parquet(path)
    else:
        table = _read_delimited(path, reading, tiebreak, ids)
    if not len(table):
        raise InputError(f"{path}: has no rows.")
    return replace(table, decimal=reading.decimal)


def _read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
            if (size := sum(group.total_byte_size for group in groups)) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to {size:,} bytes; the limit is {MAX_BYTES:,}.")
            cells = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
            check_size(str(path), cells, 1)
            table = file.read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({error}).") from error
    places = _places(path, table.column_names)
    columns = dict(zip(places, table.columns, strict=True))
    return replace(Table.of(str(path), columns, np.arange(1, len(table) + 1)), places=places)


def _read_delimited(path: Path, reading: Reading, tiebreak: layout.Tiebreak, ids: Column) -> Table:
    text = read_text(path)
    lines = [line[0] for line in islice(LINE.finditer(text), layout.SAMPLE_LINES)]
    separator, rows = layout.separator_and_rows(str(path), lines)
    top, named = rows[0], [reading.id, reading.label, reading.source, reading.dest, reading.smiles]
    nodes = [] if ids is None else ids.filter(pc.is_in(ids, pa.array(top.cells))).to_pylist()
    header = layout.is_header(rows, list(filter(None, named)), tiebreak, nodes)
    header = reading.header if header is None else header
    if header is None:
        raise InputError(
            f"{path}: row {top.line + 1} ({', '.join(top.cells)[:80]}) may name the columns, or be"
            " data. Say which with --header or --no-header."
        )
    above = [(number, line.strip()) for number, line in enumerate(lines[: top.line], 1)]
    titles = [(n, line) for n, line in above if re.search(r"\w", line) and line[0] not in "#%"]
    data = [n for n, line in titles if separator in line.strip(separator) or line.isdigit()]
    if data and not header:
        raise InputError(
            f"{path}: row {data[0]} does not have {len(top.cells)} fields, as most do."
        )

    text = text[sum(map(len, lines[: top.line])) :]
    if aligned := separator == " " and '"' not in text.replace('""', ""):
        text = re.sub(r"(?m)^[ \t]+|[ \t]+(?=[ \r\n]|\Z)", "", text)
    columns, numbers, length = _parse(path, text, separator, len(top.cells), top.line)
    names = [cell if header else "" for cell in top.cells]
    places = _places(path, names)
    if (used := _used_rows(columns, separator)).false_count:
        columns = [column.filter(used) for column in columns]
        numbers = np.asarray(numbers)[used.to_numpy(zero_copy_only=False)]
    columns, numbers = [column[int(header) :] for column in columns], numbers[header:]
    kept = {
        name: column
        for name, given, column in zip(places, names, columns, strict=True)
        if given or pc.any(pc.not_equal(column, "")).as_py()
    }
    skipped = tuple(f"{path}, row {n}: a title ({line[:60]})" for n, line in titles)
    commas = layout.has_decimal_commas(rows, separator)
    form = Delimited(separator, aligned, top.line, length)
    return Table(str(path), kept, numbers, skipped, commas=commas, places=places, delimited=form)


def _parse(
    path: Path, text: str, separator: str, width: int, above: int
) -> tuple[list[Any], Any, int]:
    """The trimmed columns, each row's number in the file, and how many rows the file has."""
    passed, ragged = [], []

    def judge(row: Any) -> str:
        if row.text.strip(separator + " \t") and not row.text.lstrip().startswith(("#", "%")):
            ragged.append(row)
            return "error"
        passed.append(row.number - 1)
        return "skip"

    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowException as error:
        problem = f"cannot be read as a table ({error})"
        for row in ragged:
            problem = (
                f"row {above + row.number} has {row.actual_columns} fields, and most have {width}"
                f" ({row.text[:60]}). Put quotes around a value that holds the separator"
            )
        raise InputError(f"{path}: {problem}.") from error
    spaced = not text.isascii() or any(space in text for space in " \t" if space != separator)
    columns = [
        (pc.utf8_trim_whitespace(c) if spaced else c).combine_chunks() for c in table.columns
    ]
    numbers = range(above + 1, above + 1 + len(table) + len(passed))
    return columns, np.delete(numbers, passed) if passed else numbers, numbers.stop - 1


def _used_rows(columns: list[Any], separator: str) -> Any:
    """A mask of the rows that are neither blank nor comments. In `#,5` the `#` is a value."""
    used = pc.and_(pc.not_equal(columns[0], ""), pc.not_equal(columns[0], "#"))
    for column in columns[1:] if used.false_count else []:
        used = pc.or_(used, pc.not_equal(column, ""))
    if pc.any(pc.starts_with(columns[0], "#")).as_py():
        comment = r"^#(\s|$)" if separator.isspace() else r"^#\s"
        used = pc.and_not(used, pc.match_substring_regex(columns[0], comment))
    return used


def _places(path: Path, names: list[str]) -> dict[str, int]:
    """A column without a name is called by its position."""
    names = [name or f"column {place}" for place, name in enumerate(names)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f'{path}: {count} columns are named "{name}". Rename all but one.')
    return {name: place for place, name in enumerate(names)}

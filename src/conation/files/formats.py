"""A file's bytes as a frame of cells: delimited text, workbooks and Parquet."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from conation.core.errors import InputError, listing
from conation.files.cells import unguarded

MOST_BYTES = 2**30
MOST_ROWS = 50_000_000
MOST_COLUMNS = 5_000

_HEADER_WITHIN = 50
_LONGEST_LINE = 250_000
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# Rarest in prose first: a header with both semicolons and commas is split at the semicolons.
_DELIMITERS = "\t;,| "
_SPARE_SPACES = re.compile(r'("[^"\n]*")|^ +| +$| +(?= )', re.MULTILINE)


class Sheet(NamedTuple):
    """The rows under a file's header, the line of each, and the delimiter if it is text."""

    frame: pd.DataFrame
    lines: np.ndarray
    delimiter: str = ""


def folded(header: object) -> str:
    """A header without what is ignored in matching it: letter case and spaces."""
    return "".join(str(header).split()).casefold()


def check_size(name: str, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table past the limits."""
    for count, most, what in (
        (size, MOST_BYTES, "bytes"),
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
    ):
        if count > most:
            raise InputError(
                f"{name} holds more than the limit of {most:,} {what}. "
                "Split it, or leave out what is not needed."
            )


def parse(data: bytes, name: str, expect: Collection[str]) -> Sheet:
    """Read a file by what it holds, whatever its suffix. `expect` is folded header names."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
            check_size(name, size=len(data))
        if data.startswith(b"PAR1"):
            return _parquet(data, name)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook(data, name, expect)
        return _delimited(decoded(data, name), name, expect)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error, pa.ArrowException) as e:
        raise InputError(f"{name} is damaged or is not a table ({e}). Save it again.") from e


def numbered(frame: pd.DataFrame) -> Sheet:
    """A frame whose rows have the lines that they would have in a CSV file."""
    named_index = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_index) if named_index else frame
    frame = frame.reset_index(drop=True).rename(columns=lambda header: str(header).strip())
    return Sheet(frame, np.arange(2, len(frame) + 2, dtype=np.int32))


def _parquet(data: bytes, name: str) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    facts = file.metadata
    size = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    check_size(name, size=size, rows=facts.num_rows, columns=facts.num_columns)
    return numbered(file.read().to_pandas())


def _workbook(data: bytes, name: str, expect: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    if data.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        check_size(name, size=sum(member.file_size for member in members))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it as CSV.") from error
    scores = {
        title: [_likeness(row, len(row), expect) for row in rows[:_HEADER_WITHIN]]
        for title, rows in cells.items()
        if rows
    }
    if not scores:
        raise InputError(f"{name} is empty.")
    best = max(map(max, scores.values()))
    titles = [title for title in scores if best in scores[title]]
    if len(titles) > 1:
        raise InputError(
            f"{name} has several sheets that could be the table: {listing(titles)}. "
            "Put the rows in one sheet, or save each sheet as a file in one folder."
        )
    top = scores[titles[0]].index(best)
    header, *rows = ([_cell_text(cell) for cell in row] for row in cells[titles[0]][top:])
    columns = [pa.array([row[i] for row in rows], pa.large_string()) for i in range(len(header))]
    return _tidy(header, columns, np.arange(len(rows)) + top + 2)


def _cell_text(cell: object) -> str:
    """An error, such as #DIV/0!, holds its text in `value`."""
    return (
        str(cell).removesuffix(".0")
        if isinstance(cell, float)
        else str(getattr(cell, "value", cell))
    )


def decoded(data: bytes, name: str) -> str:
    """Bytes as text, with every line ending in a line feed."""
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{name} holds null bytes, so it is damaged or not text. Save it again.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _likeness(cells: Sequence[object], width: int, expect: Collection[str]) -> tuple[int, bool]:
    """How much a row looks like the header of a table `width` wide, rather than a title."""
    names = [folded(cell) for cell in cells]
    filled = sum(map(bool, names))
    fits = len(names) == width and 2 * filled > width > 1
    return len(set(names).intersection(expect)) + fits, filled > 0


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _delimiter(line: str) -> str:
    # Headers hold no decimal commas, so one alone shows the dialect better than the rows do.
    return _sniffed(re.sub(rf'"[^"]*"|[^{_DELIMITERS}"]+|"', "x", line[:2000]))


@lru_cache(maxsize=64)
def _sniffed(shape: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(shape, _DELIMITERS).delimiter
    except csv.Error:  # A single column.
        return ","


def _delimited(text: str, name: str, expect: Collection[str]) -> Sheet:
    check_size(name, rows=text.count("\n") - 1)
    head = list(islice(re.finditer(r"(?m)^.*[^\s,;].*$", text), _HEADER_WITHIN))
    if not head:
        raise InputError(f"{name} is empty.")

    def likeness(line: re.Match[str]) -> tuple[int, bool]:
        delimiter = _delimiter(line[0])
        return _likeness(_split(line[0], delimiter), len(_split(head[-1][0], delimiter)), expect)

    if max(line.end() - line.start() for line in head) > _LONGEST_LINE:
        raise InputError(f"{name} has a line of over {_LONGEST_LINE:,} characters. Is it a table?")
    top = max(head, key=likeness)
    delimiter = _delimiter(top[0])
    header = _split(top[0], delimiter)
    check_size(name, columns=len(header))
    last = _split(head[-1][0], delimiter)
    if not any(last[len(header) :]):  # Some programs end every row with a delimiter.
        header += [""] * (len(last) - len(header))
    first_line = text.count("\n", 0, top.end()) + 2
    body = _without_padding(text[top.end() + 1 :], delimiter).encode()
    columns, lines = _rows(body or b"\n", delimiter, len(header), first_line, name)
    return _tidy(header, columns, lines)._replace(delimiter=delimiter)


def _without_padding(body: str, delimiter: str) -> str:
    if delimiter == " ":
        return _SPARE_SPACES.sub(r"\1", body.replace("\t", " "))
    if '"' in body and f'{delimiter} "' in body:  # A quote counts only at the very start of a cell.
        return re.sub(rf'("[^"]*")|(?<=[{delimiter}]) +', r"\1", body)
    return body


def _rows(
    data: bytes, delimiter: str, width: int, first_line: int, name: str
) -> tuple[list[pa.Array], np.ndarray]:
    """The columns of the text under a header, and the line on which each row starts."""
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    names = [str(column) for column in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        # One thread, or uneven rows would come without their numbers.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    columns = table.columns
    kept = np.ones(len(table) + len(uneven), dtype=bool)
    kept[[row.number - 1 for row in uneven]] = False
    spans = np.ones(len(kept), dtype=np.int32)
    swallowing = np.zeros(len(table), dtype=bool)
    for column in columns if b'"' in data else ():
        breaks = pc.count_substring(column, "\n").to_numpy()
        if not breaks.any():
            continue
        spans[kept] += breaks
        swallowing |= (breaks > 0) & (pc.count_substring(column, delimiter).to_numpy() >= width - 1)
    lines = first_line + np.cumsum(spans, dtype=np.int32) - spans
    if swallowing.any():
        raise InputError(
            f"{name}, line {lines[kept][swallowing.argmax()]}: a double quote opens a cell that "
            "runs on over other rows. Close the quote on that line, or remove it."
        )
    for row in uneven:
        if row.text.replace(delimiter, "").strip():
            raise InputError(
                f"{name}, line {lines[row.number - 1]}: the header has {width} cells, but "
                f"{row.text[:80]!r} has {row.actual_columns}. Give every row one cell for each "
                f"header, and put cells that hold {delimiter!r} in a pair of double quotes."
            )
    return columns, lines[kept]


def _tidy(header: Sequence[str], columns: Sequence[pa.Array], lines: np.ndarray) -> Sheet:
    """Cells as a frame, without empty rows, or empty columns that have no header."""
    empty = np.arange(len(lines), dtype=np.int32)
    for column in columns:
        cells = column if len(empty) == len(lines) else column.take(empty)
        empty = empty[pc.binary_length(pc.utf8_trim_whitespace(cells)).to_numpy() == 0]
    names = unguarded(pa.array([name.strip() for name in header], pa.large_string())).to_pylist()
    named = [
        (name or f"column {position}", unguarded(column))
        for position, (name, column) in enumerate(zip(names, columns, strict=True), 1)
        if name or pc.any(pc.not_equal(column, "")).as_py()
    ]
    table = pa.table([column for _, column in named], names=[name for name, _ in named])
    if len(empty):
        kept = np.ones(len(lines), dtype=bool)
        kept[empty] = False
        table, lines = table.filter(kept), lines[kept]
    return Sheet(table.to_pandas(), lines)

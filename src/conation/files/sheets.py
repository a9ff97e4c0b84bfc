"""What every file format is read into: the cells under a header, and the line of each row."""

import keyword
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conation.core.errors import InputError
from conation.files.cells import unguarded

MOST_BYTES = 2**30
MOST_ROWS = 50_000_000
MOST_COLUMNS = 5_000

HEADER_WITHIN = 50
"""How many filled rows are searched for the header."""


class Sheet(NamedTuple):
    """The rows under one header.

    Attributes:
        delimiter: What separated the cells, or "" if the source was not text.
        title: The name of a workbook's sheet, if it is one of several that are read.
        notes: What the user should be told of how it was read.
        codes: For a column that shows value labels, the header of the numbers behind them.
    """

    frame: pd.DataFrame
    lines: np.ndarray
    delimiter: str = ""
    title: str = ""
    notes: tuple[str, ...] = ()
    codes: tuple[tuple[str, str], ...] = ()


def folded(header: object) -> str:
    """A header without what is ignored in matching it: letter case and spaces."""
    return "".join(str(header).split()).casefold()


def quoted(header: str) -> str:
    """A header as an expression must spell it."""
    return header if header.isidentifier() and not keyword.iskeyword(header) else f"`{header}`"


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


def names_in(row: Sequence[object], expect: Collection[str]) -> int:
    """How many of the expected headers, which are folded, a row holds."""
    return len(set(map(folded, row)).intersection(expect))


def header_position(rows: Sequence[Sequence[object]], expect: Collection[str]) -> int:
    """The row that names most of the expected columns; among equals, the first of the fullest."""
    scores = [(names_in(row, expect), sum(cell != "" for cell in row)) for row in rows]
    return scores.index(max(scores))


def numbered(frame: pd.DataFrame) -> Sheet:
    """A frame whose rows have the lines that they would have in a CSV file."""
    named_index = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_index) if named_index else frame
    frame = frame.reset_index(drop=True).rename(columns=lambda header: str(header).strip())
    return Sheet(frame, np.arange(2, len(frame) + 2, dtype=np.int32))


def from_cells(header: Sequence[str], columns: Sequence[pa.Array], lines: np.ndarray) -> Sheet:
    """Text as a frame, without empty rows, or empty columns that have no header."""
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
        table = table.filter(kept)
        lines = lines[kept]
    return Sheet(table.to_pandas(), lines)


def without_repeated_header(sheet: Sheet) -> Sheet:
    """Leave out rows that repeat the header, as files that were joined end to end have."""
    frame = sheet.frame
    if frame.shape[1] < 2 or pd.api.types.is_numeric_dtype(frame.iloc[:, 1]):
        return sheet
    # The second column is searched, since the first may start with its file's byte-order mark.
    typed = frame.iloc[:, 1]
    second = (typed.astype("str") if typed.dtype == object else typed).array
    suspects = np.flatnonzero(pd.array(second == frame.columns[1]).to_numpy(bool, na_value=False))
    if not len(suspects):
        return sheet
    same = np.ones(len(suspects), dtype=bool)
    for header, column in frame.iloc[suspects].items():
        unnamed = str(header).startswith("column ") & (column == "")
        alike = column.astype("str").str.strip('\ufeff" ') == header
        same &= (unnamed | alike).to_numpy(bool, na_value=False)
    if not same.any():
        return sheet
    kept = np.ones(len(frame), dtype=bool)
    kept[suspects[same]] = False
    note = f"Left out the repeats of the header: {same.sum():,}."
    return sheet._replace(
        frame=frame[kept].reset_index(drop=True),
        lines=sheet.lines[kept],
        notes=(*sheet.notes, note),
    )

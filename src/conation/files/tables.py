"""Any table that a user brings, with its cells read as labels or numbers on request."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conation.core.errors import InputError, listing, unknown
from conation.files import cells
from conation.files.formats import check_size, folded, numbered, parse

FilePath: TypeAlias = str | PathLike[str]
TableSource: TypeAlias = FilePath | pd.DataFrame

SUBJECT_HEADERS = ("subject", "subjID")
_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".xlsx", ".xls", ".ods", ".parquet")
_YES = ("1", "1.0", "true", "t", "yes", "y")
_NO = ("0", "0.0", "false", "f", "no", "n", *cells.MISSING)
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows as they were typed. A method's `header` matches without regard to case or spaces.

    Attributes:
        frame: Text for delimited files and workbooks; Parquet and data frames keep their types.
        source: What to call the table in messages.
        lines: The line of each row; in a folder, text such as "5 of s01.csv".
        delimiter: What separated the cells, or "" if the source was not text.
    """

    frame: pd.DataFrame
    source: str
    lines: np.ndarray
    delimiter: str = ""

    def __len__(self) -> int:
        return len(self.frame)

    def place(self, row: int) -> str:
        """Where a row is in the source, to start a message with."""
        return f"{self.source}, line {self.lines[row]}"

    def find(self, *names: str) -> str | None:
        """The header, as typed, of the first of `names` that the table has."""
        for name in names:
            found = [header for header in self.frame.columns if folded(header) == folded(name)]
            if len(found) > 1:
                raise InputError(
                    f"{self.source} has {len(found)} columns named {name!r}: {listing(found)}. "
                    "Rename all but one."
                )
            if found:
                return found[0]
        return None

    def require(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        header = self.find(name)
        if header is None:
            raise unknown("column", name, self.frame.columns, self.source)
        return header

    def refuse(self, wrong: np.ndarray, header: str, remedy: str) -> None:
        """Stop at the first row that is `wrong`, if any, and quote its cell under `header`."""
        if wrong.any():
            row = int(wrong.argmax())
            value = cells.trimmed(self.frame[self.require(header)].iloc[[row]])[0].as_py()
            shown = repr(value[:80]) if value else "empty"
            raise InputError(f"{self.place(row)}: {header} is {shown}. {remedy}")

    def labels(self, header: str) -> pd.Categorical:
        """A column as text, without surrounding spaces. An empty cell is the label ""."""
        return cells.as_labels(self.frame[self.require(header)])

    def numbers(self, header: str) -> np.ndarray:
        """A column as finite floats, with NaN where one is missing. It may be read-only."""
        values = self._floats(header)
        self.refuse(np.isinf(values), header, "Give a finite number, or leave the cell empty.")
        return values

    def is_numeric(self, header: str) -> bool:
        """Whether every cell of a column is a number or missing."""
        column = self.frame[self.require(header)]
        if pd.api.types.is_numeric_dtype(column):
            return True
        categorical = isinstance(column.dtype, pd.CategoricalDtype)
        values = self.labels(header).categories if categorical else column.drop_duplicates()
        return not cells.spelled_numbers(cells.trimmed(values))[1].any()

    def flags(self, header: str) -> np.ndarray:
        """A column of true and false, yes and no, or 1 and 0. Empty is false."""
        column = self.frame[self.require(header)]
        if column.dtype == bool:
            return column.to_numpy()
        labels = self.labels(header)
        words = labels.categories.str.lower()
        self.refuse(~words.isin(_YES + _NO).take(labels.codes), header, "Write true or false.")
        return words.isin(_YES).take(labels.codes)

    def with_column(self, header: str, values: np.ndarray | pd.Categorical) -> "Table":
        """The table with one more column, or with one replaced."""
        frame = self.frame.copy(deep=False)
        frame[self.find(header) or header] = pd.Series(values, copy=False)
        return replace(self, frame=frame)

    def take(self, rows: np.ndarray) -> "Table":
        """The table with only some rows, given as positions or as a mask."""
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return replace(self, frame=frame, lines=self.lines[rows])

    def _floats(self, header: str) -> np.ndarray:
        column = self.frame[self.require(header)]
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan)
        text = cells.trimmed(column)
        try:
            values = _cast(pc.if_else(pc.equal(text, ""), None, text))
            if self.delimiter == ",":
                return values
        except pa.ArrowInvalid:
            text, wrong = cells.spelled_numbers(text)
            self.refuse(wrong, header, "Give a plain number, or leave the cell empty.")
            values = _cast(pc.replace_substring(text, ",", "."))
        self._check_marks(text, header)
        return values

    def _check_marks(self, text: pa.Array, header: str) -> None:
        """Refuse a point or comma that could as well separate thousands as decimals."""
        commas, points = cells.matches(text, ","), cells.matches(text, r"\.")
        marked = commas | points
        if commas.any() and points.any():
            wrong = commas if commas.sum() <= points.sum() else points
        elif not marked.any() or _shows_decimals(text, "[.,]"):
            return
        else:
            seen = {
                mark
                for mark in ".,"
                for _, column in self.frame.items()
                if _shows_decimals(cells.trimmed(column), f"[{mark}]")
            }
            if points.any() and "," not in seen:
                return
            if commas.any() and (seen == {","} or (not seen and self.delimiter == ";")):
                return
            wrong = marked
        self.refuse(
            wrong,
            header,
            "That could be a decimal or thousands. Use one decimal mark throughout the file, "
            "best a point, and nothing between thousands.",
        )


def _shows_decimals(text: pa.Array, mark: str) -> bool:
    """Whether some cell has `mark` where it cannot be separating thousands."""
    decimal = cells.matches(text, rf"^[+-]?\d*{mark}\d*([eE][+-]?\d+)?$") & cells.matches(
        text, r"\d"
    )
    return bool((decimal & ~cells.matches(text, _THOUSANDS)).any())


def _cast(text: pa.Array) -> np.ndarray:
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)


def read_table(source: TableSource, expect: Iterable[str] = ()) -> Table:
    """Read a file, a folder with one file a subject, or a data frame.

    Args:
        source: Delimited text (gzipped or not), a workbook or Parquet, or a folder of them. In a
            folder, a file without a subject column is the subject that its name gives.
        expect: Headers that the table may have, which tell its header from a title above it.
    """
    if isinstance(source, pd.DataFrame):
        check_size("the table", rows=len(source), columns=source.shape[1])
        frame, lines, _ = numbered(source)
        table = Table(frame, "the table", lines)
    elif isinstance(source, str | PathLike):
        path, names = Path(source).expanduser(), {folded(name) for name in expect}
        table = _read_folder(path, names) if path.is_dir() else _read_file(path, names)
    else:
        raise InputError(f"A table is a path or a data frame, not {type(source).__name__}.")
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows.")
    return table


def source_digest(source: TableSource) -> str:
    """The SHA-256 of a file's bytes, of a folder's tables, or of a data frame's cells."""
    digest = hashlib.sha256()
    if isinstance(source, pd.DataFrame):
        for header, column in numbered(source).frame.items():
            hashable = column.astype("str") if column.dtype == object else column
            hashes = pd.util.hash_pandas_object(hashable, index=False).to_numpy()
            digest.update(repr(header).encode() + hashes.tobytes())
    elif (path := Path(source).expanduser()).is_dir():
        for member in _tables_in(path):
            digest.update(f"{member.name!a} {source_digest(member)}\n".encode())
    else:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return digest.hexdigest()


def _read_file(path: Path, expect: set[str]) -> Table:
    try:
        check_size(str(path), size=path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    frame, lines, delimiter = parse(data, str(path), expect)
    return Table(frame, str(path), lines, delimiter)


def _tables_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        # Hidden files, and the locks that Office leaves beside an open workbook, are not data.
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "~$"))
    )


def _read_folder(folder: Path, expect: set[str]) -> Table:
    paths = _tables_in(folder)
    if not paths:
        raise InputError(f"{folder} holds no tables. Their names end in {listing(_SUFFIXES)}.")
    check_size(str(folder), size=sum(path.stat().st_size for path in paths))
    tables: list[Table] = []
    frames, lines, rows = [], [], 0
    for path in paths:
        table = _read_file(path, expect)
        if table.find(*SUBJECT_HEADERS) is None:
            stem = Path(path.name.removesuffix(".gz")).stem
            table = table.with_column("subject", np.full(len(table), stem))
        tables.append(table)
        frames.append(_with_headers_of(tables[0], table))
        lines.append(np.strings.add(table.lines.astype("T"), f" of {path.name}"))
        rows += len(table)
        check_size(str(folder), rows=rows)
    delimiters = {table.delimiter for table in tables}
    return Table(
        pd.concat(frames, ignore_index=True),
        str(folder),
        np.concatenate(lines),
        delimiters.pop() if len(delimiters) == 1 else "",
    )


def _with_headers_of(first: Table, table: Table) -> pd.DataFrame:
    for one, other in ((first, table), (table, first)):
        lacking = [header for header in one.frame.columns if other.find(header) is None]
        if lacking:
            raise InputError(
                f"{other.source} lacks columns that {one.source} has: {listing(lacking)}. "
                "Give every table in the folder the same columns, and move other files out."
            )
    return table.frame.rename(columns=first.require)

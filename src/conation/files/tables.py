"""Any table that a user brings, with its cells read as labels or numbers on request."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conation.core.errors import InputError, flag, listing, unknown
from conation.files import cells
from conation.files.marks import Marks
from conation.files.sheets import folded, quoted

SUBJECT_HEADERS = ("subject", "subjID")
_YES = ("1", "1.0", "true", "t", "yes", "y")
_NO = ("0", "0.0", "false", "f", "no", "n", "")
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class Unconfirmed(InputError):
    """A cell that could be a slip, and that `--accept` would vouch for. `column` says where."""

    column = ""


class Join(NamedTuple):
    """Columns that came from a table of subjects.

    Attributes:
        rows: For each row that they were added to, its row in `table`, or -1 if it has none.
        ids: The subject of each row of `table`.
    """

    table: "Table"
    headers: tuple[str, ...]
    rows: np.ndarray
    ids: pd.Index


@dataclass(frozen=True, eq=False)
class Table:
    """Rows as they were typed. A method's `header` matches without regard to case or spaces.

    Attributes:
        frame: Text for delimited files and workbooks; Parquet and data frames keep their types.
        source: What to call the table in messages.
        lines: The line of each row; in a folder, text such as "5 of s01.csv".
        delimiter: What separated the cells, or "" if the source was not text.
        files: For rows from several files or sheets, which each came from, counting from 0.
        notes: What the user should be told of how it was read.
        codes: For a column that shows value labels, the header of the numbers behind them.
        file_names: The header of a column that holds mere names of files, which order nothing.
    """

    frame: pd.DataFrame
    source: str
    lines: np.ndarray
    delimiter: str = ""
    files: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    codes: Mapping[str, str] = field(default_factory=dict)
    file_names: str = ""
    marks: Marks = field(default_factory=Marks)
    join: Join | None = None
    _labels: dict[str, pd.Categorical] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    def place(self, row: int, header: str = "") -> str:
        """Where a row, or its cell under `header`, is in the source, to start a message with."""
        if self.join and header in self.join.headers and self.join.rows[row] >= 0:
            return self.join.table.place(self.join.rows[row])
        return f"{self.source}, line {self.lines[row]}"

    def find(self, *names: str) -> str | None:
        """The header, as typed, of the first of `names` that the table has."""
        for name in names:
            found = self._headers.get(folded(name), [])
            if len(found) > 1:
                raise InputError(
                    f"{self.source} has {len(found)} columns named {name!r}: {listing(found)}. "
                    "Rename all but one."
                )
            if found:
                return found[0]
        return None

    def find_own(self, name: str) -> str | None:
        """As `find`, less the covariates: a patient's `duration` is not that of a trial."""
        header = self.find(name)
        return None if self.join and header in self.join.headers else header

    def require(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        header = self.find(name)
        if header is None:
            raise unknown("column", name, self.frame.columns, self.source)
        return header

    def refuse(self, wrong: np.ndarray, header: str, remedy: str) -> None:
        """Stop at the first row that is `wrong`, if any, and quote its cell under `header`."""
        if wrong.any():
            raise InputError(f"{self.quote(int(wrong.argmax()), header)} {remedy}")

    def question(self, odd: np.ndarray, header: str, doubt: str, value: str) -> NoReturn:
        """As `refuse`, for cells that may be right. `value` is what to accept; "" for them all."""
        setting = flag("accept", f"{header}={value}" if value else header)
        cell = self.quote(int(odd.argmax()), header)
        error = Unconfirmed(f"{cell} {doubt} If it is real, give {setting}.")
        error.column = header
        raise error

    def quote(self, row: int, header: str) -> str:
        """A sentence that says where a cell is and what it holds."""
        found = self.require(header)
        value = cells.trimmed(self.frame[found].iloc[[row]])[0].as_py()
        return f"{self.place(row, found)}: {header} is {repr(value[:80]) if value else 'empty'}."

    def labels(self, header: str) -> pd.Categorical:
        """A column as text, without surrounding spaces. An empty cell is the label ""."""
        found = self.require(header)
        if found not in self._labels:
            self._labels[found] = cells.as_labels(self.frame[found])
        return self._labels[found]

    def recorded(self, header: str) -> pd.Categorical:
        """As `labels`, with "" for every spelling of a missing value."""
        labels = self.labels(header)
        missing = self.marks.missing(header)
        names = ["" if cells.is_missing(name, missing) else name for name in labels.categories]
        return cells.renamed(labels, names)

    def numbers(self, header: str) -> np.ndarray:
        """A column as finite floats, with NaN where one is missing. It may be read-only."""
        values = self._floats(self.require(header))
        self.refuse(np.isinf(values), header, "Give a finite number, or leave the cell empty.")
        declared = self.marks.declared(header) & self.marks.missing(header)
        if declared:
            codes = pd.to_numeric(list(declared), errors="coerce")
            values = np.where(np.isin(values, codes), np.nan, values)
        return values

    def is_numeric(self, header: str) -> bool:
        """Whether every cell of a column is a number or missing."""
        column = self.frame[self.require(header)]
        if pd.api.types.is_numeric_dtype(column):
            return True
        # Most columns of words show it in their first cell.
        if self._words(cells.trimmed(column.iloc[:1]), header):
            return False
        text = cells.trimmed(column.drop_duplicates())
        return not self._words(text, header)

    def flags(self, header: str) -> np.ndarray:
        """A column of true and false, yes and no, or 1 and 0. Missing is false."""
        column = self.frame[self.require(header)]
        if column.dtype == bool:
            return column.to_numpy()
        labels = self.recorded(header)
        words = labels.categories.str.lower()
        self.refuse(~words.isin(_YES + _NO).take(labels.codes), header, "Write true or false.")
        return words.isin(_YES).take(labels.codes)

    def with_column(self, header: str, values: cells.Column) -> "Table":
        """The table with one more column, or with one replaced."""
        frame = self.frame.copy(deep=False)
        frame[self.find(header) or header] = pd.Series(values, copy=False)
        renamed = folded(header) == folded(self.file_names)
        return replace(self, frame=frame, file_names="" if renamed else self.file_names)

    def with_note(self, note: str) -> "Table":
        """The table with one more thing to tell the user."""
        return replace(self, notes=(*self.notes, note))

    def take(self, rows: np.ndarray) -> "Table":
        """The table with only some rows, given as positions or as a mask."""
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            lines=self.lines[rows],
            files=None if self.files is None else self.files[rows],
            join=self.join and self.join._replace(rows=self.join.rows[rows]),
        )

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.frame.columns.tolist():
            headers.setdefault(folded(header), []).append(header)
        return headers

    def _words(self, text: pa.Array, header: str) -> bool:
        return bool(cells.spelled_numbers(text, self.marks.missing(header))[1].any())

    def _floats(self, header: str) -> np.ndarray:
        column = self.frame[header]
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan)
        text = cells.trimmed(column)
        try:
            values = _cast(pc.if_else(pc.equal(text, ""), None, text))
            if self._home(header).delimiter == ",":
                return values
        except pa.ArrowInvalid:
            text, wrong = cells.spelled_numbers(text, self.marks.missing(header))
            if wrong.any():
                cell = cells.trimmed(column.iloc[[wrong.argmax()]])[0].as_py()
                self.refuse(
                    wrong, header, f"Give a plain number, or {self._way_out(header, cell)}."
                )
            values = _cast(pc.replace_substring(text, ",", "."))
        self._check_marks(text, header)
        return values

    def _way_out(self, header: str, cell: str) -> str:
        """The setting for a word among numbers. A row cannot do without its keys."""
        if folded(header) in self.marks.keys:
            condition = f"{quoted(header)} == {cell[:80]!r}"
            return f"{flag('drop', condition)} if such rows are not trials"
        return f"{flag('missing', cell[:80])} if it means none"

    def _home(self, header: str) -> "Table":
        """The table that a column was typed in, whose other cells show what a comma means."""
        return self.join.table if self.join and header in self.join.headers else self

    def _check_marks(self, text: pa.Array, header: str) -> None:
        """Refuse a point or comma that could as well separate thousands as decimals."""
        home = self._home(header)
        commas = cells.matches(text, ",")
        points = cells.matches(text, r"\.")
        marked = commas | points
        if commas.any() and points.any():
            wrong = commas if commas.sum() <= points.sum() else points
        elif not marked.any() or _shows_decimals(text, "[.,]"):
            return
        else:
            typed_there = [c for name, c in home.frame.items() if home._home(str(name)) is home]
            seen = {
                mark
                for mark in ".,"
                for column in typed_there
                if _shows_decimals(cells.trimmed(column), f"[{mark}]")
            }
            if points.any() and "," not in seen:
                return
            if commas.any() and (seen == {","} or (not seen and home.delimiter == ";")):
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

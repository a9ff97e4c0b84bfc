"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Collection
from functools import lru_cache, partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from conation.core.errors import InputError
from conation.files.sheets import HEADER_WITHIN, Sheet, check_size, from_cells, header_position

_LONGEST_HEADER = 130_000
_SAMPLE = 1_000
_DELIMITERS = "\t;,|"
_CELL_TEXT = re.compile(rf'("[^"]*"|[^{_DELIMITERS}])+')
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_WINDOWS = ["cp1252", "cp1250", "cp1251", "cp1253"]
_SPARE_SPACES = re.compile(r'("[^"\n]*")|^ +| +$| +(?= )', re.MULTILINE)


def decoded(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Bytes as text, with every line ending in a line feed, and the encoding that was used."""
    import chardet

    guess = partial(chardet.detect, max_bytes=len(data) + 1, include_encodings=_UNICODE + _WINDOWS)
    used = encoding or guess(data)["encoding"] or "utf-8"
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {used!r} is unknown. Try utf-8 or cp1250.") from None
    except UnicodeError as error:
        raise InputError(
            f"{name} is not text in {used}. Save it as UTF-8, or name its encoding with --encoding."
        ) from error
    if "\0" in text:
        raise InputError(f"{name} holds null bytes, so it is damaged or not text. Save it again.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True), used


def read_delimited(data: bytes, name: str, expect: Collection[str], encoding: str | None) -> Sheet:
    """The table in a text file. CleverCSV finds the delimiter, and Arrow splits the rows."""
    text, used = decoded(data, name, encoding)
    check_size(name, rows=text.count("\n") - 1)
    head = list(islice(re.finditer(r"(?m)^.*[^\s,;].*$", text), HEADER_WITHIN))
    if not head:
        raise InputError(f"{name} is empty.")
    openings = [line[0][:_LONGEST_HEADER] for line in head]
    top = header_position([_split(line, _delimiter(line)) for line in openings], expect)
    if len(head[top][0]) > _LONGEST_HEADER:
        raise InputError(
            f"{name} has a line of over {_LONGEST_HEADER:,} characters. Is it a table?"
        )
    delimiter = _delimiter(openings[top])
    header = _split(openings[top], delimiter)
    check_size(name, columns=len(header))
    named = len(header)
    last = _split(openings[-1], delimiter)
    if not any(last[named:]):  # Some programs end every row with a delimiter.
        header += [""] * (len(last) - named)
    first_line = text.count("\n", 0, head[top].end()) + 2
    body = _without_padding(text[head[top].end() + 1 :], delimiter).encode()
    columns, lines, notes = _rows(body or b"\n", delimiter, len(header), first_line, name)
    for column in columns[named:]:
        if (filled := pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()).any():
            raise InputError(
                f"{name}, line {lines[filled.argmax()]}: the row has more cells than the header's "
                f"{named}. Give every column a header, the one that numbers the rows included."
            )
    if encoding is None and used.lower() not in _UNICODE:
        notes.append(f"The text was taken to be {used}. If letters look wrong, give --encoding.")
    return from_cells(header, columns, lines)._replace(delimiter=delimiter, notes=tuple(notes))


def _delimiter(line: str) -> str:
    """What separates a line's cells. A header shows it best, having no decimal commas or HTML.

    The words in the cells, and the spaces between those, would only mislead CleverCSV.
    """
    return _detected(_CELL_TEXT.sub("x", line)[:_SAMPLE])


@lru_cache(maxsize=256)
def _detected(outline: str) -> str:
    from clevercsv import Detector

    dialect = Detector().detect(outline, delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or " "


def _split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _without_padding(body: str, delimiter: str) -> str:
    if delimiter == " ":
        return _SPARE_SPACES.sub(r"\1", body.replace("\t", " "))
    # A quote counts only at the very start of a cell.
    if '"' in body and ' "' in body and re.search(rf'[{delimiter}] +"', body):
        return re.sub(rf'("[^"]*")|(?<![^{delimiter}\n]) +', r"\1", body)
    return body


def _rows(
    data: bytes, delimiter: str, width: int, first_line: int, name: str
) -> tuple[list[pa.Array], np.ndarray, list[str]]:
    """The columns of the text under a header, the line on which each row starts, and notes."""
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
        # Each row that is swallowed brings all its delimiters. Prose has fewer to a line.
        further = pc.count_substring_regex(column, r"\n *\S").to_numpy().clip(1)
        delimiters = pc.count_substring(column, delimiter).to_numpy()
        swallowing |= (breaks > 0) & (delimiters >= further * (width - 1))
    lines = first_line + np.cumsum(spans, dtype=np.int32) - spans
    if swallowing.any():
        raise InputError(
            f"{name}, line {lines[kept][swallowing.argmax()]}: a double quote opens a cell that "
            "runs on over other rows. Close the quote on that line, or remove it."
        )
    notes = []
    for row in uneven:
        if not row.text.replace(delimiter, "").strip():
            continue
        if _is_closing_remark(row, data):
            notes.append(f"Left out the last line, {row.text[:80]!r}.")
            continue
        raise InputError(
            f"{name}, line {lines[row.number - 1]}: the header has {width} cells, but "
            f"{row.text[:80]!r} has {row.actual_columns}. Give every row one cell for each "
            f"header, and put cells that hold {delimiter!r} in a pair of double quotes."
        )
    return columns, lines[kept], notes


def _is_closing_remark(row: pyarrow.csv.InvalidRow, data: bytes) -> bool:
    """Words alone on the last line, such as Gorilla's END OF FILE. A row cut short is no remark."""
    words = re.fullmatch(r"[^,;\t|]+ [^,;\t|]+", row.text.strip())
    last = data.rstrip().endswith(row.text.rstrip().encode())
    return row.actual_columns == 1 and bool(words) and last

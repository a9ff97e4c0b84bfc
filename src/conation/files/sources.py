"""From a file, a folder or a data frame to one `Table`."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.files import file_names
from conation.files.formats import FOREIGN, SUFFIXES, parse
from conation.files.sheets import Sheet, check_size, folded, numbered, without_repeated_header
from conation.files.tables import SUBJECT_HEADERS, Table

FilePath: TypeAlias = str | PathLike[str]
TableSource: TypeAlias = FilePath | pd.DataFrame


class _Part(NamedTuple):
    """A file or sheet: its rows, what messages call it, and the name that may give a subject."""

    table: Table
    called: str
    name: str


def read_table(
    source: TableSource,
    expect: Iterable[str] = (),
    *,
    encoding: str | None = None,
    sheet: Sequence[str] | None = None,
    file_name: str | None = None,
    subject: Sequence[str] = SUBJECT_HEADERS,
    session: Sequence[str] = (),
    called: str = "the table",
) -> Table:
    """Read a file, a folder of files with the same columns, or a data frame.

    Args:
        expect: Headers that the table may have, which tell its header from a title above it.
        encoding: Of text, if it is not to be guessed.
        sheet: The sheets of a workbook to read together; "all" for all that hold such a table.
        file_name: A pattern, such as `{subject}_{session}`, by which names give columns.
        subject: The headers that may hold subjects. Files that have none are named for theirs.
        session: The same for sessions, if files that share a subject are to be its sessions.
        called: What messages call a data frame.
    """
    if isinstance(source, pd.DataFrame):
        if file_name or sheet:
            raise InputError("A data frame has no file name or sheet. Leave that setting out.")
        check_size(called, rows=len(source), columns=source.shape[1])
        table = _table(numbered(source), called)
    elif isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        names = {folded(name) for name in expect}
        paths, notes = _members(path) if path.is_dir() else ([path], [])
        parts: list[_Part] = []
        rows = 0
        for each in paths:
            found = _read_file(each, names, encoding, sheet, in_folder=each != path)
            parts += found
            rows += sum(len(part.table) for part in found)
            check_size(str(path), rows=rows)
        if file_name:
            parts = _named(parts, file_names.by_pattern(_names(parts), file_name, str(path)), True)
        if path.is_dir() or len(parts) > 1:
            table = _stacked(_with_keys(parts, subject, session, str(path)), names, str(path))
        else:
            table = parts[0].table
        table = replace(table, notes=(*table.notes, *notes))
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
        for member in sorted(_members(path)[0]):
            digest.update(f"{member.name!a} {source_digest(member)}\n".encode())
    else:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return digest.hexdigest()


def _table(sheet: Sheet, source: str) -> Table:
    sheet = without_repeated_header(sheet)
    return Table(
        sheet.frame, source, sheet.lines, sheet.delimiter, None, sheet.notes, dict(sheet.codes)
    )


def _members(folder: Path) -> tuple[list[Path], list[str]]:
    """A folder's tables in natural order, and a note of what else it holds."""
    from natsort import natsorted

    # Hidden files, and the locks that Office leaves beside an open workbook, are not data.
    paths = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    paths = natsorted(paths, key=lambda path: path.name)
    tables = [path for path in paths if path.suffix.lower() in SUFFIXES]
    others = [path for path in paths if path.suffix.lower() not in SUFFIXES]
    if not tables:
        for path in others:
            if path.suffix.lower() in FOREIGN:
                raise InputError(f"{path} is {FOREIGN[path.suffix.lower()]}.")
        raise InputError(f"{folder} holds no tables. Their names end in {listing(SUFFIXES)}.")
    check_size(str(folder), size=sum(path.stat().st_size for path in tables))
    unread = f"Not read, since they are not tables: {listing(path.name for path in others)}."
    return tables, [unread] if others else []


def _read_file(
    path: Path, expect: set[str], encoding: str | None, sheet: Sequence[str] | None, in_folder: bool
) -> list[_Part]:
    try:
        check_size(str(path), size=path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    parts = []
    for each in parse(data, str(path), expect, encoding, sheet):
        sheet_of = f"sheet {each.title} of " if each.title else ""
        called = sheet_of + path.name if in_folder else sheet_of.removesuffix(" of ")
        name = [file_names.stem(path.name) if in_folder or not each.title else "", each.title]
        table = _table(each, sheet_of + str(path))
        parts.append(_Part(table, called, "_".join(filter(None, name))))
    return parts


def _names(parts: Sequence[_Part]) -> list[str]:
    return [part.name for part in parts]


def _named(parts: Sequence[_Part], values: Sequence[dict[str, str]], asked: bool) -> list[_Part]:
    """The parts with columns that their names give. One that was asked for wins over a part's."""
    named = []
    notes: list[str] = []
    for part, columns in zip(parts, values, strict=True):
        table = part.table
        added = {name: value for name, value in columns.items() if asked or not table.find(name)}
        for header, value in added.items():
            table = table.with_column(header, np.full(len(table), value))
        if added and not notes:
            given = listing(f"{header} {value}" for header, value in added.items())
            notes.append(f"Names give columns: {part.name} is {given}.")
        named.append(part._replace(table=replace(table, notes=(*table.notes, *notes))))
    return named


def _with_keys(
    parts: list[_Part], subject: Sequence[str], session: Sequence[str], source: str
) -> list[_Part]:
    """Let the parts' names stand for the subject or the session, where no column does."""
    if not any(part.table.find(*subject) for part in parts):
        return _named(parts, file_names.subjects_and_sessions(_names(parts), source), False)
    headers = [part.table.find(*subject) for part in parts]
    if not session or not all(headers):
        return parts
    ids = [
        [name for name in part.table.labels(str(header)).categories if name]
        for part, header in zip(parts, headers, strict=True)
    ]
    shared = len(set().union(*ids)) < sum(map(len, ids))
    if not shared and not any(part.table.find(*session) for part in parts):
        return parts
    labels, evident = file_names.sessions(_names(parts), ids)
    doubtful = not evident and not any(part.table.find(*session) for part in parts)
    return [
        part._replace(table=replace(part.table, file_names=session[0] * doubtful))
        for part in _named(parts, [{session[0]: label} for label in labels], False)
    ]


def _stacked(parts: Sequence[_Part], expect: Collection[str], source: str) -> Table:
    codes = {header: coded for part in parts for header, coded in part.table.codes.items()}
    tables = [_with_codes(part.table, codes) for part in parts]
    lines = [np.strings.add(part.table.lines.astype("T"), f" of {part.called}") for part in parts]
    delimiters = {table.delimiter for table in tables}
    return Table(
        pd.concat(_with_same_headers(tables, expect), ignore_index=True),
        source,
        np.concatenate(lines),
        delimiters.pop() if len(delimiters) == 1 else "",
        files=np.repeat(np.arange(len(tables), dtype=np.int32), [len(table) for table in tables]),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        codes=codes,
        file_names=tables[0].file_names,
    )


def _with_codes(table: Table, codes: Mapping[str, str]) -> Table:
    """A column that shows value labels in other files, but numbers here, is its own code."""
    for header, coded in codes.items():
        if header in table.frame and coded not in table.frame:
            table = table.with_column(coded, table.frame[header].array)
    return table


def _with_same_headers(tables: Sequence[Table], expect: Collection[str]) -> list[pd.DataFrame]:
    """The frames, with each header spelled one way. Only columns not in use may be lacking."""
    if all(table.frame.columns.equals(tables[0].frame.columns) for table in tables):
        return [table.frame for table in tables]
    first: dict[str, tuple[str, Table]] = {}
    for table in tables:
        for header in table.frame.columns:
            first.setdefault(folded(header), (table.require(header), table))
    check_size(tables[0].source, columns=len(first))
    frames = []
    for table in tables:
        for name in first.keys() - set(map(folded, table.frame.columns)):
            if name in expect:
                header, other = first[name]
                raise InputError(
                    f"{table.source} lacks the column {header}, which {other.source} has. Add it "
                    "there, or if that is not a table of trials, move it out."
                )
        frames.append(table.frame.rename(columns=lambda header: first[folded(header)][0]))
    return frames

"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from conation.core.errors import InputError, listing, unknown
from conation.files.sheets import (
    HEADER_WITHIN,
    Sheet,
    check_size,
    folded,
    from_cells,
    header_position,
    names_in,
)

CellGrid = Sequence[Sequence[object]]


def read_workbook(
    data: bytes, name: str, expect: Collection[str], asked: Sequence[str] | None
) -> list[Sheet]:
    """The sheets that were asked for, or else the only one that looks like the table.

    `asked` is None for a table that has no setting to choose sheets by.
    """
    cells = _cells(data, name)
    if not cells:
        raise InputError(f"{name} is empty.")
    tops = {title: header_position(rows[:HEADER_WITHIN], expect) for title, rows in cells.items()}
    named = {title: names_in(rows[tops[title]], expect) for title, rows in cells.items()}
    # A sheet of notes or of subjects names one expected column at most.
    enough = min(2, max(named.values()))
    tables = [title for title in cells if named[title] >= enough]
    if asked:
        tables = _chosen(asked, list(cells), tables, name)
    elif len(tables) > 1:
        remedy = (
            "Save the one that is meant as a file of its own."
            if asked is None
            else "Name those to read with --sheet NAME, or read them together with --sheet all."
        )
        raise InputError(
            f"{name} has several sheets that could be the table: {listing(tables)}. {remedy}"
        )
    unread = [title for title in cells if title not in tables]
    notes = (f"Sheets not read: {listing(unread)}.",) if unread else ()
    return [
        _sheet(cells[title], tops[title])._replace(title=title * (len(tables) > 1), notes=notes)
        for title in tables
    ]


def _cells(data: bytes, name: str) -> dict[str, CellGrid]:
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
    return {title: rows for title, rows in cells.items() if rows}


def _chosen(asked: Sequence[str], titles: list[str], tables: list[str], name: str) -> list[str]:
    by_name = {"all": tables} | {folded(title): [title] for title in titles}
    for title in asked:
        if folded(title) not in by_name:
            raise unknown("sheet", title, titles, name)
    return list(dict.fromkeys(found for title in asked for found in by_name[folded(title)]))


def _sheet(cells: CellGrid, top: int) -> Sheet:
    header, *rows = ([_cell_text(cell) for cell in row] for row in cells[top:])
    columns = [pa.array([row[i] for row in rows], pa.large_string()) for i in range(len(header))]
    return from_cells(header, columns, np.arange(len(rows)) + top + 2)


def _cell_text(cell: object) -> str:
    """An error, such as #DIV/0!, holds its text in `value`."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))

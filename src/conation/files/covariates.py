"""Columns beyond the roles: joined from a table of subjects, and read for formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.trials import Trials
from conation.files import cells
from conation.files.roles import Roles
from conation.files.tables import SUBJECT_HEADERS, Table, TableSource, read_table

_NUMBERS_A_WORD = 5


class _Joined(Table):
    """Columns that came from a table of subjects, whose lines are not the trial table's."""

    def place(self, row: int) -> str:
        return f"{self.source}, subject {self.frame['subject'].iloc[row]}"


def covariate(trials: Trials, name: str) -> np.ndarray | pd.Categorical:
    """A column of `trials.frame`, one entry a row in time order.

    It is floats (NaN where missing) if all of it is numeric, and otherwise labels ("" where
    empty). Subjects are always labels.
    """
    lines = trials.in_input_order(trials.lines)
    table = Table(trials.frame, trials.source, lines, trials.frame.attrs.get("delimiter", ""))
    header = table.require(name)
    if source := trials.frame.attrs.get("joined", {}).get(header):
        table = _Joined(table.frame, source, lines, ",")  # Joining left only decimal points.
    if header != "subject" and table.is_numeric(header):
        return table.numbers(header)[trials.order]
    labels = Roles(table, {header: (header,)}).labels(header)
    numbers, words = cells.spelled_numbers(cells.as_text(labels.categories))
    numeric = numbers.is_valid().to_numpy(zero_copy_only=False)
    # One typing slip would otherwise turn a score into a factor with a level for each value. It is
    # rare among the distinct values or, on a short scale, among the rows.
    if header != "subject" and any(
        weights[numeric].sum() >= _NUMBERS_A_WORD * weights[words].sum()
        for weights in (np.ones(len(words)), np.bincount(labels.codes, minlength=len(words)))
    ):
        remedy = "The rest of the column is numbers. Give a number, or leave the cell empty."
        table.refuse(words.take(labels.codes), header, remedy)
    return labels[trials.order]


def joined(frame: pd.DataFrame, roles: Roles, source: TableSource) -> pd.DataFrame:
    """`frame` with the columns of a table that has one row a subject."""
    keys = roles.headers["subject"]
    table = read_table(source, (*SUBJECT_HEADERS, *keys))
    if isinstance(source, pd.DataFrame):
        table = replace(table, source="the covariates table")
    if not all(map(table.find, keys)):
        keys = (table.find(*SUBJECT_HEADERS) or "subject",)
    keys = tuple(map(table.require, keys))
    ids = pd.Index(Roles(table, {"subject": keys}).labels("subject").astype("str"))
    table.refuse(ids.duplicated(), keys[-1], "That subject has an earlier row. Keep one.")
    subjects = frame["subject"].array
    rows = ids.get_indexer(subjects.categories)
    if (rows < 0).any():
        unmatched, spare = subjects.categories[rows < 0], ids.difference(subjects.categories)
        raise InputError(
            f"{table.source} has no row for these subjects: {listing(unmatched)}. "
            f"Its ids that match nobody: {listing(spare)}. Ids must be typed alike in both tables."
        )
    taken = Table(frame, roles.table.source, roles.table.lines)
    added = {}
    for header in table.frame.columns.drop(list(keys)):
        column = _portable(table.take(rows), header).take(subjects.codes)
        if taken.find(header) is None:
            added[header] = column
        else:
            differs = np.asarray(taken.labels(header)) != cells.as_labels(pd.Series(column)).astype(
                object
            )
            taken.refuse(
                differs, header, f"{table.source} says otherwise. Rename one of the columns."
            )
    frame = pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)
    frame.attrs["joined"] = dict.fromkeys(added, table.source)
    return frame


def _portable(table: Table, header: str) -> pd.api.extensions.ExtensionArray:
    """A column as typed, except for decimal commas, which only their own file makes clear."""
    column = table.frame[table.require(header)]
    if pd.api.types.is_string_dtype(column) and table.is_numeric(header):
        table.numbers(header)
        column = column.str.replace(",", ".")
    return column.array

"""Columns beyond the roles: joined from a table of subjects, and read for formulas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from conation.core.errors import InputError, flag, listing
from conation.files import cells
from conation.files.missing_codes import measurements
from conation.files.roles import KEYS, Roles, distinct
from conation.files.sheets import folded
from conation.files.strays import refuse_coded_labels, refuse_twins
from conation.files.tables import SUBJECT_HEADERS, Join, Table

_NUMBERS_A_WORD = 5
_DRESSED_NUMBER = r"^[$€£]\s*[\d.,]+$|^[\d.,]+\s*[$€£]$|^[+-]?\d{1,3}([.,]\d{3})+[.,]\d+$"


@dataclass(frozen=True, eq=False)
class Covariates:
    """The columns of `Trials.frame`. `order` is the position in it of each row in time."""

    table: Table
    order: np.ndarray

    def __call__(self, name: str) -> np.ndarray | pd.Categorical:
        """One column in time order.

        It is floats (NaN where missing) if all of it is numeric, and otherwise labels ("" where
        missing). Subjects are always labels.
        """
        table = self.table
        header = table.require(name)
        if header == "subject":
            return table.labels(header)[self.order]
        if table.is_numeric(header):
            counter = folded(header) in KEYS
            return (table.numbers(header) if counter else measurements(table, header))[self.order]
        labels = distinct(table, header, table.recorded(header))
        _refuse_spoilt_numbers(table, header, labels)
        refuse_coded_labels(table, header, labels)
        pairs = pd.unique(labels.codes + table.labels("subject").codes * np.int64(2**31))
        subjects = np.bincount(pairs % 2**31, minlength=len(labels.categories))
        refuse_twins(table, header, labels, subjects)
        return labels[self.order]


def _refuse_spoilt_numbers(table: Table, header: str, labels: pd.Categorical) -> None:
    """One slip, or a currency sign, would make a score a factor with a level for each value."""
    text = cells.as_text(labels.categories)
    dressed = cells.matches(text, _DRESSED_NUMBER)
    remedy = "Write it as a plain number, with no unit and nothing between thousands."
    table.refuse(dressed.take(labels.codes), header, remedy)
    numbers, words = cells.spelled_numbers(text, [""])
    words &= [not table.marks.accepts(header, name) for name in labels.categories]
    numeric = numbers.is_valid().to_numpy(zero_copy_only=False)
    # A slip is rare among the distinct values or, on a short scale, among the rows.
    for weights in np.ones(len(words)), cells.code_counts(labels.codes, len(words)):
        if 0 < _NUMBERS_A_WORD * weights[words].sum() <= weights[numeric].sum():
            rows = words.take(labels.codes)
            word = labels[rows.argmax()]
            doubt = (
                "The rest of the column is numbers. Give a number, or "
                f"{flag('missing', word)} if it means not recorded."
            )
            table.question(rows, header, doubt, word)


def joined(table: Table, keys: Sequence[str], covariates: Table) -> Table:
    """The table with the columns of one that has a row a subject. `keys` hold its subjects."""
    own = tuple(keys)
    if not all(map(covariates.find, keys)):
        own = (covariates.find(*SUBJECT_HEADERS) or keys[-1],)
    own = tuple(map(covariates.require, own))
    covariates = covariates.take(np.asarray(covariates.labels(own[-1]) != ""))
    ids = pd.Index(Roles(covariates, {"subject": own}).labels("subject").astype("str"))
    covariates.refuse(ids.duplicated(), own[-1], "That subject has an earlier row. Keep one.")
    subjects = Roles(table, {"subject": tuple(keys)}).labels("subject")
    rows = ids.get_indexer(subjects.categories).take(subjects.codes)
    added = {}
    for header in covariates.frame.columns.drop(list(own)):
        found = covariates.require(header)
        if table.find(found) is None:
            added[found] = covariates.frame[found].array.take(rows, allow_fill=True)
        else:
            _refuse_disagreement(table, covariates, found, rows)
    frame = pd.concat([table.frame, pd.DataFrame(added)], axis=1) if added else table.frame
    notes = (*table.notes, *(f"{covariates.source}: {note}" for note in covariates.notes))
    join = Join(covariates, tuple(added), rows, ids)
    return replace(table, frame=frame, join=join, notes=notes)


def refuse_unmatched(roles: Roles) -> None:
    """Every subject who is still in the table needs a row of covariates."""
    join = roles.table.join
    if join is None or (join.rows >= 0).all():
        return
    unmatched = roles.labels("subject")[join.rows < 0].unique().tolist()
    spare = join.ids.delete(np.unique(join.rows[join.rows >= 0]))
    zeros = {name.lstrip("0") for name in unmatched} & {name.lstrip("0") for name in spare}
    excel = " Excel turns 007 into 7, unless its column is formatted as text." if zeros else ""
    raise InputError(
        f"{join.table.source} has no row for these subjects: {listing(unmatched)}. Its ids that "
        f"match nobody: {listing(spare)}. Ids must be typed alike in both tables.{excel}"
    )


def _refuse_disagreement(table: Table, covariates: Table, header: str, rows: np.ndarray) -> None:
    if table.is_numeric(header) and covariates.is_numeric(header):
        ours = table.numbers(header)
        theirs = covariates.numbers(header)[rows]
        differs = ~np.isclose(ours, theirs, equal_nan=True)
    else:
        theirs = np.asarray(covariates.recorded(header))[rows]
        differs = np.asarray(table.recorded(header)) != theirs
    remedy = f"{covariates.source} says otherwise. Rename one of the columns."
    table.refuse(differs & (rows >= 0), header, remedy)

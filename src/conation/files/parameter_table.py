"""A table of each subject's parameters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.parameters import Parameter, by_parameter
from conation.files.sheets import folded
from conation.files.sources import TableSource, read_table
from conation.files.tables import SUBJECT_HEADERS, Table

_NOT_PARAMETERS = ("model", "group", "log_likelihood")
_SLOPE = r"[^\[:]*(\[[^\]]*\])?(:|\[[^\]]*=)"
"""As in `kappa[sated:food]:dose`, with a colon outside the brackets, or in `lapse[day=2]`."""


class ParameterTable:
    """Wide, with a column for each parameter; or long, as a fit's subjects.csv, read by its means.

    Where there is a `model` column, each model reads its own rows. None is a table with no columns.
    """

    def __init__(self, source: TableSource | None, subjects: Sequence[str]) -> None:
        self._table = None if source is None else read_table(source, SUBJECT_HEADERS)
        self._subjects = subjects
        self.source = "" if self._table is None else self._table.source

    def names(self, model: str, parameters: Sequence[Parameter] = ()) -> list[str]:
        """Spelled as in `parameters`, where only letter case differs."""
        return list(self._columns(model, parameters))

    def values(self, model: str, parameters: list[Parameter]) -> dict[str, np.ndarray]:
        """(subjects,) for each of the parameters that the table gives."""
        columns = by_parameter(self._columns(model, parameters), parameters)
        return {p.name: self._read(p, *columns[p.name]) for p in parameters if p.name in columns}

    def _columns(self, model: str, parameters: Sequence[Parameter]) -> dict[str, tuple[Table, str]]:
        """For each name, the rows that hold it and the header to read."""
        table = self._table
        if table is None:
            return {}
        if header := table.find("model"):
            models = table.labels(header)
            if model not in models:
                raise InputError(
                    f"{table.source} has rows for {listing(models.unique())}, but none for "
                    f"{model}. To use them all the same, remove its model column."
                )
            table = table.take(np.flatnonzero(models == model))
        if (header := table.find("parameter")) and (mean := table.find("mean")):
            names = table.labels(header)
            table.refuse(
                np.asarray(names.categories.str.match(_SLOPE))[names.codes],
                header,
                "That varies within subjects, and a replay takes one value a subject. The "
                "fit's own trials.csv has the signals.",
            )
            return {
                name: (table.take(np.flatnonzero(names == name)), mean) for name in names.unique()
            }
        skipped = (*_NOT_PARAMETERS, *map(folded, SUBJECT_HEADERS))
        return {
            _spelled(header, parameters): (table, header)
            for header in table.frame
            if folded(header) not in skipped
        }

    def _read(self, parameter: Parameter, table: Table, header: str) -> np.ndarray:
        key = table.find(*SUBJECT_HEADERS) or table.require("subject")
        ids = pd.Index(table.labels(key).astype("str"))
        table.refuse(ids.duplicated(), key, "That subject has an earlier row. Keep one.")
        rows = ids.get_indexer(pd.Index(self._subjects))
        # A fit gives no κ for a state that a subject never met, where none is needed.
        optional = parameter.state is not None and folded(header) == "mean"
        if (rows < 0).any() and not optional:
            raise InputError(
                f"{table.source} has no {parameter.name} for these subjects: "
                f"{listing(np.array(self._subjects)[rows < 0])}. "
                "Ids must be typed alike in both tables."
            )
        numbers = table.numbers(header)
        used = np.isin(np.arange(len(table)), rows)
        table.refuse(
            used & ~parameter.allows(numbers),
            header,
            f"{parameter.name} must be {parameter.range}.",
        )
        return np.where(rows < 0, parameter.default, numbers[rows])


def _spelled(header: str, parameters: Sequence[Parameter]) -> str:
    """The parameter or family that differs only by letter case or spaces, if there is one."""
    names = [name for parameter in parameters for name in (parameter.name, parameter.family)]
    family, bracket, rest = header.partition("[")
    alike = (known for known in names if folded(known) == folded(header))
    return header if header in names else next(alike, folded(family) + bracket + rest)

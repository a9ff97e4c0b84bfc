"""Separate sittings of the same people, between which nothing learned carries over."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.core.trials import Trials
from conation.files.roles import Roles
from conation.files.sheets import folded

MOST_SITTINGS = 8


def ordered_by_sitting(
    roles: Roles, column: str, order: Mapping[str, Any]
) -> tuple[Roles, Mapping[str, Any]]:
    """The column becomes the outermost session, so that trial numbers may restart in each sitting.
    Labels such as `pre` and `post` need no stated order, since no result depends on it."""
    header = roles.table.require(column)
    sessions = roles.headers.get("session", ())
    if header in roles.headers.get("environment", ()):
        return roles, order
    if header not in sessions:
        roles = replace(roles, headers={**roles.headers, "session": (header, *sessions)})
    if roles.table.is_numeric(header) or {folded(header), "session"} & set(map(folded, order)):
        return roles, order
    return roles, {**order, header: "file"}


def in_sittings(trials: Trials, column: str) -> Trials:
    """The table with each level of a column as a sitting."""
    values = trials.covariate(column)
    missing = np.asarray(values == "" if isinstance(values, pd.Categorical) else np.isnan(values))
    if missing.any():
        place = trials.place(int(missing.argmax()))
        raise InputError(f"{place}: {column} is empty. With --retest, give every row its sitting.")
    sitting, levels = pd.factorize(values)
    if len(levels) > MOST_SITTINGS:
        raise InputError(
            f"--retest {column}: it has {len(levels):,} values; the limit is {MOST_SITTINGS} "
            "sittings. Name the column that tells a person's visits apart."
        )
    visit = trials.subject.astype(np.int64) * len(levels) + sitting
    starts = np.diff(visit, prepend=-1) != 0
    returns = pd.Series(visit[starts]).duplicated().to_numpy()
    if returns.any():
        row = int(np.flatnonzero(starts)[returns.argmax()])
        raise InputError(
            f"{trials.place(row)}: {column} goes back to {values[row]}, so its levels are not "
            f"separate sittings. Read the table with --column session={column}, or use a formula."
        )
    new_environment = trials.new_environment | starts
    return replace(trials, retest=column, sitting=sitting, new_environment=new_environment)

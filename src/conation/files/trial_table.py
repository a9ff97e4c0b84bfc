"""The trial table: from what a user brings to `Trials`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from conation.core.trials import Layout, Trials
from conation.files import coding
from conation.files.covariates import joined
from conation.files.formats import folded
from conation.files.ordering import Timeline, timeline
from conation.files.outcomes import code_outcomes
from conation.files.roles import ROLES, Columns, Recode, Roles, read_roles
from conation.files.tables import TableSource

_FLAGS = ("forced", "probe", "hedonic")


def read_trials(
    source: TableSource,
    *,
    columns: Columns | None = None,
    recode: Recode | None = None,
    derive: Mapping[str, str] | None = None,
    drop: str | Sequence[str] | None = None,
    reference_state: str | None = None,
    outcomes: TableSource | None = None,
    covariates: TableSource | None = None,
) -> Trials:
    """Read, check, order and code a table with one row an event.

    Args:
        source: A file, a folder with one file a subject, or a data frame.
        columns: For a role, its header, or several as "run,trial" or a list; "" for none.
        recode: For a header or role, the new value of each old one.
        derive: For a new column, an expression over the others.
        drop: Conditions; a row that meets any is left out.
        reference_state: Needed unless all subjects start in the same state.
        outcomes: The possible outcomes: `outcome`, `reward`, and optionally `environment`.
        covariates: A table with one row a subject, whose columns are added to `Trials.frame`.
    """
    conditions = [drop] if isinstance(drop, str) else drop or ()
    roles = read_roles(source, columns or {}, recode or {}, derive or {}, conditions)
    table, line = roles.table, timeline(roles)
    coding.check_count(table.source, "subjects", len(line.subjects))
    order = np.arange(len(table)) if line.order is None else line.order

    labels = {role: _labels(roles, role) for role in ("cue", "state", "action", "available")}
    cues, stimuli, stimulus = coding.code_cues(roles, labels["cue"])
    first_rows = order[line.starts()]
    states, state = coding.code_states(table.source, labels["state"], first_rows, reference_state)
    actions, offers, action, offer = coding.code_actions(
        roles, labels["action"], labels["available"]
    )
    coded = code_outcomes(roles, outcomes, state, action)
    measures = _measures(roles)

    frame = _frame(roles, {**line.shown, **labels, **measures, "reward": coded.reward})
    if covariates is not None:
        frame = joined(frame, roles, covariates)
    frame.attrs["delimiter"] = table.delimiter  # It tells `covariate` what a comma means.
    new_environment = line.starts("environment")
    continues = _continues(line, len(table))
    used = {role: ", ".join(headers) for role, headers in roles.headers.items()}
    if "outcome" in used:
        used.setdefault("reward", used["outcome"])
    return Trials(
        source=table.source,
        frame=frame,
        order=order,
        lines=line.sort(table.lines),
        columns=used,
        layout=Layout(cues, states, actions, coded.names, stimuli, offers, coded.worths),
        subjects=line.subjects,
        subject=line.sort(line.keys["subject"]),
        new_environment=new_environment,
        continues=continues,
        stimulus=line.sort(stimulus),
        state=line.sort(state),
        action=line.sort(action),
        outcome=line.sort(coded.outcome),
        offer=line.sort(offer),
        menu=line.sort(coded.menu),
        reward=line.sort(coded.reward),
        remaining=_remaining(roles, line, new_environment, continues),
        **{role: line.sort(values) for role, values in measures.items()},
    )


def _labels(roles: Roles, role: str) -> pd.Categorical:
    if role in roles:
        return roles.labels(role)
    codes = coding.constant(0, len(roles.table), np.int8)
    return pd.Categorical.from_codes(codes, pd.Index([""]), validate=False)


def _measures(roles: Roles) -> dict[str, np.ndarray]:
    """The roles that need no coding, in input order."""
    rows = len(roles.table)
    measures = {role: coding.constant(False, rows, bool) for role in _FLAGS}
    measures |= {r: roles.table.flags(roles.headers[r][0]) for r in _FLAGS if r in roles}
    measures["response"] = coding.constant(np.nan, rows, float)
    measures["duration"] = coding.constant(1, rows, float)
    if "response" in roles:
        measures["response"] = roles.numbers("response")
    if "duration" in roles:
        duration = roles.numbers("duration")
        roles.refuse(duration <= 0, "duration", "Give a length above zero, or leave it empty.")
        missing = np.isnan(duration)
        measures["duration"] = np.where(missing, 1.0, duration) if missing.any() else duration
    return measures


def _continues(line: Timeline, rows: int) -> np.ndarray:
    if "step" not in line.keys:
        return coding.constant(False, rows, bool)
    return ~np.roll(line.starts("session", "environment", "trial"), -1)


def _remaining(
    roles: Roles, line: Timeline, new_environment: np.ndarray, continues: np.ndarray
) -> np.ndarray:
    if "horizon" not in roles:
        return coding.constant(0, len(continues))
    horizon = roles.numbers("horizon")
    known = ~np.isnan(horizon)
    whole = (horizon >= 1) & (horizon < 2**31) & (horizon == np.floor(horizon))
    roles.refuse(known & ~whole, "horizon", "Give a whole number of choices, or leave it empty.")
    earlier = np.cumsum(~continues, dtype=np.int32) - ~continues
    earlier -= np.maximum.accumulate(earlier * new_environment)
    remaining = line.sort(np.where(known, horizon, 0).astype(np.int32)) - earlier
    wrong = line.sort(known) & (remaining < 1)
    if wrong.any():
        roles.refuse(
            wrong if line.order is None else wrong[np.argsort(line.order)],
            "horizon",
            "The environment has had that many choices already. Give its whole length on every "
            "row, and mark each new game with --column environment=HEADER.",
        )
    return remaining.clip(0)


def _frame(roles: Roles, values: Mapping[str, np.ndarray | pd.Categorical]) -> pd.DataFrame:
    """The input with each role under its own name, so that it reads back with no settings."""
    table = roles.table
    columns = {}
    for position, (header, column) in enumerate(table.frame.items(), 1):
        name = folded(header) if folded(header) in ROLES else header
        if name in ROLES and roles.headers.get(name) != (header,):
            name = f"{header}_original"
        columns[f"{name} {position}" if name in columns else name] = column
    for role, headers in roles.headers.items():
        given, value = table.frame[headers[0]], values.get(role)
        if value is None:
            columns[role] = given if len(headers) == 1 else pd.Series(roles.labels(role))
        elif len(headers) == 1 and given.dtype == value.dtype and isinstance(value, np.ndarray):
            columns[role] = given  # Sharing it this way, pandas copies it if the user edits theirs.
        else:
            columns[role] = pd.Series(value, copy=False)
    return pd.DataFrame(columns, copy=False)

"""The trial table: from what a user brings to `Trials`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from conation.core.errors import flag
from conation.core.trials import Layout, Trials
from conation.files import cells, coding
from conation.files.covariates import Covariates
from conation.files.editing import read_roles
from conation.files.missing_codes import amounts, measurements
from conation.files.ordering import Timeline, timeline
from conation.files.outcomes import code_outcomes
from conation.files.reading import Reading
from conation.files.roles import ROLES, Roles
from conation.files.sheets import folded
from conation.files.simulated import as_simulated
from conation.files.sittings import ordered_by_sitting
from conation.files.sources import TableSource, read_table
from conation.files.strays import refuse_unanswered
from conation.files.tables import Table

_FLAGS = ("forced", "probe", "hedonic")


def read_trials(source: TableSource, **reading: Unpack[Reading]) -> Trials:
    """Read, check, order and code a table with one row an event. See `conation.read_trials`."""
    roles = read_roles(source, reading)
    roles, reference = as_simulated(roles, reading.get("reference_state"))
    table = roles.table
    stated_order = reading.get("order") or {}
    if retest := reading.get("retest"):
        roles, stated_order = ordered_by_sitting(roles, retest, stated_order)
    line = timeline(roles, stated_order)
    coding.check_count(table.source, "subjects", len(line.subjects))
    order = np.arange(len(table)) if line.order is None else line.order

    labels = {role: coding.labels_of(roles, role) for role in ("cue", "state", "available")}
    cues, stimuli, stimulus = coding.code_cues(roles, labels["cue"])
    states, state = coding.code_states(roles, labels["state"], order[line.starts()], reference)
    chosen = coding.code_actions(roles, labels["available"])
    measures = _measures(roles)
    known = _outcomes_table(reading)
    coded = code_outcomes(roles, known, state, chosen.action, measures["probe"])
    if "action" in roles:
        refuse_unanswered(roles, chosen.names, chosen.action, coded.reward, chosen.offered)

    values = {**line.shown, **labels, **measures, "action": chosen.labels, "reward": coded.reward}
    frame = _frame(roles, values)
    new_environment = line.starts("environment")
    _refuse_worths_typed_once(roles, line, new_environment)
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
        layout=Layout(
            cues, states, chosen.names, coded.names, stimuli, chosen.offers, coded.worths
        ),
        subjects=line.subjects,
        subject=line.sort(line.keys["subject"]),
        new_environment=new_environment,
        continues=continues,
        stimulus=line.sort(stimulus),
        state=line.sort(state),
        action=line.sort(chosen.action),
        outcome=line.sort(coded.outcome),
        offer=line.sort(chosen.offer),
        menu=line.sort(coded.menu),
        reward=line.sort(coded.reward),
        remaining=_remaining(roles, line, new_environment, continues),
        covariate=Covariates(replace(table, frame=frame), order),
        notes=(*table.notes, *_read_as_missing(roles)),
        origin={},
        replaced={},
        retest="",
        **{role: line.sort(values) for role, values in measures.items()},
    )


def _outcomes_table(reading: Reading) -> Table | None:
    source = reading.get("outcomes")
    if source is None:
        return None
    expect = ("outcome", "reward", "environment")
    return read_table(source, expect, encoding=reading.get("encoding"), called="the outcomes table")


def _read_as_missing(roles: Roles) -> list[str]:
    """A note of the words in columns of labels that were taken to mean "not recorded"."""
    found = []
    for role in "cue", "state", "action", "outcome":
        for header in roles.headers.get(role, ()):
            labels = roles.table.labels(header)
            missing = roles.table.marks.missing(header)
            found += [
                f"{header} {name!r} ({(labels == name).sum():,})"
                for name in labels.categories
                if name and cells.is_missing(name, missing)
            ]
    return [f"Read as missing: {', '.join(found)}."] if found else []


def _measures(roles: Roles) -> dict[str, np.ndarray]:
    """The roles that need no coding, in input order."""
    table = roles.table
    rows = len(table)
    measures = {role: coding.constant(False, rows, bool) for role in _FLAGS}
    measures |= {r: table.flags(roles.headers[r][0]) for r in _FLAGS if r in roles}
    measures["response"] = coding.constant(np.nan, rows, float)
    measures["duration"] = coding.constant(1, rows, float)
    if "response" in roles:
        measures["response"] = _responses(roles)
    if "duration" in roles:
        header = roles.headers["duration"][0]
        duration = measurements(table, header)
        roles.refuse(duration <= 0, "duration", "Give a length above zero.")
        gaps = np.isnan(duration)
        roles.refuse(
            gaps & ~np.isnan(measures["response"]),
            "duration",
            f"The row has a response, so give its length, or {flag('fill', f'{header}=LENGTH')}. "
            "If responses are not counts, give --column duration= with no header.",
        )
        measures["duration"] = np.where(gaps, 1.0, duration) if gaps.any() else duration
    measures["cutoff"] = coding.constant(np.inf, rows, float)
    if "cutoff" in roles:
        measures["cutoff"] = _cutoffs(roles, measures["response"])
    return measures


def _cutoffs(roles: Roles, response: np.ndarray) -> np.ndarray:
    header = roles.headers["cutoff"][0]
    cutoff = roles.numbers("cutoff")
    roles.refuse(cutoff <= 0, "cutoff", "Give a time above zero.")
    roles.refuse(
        np.isnan(cutoff) & ~np.isnan(response),
        "cutoff",
        f"The row has a response, so give its time limit, or {flag('fill', f'{header}=TIME')}. If "
        "this column is something else, give --column cutoff= with no header.",
    )
    unanswered = np.isnan(response) & ~np.isnan(cutoff)
    if "response" in roles and unanswered.any() and not (response >= cutoff).any():
        own = roles.headers["response"][0]
        if not roles.table.marks.accepts(own, ""):
            limit = f"{own}={cutoff[unanswered].max():g}"
            doubt = (
                "No response reaches its cutoff, so empty cells may be trials that timed out. If "
                f"they are, give {flag('fill', limit)}."
            )
            roles.table.question(unanswered, own, doubt, "")
    return np.nan_to_num(cutoff, nan=np.inf)


def _responses(roles: Roles) -> np.ndarray:
    header = roles.headers["response"][0]
    table = roles.table
    opening = table.take(np.arange(min(len(table), 200)))
    if "response" not in roles.asked and not opening.is_numeric(header):
        labels = opening.recorded(header)
        numbers, words = cells.spelled_numbers(cells.as_text(labels.categories))
        words &= ~cells.matches(cells.as_text(labels.categories), r"^[\d.,]+$")
        # jsPsych and Gorilla keep the key that was pressed under this name.
        if words.sum() > len(numbers) - numbers.null_count:
            remedy = (
                "A response is a measured amount. If that column holds choices, give "
                f"{flag('column', f'action={header}')}. To ignore it, give --column response= "
                "with no header."
            )
            opening.refuse(words.take(labels.codes), header, remedy)
    return measurements(table, header)


def _continues(line: Timeline, rows: int) -> np.ndarray:
    if "step" not in line.keys:
        return coding.constant(False, rows, bool)
    return ~np.roll(line.starts("session", "environment", "trial"), -1)


def _refuse_worths_typed_once(roles: Roles, line: Timeline, new_environment: np.ndarray) -> None:
    for header in roles.headers.get("worths", ()):
        given = line.sort(np.asarray(roles.table.recorded(header) != ""))
        lapses = np.roll(given, 1) & ~given & ~new_environment
        once = lapses.any() and not (given & ~new_environment).any()
        if once and not roles.table.marks.accepts(header, ""):
            doubt = (
                "Only the first row of an environment has any. If they hold until the next, give "
                f"{flag('fill-down', header)}."
            )
            roles.table.question(line.unsort(lapses), header, doubt, "")


def _remaining(
    roles: Roles, line: Timeline, new_environment: np.ndarray, continues: np.ndarray
) -> np.ndarray:
    if "horizon" not in roles:
        return coding.constant(0, len(continues))
    header = roles.headers["horizon"][0]
    horizon = amounts(roles.table, header)
    known = ~np.isnan(horizon)
    if not known.all():
        in_time = line.sort(known)
        room = np.cumsum(new_environment) - 1
        gaps = ~in_time & (np.bincount(room, in_time) > 0)[room]
        remedy = (
            "Other rows of that environment have one. If it is typed once and holds until the "
            f"next, give {flag('fill-down', header)}."
        )
        roles.refuse(line.unsort(gaps), "horizon", remedy)
    whole = (horizon >= 1) & (horizon < 2**31) & (horizon == np.floor(horizon))
    roles.refuse(known & ~whole, "horizon", "Give a whole number of choices, or leave it empty.")
    earlier = np.cumsum(~continues, dtype=np.int32) - ~continues
    earlier -= np.maximum.accumulate(earlier * new_environment)
    remaining = line.sort(np.where(known, horizon, 0).astype(np.int32)) - earlier
    wrong = line.sort(known) & (remaining < 1)
    if wrong.any():
        roles.refuse(
            line.unsort(wrong),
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
        given = table.frame[headers[0]]
        value = values.get(role)
        if value is None:
            columns[role] = given if len(headers) == 1 else pd.Series(roles.labels(role))
        elif len(headers) == 1 and given.dtype == value.dtype and isinstance(value, np.ndarray):
            columns[role] = given  # Sharing it this way, pandas copies it if the user edits theirs.
        else:
            columns[role] = pd.Series(value, copy=False)
    return pd.DataFrame(columns, copy=False)

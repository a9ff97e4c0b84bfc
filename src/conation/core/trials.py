"""The validated trial table, coded as numbers and put in time order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, counted, listing

NOTHING = 0
"""The code of "no cue" among stimuli, and of "nothing followed" among outcomes."""

MISSED = -1
"""The code of a missing action."""


@dataclass(frozen=True, eq=False)
class Layout:
    """What the codes in `Trials` stand for.

    Attributes:
        cues: The elements of stimuli; `tone+light` contributes two.
        states: The reference state comes first. A table without states has the one state "".
        actions: Every action chosen or on offer. Empty if the table has no choices.
        outcomes: `outcomes[NOTHING]` is "". Without an outcome column, each non-zero reward is
            an outcome named by its value, and a reward of zero is nothing.
        stimuli: (stimuli, cues), true where the stimulus holds the cue. Row `NOTHING` is empty.
        offers: (offers, actions), true where the action is available.
        worths: (menus, outcomes). A menu is the outcomes that a subject knows to be possible, with
            their worths; NaN marks the others. By default there is one, of the outcomes in the
            whole table, each with its mean reward in the reference state (in any state, if it
            never occurs there).
    """

    cues: tuple[str, ...]
    states: tuple[str, ...]
    actions: tuple[str, ...]
    outcomes: tuple[str, ...]
    stimuli: np.ndarray
    offers: np.ndarray
    worths: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """A table of events. Every array has one entry a row, by subject and then in time order.

    A role that the table lacks holds its default, and may be a read-only broadcast of it.

    Attributes:
        source: What to call the table in messages: the file's name, or "the table".
        frame: The rows in their input order, with roles under their own names, and all other
            columns kept.
        order: The position in `frame` of each row.
        lines: The line in the source of each row, for messages.
        columns: For each role that the table has, the header or headers that it came from.
        subjects: The ids as typed, in order of first appearance.
        subject: An index into `subjects`.
        new_environment: True on a subject's first row, and wherever the environment changes.
        continues: True where the next row is a later step of the same trial.
        stimulus: An index into `layout.stimuli`.
        state: An index into `layout.states`.
        action: An index into `layout.actions`, or `MISSED`.
        outcome: An index into `layout.outcomes`.
        offer: An index into `layout.offers`.
        menu: An index into `layout.worths`.
        response: NaN where not measured.
        cutoff: The time at which the row's trial was ended; infinite where it was not.
        remaining: The choices left in the environment, this one included; 0 without a horizon.
        hedonic: True where the row's state changes how outcomes are liked.
        covariate: Gives any column of `frame` by name, in time order: floats (NaN where missing)
            if it is numeric, and otherwise labels ("" where missing).
        notes: What was left out, guessed or taken as missing in reading the table.
        replaced: Measured columns whose values stand in for those of `frame`.
        origin: The inputs and settings that it was read from, for the record of a run.
        retest: The column whose levels are separate sittings, or "".
        sitting: With `retest`, a code for the level.
    """

    source: str
    frame: pd.DataFrame
    order: np.ndarray
    lines: np.ndarray
    columns: dict[str, str]
    layout: Layout
    subjects: tuple[str, ...]
    subject: np.ndarray
    new_environment: np.ndarray
    continues: np.ndarray
    stimulus: np.ndarray
    state: np.ndarray
    action: np.ndarray
    outcome: np.ndarray
    offer: np.ndarray
    menu: np.ndarray
    reward: np.ndarray
    response: np.ndarray
    cutoff: np.ndarray
    remaining: np.ndarray
    duration: np.ndarray
    forced: np.ndarray
    probe: np.ndarray
    hedonic: np.ndarray
    covariate: Callable[[str], np.ndarray | pd.Categorical]
    notes: tuple[str, ...]
    origin: Mapping[str, Any]
    replaced: Mapping[str, np.ndarray]
    retest: str = ""
    sitting: Any = None

    def __len__(self) -> int:
        return len(self.order)

    def __repr__(self) -> str:
        return "\n".join(self.describe())

    def _repr_html_(self) -> str:
        return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in self.describe()) + "</ul>"

    def describe(self) -> list[str]:
        """Plain lines that say what was read."""
        layout = self.layout
        each = np.bincount(self.subject[~self.continues])
        span = f"{each.min():,}" + (f" to {each.max():,}" if each.max() > each.min() else "")
        lines = [
            f"Read {self.source}: {counted(len(self.subjects), 'subject')}, "
            f"{counted(int(each.sum()), 'trial')} ({span} each)."
        ]
        first = self.order[self.subject == 0]
        for role in "session", "environment":
            labels = self.frame[role].iloc[first].dropna() if role in self.columns else pd.Series()
            if len(visited := labels[labels != labels.shift()]) > 1:
                whose = f"subject {self.subjects[0]}"
                lines.append(f"Order of {role}s for {whose}: {listing(visited)}.")
        if "action" in self.columns:
            missed = counted(int((self.action == MISSED).sum()), "missed response")
            lines.append(f"Actions: {listing(layout.actions)}; {missed}.")
        if "response" in self.columns:
            measured = int((~np.isnan(self.response)).sum())
            lines.append(f"Responses: {measured:,} measured, {len(self) - measured:,} missing.")
        if layout.cues:
            lines.append(f"Cues: {listing(layout.cues)}.")
        if layout.states != ("",):
            states = [f"{layout.states[0]} (reference)", *layout.states[1:]]
            lines.append(f"States: {listing(states)}.")
        lines.append(f"Outcomes: {listing(layout.outcomes[1:])}.")
        used = [
            role if header.casefold() == role else f"{role} (from {header})"
            for role, header in self.columns.items()
        ]
        return [*lines, f"Columns used: {', '.join(used)}.", *self.notes]

    def require(self, role: str, why: str) -> None:
        """Refuse a table that lacks a role, or a column of measurements."""
        if not self.has(role):
            is_role = role in ("action", "response", "cue")
            remedy = f"Name one with --column {role}=HEADER." if is_role else "Add or derive it."
            raise InputError(
                f"{self.source} has no {role!r} column, and {why}. Its columns are: "
                f"{listing(self.frame.columns)}. {remedy}"
            )

    def has(self, column: str) -> bool:
        """Whether there is a column for a role, or one with this header."""
        headers = (str(header).casefold() for header in self.frame.columns)
        return column in self.columns or column.casefold() in headers

    def measured(self, column: str) -> np.ndarray:
        """A measured response on each row: NaN where it is missing, or if there is no column."""
        if column in self.replaced:
            return self.replaced[column]
        if column == "response":
            return self.response
        if not self.has(column):
            return np.broadcast_to(np.nan, len(self))
        values = self.covariate(column)
        if not isinstance(values, np.ndarray):
            raise InputError(
                f"{self.source}: {column} holds labels ({listing(values.categories)}), but a "
                "measured response must be numbers."
            )
        return values

    def with_measured(self, columns: Mapping[str, np.ndarray]) -> "Trials":
        """The table with new values for some measured responses."""
        others = {name: values for name, values in columns.items() if name != "response"}
        response = columns.get("response", self.response)
        return replace(self, response=response, replaced={**self.replaced, **others})

    def take(self, rows: np.ndarray, subject: np.ndarray, subjects: tuple[str, ...]) -> "Trials":
        """Some rows, perhaps repeated, as those of new subjects. What codes stand for is kept."""
        arrays: dict[str, Any] = {
            field.name: np.broadcast_to(values[0], len(rows))
            if values.strides == (0,)
            else values[rows]
            for field in fields(self)
            if isinstance(values := getattr(self, field.name), np.ndarray)
        }
        arrays["subject"] = subject
        return replace(
            self,
            **arrays,
            subjects=subjects,
            covariate=partial(_in_rows, self.covariate, rows),
            replaced={name: values[rows] for name, values in self.replaced.items()},
        )

    @property
    def environment(self) -> np.ndarray:
        """Each row's environment, numbered from 0 through all the subjects."""
        return np.cumsum(self.new_environment) - 1

    @property
    def stimuli(self) -> tuple[int, ...]:
        """The codes of the stimuli that occur."""
        return tuple(np.flatnonzero(np.bincount(self.stimulus)).tolist())

    @property
    def reward_scale(self) -> float:
        """The largest reward or punishment. Priors scale with it, so that units do not matter."""
        return float(np.nanmax(np.abs(self.layout.worths), initial=0)) or 1.0

    def place(self, row: int) -> str:
        """Where a row is in the source, to start a message with."""
        return f"{self.source}, line {self.lines[row]}"

    def in_input_order(self, values: np.ndarray) -> np.ndarray:
        """Values given one a row in time order, put in the order of `frame`."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored


def _in_rows(
    covariate: Callable[[str], np.ndarray | pd.Categorical], rows: np.ndarray, name: str
) -> np.ndarray | pd.Categorical:
    return covariate(name)[rows]

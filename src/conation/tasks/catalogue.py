"""Every kind of row in a design, as a short table that a schedule indexes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from conation.tasks import limits
from conation.tasks.choices import Choosing
from conation.tasks.groups import Arm, settled_phases
from conation.tasks.pavlovian import Conditioning
from conation.tasks.rows import Row
from conation.tasks.schema import NOTHING, ChoiceFile, DesignFile, State

Version = Mapping[tuple[str, str], str]
_PLAIN_STATE = State.model_construct()


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The kinds of row.

    Attributes:
        table: The columns that the design needs, apart from subject, environment and trial.
        shown: As in `World`, for each kind of row.
        starts: For each group and phase, where each counterbalanced version's rows start.
    """

    table: pd.DataFrame
    shown: np.ndarray
    starts: Mapping[tuple[str, str], np.ndarray]


def build_catalogue(
    file: DesignFile,
    phases: Mapping[str, Conditioning | Choosing],
    arms: Sequence[Arm],
    versions: Sequence[Version],
) -> Catalogue:
    """Cross each phase's rows with the groups that have it and the counterbalanced versions."""
    records: list[dict[str, Any]] = []
    starts = {}
    every = _rows(phases, arms, len(versions))
    teaches = {phase: any(map(_teaches, rows)) for (_, phase), rows in every.items()}
    settled = {arm: settled_phases(file, arm, teaches) for arm in arms}
    for (arm, phase), rows in every.items():
        starts[arm.name, phase] = len(records) + len(rows) * np.arange(len(versions))
        for number, version in enumerate(versions, 1):
            state = arm.states[phase]
            if phase not in settled[arm]:
                state = version.get(("state", state), state)
            body = file.states.get(state, _PLAIN_STATE)
            worths = {NOTHING: 0.0} | file.outcomes | body.worths | file.phases[phase].worths
            shared = {"group": arm.name, **arm.factors, "counterbalance": number, "phase": phase}
            shared |= {"state": state, "hedonic": body.hedonic}
            records += [shared | _record(row, version, worths) for row in rows]
    whole = pd.DataFrame.from_records(records)
    table = pd.DataFrame({name: _typed(file, whole[name]) for name in _needed(file, arms, whole)})
    return Catalogue(table, whole["#shown"].to_numpy(np.int8), starts)


def _teaches(row: Row) -> bool:
    return not row.probe and (bool(row.available) or row.outcome not in (None, NOTHING))


def _rows(
    phases: Mapping[str, Conditioning | Choosing], arms: Sequence[Arm], versions: int
) -> dict[tuple[Arm, str], list[Row]]:
    rows = {}
    size = 0
    for arm in arms:
        for name in arm.states:
            rows[arm, name] = list(islice(phases[name].rows(), limits.KINDS_OF_ROW + 1))
            size += len(rows[arm, name]) * versions
            limits.check_size(
                size,
                limits.KINDS_OF_ROW,
                "or more kinds of row",
                f"phases.{name}",
                "Use fewer types of trial, groups or counterbalanced versions.",
            )
    return rows


def _record(row: Row, version: Version, worths: Mapping[str, float]) -> dict[str, Any]:
    def stimulus(cues: Sequence[str]) -> str | None:
        return "+".join(sorted(version.get(("cue", cue), cue) for cue in cues)) or None

    outcome = version.get(("outcome", row.outcome or NOTHING), row.outcome or NOTHING)
    return {
        "step": row.step,
        "time": row.time,
        "trial_cue": stimulus(row.trial_cues),
        "cue": stimulus(row.cues),
        "outcome": None if outcome == NOTHING else outcome,
        "reward": worths[outcome],
        "probe": row.probe,
        "duration": row.duration or 1.0,
        "horizon": row.horizon,
        "available": "+".join(row.available),
        "forced": row.action is not None,
        "action": row.action,
        "worths": "|".join(f"{name}={worths[name]!r}".removesuffix(".0") for name in row.menu),
        "#shown": row.shown,
    }


def _needed(file: DesignFile, arms: Sequence[Arm], whole: pd.DataFrame) -> list[str]:
    """The columns that say something in this design, in the table's order."""
    chooses = isinstance(file, ChoiceFile)
    serial = whole["step"].max() > 1
    timed = (whole["duration"] != 1).any()
    needs = {
        "group": bool(file.groups),
        **dict.fromkeys(arms[0].factors, True),
        "counterbalance": bool(file.counterbalance),
        "phase": True,
        "step": serial,
        "time": serial and timed,
        "trial_cue": serial and timed,
        "cue": not chooses or whole["cue"].notna().any(),
        "state": whole["state"].nunique() > 1,
        "hedonic": whole["hedonic"].any(),
        "outcome": not chooses,
        "reward": not chooses,
        "probe": whole["probe"].any(),
        "duration": timed or file.options.get("response") in ("count", "poisson"),
        "horizon": whole["horizon"].notna().any(),
        "available": chooses,
        "forced": whole["forced"].any(),
        "action": whole["forced"].any(),
        "worths": chooses,
    }
    return [name for name, needed in needs.items() if needed]


def _typed(file: DesignFile, column: pd.Series) -> pd.Series:
    """Labels as categoricals, in the design's order, and counts in the smallest integers."""
    if column.name in ("counterbalance", "step", "horizon"):
        whole = column.astype("Int32") if column.hasnans else column
        return pd.to_numeric(whole, downcast="integer")
    if pd.api.types.is_numeric_dtype(column):
        return column
    labels = list(column.dropna().unique())
    declared = {"state": file.state_names, "outcome": list(file.outcomes)}
    if isinstance(file, ChoiceFile) and column.name == "action":
        labels = file.actions
    elif column.name in declared:
        labels = [label for label in declared[str(column.name)] if label in labels]
    return column.astype(pd.CategoricalDtype(pd.Index(labels, dtype="str")))

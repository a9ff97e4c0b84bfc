"""A table in the codes of another, so that a model made for one can read both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing
from conation.core.trials import MISSED, Layout, Trials


def codes_of(trials: Trials) -> dict[str, Any]:
    """What a table's codes stand for, as plain data."""
    layout = trials.layout
    return {
        "cues": list(layout.cues),
        "states": list(layout.states),
        "actions": list(layout.actions),
        "outcomes": list(layout.outcomes),
        "stimuli": [np.flatnonzero(held).tolist() for held in layout.stimuli],
        "shown": list(trials.stimuli),
        # JSON has no NaN.
        "worths": np.where(np.isnan(layout.worths), None, layout.worths).tolist(),  # type: ignore[call-overload]
    }


def recoded(trials: Trials, codes: Mapping[str, Any], model: str, any_reward: bool) -> Trials:
    """The table in the codes from `codes_of`. A label that they lack is refused.

    What is on offer, and any worths that the table states, are its own. `any_reward` lets it have
    outcomes that the codes lack.
    """
    own = trials.layout

    def translated(kind: str, rows: np.ndarray, names: Sequence[str], known: list[Any]) -> Any:
        index = pd.Index(known, dtype=object).get_indexer(pd.Index(names, dtype=object))
        wrong = (index[rows] < 0) & (rows >= 0) if len(index) else np.zeros(0, dtype=bool)
        if wrong.any():
            row = int(wrong.argmax())
            found = f"the {kind} {names[rows[row]]!r}" if names[rows[row]] else f"no {kind}"
            raise InputError(
                f"{trials.place(row)}: this row has {found}, but {model} was specified for "
                f"{listing(name for name in known if name)}. Rename it with `recode`, or drop the "
                "row."
            )
        return index

    stimuli = np.zeros((len(codes["stimuli"]), len(codes["cues"])), dtype=bool)
    for held, cues in zip(stimuli, codes["stimuli"], strict=True):
        held[cues] = True
    shown = np.array(codes["shown"])
    known = _compounds(codes["cues"], stimuli[shown])
    stimulus = shown[translated("cue", trials.stimulus, _compounds(own.cues, own.stimuli), known)]
    state = translated("state", trials.state, own.states, codes["states"])
    action = translated("action", trials.action, own.actions, codes["actions"])
    outcomes = list(dict.fromkeys([*codes["outcomes"], *(own.outcomes if any_reward else ())]))
    outcome = translated("outcome", trials.outcome, own.outcomes, outcomes)

    offers = np.ones((len(own.offers), len(codes["actions"])), dtype=bool)
    if "available" in trials.columns:
        translated(
            "action",
            _first_unknown(own.offers, action)[trials.offer],
            own.actions,
            codes["actions"],
        )
        offers = _moved(own.offers, action, offers.shape[1], False)
    worths = np.full((len(codes["worths"]), len(outcomes)), np.nan)
    worths[:, : len(codes["outcomes"])] = np.array(codes["worths"], float)
    if "worths" in trials.columns or "outcomes" in trials.origin:
        unknown = _first_unknown(~np.isnan(own.worths), outcome)
        translated("outcome", unknown[trials.menu], own.outcomes, outcomes)
        worths = _moved(own.worths, outcome, len(outcomes), np.nan)
    elif len(worths) > 1:
        raise InputError(
            f"{trials.source} does not say which outcomes were possible, and {model} was specified "
            "for several sets of them. Add a worths column, or give --outcomes FILE."
        )
    names = (tuple(codes["cues"]), tuple(codes["states"]), tuple(codes["actions"]), tuple(outcomes))
    return replace(
        trials,
        layout=Layout(*names, stimuli, offers, worths),
        stimulus=stimulus[trials.stimulus],
        state=state[trials.state],
        action=np.append(action, MISSED)[trials.action],
        outcome=outcome[trials.outcome],
    )


def _compounds(cues: Sequence[str], stimuli: np.ndarray) -> list[str]:
    return ["+".join(sorted(np.array(cues, str)[held])) for held in stimuli]


def _first_unknown(sets: np.ndarray, index: np.ndarray) -> np.ndarray:
    """For each row of a mask, a member that `index` has no place for, or −1."""
    unknown = sets & (index < 0)
    return np.where(unknown.any(axis=1), unknown.argmax(axis=1), -1)


def _moved(matrix: np.ndarray, index: np.ndarray, width: int, empty: Any) -> np.ndarray:
    """A matrix with each column at its new index."""
    moved = np.full((len(matrix), width), empty)
    moved[:, index[index >= 0]] = matrix[:, index >= 0]
    return moved

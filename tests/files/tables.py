"""Clean simulated tables of a realistic size, as text, and a way to compare what is read."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from conation import InputError, read_trials

FIELDS = (
    *("subject", "new_environment", "stimulus", "state", "action", "outcome", "reward"),
    *("response", "remaining", "duration"),
)


def bandit(subjects=12, actions=("left", "right")):
    """Four games of 20 choices. One response in 16 is missed, and brings nothing."""
    rng = np.random.default_rng(0)
    rows = subjects * 80
    missed = rng.random(rows) < 1 / 16
    outcome = np.where(missed, "", rng.choice(["small", "large", ""], rows))
    return pd.DataFrame(
        {
            "subject": np.repeat([f"p{number:02}" for number in range(subjects)], 80),
            "environment": np.tile(np.repeat([1, 2, 3, 4], 20), subjects),
            "trial": np.tile(np.arange(1, 21), 4 * subjects),
            "action": np.where(missed, "", rng.choice(actions, rows)),
            "outcome": outcome,
            "reward": (outcome == "small") + 3 * (outcome == "large"),
            "horizon": 20,
        }
    ).astype("str")


def conditioning(subjects=10):
    """Twelve days of eight trials, the last three of them sated."""
    rng = np.random.default_rng(1)
    rows = subjects * 96
    day = np.tile(np.repeat(np.arange(1, 13), 8), subjects)
    cue = rng.choice(["tone", "light"], rows)
    fed = (cue == "tone") & (day < 10)
    return pd.DataFrame(
        {
            "subject": np.repeat([f"r{number:02}" for number in range(subjects)], 96),
            "session": [f"day{number}" for number in day],
            "trial": np.tile(np.arange(1, 9), 12 * subjects),
            "cue": cue,
            "state": np.where(day < 10, "hungry", "sated"),
            "outcome": np.where(fed, "food", ""),
            "reward": fed.astype(int),
            "response": rng.poisson(4 + 8 * fed),
            "duration": 10,
        }
    ).astype("str")


def changed(table, rows, **cells):
    """A copy with some cells retyped."""
    table = table.copy()
    for header, value in cells.items():
        table.loc[rows, header] = value
    return table


def assert_same(found, clean):
    for name in ("cues", "states", "actions", "outcomes"):
        assert getattr(found.layout, name) == getattr(clean.layout, name)
    np.testing.assert_array_equal(found.layout.worths, clean.layout.worths)
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(found, name), getattr(clean, name), name)


def refusal(table, pattern, **settings):
    """The message that a table is refused with."""
    with pytest.raises(InputError, match=pattern) as caught:
        read_trials(table, **settings)
    return str(caught.value)


def advised(message, flag):
    """The values that a message gives for a flag, as a shell would pass them on."""
    found = re.findall(rf"""--{flag} ("[^"]*"|'(?:[^']|'"'"')*'|\S*\w)""", message)
    return [shlex.split(value)[0] for value in found]

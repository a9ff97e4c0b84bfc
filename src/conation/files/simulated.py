"""The settings that a simulated table carries with it, so that it reads back with none.

A design may have a cue called None, a rare outcome, or subjects who start in different states. In a
lab's file those need a setting. Here the design has vouched for them already.
"""

import json

import pandas as pd

from conation.core.errors import InputError
from conation.files.roles import Roles

READING = "simulated_reading"
"""The column that holds them as JSON, if there are any: `accept` by role, and `reference_state`."""


def as_simulated(roles: Roles, reference: str | None) -> tuple[Roles, str | None]:
    """The roles and the reference state, under the settings that the table carries."""
    table = roles.table
    if READING not in table.frame:
        return roles, reference
    # Tables of several simulations may have been joined.
    for text in filter(None, table.recorded(READING).categories):
        try:
            settings = dict(json.loads(text))
            for role, values in dict(settings.get("accept", {})).items():
                roles = roles.accepting(role, [str(value) for value in values])
        except (ValueError, TypeError):
            raise InputError(
                f"{table.source}: {READING} is {text!r:.60}. Remove that column."
            ) from None
        states = roles.labels("state").categories if "state" in roles else pd.Index([])
        if reference is None and str(settings.get("reference_state")) in states:
            reference = settings.get("reference_state")
    return roles, reference

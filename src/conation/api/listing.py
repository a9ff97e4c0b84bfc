"""`conation.designs`: the built-in designs."""

from typing import overload

import numpy as np
import pandas as pd

from conation.tasks import Design, builtin_designs, load_design


@overload
def designs(name: None = None) -> pd.DataFrame: ...
@overload
def designs(name: str) -> str: ...
def designs(name: str | None = None) -> pd.DataFrame | str:
    """A table of the built-in designs, or the text of the one that is named, to copy and edit.

    Args:
        name: A built-in design, or None for the table.
    """
    if name is not None:
        return load_design(name).text
    rows = [
        (each.name, _measures(each), each.trials, ", ".join(each.groups), each.description)
        for each in map(load_design, builtin_designs())
    ]
    return pd.DataFrame(rows, columns=["design", "measures", "trials", "groups", "description"])


def _measures(design: Design) -> str:
    schedule = design.schedule(len(design.groups), np.random.default_rng(0))
    return "choices" if schedule.has_choices else "a response"

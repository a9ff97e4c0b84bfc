"""What a task hands to a simulation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Truth:
    """How a parameter is spread over simulated subjects.

    Attributes:
        location: The typical subject's value, on the natural scale.
        spread: The standard deviation between subjects, on the link scale.
    """

    location: float
    spread: float = 0.0


@dataclass(frozen=True, eq=False)
class World:
    """How the outcomes of a task with choices follow from actions. One entry a row.

    Attributes:
        actions: The labels of the second axis of `chances`.
        outcomes: The labels of its third axis; "" is "nothing follows".
        chances: (contingencies, actions, outcomes), summing to one over outcomes.
        contingency: An index into `chances`.
        master: The row whose outcome this row receives whatever is chosen, or -1. A master's
            rows have no master themselves.
        shown: Where actions appear one by one, how many are on offer at first; the next appears
            once all those shown have been tried. 0 where the `available` column holds.
    """

    actions: tuple[str, ...]
    outcomes: tuple[str, ...]
    chances: np.ndarray
    contingency: np.ndarray
    master: np.ndarray
    shown: np.ndarray


@dataclass(frozen=True, eq=False)
class Schedule:
    """An experiment laid out for some subjects, before anyone has responded.

    Attributes:
        table: A trial table in time order, with labels as categoricals. A Pavlovian schedule is
            whole except for `response`. One with choices lacks `outcome` and `reward`, has
            `available` and `worths`, and has an `action` only where `forced` is true.
        world: None for a Pavlovian schedule, and for a task written in Python.
        reference_state: None if the table has no states.
        groups: The group of each subject, in order of first appearance.
        truths: For each group, the parameters that the design sets, by name. A model takes those
            that it has.
        options: The model options that the design sets. A model takes those that it has.
        task: A `Task` written in Python. The table then only has its size and its labels.
    """

    table: pd.DataFrame
    world: World | None
    reference_state: str | None
    groups: tuple[str, ...]
    truths: Mapping[str, Mapping[str, Truth]]
    options: Mapping[str, object] = field(default_factory=dict)
    task: Any = None

    @property
    def has_choices(self) -> bool:
        return self.world is not None or self.task is not None

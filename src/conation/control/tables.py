"""Planning, tabulated on a grid of the control parameter for the states that a table reaches."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from conation.control.planner import Plan, Planner
from conation.control.prior import ControlPrior
from conation.core.errors import InputError
from conation.core.model import History, Learner, option
from conation.core.trials import MISSED, Trials

MOST_ACTIONS = 16
MOST_OUTCOMES = 16
MOST_TABLE_BYTES = 2**30

Tables = dict[str, np.ndarray]


def _check_table(trials: Trials) -> None:
    """Control models know each outcome's worth, and count how often each action brings it."""
    layout = trials.layout
    possible = (~np.isnan(layout.worths)).sum(axis=1)
    for kind, count, most in (
        ("actions", len(layout.actions), MOST_ACTIONS),
        ("possible outcomes", possible.max(), MOST_OUTCOMES),
    ):
        if count > most:
            raise InputError(
                f"{trials.source} has {count:,} {kind}; control models take at most {most}. Merge "
                "similar ones with `recode` in a settings file, or use q-learning."
            )
    if possible.min() < 2:
        raise InputError(
            f"{trials.source} shows only one outcome, so there is nothing to control. List all "
            "that were possible in a table of outcomes, with --outcomes FILE."
        )
    worth = layout.worths[trials.menu, trials.outcome]
    differs = (trials.action != MISSED) & ~trials.probe & ~np.isclose(trials.reward, worth)
    if differs.any():
        row = int(differs.argmax())
        raise InputError(
            f"{trials.place(row)}: the outcome {layout.outcomes[trials.outcome[row]]!r} is worth "
            f"{trials.reward[row]:g} here and differently elsewhere, but control models give each "
            "outcome one worth. Name each size of reward as its own outcome, or give the worths "
            "of each environment with --outcomes FILE."
        )


@lru_cache(maxsize=4)
def _planner(learner: "Planning", worths: tuple[float, ...]) -> Planner:
    """Kept, since a planner remembers its states and a simulation asks it at every step."""
    return Planner(learner.prior(np.array(worths)), worths)


@dataclass(frozen=True)
class Planning(Learner):
    """A learner whose Q values come from the exact planner, under the prior that it names."""

    depth: int | None = option(
        None, "a cap on the look-ahead, which otherwise runs to the horizon, or is 1 without one"
    )

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        if self.depth is not None and self.depth < 1:
            raise InputError(f"--option depth is {self.depth}, but must be 1 or more.")
        _check_table(trials)
        return self

    def prior(self, worths: np.ndarray) -> ControlPrior:
        """On the whole grid, for possible outcomes with these worths."""
        raise NotImplementedError

    def columns(self, prior: ControlPrior, counts: np.ndarray, plan: Plan) -> Tables:
        """What to tabulate, for states whose `counts` hold only the possible outcomes."""
        return {"q": plan.q, "exploration_bonus": plan.exploration_bonus}

    def plan(self, history: History) -> Tables:
        return self.tabulate(history, self.columns)

    def tabulate(
        self, history: History, columns: Callable[[ControlPrior, np.ndarray, Plan], Tables]
    ) -> Tables:
        """Each table is (states, grid, ...)."""
        depths = np.where(history.remaining > 0, history.remaining, self.depth or 1)
        depths = np.minimum(depths, self.depth or depths)
        menus, menu = np.unique(
            np.nan_to_num(history.worths, nan=np.inf), axis=0, return_inverse=True
        )
        tables: Tables = {}
        for index, worths in enumerate(menus):
            possible = np.isfinite(worths)
            rows = np.flatnonzero(menu == index)
            planner = _planner(self, tuple(worths[possible]))
            _check_size(history, planner.prior.grid_size)
            counts = history.counts[rows][:, :, possible]
            try:
                plan = planner.solve(counts, depths[rows], history.available[rows])
            except InputError as error:
                raise InputError(f"{error} Cap the look-ahead with --option depth=N.") from None
            for name, table in columns(planner.prior, counts, plan).items():
                tables.setdefault(name, np.zeros((len(depths), *table.shape[1:])))[rows] = table
        return tables


def _check_size(history: History, grid: int) -> None:
    states, actions, _ = history.counts.shape
    most = MOST_TABLE_BYTES // (16 * grid * actions)
    if states > most:
        raise InputError(
            f"The table reaches {states:,} different states of knowledge; this model can tabulate "
            f"{most:,}. Use fewer subjects, or mark each new game with --column environment=HEADER."
        )

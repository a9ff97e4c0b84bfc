"""A task written in Python, as a design."""

import inspect
import math
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np
import pandas as pd

from conation.core.errors import InputError
from conation.core.schedule import Schedule
from conation.core.task import Task
from conation.tasks import limits
from conation.tasks.design import Design, named

_PHASE = "task"


@dataclass(frozen=True, eq=False)
class WrittenDesign(Design):
    """One group and one phase, whose trials the task decides as it goes."""

    task: Task = field(repr=False)

    @property
    def description(self) -> str:
        return (type(self.task).__doc__ or "").strip().partition("\n")[0]

    @property
    def groups(self) -> tuple[str, ...]:
        return ("all",)

    @property
    def phases(self) -> tuple[str, ...]:
        return (_PHASE,)

    @property
    def trials(self) -> int:
        return self.task.length

    def resized(self, trials: int) -> "WrittenDesign":
        task = copy(self.task)
        object.__setattr__(task, "length", trials)  # The task may be a frozen dataclass.
        with named(self.name):
            _check(task)
        return replace(self, task=task, text=f"{self.text}\n# Resized to {trials} trials.\n")

    def schedule(self, subjects: int, rng: np.random.Generator) -> Schedule:
        """Its table has the task's labels in turn, so that a model can be set up for it."""
        task = self.task
        with named(self.name):
            limits.check_size(subjects, limits.SUBJECTS, "subjects", "the study", "Use fewer.")
            limits.check_size(
                subjects * task.length, limits.ROWS, "rows", "the study", "Use fewer."
            )
        trial = np.tile(np.arange(task.length), subjects)

        def in_turn(labels: list[str]) -> pd.Categorical:
            return pd.Categorical.from_codes(trial % len(labels), labels)

        ids = [f"s{number:0{len(str(subjects))}}" for number in range(1, subjects + 1)]
        worths = np.array(list(task.outcomes.values()), float)
        menu = "|".join(f"{name}={float(worth)!r}" for name, worth in task.outcomes.items())
        columns = {
            "subject": pd.Categorical.from_codes(np.repeat(np.arange(subjects), task.length), ids),
            "phase": in_turn([_PHASE]),
            "trial": trial + 1,
            **({"cue": in_turn(list(task.cues))} if task.cues else {}),
            **({"state": in_turn(list(task.states))} if task.states else {}),
            "available": in_turn(["+".join(task.actions)]),
            "worths": in_turn([menu]),
            "action": in_turn(list(task.actions)),
            "outcome": in_turn(list(task.outcomes)),
            "reward": worths[trial % len(worths)],
        }
        return Schedule(
            table=pd.DataFrame(columns),
            world=None,
            reference_state=task.states[0] if task.states else None,
            groups=self.groups * subjects,
            truths={"all": dict(task.parameters)},
            task=task,
        )


def written_design(task: Task, source: str = "") -> WrittenDesign:
    """Check a task's declarations. `source` is the text of its file, if it came from one."""
    name = type(task).__name__
    with named(name):
        _check(task)
    with suppress(OSError, TypeError):  # A class that was typed at a prompt has no source.
        source = source or inspect.getsource(type(task))
    return WrittenDesign(name, f"{source}\n# {name}: {vars(task)!r}\n", task)


def _check(task: Task) -> None:
    labels = {name: getattr(task, name) for name in ("actions", "outcomes", "cues", "states")}
    for kind, names in labels.items():
        marks = "+|=" if kind in ("actions", "outcomes") else ""
        plain = all(isinstance(n, str) and n == n.strip() != "" for n in names)
        if isinstance(names, str) or not plain or set("".join(names)) & set(marks):
            raise InputError(f"{kind} is {names!r:.80}. List names, with no + | or = in them.")
        if len(set(names)) < len(names):
            raise InputError(f"{kind} has a name twice. Give each once.")
        limits.check_size(len(names), limits.NAMES, kind, "the task", "Use fewer.")
    if len(task.actions) < 2:
        raise InputError("list two or more `actions`.")
    worths = task.outcomes.values() if isinstance(task.outcomes, dict) else [None]
    if not worths or not all(isinstance(w, Real) and math.isfinite(w) for w in worths):
        raise InputError('give `outcomes` with their worths, as {"nothing": 0, "food": 1}.')
    least = max(1, len(task.cues), len(task.states))
    if not (
        isinstance(task.length, int | np.integer) and least <= task.length <= limits.SUBJECT_ROWS
    ):
        raise InputError(
            f"length is {task.length!r}. Give the trials for each subject, from {least} to "
            f"{limits.SUBJECT_ROWS:,}."
        )

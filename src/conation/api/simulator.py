"""A model placed in a schedule: the machinery of `conation.simulate`, and of planning a study."""

import json
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from conation.api.signals import SIMULATED, constant_label, signal_columns
from conation.catalogue.listing import explained
from conation.core.arithmetic import draw_index
from conation.core.errors import InputError
from conation.core.lanes import Lanes, lay_out
from conation.core.loop import Setting
from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.parameters import Parameter, by_parameter
from conation.core.schedule import Schedule, Truth, World
from conation.core.task import Feedback
from conation.core.trials import Trials
from conation.files.cells import is_missing, run_starts
from conation.files.missing_codes import codes_among
from conation.files.outcomes import parsed_menu
from conation.files.simulated import READING
from conation.files.tables import Unconfirmed
from conation.files.trial_table import read_trials
from conation.simulation.behaviour import Behaviour, choose, measure, unchosen
from conation.simulation.coded_tasks import ScheduledTask, WrittenTask

TRUE = "true_"
"""Starts the name of a column that holds the value a parameter was simulated with."""

_LARGEST_RESPONSE = 1e15


class Simulator:
    """`named` holds the parameters that will be set beyond those of the design."""

    def __init__(self, model: Model, schedule: Schedule, named: Collection[str] = ()) -> None:
        if bool(model.choice) != schedule.has_choices:
            has = "choices" if schedule.has_choices else "no choices"
            raise InputError(
                f"The design has {has}, but {model.name} explains {explained(model)}. "
                "`conation models` and `conation designs` show which is which."
            )
        self.schedule = schedule
        self.trials, self._accepted = designed_trials(schedule)
        stated = [name for truths in schedule.truths.values() for name in truths]
        self.model = model.configure(self.trials, [*stated, *named])
        self.parameters = self.model.parameters(self.trials)
        self.lanes = lay_out(self.trials, model.learner.scope)

    def truths(self, group: str, overrides: Mapping[str, Truth] = {}) -> dict[str, Truth]:
        """Each parameter's population: the override, or else the design's, or else the model's."""
        stated = by_parameter(dict(self.schedule.truths.get(group, {})), self.parameters)
        stated |= by_parameter(dict(overrides), self.parameters)
        return {
            p.name: stated.get(p.name, Truth(p.default) if p.inert else p.population)
            for p in self.parameters
        }

    def draw(
        self, rng: np.random.Generator, overrides: Mapping[str, Truth] = {}
    ) -> dict[str, np.ndarray]:
        """Each parameter's value for each subject, on the natural scale."""
        member, groups = pd.factorize(np.array(self.schedule.groups))
        truths = [self.truths(group, overrides) for group in groups]
        seed = rng.integers(2**63)
        drawn = {}
        for p in self.parameters:
            # Seeded by name, so that models run side by side give the same people the same values.
            z = np.random.default_rng([seed, *p.name.encode()]).standard_normal(len(member))
            by_group = np.stack([_drawn(p, truth[p.name], z) for truth in truths])
            drawn[p.name] = by_group[member, np.arange(len(member))]
        return drawn

    @quiet_numpy()
    def run(
        self,
        values: Mapping[str, np.ndarray],
        rng: np.random.Generator,
        by_row: Mapping[str, np.ndarray] = {},
    ) -> pd.DataFrame:
        """The schedule's table, with behaviour, signals and the true parameters.

        `by_row` gives a value for each row to the parameters that vary within subjects.
        """
        rows = len(self.trials)
        # In a large study these columns take as long as the model, so they get a core of their own.
        with ThreadPoolExecutor(1) as aside:
            truth = aside.submit(self._true_columns, values, by_row)
            done = self._behave(values, by_row, rng)
        behaviour = self._columns(done)
        signals = done.signals
        labels = {"model": constant_label(self.model.name, rows), SIMULATED: np.ones(rows, bool)}
        added = behaviour | labels | signal_columns(signals, self.trials.layout.actions)
        columns = {**self.schedule.table, **added, **truth.result()}
        if reading := self._reading(done):
            columns[READING] = constant_label(json.dumps(reading), rows)
        return pd.DataFrame(columns, copy=False)

    def _reading(self, done: Behaviour) -> dict[str, Any]:
        """The settings that the simulated table would otherwise need to be read."""
        accept = dict(self._accepted)
        odd = [column for column, values in done.measured.items() if codes_among(values)]
        if self.schedule.task is not None:  # Any of these may have come up only seldom.
            odd += [role for role in ("cue", "state") if role in self.schedule.table]
            if (done.trials.reward != done.trials.layout.worths[0, done.trials.outcome]).any():
                odd.append("reward")
        if self._offers_vary and done.available is not None and not done.available.all():
            odd.append("available")
        for column in odd:
            accept[column] = [*accept.get(column, []), ""]
        reading: dict[str, Any] = {"accept": accept} if accept else {}
        trials = done.trials
        if trials.state[run_starts(trials.subject)].any():
            reading["reference_state"] = trials.layout.states[0]
        return reading

    def _true_columns(
        self, values: Mapping[str, np.ndarray], by_row: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        counts = self.lanes.even or np.bincount(self.trials.subject)
        return {
            TRUE + p.name: by_row[p.name] if p.name in by_row else values[p.name].repeat(counts)
            for p in self.parameters
            if not p.inert
        }

    @property
    def _offers_vary(self) -> bool:
        """Whether what is on offer is known only once subjects have chosen."""
        world = self.schedule.world
        return self.schedule.task is not None or bool(world and world.shown.any())

    def _behave(
        self,
        values: Mapping[str, np.ndarray],
        by_row: Mapping[str, np.ndarray],
        rng: np.random.Generator,
    ) -> Behaviour:
        def setting(lanes: Lanes) -> Setting:
            steady = {name: value for name, value in values.items() if name not in by_row}
            return Setting(steady, {name: lanes.pack(value) for name, value in by_row.items()})

        model = self.model
        lanes = self.lanes
        done = unchosen(self.trials)
        if self.schedule.task is not None:
            task = WrittenTask(model, self.trials, self.schedule.task)
            done = choose(model, setting(task.lanes), task, rng.random(len(self.trials)), rng)
            lanes = lay_out(done.trials, model.learner.scope)
        elif self.schedule.world is not None:
            done = self._in_world(self.schedule.world, setting(lanes), rng)
        done = measure(model, setting(lanes), done, lanes, rng)
        for column in done.measured:
            expected = done.signals[f"expected_{column}"]
            if (expected > _LARGEST_RESPONSE).any():
                raise InputError(
                    f"{model.name} expects responses of {np.nanmax(expected):.3g}, "
                    "which is too large to simulate. Lower the gain, or the outcomes' worths."
                )
        return done

    def _in_world(self, world: World, setting: Setting, rng: np.random.Generator) -> Behaviour:
        trials = self.trials
        layout = trials.layout
        action_in_world = pd.Index(world.actions).get_indexer(pd.Index(layout.actions))
        outcome_in_table = pd.Index(layout.outcomes).get_indexer(pd.Index(world.outcomes))
        choosing, luck = rng.random((2, len(trials)))
        imposed = np.full(len(trials), -1)

        def consequences(rows: np.ndarray, action: np.ndarray) -> Feedback:
            chances = world.chances[world.contingency[rows], action_in_world[action]]
            outcome = outcome_in_table[draw_index(chances.T, luck[rows])]
            outcome = np.where(imposed[rows] < 0, outcome, imposed[rows])
            return Feedback(outcome, layout.worths[trials.menu[rows], outcome])

        shown = world.shown if self._offers_vary else None
        task = ScheduledTask(self.model, trials, self.lanes, consequences, shown)
        done = choose(self.model, setting, task, choosing, rng)
        if (world.master >= 0).any():
            # With the same random numbers the masters do the same again, and now the yoked follow.
            imposed[:] = np.where(world.master < 0, -1, done.trials.outcome[world.master])
            done = choose(self.model, setting, task, choosing, rng)
        return done

    def _columns(self, done: Behaviour) -> dict[str, Any]:
        """The columns of the table that the behaviour decided."""
        trials = done.trials
        layout = trials.layout
        columns: dict[str, Any] = {}
        if self.schedule.task is not None:
            columns |= _as_written(trials, self.schedule.table)
        if done.available is not None:
            columns["action"] = pd.Categorical.from_codes(trials.action, layout.actions)
            columns["outcome"] = pd.Categorical.from_codes(trials.outcome - 1, layout.outcomes[1:])
            columns["reward"] = trials.reward
            if self._offers_vary:
                offers, offer = np.unique(done.available, axis=0, return_inverse=True)
                names = ["+".join(np.array(layout.actions)[held]) for held in offers]
                columns["available"] = pd.Categorical.from_codes(offer, names)
        return columns | done.measured


def _as_written(trials: Trials, template: pd.DataFrame) -> dict[str, Any]:
    """The columns for what a task written in Python put in front of its subjects."""
    entered = trials.environment
    first = np.searchsorted(trials.subject, trials.subject)
    columns: dict[str, Any] = {"environment": entered - entered[first] + 1}
    if "cue" in template:
        layout = trials.layout
        names = ["+".join(np.array(layout.cues)[held]) for held in layout.stimuli[1:]]
        columns["cue"] = pd.Categorical.from_codes(trials.stimulus - 1, names)
    if "state" in template:
        columns["state"] = pd.Categorical.from_codes(trials.state, trials.layout.states)
    if trials.remaining.any():
        made = np.arange(len(trials)) - np.searchsorted(entered, entered)
        columns["horizon"] = np.where(trials.remaining > 0, trials.remaining + made, np.nan)
    flags = {"forced": trials.forced, "probe": trials.probe}
    return columns | {name: values for name, values in flags.items() if values.any()}


def designed_trials(schedule: Schedule) -> tuple[Trials, dict[str, list[str]]]:
    """A schedule's table, and by role the cells that had to be accepted in order to read it."""
    table = schedule.table if schedule.world is None else _played_blindly(schedule)
    reference_state = schedule.reference_state
    accepted: dict[str, list[str]] = {}
    for role in {"cue", "state", "outcome", "available"}.intersection(table):
        if words := [name for name in table[role].array.categories if name and is_missing(name)]:
            accepted[role] = words
    while True:
        accept = [f"{role}={value}" for role, values in accepted.items() for value in values]
        try:
            trials = read_trials(table, reference_state=reference_state, accept=accept)
            return replace(trials, source="the design"), dict(sorted(accepted.items()))
        except Unconfirmed as doubt:
            if "" in accepted.setdefault(doubt.column, []):
                raise
            accepted[doubt.column].append("")


def _played_blindly(schedule: Schedule) -> pd.DataFrame:
    """The table of someone who chooses at random, so that a model can be set up for it."""
    table = schedule.table
    world = schedule.world
    assert isinstance(world, World)
    rng = np.random.default_rng(0)
    offers = table["available"].array
    offered = np.array([np.isin(world.actions, offer.split("+")) for offer in offers.categories])
    action = draw_index(offered[offers.codes].T, rng.random(len(table)))
    if "action" in table:
        forced = pd.Index(world.actions).get_indexer(table["action"])
        action = np.where(forced < 0, action, forced)
    outcome = draw_index(world.chances[world.contingency, action].T, rng.random(len(table)))
    menus = map(parsed_menu, table["worths"].array.categories)
    worths = np.array([[menu.get(name, 0.0) for name in world.outcomes] for menu in menus])
    return table.assign(
        action=pd.Categorical.from_codes(action, world.actions),
        outcome=pd.Categorical.from_codes(outcome - 1, world.outcomes[1:]),
        reward=worths[table["worths"].array.codes, outcome],
    )


def _drawn(parameter: Parameter, truth: Truth, z: np.ndarray) -> np.ndarray:
    location = parameter.checked(truth.location, "the design")
    link = parameter.link
    if truth.spread == 0:
        return np.full(len(z), location)
    if location in (link.lowest, link.highest):
        raise InputError(
            f"{parameter.name} is {location:g}, the end of its range, so it cannot have a spread. "
            "Move it inside the range, or make the spread 0."
        )
    return link.to_natural(link.from_natural(location) + truth.spread * z)

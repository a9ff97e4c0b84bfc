"""A model placed in a schedule: the machinery of `conation.simulate`, and of planning a study."""

import json
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from conation.api.signals import SIMULATED, constant_label, signal_columns
from conation.core.distributions import MOST_COUNT, draw_index
from conation.core.errors import InputError
from conation.core.lanes import lay_out
from conation.core.loop import Setting
from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.parameters import Parameter, by_parameter
from conation.core.play import play
from conation.core.respond import respond
from conation.core.schedule import Schedule, Truth, World
from conation.core.trials import Trials
from conation.files.cells import is_missing, run_starts
from conation.files.missing_codes import codes_among
from conation.files.outcomes import parsed_menu
from conation.files.simulated import READING
from conation.files.tables import Unconfirmed
from conation.files.trial_table import read_trials

TRUE = "true_"
"""Starts the name of a column that holds the value a parameter was simulated with."""


class Simulator:
    """`named` holds the parameters that will be set beyond those of the design."""

    def __init__(self, model: Model, schedule: Schedule, named: Collection[str] = ()) -> None:
        if model.chooses != (schedule.world is not None):
            has, needs = (
                ("no choices", "choices") if model.chooses else ("choices", "a measured response")
            )
            raise InputError(
                f"The design has {has}, but {model.name} explains {needs}. "
                "`conation models` and `conation designs` show which is which."
            )
        self.schedule = schedule
        table = schedule.table if schedule.world is None else _played_blindly(schedule)
        self.trials, self._accepted = _read_as_designed(table, schedule.reference_state)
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
        seed, drawn = rng.integers(2**63), {}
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
        steady = {name: value for name, value in values.items() if name not in by_row}
        setting = Setting(steady, {name: self.lanes.pack(value) for name, value in by_row.items()})
        behave, rows = self._choose if self.model.chooses else self._respond, len(self.trials)
        # In a large study these columns take as long as the model, so they get a core of their own.
        with ThreadPoolExecutor(1) as aside:
            truth = aside.submit(self._true_columns, values, by_row)
            behaviour, signals = behave(setting, rng)
        labels = {"model": constant_label(self.model.name, rows), SIMULATED: np.ones(rows, bool)}
        added = behaviour | labels | signal_columns(signals, self.trials.layout.actions)
        columns = {**self.schedule.table, **added, **truth.result()}
        if reading := self._reading(behaviour):
            columns[READING] = constant_label(json.dumps(reading), rows)
        return pd.DataFrame(columns, copy=False)

    def _reading(self, behaviour: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that the simulated table would otherwise need to be read."""
        accept = dict(self._accepted)
        if "response" in behaviour and codes_among(behaviour["response"]):
            accept["response"] = [""]
        if "available" in behaviour:  # An action that appears last may seldom be reached.
            accept["available"] = [*accept.get("available", []), ""]
        reading: dict[str, Any] = {"accept": accept} if accept else {}
        if self.trials.state[run_starts(self.trials.subject)].any():
            reading["reference_state"] = self.trials.layout.states[0]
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

    def _respond(self, setting: Setting, rng: np.random.Generator) -> tuple[dict, dict]:
        response, signals = respond(self.model, setting, self.trials, self.lanes, rng)
        expected = signals["expected_response"]
        if (expected > MOST_COUNT).any():
            raise InputError(
                f"{self.model.name} expects responses of {np.nanmax(expected):.3g}, "
                "which is too large to simulate. Lower the gain, or the outcomes' worths."
            )
        return {"response": response}, signals

    def _choose(self, setting: Setting, rng: np.random.Generator) -> tuple[dict, dict]:
        world, trials, layout = self.schedule.world, self.trials, self.trials.layout
        assert world is not None
        action_in_world = pd.Index(world.actions).get_indexer(pd.Index(layout.actions))
        outcome_in_table = pd.Index(layout.outcomes).get_indexer(pd.Index(world.outcomes))
        choosing, luck = rng.random((2, len(trials)))
        imposed = np.full(len(trials), -1)

        def consequences(rows: np.ndarray, action: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            chances = world.chances[world.contingency[rows], action_in_world[action]]
            outcome = outcome_in_table[draw_index(chances.T, luck[rows])]
            outcome = np.where(imposed[rows] < 0, outcome, imposed[rows])
            return outcome, layout.worths[trials.menu[rows], outcome]

        played = play(self.model, setting, trials, self.lanes, consequences, choosing, world.shown)
        if (world.master >= 0).any():
            # With the same random numbers the masters do the same again, and now the yoked follow.
            imposed[:] = np.where(world.master < 0, -1, played.outcome[world.master])
            played = play(
                self.model, setting, trials, self.lanes, consequences, choosing, world.shown
            )
        behaviour = {
            "action": pd.Categorical.from_codes(played.action, layout.actions),
            "outcome": pd.Categorical.from_codes(played.outcome - 1, layout.outcomes[1:]),
            "reward": played.reward,
        }
        if world.shown.any():
            offers, offer = np.unique(played.available, axis=0, return_inverse=True)
            names = ["+".join(np.array(layout.actions)[held]) for held in offers]
            behaviour["available"] = pd.Categorical.from_codes(offer, names)
        return behaviour, played.signals


def _read_as_designed(
    table: pd.DataFrame, reference_state: str | None
) -> tuple[Trials, dict[str, list[str]]]:
    """A design's table, and by role the cells that had to be accepted in order to read it."""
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
    table, world = schedule.table, schedule.world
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
    location, link = parameter.checked(truth.location, "the design"), parameter.link
    if truth.spread == 0:
        return np.full(len(z), location)
    if location in (link.lowest, link.highest):
        raise InputError(
            f"{parameter.name} is {location:g}, the end of its range, so it cannot have a spread. "
            "Move it inside the range, or make the spread 0."
        )
    return link.to_natural(link.from_natural(location) + truth.spread * z)

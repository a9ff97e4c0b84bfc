"""`conation.check_model`: the promises that every model must keep, tried on one design."""

from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from conation.api.arguments import generator
from conation.api.replay import Replayer
from conation.api.signals import signal_columns
from conation.api.simulate import simulators_for
from conation.api.simulator import Simulator
from conation.core.compiling import compiled
from conation.core.errors import InputError
from conation.core.loop import Setting, log_likelihood
from conation.core.model import Model
from conation.core.parameters import Array, Parameter
from conation.core.record import Record
from conation.core.task import Task
from conation.core.trials import Trials
from conation.files.sources import FilePath
from conation.files.trial_table import read_trials
from conation.tasks import Design, load_design

_SUBJECTS = 12
_STEP = 1e-6
"""Of finite differences, in units of a parameter's prior spread."""

_FAR_POINTS = 8
_MOST_ERRORS = 5.0
"""How many standard errors a sum of simulated terms may lie from zero."""

Columns = Mapping[str, np.ndarray]
Links = dict[Parameter, np.ndarray]
"""Each subject's parameters, on the link scale."""


def check_model(
    model: str | Model,
    design: FilePath | Design | Task,
    *,
    option: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> None:
    """Simulate a model on a design, and check that fitting it would mean what it seems to.

    A seed repeats; signals are finite; a replay reproduces the simulation's signals; responses
    follow their stated probabilities; other subjects and later trials change nothing; and
    gradients are finite and agree with finite differences.

    Args:
        model: A built-in name, `path/to/file.py:name`, or a `Model`.
        design: A built-in name, a TOML file, a `Task` or a `Design`. It should use all that
            the model has, such as several cues, environments or states.
        option: The model's structure.
        seed: Draws the subjects' parameters and their behaviour.

    Raises:
        InputError: Names the first promise that is broken, where, and its usual cause.
    """
    design = load_design(design)
    rng = generator(seed, "contract")
    (simulator,) = simulators_for(design, model, _SUBJECTS, option, {}, rng)
    for problem in _problems(simulator, rng, seed):
        raise InputError(f"{simulator.model.name} fails on {design.name}: {problem}")


def _problems(simulator: Simulator, rng: np.random.Generator, seed: int) -> Iterator[str]:
    # Around the prior's centre, where a fit starts. A design may put a parameter at the end of
    # its range, where it has no gradient, or at a value that hides a fault.
    theta = {
        p: p.location.centre + p.spread.scale * rng.uniform(-1, 1, _SUBJECTS)
        for p in simulator.parameters
    }
    table, again = (simulator.run(_natural(theta), generator(seed, "behaviour")) for _ in range(2))
    added = table.drop(columns=simulator.schedule.table.columns).select_dtypes(float)
    for name in added:
        yield from _not_finite(simulator.trials, name, added[name].to_numpy())
    if not table.equals(again):
        yield (
            "the same seed gave two different simulations. A model must keep no state outside its "
            "memory, and draw no random numbers but those of `sample(rng)`."
        )
    study = _Study(simulator, theta, table)
    yield from study.replays()
    yield from study.ignores_others()
    yield from study.ignores_the_future()
    yield from study.follows_its_probabilities()
    yield from study.has_gradients(rng)


@compiled
def _differentiate(model: Model, values: Columns, record: Record) -> tuple[Array, Columns]:
    """Each lane's log-likelihood and each subject's gradient, by the path that a fit takes."""
    by_lane, back = jax.vjp(lambda v: log_likelihood(model, Setting(v, {}), record), values)
    return by_lane, back(jnp.ones_like(by_lane))[0]


class _Study:
    """One simulation and its replay. Each promise yields a message for each way that it fails."""

    def __init__(self, simulator: Simulator, theta: Links, table: pd.DataFrame) -> None:
        self.theta = theta
        self.values = _natural(theta)
        self.table = table
        self.trials = read_trials(table)
        self.model = simulator.model.configure(self.trials, list(self.values))
        self.replayer = Replayer(self.model, self.trials)
        self.signals = self.replayer.signals(self.values)
        self.columns = signal_columns(self.signals, self.trials.layout.actions)
        self.scored = self.model.scored(self.trials)

    def replays(self) -> Iterator[str]:
        simulated = {
            name: self.table[name].to_numpy()[self.trials.order]
            for name in self.columns
            if not name.startswith("log_likelihood")
        }
        yield from self._differences(
            simulated,
            np.arange(len(self.trials)),
            "between a simulation and its replay. `annotate` and `configure` must not read the "
            "actions, outcomes or responses, which a simulation does not yet have, and no method "
            "may draw random numbers.",
        )

    def ignores_others(self) -> Iterator[str]:
        yield from self._unchanged(
            self.trials.subject == _SUBJECTS - 1,
            "when the other subjects are left out. The last axis of every array holds subjects: "
            "give each sum, mean, max or sort an axis, such as axis=0.",
        )

    def ignores_the_future(self) -> Iterator[str]:
        """Subjects stop at different trials, which also pads each by a different amount."""
        subject = self.trials.subject
        ends = ~self.trials.continues
        earlier = np.cumsum(ends) - ends
        earlier -= earlier[np.searchsorted(subject, subject)]
        length = np.bincount(subject, ends) * np.linspace(1, 0.1, _SUBJECTS)
        yield from self._unchanged(
            earlier < length[subject],
            "when later trials are left out. A note from `annotate` may depend only on its own "
            "row and those before it.",
        )

    def follows_its_probabilities(self) -> Iterator[str]:
        terms = np.where(self.scored, self.signals["log_likelihood"], 0)
        yield from _not_finite(self.trials, "log_likelihood", terms)
        if self.model.choice:
            yield from self._proper_choices(self.model.choice.scored(self.trials))
        for rule in self.model.measurements:
            yield from self._unbiased_responses(rule.observes)
        # Where responses are drawn as they are scored, the likelihood's slope averages zero.
        for parameter in self.theta:
            if _far_from_zero(self._slopes(parameter)):
                yield (
                    f"simulated responses point to another {parameter.name} than the one that "
                    "made them. The distribution's `sample` and `log_probability` must agree."
                )

    def has_gradients(self, rng: np.random.Generator) -> Iterator[str]:
        far = [
            {
                p: p.location.centre + p.location.scale * rng.uniform(-2, 2, _SUBJECTS)
                for p in self.theta
            }
            for _ in range(_FAR_POINTS)
        ]
        for values in map(_natural, (self.theta, *far)):
            yield from self._finite_gradients(values)
        _, gradients = _differentiate(self.model, self.values, self.replayer.record)
        for parameter in self.theta:
            below, above = (values[parameter.name] for values in self._nudged(parameter))
            stated = gradients[parameter.name] * (above - below) / (2 * _STEP)
            measured = np.bincount(
                self.trials.subject[self.scored], self._slopes(parameter), _SUBJECTS
            )
            wrong = ~np.isclose(stated, measured, rtol=1e-3, atol=1e-4)
            # One subject may straddle a corner, such as that of a max, where neither is right.
            if wrong.sum() > 1:
                yield (
                    f"the gradient for {parameter.name} is {stated[wrong][0]:.4g}, but finite "
                    f"differences give {measured[wrong][0]:.4g}. Look for stop_gradient, or for a "
                    "custom derivative."
                )

    def _finite_gradients(self, values: Columns) -> Iterator[str]:
        by_lane, gradients = _differentiate(self.model, values, self.replayer.record)
        # Far from the truth the data may be impossible, and a fit never goes there.
        possible = ~np.isneginf(by_lane.reshape(-1, _SUBJECTS).sum(axis=0))
        for name, gradient in gradients.items():
            wrong = possible & ~np.isfinite(gradient)
            if wrong.any():
                point = ", ".join(f"{key} = {value[wrong][0]:.3g}" for key, value in values.items())
                yield (
                    f"the gradient for {name} is {gradient[wrong][0]} at {point}. Look for a root, "
                    "power, log or division at zero, even on the unused side of a `where`."
                )

    def _proper_choices(self, scored: np.ndarray) -> Iterator[str]:
        chances = self.signals["probability"]
        offered = self.trials.layout.offers[self.trials.offer]
        total = (chances * offered).sum(axis=1)
        wrong = scored & ((abs(total - 1) > 1e-9) | (chances < 0).any(axis=1))
        if wrong.any():
            shown = ", ".join(f"{chance:.4g}" for chance in chances[wrong][0])
            place = _place(self.trials, np.flatnonzero(wrong))
            yield (
                f"the actions have the probabilities {shown} {place}. "
                "Those of the available actions must be 0 or more, and sum to 1."
            )

    def _unbiased_responses(self, column: str) -> Iterator[str]:
        response = self.trials.measured(column)
        expected = self.signals[f"expected_{column}"]
        if _far_from_zero((response - expected) / (response.std() or 1)):
            yield (
                f"simulated responses average {response.mean():.4g}, but are expected to average "
                f"{expected.mean():.4g}. The distribution's `sample` and `mean` must agree."
            )

    def _nudged(self, parameter: Parameter) -> list[Columns]:
        step = _STEP * parameter.spread.scale
        return [
            _natural(self.theta | {parameter: self.theta[parameter] + side * step})
            for side in (-1, 1)
        ]

    def _slopes(self, parameter: Parameter) -> np.ndarray:
        """Of each scored row's log-likelihood, by finite differences."""
        below, above = (
            self.replayer.signals(values)["log_likelihood"][self.scored]
            for values in self._nudged(parameter)
        )
        return (above - below) / (2 * _STEP)

    def _unchanged(self, kept: np.ndarray, why: str) -> Iterator[str]:
        """The layout stays whole: what cues and outcomes exist is the task's, not the data's."""
        trials = self.trials
        present, subject = np.unique(trials.subject[kept], return_inverse=True)
        some = trials.take(
            np.flatnonzero(kept), subject, tuple(trials.subjects[s] for s in present)
        )
        values = {name: value[present] for name, value in self.values.items()}
        signals = Replayer(self.model, some).signals(values)
        columns = signal_columns(signals, trials.layout.actions)
        yield from self._differences(columns, np.flatnonzero(kept), why)

    def _differences(self, columns: Columns, rows: np.ndarray, why: str) -> Iterator[str]:
        for name, values in columns.items():
            whole = self.columns[name][rows]
            size = np.abs(np.nan_to_num(whole)).max()
            wrong = ~np.isclose(values, whole, rtol=0, atol=1e-8 * size + 1e-12, equal_nan=True)
            if wrong.any():
                pair = f"{values[wrong][0]:.8g} or {whole[wrong][0]:.8g}"
                yield f"{name} {_place(self.trials, rows[wrong])} differs ({pair}) {why}"


def _place(trials: Trials, rows: np.ndarray) -> str:
    subject = trials.subject[rows[0]]
    row = rows[0] - np.searchsorted(trials.subject, subject)
    return f"on row {row + 1} of subject {trials.subjects[subject]}"


def _not_finite(trials: Trials, name: str, values: np.ndarray) -> Iterator[str]:
    if len(rows := np.flatnonzero(~np.isfinite(values))):
        yield (
            f"{name} is {values[rows[0]]} {_place(trials, rows)}. Look for a division by zero, or "
            "the log or root of a number that can be 0 or less."
        )


def _natural(theta: Links) -> Columns:
    return {p.name: p.link.to_natural(value) for p, value in theta.items()}


def _far_from_zero(terms: np.ndarray) -> bool:
    """For terms that should average zero, and are at most about 1 in size. The added variance
    stands for rare large terms that happen not to have come up."""
    return bool(abs(terms.sum()) > _MOST_ERRORS * np.sqrt((terms**2).sum() + 4))

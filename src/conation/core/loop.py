"""The one step that every model takes, and its scan over a table.

`replay` and `log_likelihood` read what happened from a record. A simulation's agent takes the same
`before` and `after` one trial at a time, so it cannot disagree with the likelihood.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from conation.core.compiling import compiled
from conation.core.errors import InputError
from conation.core.model import Model, Signals, Situation, Values
from conation.core.parameters import Array
from conation.core.record import Record, Step

MOST_BYTES = 4 * 2**30
"""Of a learner's memory at every step, which a gradient holds."""


class Setting(NamedTuple):
    """Parameter values on their natural scale.

    Attributes:
        steady: (subjects,), (lanes,) or a single number for each parameter.
        varying: (steps, lanes) for each of those that differ within a subject.
    """

    steady: dict[str, Array]
    varying: dict[str, Array]


def values_at(model: Model, setting: Setting, lanes: int) -> Callable[[Values], Values]:
    """A function from one step's share of `setting.varying` to all that the model is given."""
    steady = {
        name: jnp.tile(value, lanes // value.size) if jnp.ndim(value) else jnp.full(lanes, value)
        for name, value in setting.steady.items()
    }
    # Without the barrier, XLA would work out each link again for every trial.
    if setting.varying:
        steady = jax.lax.optimization_barrier(steady)
        return lambda varying: model.prepare({**steady, **varying})
    prepared = jax.lax.optimization_barrier(model.prepare(steady))
    return lambda _: prepared


def across(tree: Any, lanes: int) -> Any:
    """Numbers, and arrays that rely on broadcasting, given a value for every lane."""
    return jax.tree.map(
        lambda leaf: jnp.broadcast_to(jnp.asarray(leaf, float), (*jnp.shape(leaf)[:-1], lanes)),
        tree,
    )


def _where(condition: Array, chosen: Any, other: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, other)


def before(model: Model, values: Values, memory: Any, step: Step) -> tuple[Any, Signals]:
    """Enter the step's environment if it is new, and evaluate the situation."""

    def entered(memory: Any) -> Any:
        return _where(step.enters, model.learner.enter(values, memory, step.situation), memory)

    if step.enters is not None:
        memory = jax.lax.cond(step.enters.any(), entered, lambda memory: memory, memory)
    return memory, model.learner.evaluate(values, memory, step.situation)


def after(model: Model, values: Values, memory: Any, step: Step) -> tuple[Any, Signals]:
    """Learn from the step's event, unless it is a probe."""
    learned, signals = model.learner.update(values, memory, step.situation, step.event)
    return learned if step.probe is None else _where(step.probe, memory, learned), signals


def probabilities(distribution: Any, situation: Situation) -> Array:
    """Of every action, shaped (actions, lanes)."""
    # One by one, the time grows as the square of the actions. A subclass may have changed
    # `probability`, so an inherited shortcut would not do.
    if "probabilities" in vars(type(distribution)):
        return distribution.probabilities()
    masks = np.eye(len(situation.available), dtype=bool)[:, :, None]
    return jax.vmap(distribution.probability)(masks)


def _run(model: Model, setting: Setting, record: Record, finish: Callable[..., Any]) -> Any:
    """Scan over the steps, and stack what `finish` makes of each.

    It is given each column's distribution, the signals, the step and its measured responses.
    """
    steps, lanes = record.shape
    values_of = values_at(model, setting, lanes)

    def whole(step: Step) -> Step:
        if record.tables is None:
            return step
        return step._replace(situation=step.situation._replace(tables=record.tables))

    def advance(memory: Any, inputs: tuple[Step, Values, Values]) -> tuple[Any, Any]:
        step = whole(inputs[0])
        values = values_of(inputs[1])
        memory, early = before(model, values, memory, step)
        memory, late = after(model, values, memory, step)
        by_column = {
            rule.observes: rule.distribution(
                values,
                across(early if rule is model.choice else late | early, lanes),
                step.situation,
            )
            for rule in model.responses
        }
        signals = across(early | late, lanes)
        return across(memory, lanes), finish(by_column, signals, step, inputs[2])

    inputs = (record.steps, setting.varying, record.measured)
    step, varying, _ = jax.tree.map(lambda leaf: leaf[0], inputs)
    memory = across(model.learner.init(values_of(varying), whole(step).situation), lanes)
    needed = 8 * steps * sum(leaf.size for leaf in jax.tree.leaves(memory))
    if needed > MOST_BYTES:
        raise InputError(
            f"{model.name} would need {needed / 2**30:,.0f} GB to follow this table; the limit is "
            f"{MOST_BYTES // 2**30}. Use fewer subjects, cues or outcomes."
        )
    # Redoing a step on the way back costs less than storing its intermediate values.
    return jax.lax.scan(jax.checkpoint(advance, prevent_cse=False), memory, inputs)[1]


@jax.custom_jvp
def _sum_of_logs(chances: Array) -> Array:
    """Over the first axis, with one logarithm for four terms: logarithms dominate the cost."""
    quarters = jnp.split(jnp.pad(chances, ((0, -len(chances) % 4), (0, 0)), constant_values=1), 4)
    return jnp.log(quarters[0] * quarters[1] * quarters[2] * quarters[3]).sum(axis=0)


@_sum_of_logs.defjvp
def _sum_of_logs_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return _sum_of_logs(*primals), (tangents[0] / primals[0]).sum(axis=0)


def _scores(by_column: Values, step: Step, measured: Values) -> dict[str, Array]:
    """The log probability of each measurement, and the probability itself of the choice."""
    scores = {name: by_column[name].log_probability(value) for name, value in measured.items()}
    if "action" in by_column:
        scores["action"] = by_column["action"].probability(step.event.action)
    return scores


def log_likelihood(model: Model, setting: Setting, record: Record) -> Array:
    """Of each lane, summed over its responses. To be called inside compiled code."""
    scores = _run(model, setting, record, lambda each, _, step, seen: _scores(each, step, seen))
    totals = [
        _sum_of_logs(jnp.where(scored, scores[column], 1.0))
        if column == "action"
        else jnp.where(scored, scores[column], 0.0).sum(axis=0)
        for column, scored in record.scored.items()
    ]
    return sum(totals[1:], totals[0])


@compiled
def replay(model: Model, setting: Setting, record: Record) -> Signals:
    """Every signal, each prediction and the log-likelihood, shaped (steps, ..., lanes).

    With several responses, `log_likelihood[COLUMN]` is each one's share.
    """

    def finish(by_column: Values, signals: Signals, step: Step, measured: Values) -> Any:
        predictions = {f"expected_{name}": by_column[name].mean for name in measured}
        scores = _scores(by_column, step, measured)
        if "action" in by_column:
            predictions["probability"] = probabilities(by_column["action"], step.situation)
            scores["action"] = jnp.log(scores["action"])
        return signals | predictions, scores

    signals, scores = _run(model, setting, record, finish)
    terms = {name: jnp.where(scored, scores[name], 0.0) for name, scored in record.scored.items()}
    any_scored = reduce(jnp.logical_or, record.scored.values())
    signals["log_likelihood"] = jnp.where(any_scored, sum(terms.values()), jnp.nan)
    for name in terms if len(terms) > 1 else ():
        signals[f"log_likelihood[{name}]"] = jnp.where(record.scored[name], terms[name], jnp.nan)
    return signals


@compiled
def distributions(model: Model, setting: Setting, record: Record) -> tuple[Signals, Values]:
    """Every signal, and the distribution of each measured column, from which to draw it."""

    def finish(by_column: Values, signals: Signals, step: Step, measured: Values) -> Any:
        return signals, across({name: by_column[name] for name in measured}, record.shape[1])

    return _run(model, setting, record, finish)

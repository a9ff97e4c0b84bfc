"""The one step that every model takes, and the two ways to drive it.

`replay` and `log_likelihood` read what happened from a record. `play` draws each choice from the
model and asks a world what follows. Both go through `before` and `after`, so a simulation cannot
disagree with its likelihood.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from conation.core.compiling import compiled
from conation.core.distributions import Choice
from conation.core.errors import InputError
from conation.core.model import Model, Signals, Situation, Values
from conation.core.parameters import Array
from conation.core.record import Record, Step

MOST_BYTES = 4 * 2**30
"""Of a learner's memory at every step, which a gradient holds."""


class Setting(NamedTuple):
    """Parameter values on their natural scale.

    Attributes:
        steady: (subjects,) or a single number for each parameter.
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
    if type(distribution) is Choice:  # One by one, the time would grow as the square.
        return distribution.share(lambda amounts: amounts)
    masks = np.eye(len(situation.available), dtype=bool)[:, :, None]
    return jax.vmap(distribution.probability)(masks)


def _run(model: Model, setting: Setting, record: Record, finish: Callable[..., Any]) -> Any:
    """Scan over the steps, and stack what `finish` makes of each."""
    lanes = record.scored.shape[1]
    values_of = values_at(model, setting, lanes)

    def whole(step: Step) -> Step:
        if record.tables is None:
            return step
        return step._replace(situation=step.situation._replace(tables=record.tables))

    def advance(memory: Any, inputs: tuple[Step, Values, Array]) -> tuple[Any, Any]:
        step, values = whole(inputs[0]), values_of(inputs[1])
        memory, early = before(model, values, memory, step)
        distribution = model.response.distribution(values, across(early, lanes), step.situation)
        memory, late = after(model, values, memory, step)
        signals = across(early | late, lanes)
        return across(memory, lanes), finish(distribution, signals, step, inputs[2])

    inputs = (record.steps, setting.varying, record.response)
    step, varying, _ = jax.tree.map(lambda leaf: leaf[0], inputs)
    memory = across(model.learner.init(values_of(varying), whole(step).situation), lanes)
    needed = 8 * len(record.scored) * sum(leaf.size for leaf in jax.tree.leaves(memory))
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


def log_likelihood(model: Model, setting: Setting, record: Record) -> Array:
    """Of each lane. To be called inside compiled code."""
    if model.chooses:
        chances = _run(model, setting, record, lambda d, _, s, __: d.probability(s.event.action))
        return _sum_of_logs(jnp.where(record.scored, chances, 1.0))
    terms = _run(model, setting, record, lambda d, _, __, response: d.log_probability(response))
    return jnp.where(record.scored, terms, 0.0).sum(axis=0)


def _replay(model: Model, setting: Setting, record: Record) -> tuple[Signals, Any]:
    def finish(distribution: Any, signals: Signals, step: Step, response: Array) -> Any:
        if model.chooses:
            shown = {"probability": probabilities(distribution, step.situation)}
            term = jnp.log(distribution.probability(step.event.action))
        else:
            shown = {"expected_response": distribution.mean}
            term = distribution.log_probability(response)
        return signals | shown | {"log_likelihood": term}

    signals = _run(model, setting, record, finish)
    signals["log_likelihood"] = jnp.where(record.scored, signals["log_likelihood"], jnp.nan)
    return signals


def _foresee(model: Model, setting: Setting, record: Record) -> tuple[Signals, Any]:
    lanes = record.scored.shape[1]
    return _run(model, setting, record, lambda d, signals, _, __: (signals, across(d, lanes)))


replay = compiled(_replay)
"""Every signal, the prediction and the log-likelihood in each cell."""

foresee = compiled(_foresee)
"""Every signal and the response's distribution. Responses teach nothing, so this simulates them."""

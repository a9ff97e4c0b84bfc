"""A model that one kernel cannot hold still runs, and the user is told why it is slow."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import conation
from conation import LOGIT, Learner, Model, Parameter, Softmax
from conation.catalogue.builtin import find_model
from conation.core import compiling
from conation.core.compiling import compiled, slow_cause

ROWS = pd.DataFrame(
    {"subject": [1, 1, 1, 2, 2], "action": list("ababa"), "reward": [1, 0] * 2 + [1]}
)


class Masking(Learner):
    def parameters(self, trials):
        return [Parameter("rate", LOGIT, 0.3)]

    def init(self, values, situation):
        return jnp.zeros(situation.available.shape)

    def evaluate(self, values, memory, situation):
        return {"q": memory - memory.min(axis=0)}

    def update(self, values, memory, situation, event):
        return jnp.where(
            event.action, memory + values["rate"] * (event.reward - memory), memory
        ), {}


class Sorting(Masking):
    def evaluate(self, values, memory, situation):
        return {"q": memory - jnp.sort(memory, axis=0)[0]}


class Scattering(Masking):
    def update(self, values, memory, situation, event):
        chosen = event.action.argmax(axis=0), jnp.arange(memory.shape[1])
        return memory.at[chosen].add(values["rate"] * (event.reward - memory[chosen])), {}


def warnings_in(caplog):
    return [record.message for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(("learner", "operation"), [(Sorting, "sort"), (Scattering, "scatter")])
def test_a_slow_model_is_named_once_with_its_cause(learner, operation, caplog):
    fast = find_model(Model("fast", Masking(), Softmax()))
    slow = find_model(Model("mine", learner(), Softmax()))
    expected = conation.replay(ROWS, fast)["log_likelihood"]
    for _ in range(2):
        found = conation.replay(ROWS, slow)["log_likelihood"]
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    (warning,) = warnings_in(caplog)
    assert warning.startswith("mine cannot be compiled as one kernel")
    assert f"uses a {operation}" in warning
    assert "jnp.where" in warning
    trials = conation.read_trials(ROWS)
    assert f"uses a {operation}" in slow_cause(slow.configure(trials))
    assert slow_cause(fast.configure(trials)) is None


@dataclass(frozen=True)
class HoldsModel:
    model: Model


@dataclass(frozen=True)
class HoldsStructure:
    structure: HoldsModel


def test_the_model_is_found_in_whatever_holds_it(caplog):
    class Unseen(Masking):
        pass

    model = Model("held", Unseen(), Softmax())
    for structure in HoldsStructure(HoldsModel(model)), HoldsModel(model), model:
        sort = compiled(lambda structure, values: jnp.sort(values))
        assert sort(structure, np.array([2.0, 1, 3])).tolist() == [1, 2, 3]
        assert "uses a sort" in slow_cause(model)
    assert len(warnings_in(caplog)) == 1


def test_running_out_of_memory_is_not_blamed_on_the_kernel(monkeypatch, caplog):
    def exhausted(structure, values):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes.")

    monkeypatch.setattr(compiling, "_as_one_kernel", lambda function: exhausted)
    with pytest.raises(jax.errors.JaxRuntimeError, match="Out of memory"):
        compiled(lambda structure, values: values + 1)(0, np.ones(2))
    assert not warnings_in(caplog)


def test_nor_is_an_error_that_ordinary_jax_meets_too(caplog):
    def broken(structure, values):
        return jax.ffi.ffi_call("absent", jax.ShapeDtypeStruct(values.shape, values.dtype))(values)

    with pytest.raises(jax.errors.JaxRuntimeError, match="absent"):
        compiled(broken)(0, np.ones(2))
    assert not warnings_in(caplog)

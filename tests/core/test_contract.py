from dataclasses import dataclass
from itertools import count

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from conation import (
    LOGIT,
    Choice,
    InputError,
    Learner,
    Model,
    Normal,
    Parameter,
    Softmax,
    Vigour,
    check_model,
)
from conation.catalogue.builtin import MODELS
from conation.tasks import parse_design

CHOICES = parse_design("""
format = 1
actions = ["go", "nogo"]
outcomes = { win = 1, loss = -1 }
[environments.task.cues]
good = { go = "80% win", nogo = "20% win" }
bad = { go = "70% loss", nogo = "30% loss" }
[phases]
first = { environment = "task", choices = 6, repeats = 2, horizon = true, forced = 1 }
test = { environment = "task", choices = 2, probe = true }
last = { environment = "task", choices = 10 }
[groups]
master = {}
yoked = { yoked = { to = "master", phases = ["first"] } }
naive = { phases = ["last"] }
[options]
depth = 2
points = 5
""")
ROOMS = parse_design("""
format = 1
actions = ["a", "b", "c"]
outcomes = { one = 1, two = 2, three = 3 }
[environments]
room = { control = 0.7, shown = 1 }
[phases]
rooms = { environment = "room", choices = 4, repeats = 3, horizon = true }
""")
CUES = parse_design("""
format = 1
cues = ["tone", "light"]
outcomes = { salt = -1, sugar = 1 }
[states.depleted]
kappa = { salt = 3 }
[phases.training]
trials = ["6 tone > light > 80% sugar", "6 light > salt", "2 tone+light"]
[phases.test]
state = "depleted"
trials = ["3 probe tone > light", "3 light > salt"]
""")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_built_in_models_keep_the_contract(name):
    unveiled = name in ("control-entropy", "control-outcomes")
    check_model(name, ROOMS if unveiled else CHOICES if MODELS[name].choice else CUES)


@pytest.mark.parametrize("kind", ["count", "binary"])
def test_other_kinds_of_response_keep_it(kind):
    check_model("cached", CUES, option={"response": kind})


class Mean(Learner):
    """A sound learner, with a running mean of reward, for the others to spoil."""

    def parameters(self, trials):
        return [Parameter("rate", LOGIT, 0.3)]

    def init(self, values, situation):
        return 0.0

    def evaluate(self, values, memory, situation):
        level = self.level(values, memory, situation)
        return {"wanting": level, "q": level * np.arange(len(situation.available))[:, None]}

    def level(self, values, memory, situation):
        return memory

    def update(self, values, memory, situation, event):
        return memory + values["rate"] * (event.reward - memory), {}


class Infinite(Mean):
    def level(self, values, memory, situation):
        return jnp.log(memory)


class Unrepeatable(Mean):
    calls = count()

    def annotate(self, trials):
        return {"extra": np.full(len(trials), float(next(self.calls)))}

    def level(self, values, memory, situation):
        return memory + situation.notes["extra"]


class Peeking(Unrepeatable):
    def annotate(self, trials):
        return {"extra": trials.reward}


class Prophetic(Unrepeatable):
    def annotate(self, trials):
        return {"extra": np.append(trials.reward[1:] * ~trials.new_environment[1:], 0)}


class Gossiping(Mean):
    def level(self, values, memory, situation):
        return memory - memory.mean()


class Rooted(Mean):
    def level(self, values, memory, situation):
        return jnp.sqrt(memory**2)


class Stopped(Mean):
    def level(self, values, memory, situation):
        return jax.lax.stop_gradient(memory)


class Inflated(Choice):
    def probability(self, action):
        return 1.1 * super().probability(action)


class Wide(Normal):
    def sample(self, rng):
        return self.mean + 2 * self.sd * rng.standard_normal(self.mean.shape)


class Shifted(Normal):
    def sample(self, rng):
        return super().sample(rng) + self.sd


def spoiled(rule, kind):
    @dataclass(frozen=True)
    class Spoiled(rule):
        def distribution(self, values, signals, situation):
            return kind(*super().distribution(values, signals, situation))

    return Spoiled()


@pytest.mark.parametrize(
    ("learner", "response", "message"),
    [
        (Infinite(), Vigour(), r"is -inf on row 1 of subject s01"),
        (Unrepeatable(), Vigour(), "the same seed gave two different"),
        (Peeking(), Softmax(), "between a simulation and its replay"),
        (Gossiping(), Vigour(), "when the other subjects are left out"),
        (Prophetic(), Vigour(), "when later trials are left out"),
        (Rooted(), Vigour(), "the gradient for rate is nan"),
        (Stopped(), Vigour(), "the gradient for rate is -?0, but finite differences"),
        (Mean(), spoiled(Softmax, Inflated), "sum to 1"),
        (Mean(), spoiled(Vigour, Wide), "point to another noise"),
        (Mean(), spoiled(Vigour, Shifted), "`sample` and `mean` must agree"),
    ],
)
def test_broken_models_are_caught(learner, response, message):
    model = Model("broken", learner, response)
    with pytest.raises(InputError, match=f"^broken fails on design: .*{message}"):
        check_model(model, CHOICES if model.choice else CUES)

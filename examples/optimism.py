"""A model of your own: Q-learning that learns from good and bad news at different rates.

conation simulate gonogo --model examples/optimism.py:optimism --out study
conation fit study/trials.csv --model examples/optimism.py:optimism --model gonogo
"""

import jax.numpy as jnp

from conation import LOGIT, Learner, Model, Parameter, Softmax


class Optimism(Learner):
    scope = "cue"  # The code is for one cue. Each cue of each environment gets its own memory.

    def parameters(self, trials):
        return [
            Parameter("good_news_rate", LOGIT, 0.3, about="the learning rate after good news"),
            Parameter("bad_news_rate", LOGIT, 0.1, about="the learning rate after bad news"),
        ]

    def init(self, values, situation):
        return jnp.zeros(situation.available.shape)

    def evaluate(self, values, memory, situation):
        return {"q": memory}

    def update(self, values, memory, situation, event):
        error = jnp.where(event.action, event.reward - memory, 0.0)
        rate = jnp.where(error > 0, values["good_news_rate"], values["bad_news_rate"])
        return memory + rate * error, {"prediction_error": error.sum(axis=0)}


optimism = Model("optimism", Optimism(), Softmax(), "Q-learning with two learning rates")

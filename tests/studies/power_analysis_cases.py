"""A tiny task in which κ is all that varies, so that a replicate takes milliseconds."""

import pandas as pd

from conation.tasks import parse_design

TEXT = """
format = 1
cues = ["tone"]
outcomes = { food = 1 }

[states.hungry]
kappa.food = { location = 2, spread = 0.4 }

[phases.training]
trials = ["2 tone > food"]

[phases.test]
state = "hungry"
probe = true
trials = ["8 tone"]
"""
DESIGN = parse_design(TEXT, "tiny")
KAPPA = "kappa[hungry:food]"
EXACT = {
    "learning_rate": 1.0,
    "baseline": 0.0,
    "gain": 1.0,
    "noise": 0.02,
    "shift": 0,
    "pretraining": 0,
}
"""With these, each test response is κ plus a little noise."""

OWN_MODEL = """
from dataclasses import dataclass

import conation


@dataclass(frozen=True)
class Constant(conation.Learner):
    def parameters(self, trials):
        return [conation.Parameter("appetite", conation.LOG, 1.0)]

    def evaluate(self, values, memory, situation):
        return {"wanting": 1.0 * values["appetite"]}


model = conation.Model("constant", Constant(), conation.Vigour())
"""


def assert_same(first, second):
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)

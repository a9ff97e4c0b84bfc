"""A study of very many lanes is simulated as a small one is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import conation
from conation.api.simulate import true_parameters
from conation.tasks import parse_design

EQUAL = """
format = 1
cues = ["tone", "light"]
outcomes = { food = 1 }
states.hungry = { kappa = { location = 2, spread = 0.3 } }
phases.training = { trials = ["60 tone > 70% food", "60 light"] }
phases.test = { trials = ["5 tone", "5 light"], state = "hungry" }
parameters.noise = 0.5
"""
UNEQUAL = f"""{EQUAL}
groups.tested = {{}}
groups.untested = {{ phases = ["training"] }}
"""
SIGNALS = ["value", "wanting", "prediction_error", "liking", "expected_response"]


@pytest.mark.parametrize("text", [EQUAL, UNEQUAL], ids=["equal lengths", "unequal lengths"])
def test_every_subject_has_their_own_signals_and_noise(text):
    design = parse_design(text)
    table = conation.simulate(design, "salience", 2_500)
    assert table.equals(conation.simulate(design, "salience", 2_500))

    some = table[table["subject"].isin(table["subject"].unique()[[0, 909, 910, 1700, 2499]])]
    replayed = conation.replay(some.drop(columns=SIGNALS), "salience", true_parameters(some))
    assert_allclose(replayed[SIGNALS], some[SIGNALS], atol=1e-12)

    noise = table["response"] - table["expected_response"]
    assert noise.std() == pytest.approx(0.5, rel=0.01)
    assert len(np.unique(noise)) == len(table)


def test_many_rooms_are_planned_as_a_replay_plans_them():
    table = conation.simulate("vending", "control-dirichlet", 40)
    signals = [name for name in table if name.startswith(("q[", "probability["))]
    replayed = conation.replay(
        table.drop(columns=signals), "control-dirichlet", true_parameters(table)
    )
    assert len(signals) == 8
    assert_allclose(replayed[signals], table[signals], atol=1e-12)

"""Tables and settings that could give a wrong number that looks right."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import conation
from conation.catalogue.builtin import MODELS
from conation.core.lanes import lay_out
from conation.core.loop import Setting, replay
from conation.core.record import pack_record
from conation.files.trial_table import read_trials
from conation.rivals.q_learning import QLearning


def portions(sated_share, states=("hungry", "sated")):
    """One food, worth 1 after cue A and 3 after cue B, and tasted again in a second state."""
    rows = [
        ("s", cue, state, "food", worth * share)
        for state, share in zip(states, (1, sated_share), strict=True)
        for _ in range(30)
        for cue, worth in (("A", 1), ("B", 3))
    ]
    return pd.DataFrame(rows, columns=["subject", "cue", "state", "outcome", "reward"])


def test_a_new_worth_in_an_undeclared_state_is_refused_whatever_the_portions():
    with pytest.raises(conation.InputError, match="hedonic=sated"):
        conation.replay(portions(0.5), "salience")


@pytest.mark.parametrize(("states", "named"), [(("hungry", "sated"), "sated"), ((0, 1), 1)])
def test_a_hedonic_state_leaves_each_cues_own_value(states, named):
    rows = conation.replay(
        portions(0.5, states),
        "salience",
        set={"kappa": 0.5, "learning_rate": 0.6},
        option={"hedonic": named},
    )
    np.testing.assert_allclose(rows[["value", "wanting"]].tail(2), [[1, 0.5], [3, 1.5]])


@pytest.fixture(scope="module")
def presses():
    return conation.simulate("satiety", "salience", 8)


def test_kappa_needs_a_response_in_the_reference_state_or_an_anchor(presses):
    late = presses.assign(response=presses["response"].where(presses["state"] == "sated"))
    with pytest.raises(conation.InputError, match="no response was measured in the reference"):
        conation.fit(late, "salience")
    fit = conation.fit(late, "salience", set={"kappa[sated:spared]": 1}, method="laplace")
    assert "kappa[sated:eaten]" in set(fit.group["parameter"])


def test_a_subject_who_is_set_aside_does_not_scale_the_priors(presses):
    coded = presses.assign(response=presses["response"].where(presses["subject"] != "s01", -999))
    fit = conation.fit(coded, "salience", method="laplace")
    noise = fit.group.query("parameter == 'noise' and term == 'location'")["mean"].item()
    assert noise == pytest.approx(0.4, abs=0.1)


def test_a_subclass_of_a_built_in_learner_is_the_one_that_runs():
    @dataclass(frozen=True)
    class Amnesic(QLearning):
        def update(self, values, memory, situation, event):
            return memory, {}

    rows = pd.DataFrame({"subject": "s", "action": list("abab"), "reward": [1, 0, 1, 0]})
    model = conation.Model("amnesic", Amnesic(), MODELS["q-learning"].response)
    np.testing.assert_allclose(conation.replay(rows, model)["log_likelihood"], np.log(0.5))


def test_a_chi_that_changes_within_a_subject_acts_at_full_generalisation():
    """With no evidence yet, the second environment's belief is the one its own χ would bring."""
    rows = pd.DataFrame(
        {"subject": "s", "environment": [1, 2, 2], "action": [None, "a", "b"], "reward": [0, 1, 0]}
    )
    trials = read_trials(rows)
    model = MODELS["control-rewards"].configure(trials)
    lanes = lay_out(trials, "subject")
    steady = {p.name: np.array([p.default]) for p in model.parameters(trials) if p.name != "chi"}
    chi = lanes.pack(np.array([0.2, 0.8, 0.8]))
    setting = Setting(steady | {"conviction": np.array([1e4])}, {"chi": chi})
    belief = lanes.unpack(
        replay(model, setting, pack_record(model, trials, lanes))["control_belief"]
    )
    np.testing.assert_allclose(belief[:2], [0.2, 0.8], atol=1e-6)


def test_an_undefined_likelihood_is_not_taken_for_a_missed_response():
    rows = pd.DataFrame(
        {"subject": "s", "cue": "c", "action": ["go", "nogo"] * 2, "reward": [0, 1] * 2}
    )
    with pytest.raises(conation.InputError, match=r"line 3.*gives no number"):
        conation.replay(rows, "arbitration", set={"action_prior_mean": 1, "cue_prior_mean": 1})


def test_a_simulated_table_keeps_the_options_it_was_made_with(tmp_path):
    made = conation.simulate("control-notions", "control-dirichlet", 2, out=tmp_path, report=False)
    again = conation.replay(
        tmp_path / "trials.csv", "control-dirichlet", tmp_path / "parameters.csv"
    )
    np.testing.assert_allclose(again["q[a]"], made["q[a]"], atol=1e-10)


def test_counts_too_large_to_draw_are_refused():
    with pytest.raises(conation.InputError, match="Lower the gain"):
        conation.simulate("transfer", "salience", 2, set={"gain": 60})

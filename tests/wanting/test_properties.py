"""What must hold in any design. Each new shape is compiled, so the examples are few."""

import math
import tomllib

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tasks.strategies import pavlovian_designs

import conation
from conation.tasks import parse_design

FORMS = ["salience", "salience-additive"]
few = settings(max_examples=5, phases=[Phase.generate])
kappas = st.floats(0.05, 20)


def probing(text):
    """The design with every outcome and an empty cue in training, and then probes under a drug."""
    added = ["empty", *(f"spare > {outcome}" for outcome in tomllib.loads(text)["outcomes"])]
    text = text.replace("cues = [", "cues = ['empty', 'spare', ")
    text = text.replace("trials = [", f"trials = {str(added)[:-1]}, ", 1)
    probes = [f"probe {cue}" for cue in ("empty", "spare", "tone", "light", "click", "buzz")]
    for phase, state in {"before": "normal", "during": "high", "after": "normal"}.items():
        text += f"[phases.{phase}]\nstate = '{state}'\nshuffle = false\ntrials = {probes}\n"
    return parse_design(text + "[states.high]\nkappa = 3\n")


@pytest.mark.parametrize("model", [*FORMS, "lookahead"])
@few
@given(pavlovian_designs(), kappas)
def test_no_state_writes_to_memory_or_lifts_an_empty_cue(model, text, kappa):
    moved, still = (
        conation.simulate(probing(text), model, 2, set={"kappa": k}) for k in (kappa, 1)
    )
    assert_array_equal(moved[["value", "prediction_error"]], still[["value", "prediction_error"]])
    reference = moved["state"] == "normal"
    assert_array_equal(moved["wanting"][reference], still["wanting"][reference])
    assert_array_equal(
        *(moved["wanting"][moved["phase"] == phase] for phase in ("before", "after"))
    )
    assert not moved["wanting"][(moved["cue"] == "empty") | moved["cue"].isna()].any()


@few
@given(pavlovian_designs(most_steps=1, compounds=False), kappas)
def test_a_multiplier_keeps_the_sign(text, kappa):
    table = conation.simulate(probing(text), "salience", 2, set={"kappa": kappa})
    outcomes = table.groupby(["subject", "cue"])["outcome"].transform("nunique")
    single = table[outcomes == 1]
    assert_array_equal(np.sign(single["wanting"]), np.sign(single["value"]))


@settings(max_examples=12)
@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3), kappas, st.floats(0.05, 1))
def test_an_addition_keeps_the_order_of_cues_that_share_chance_and_kappa(worths, kappa, rate):
    design = parse_design(
        "format = 1\ncues = ['A', 'B', 'C']\n"
        + "".join(f"outcomes.{name} = {worth}\n" for name, worth in zip("xyz", worths, strict=True))
        + "phases.training = { trials = ['3 A > x', '3 B > y', '3 C > z'] }\n"
        + "phases.test = { state = 'new', trials = ['A', 'B', 'C'], shuffle = false }\n"
        + f"states.new.kappa = {{ x = {kappa}, y = {kappa}, z = {kappa} }}"
    )
    test = conation.simulate(design, "salience-additive", 1, set={"learning_rate": rate}).tail(3)
    chance = 1 - (1 - rate) ** 3
    assert_allclose(test["wanting"], chance * (np.array(worths) + math.log(kappa)), atol=1e-12)
    assert (np.diff(test["wanting"].to_numpy()[np.argsort(worths)]) >= -1e-12).all()


@settings(max_examples=12)
@given(st.floats(-3, 3), kappas, st.floats(0.05, 1), st.floats(0.3, 1))
def test_at_asymptote_cs1_is_gamma_r_and_cs2_is_kappa_r(reward, kappa, discount, rate):
    design = parse_design(
        f"format = 1\ncues = ['CS1', 'CS2']\noutcomes.food = {reward}\nstates.new.kappa = {kappa}\n"
        "phases.training.trials = ['90 CS1 > CS2 > food']\n"
        "phases.test = { state = 'new', trials = ['CS1 > CS2'] }"
    )
    fixed = {"learning_rate": rate, "discount": discount}
    wanting = conation.simulate(design, "salience", 1, set=fixed)["wanting"].tail(2)
    assert_allclose(wanting, [discount * reward, kappa * reward], atol=1e-10)

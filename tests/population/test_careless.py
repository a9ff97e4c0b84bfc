"""Subjects who choose without regard to the task."""

import runpy
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import conation
from conation.catalogue.builtin import find_model
from conation.population.careless import careless_evidence

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(scope="module")
def studies():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(BENCHMARKS), *sys.path])
        return runpy.run_path(str(BENCHMARKS / "effects.py"))


def evidence_of(sequences):
    rows = [(k, action, 1) for k, sequence in enumerate(sequences) for action in sequence]
    table = pd.DataFrame(rows, columns=["subject", "action", "reward"])
    return np.exp(careless_evidence(find_model("q-learning"), conation.read_trials(table)))


@pytest.mark.parametrize("actions", ["ab", "abc"])
def test_the_probabilities_of_all_sequences_sum_to_one(actions):
    assert evidence_of(product(actions, repeat=4)).sum() == pytest.approx(1)


def test_the_three_styles_match_their_integrals():
    favourite = quad(lambda p: p**4 * (1 - p) ** 2, 0, 1)[0]
    repeating = quad(lambda p: p**3 * (1 - p) ** 2, 0, 1)[0] / 2
    assert evidence_of(["aaabba"]).item() == pytest.approx((2**-6 + favourite + repeating) / 3)


@pytest.fixture(scope="module")
def table(studies):
    """Simulated: of 40 people, the six highest scorers choose at random or hold one key."""
    rng = np.random.default_rng(0)
    table = studies["bandit"](rng.normal(np.log(6), 0.3, 40), rng, np.arange(40) >= 34)
    number = pd.factorize(table["subject"])[0]
    table.loc[number == 39, "action"] = "left"
    return table.assign(score=number)


def test_the_careless_are_named_and_the_effect_is_given_both_ways(table):
    fit = conation.fit(table, "q-learning", formula="sensitivity ~ score", method="laplace")
    assert list(np.flatnonzero(fit.evidence["careless"] > 0.5)) == list(range(34, 40))
    assert fit.effects["verdict"].item() != "clear"
    everyone = fit.robustness.query("assumption == 'nobody is careless'")
    assert everyone["upper"].item() < 0
    assert "report it both ways" in fit.answer[0]
    assert "s034" in " ".join(fit.answer)


def test_it_can_be_turned_off(table):
    fit = conation.fit(
        table, "q-learning", formula="sensitivity ~ score", method="laplace", careless=False
    )
    assert (fit.evidence["careless"] == 0).all()
    assert fit.effects["upper"].item() < 0


def test_patients_who_learn_poorly_still_differ(studies):
    table, model, formula = studies["poor_learners"](np.random.default_rng(0))
    fit = conation.fit(table, model, formula=formula, method="laplace")
    assert fit.effects["upper"].item() < 0


def test_nobody_is_careless_where_a_response_is_measured():
    fit = conation.fit(conation.simulate("satiety", "salience", 6), "salience", method="laplace")
    assert (fit.evidence["careless"] == 0).all()


@pytest.mark.slow
def test_sites_that_rise_without_limit_do_not_draw_the_group_away(studies):
    """In this study, some subjects' sites have no curvature in the lapse, but a slope."""
    table, model, formula = studies["symptoms"](np.random.default_rng([170, *b"careless"]))
    fit = conation.fit(table, model, formula=formula, method="laplace", seed=170)
    assert fit.converged
    assert (fit.group.query("term == 'spread'")["upper"] < 3).all()

import numpy as np
import pandas as pd
import pytest
from inference.gaussian import (
    GAUSSIAN,
    ROWS,
    Exact,
    Levels,
    Noisy,
    Saturating,
    bent_posterior,
    bent_study,
    saturating,
    study,
)

import conation
from conation import ConvergenceWarning, Model

CASES = {"varied": (0.7, 24), "alike": (0.0, 24), "few": (0.7, 5)}


@pytest.fixture(
    scope="module", params=[(c, m) for c in CASES for m in ("nuts", "laplace")], ids=str
)
def case(request):
    """Subjects have from one row to eight. A spread near zero makes the usual funnel."""
    name, method = request.param
    rows = study(0, *CASES[name])
    rows = rows[rows["trial"] < ROWS - rows.index // ROWS % ROWS]
    return conation.fit(rows, GAUSSIAN, method=method, min_ess=1000), Exact(rows)


def test_the_group(case):
    fit, exact = case
    mean, sd = exact.group()
    assert fit.converged
    assert (abs(fit.group["mean"] - mean) < 0.15 * sd).all()
    np.testing.assert_allclose(fit.group["sd"], sd, rtol=0.15)


def test_the_subjects(case):
    fit, exact = case
    mean, sd = exact.subjects()
    assert (abs(fit.subjects["mean"] - mean) < 0.15 * sd).all()
    np.testing.assert_allclose(fit.subjects["sd"], sd, rtol=0.15)


def test_the_evidence(case):
    """NUTS takes the group at its posterior mean, and the quick method at its mode."""
    fit, exact = case
    if fit.run["settings"]["method"] == "nuts":
        draws = fit.posterior["posterior"]
        group = (
            float(draws["level.location"].mean()),
            float(np.exp(np.log(draws["level.spread"]).mean())),
        )
    else:
        height = exact.log_posterior + np.log(exact.spread)
        row, column, _ = np.unravel_index(height.argmax(), height.shape)
        group = exact.location[row, 0, 0], exact.spread[column, 0]
    each, best = exact.evidence(*group), fit.comparison.iloc[0]
    np.testing.assert_allclose(fit.evidence["log_evidence"], each, atol=0.1)
    assert best["log_evidence"] == pytest.approx(each.sum() - np.log(len(each)), abs=0.25)
    assert best["se"] == pytest.approx(each.std(ddof=1) * np.sqrt(len(each)), rel=0.02)
    assert best["unreliable_subjects"] == 0


def test_the_held_out_evidence(case):
    fit, exact = case
    np.testing.assert_allclose(fit.evidence["held_out"], exact.held_out(), atol=0.2)
    assert fit.comparison["held_out"][0] == pytest.approx(exact.held_out().sum(), abs=0.5)


def test_too_few_draws_are_reported_and_kept():
    with pytest.warns(ConvergenceWarning, match="Not converged: gaussian"):
        fit = conation.fit(study(), GAUSSIAN, max_draws=100)
    assert not fit.converged
    assert not fit.comparison["converged"][0]
    assert fit.run["models"]["gaussian"]["draws"] <= 100
    assert np.isfinite(fit.subjects["mean"]).all()


@pytest.mark.parametrize("method", ["nuts", "laplace"])
def test_idle_parameters_and_trade_offs_are_flagged(method):
    model = Model("redundant", Levels(("first", "second"), ("idle",)), Noisy())
    fit = conation.fit(study(), model, method=method)
    found = fit.identifiability.set_index("parameter")
    assert found["at_prior"]["idle"]
    assert abs(found["subjects_learned"]["idle"]) < 0.05
    assert found["trades_off"].to_dict() == {"first": True, "second": True, "idle": False}
    assert (found["partner"]["first"], found["partner"]["second"]) == ("second", "first")
    assert found["correlation"]["first"] < -0.95
    prior = fit.group.query("parameter == 'idle'")
    np.testing.assert_allclose(prior["mean"], [1, 1.5 * np.sqrt(2 / np.pi)], atol=0.25)
    np.testing.assert_allclose(prior["sd"], [2, 1.5 * np.sqrt(1 - 2 / np.pi)], rtol=0.15)


def test_a_well_measured_parameter_is_not_flagged():
    found = conation.fit(study(), GAUSSIAN, method="laplace").identifiability.iloc[0]
    assert (found["at_prior"], found["trades_off"], found["partner"]) == (False, False, "")
    assert found["subjects_learned"] == pytest.approx(0.49 / (0.49 + 1 / ROWS), abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_the_quick_method_follows_a_likelihood_that_levels_off(seed):
    """Gaussian sites alone misplace these subjects, or make their intervals too narrow."""
    rows = bent_study(saturating, seed)
    fit = conation.fit(rows, Model("saturating", Levels(), Saturating()), method="laplace")
    first, sd = bent_posterior(rows, saturating)
    found = pd.concat([fit.group, fit.subjects])
    assert fit.converged
    assert (abs(found["mean"] - first) < 0.25 * sd).all()
    np.testing.assert_allclose(found["sd"], sd, rtol=0.2)


def test_the_quick_method_keeps_a_subject_far_from_the_rest():
    """At 20 spreads from the group, their weights would underflow if taken beside the others'."""
    rows = study(0, 0.3, 500)
    rows.loc[rows["subject"] == "s07", "response"] += 30
    fit = conation.fit(rows, GAUSSIAN, method="laplace")
    average = rows.groupby("subject")["response"].mean()
    shrinkage = 1 / ROWS / average.var()
    expected = average["s07"] - shrinkage * (average["s07"] - average.mean())
    assert fit.converged
    assert fit.subjects.set_index("subject")["mean"]["s07"] == pytest.approx(expected, abs=0.15)

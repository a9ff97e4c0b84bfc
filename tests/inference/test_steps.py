"""Each step of the algorithm, forced on a posterior that is known."""

from dataclasses import dataclass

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
    prepared,
    saturating,
    study,
)
from scipy.special import softmax

import conation
from conation import Model, Normal
from conation.core.numerics import quiet_numpy
from conation.inference import approximation, chains, quick, sampling
from conation.inference.approximation import approximate
from conation.inference.likelihood import Likelihood
from conation.inference.mixture import Mixture
from conation.inference.modes import joint_mode
from conation.report.methods import methods

SATURATING = Model("saturating", Levels(), Saturating())


@dataclass(frozen=True)
class Bent(Noisy):
    curve: object

    def distribution(self, values, signals, situation):
        return Normal(self.curve(signals["sum"]), 1.0)


def two_modes(level):
    """A level and its negative explain a subject equally well."""
    return 2 * level**2


def false_summit(level):
    """It has a local maximum at the prior's centre, and is higher only well to the right."""
    return (level - 1) ** 2 * (level - 2)


@pytest.fixture(autouse=True)
def quietly():
    with quiet_numpy():
        yield


def steps(fit):
    [facts] = fit.run["models"].values()
    return facts["steps"]


def assert_matches(fit, mean, sd, tolerance):
    found = pd.concat([fit.group, fit.subjects])
    assert fit.converged
    assert (abs(found["mean"] - mean) < tolerance * sd).all()
    np.testing.assert_allclose(found["sd"], sd, rtol=tolerance)


def assert_gaussian(fit, rows):
    exact = Exact(rows)
    assert_matches(fit, *np.hstack([exact.group(), exact.subjects()]), 0.15)


def test_newton_finds_a_gaussian_likelihood_and_the_groups_mode():
    rows = study()
    exact = Exact(rows)
    marginal, mode = joint_mode(Likelihood(*prepared(rows, GAUSSIAN)), np.array([1.0, 0.0]))
    np.testing.assert_allclose(marginal.sites.precision, ROWS, rtol=1e-6)
    np.testing.assert_allclose(marginal.sites.linear[0], ROWS * exact.average, atol=1e-5)
    height = exact.log_posterior + np.log(exact.spread)
    row, column, _ = np.unravel_index(height.argmax(), height.shape)
    assert mode[0] == pytest.approx(exact.location[row, 0, 0], abs=0.025)
    assert np.exp(mode[1]) == pytest.approx(exact.spread[column, 0], abs=0.01)


def test_another_start_escapes_a_local_mode():
    rows = bent_study(false_summit, location=3.5, spread=0.1)
    likelihood = Likelihood(*prepared(rows, Model("bent", Levels(), Bent(false_summit))))
    mean, sd = bent_posterior(rows, false_summit)
    _, from_centre = joint_mode(likelihood, likelihood.population.starting_points()[0])
    assert from_centre[0] < 2
    assert abs(approximate(likelihood, np.random.default_rng(0)).mode[0] - mean[0]) < 0.05 + sd[0]


def test_importance_sampling_moves_sites_from_modes_to_moments():
    rows = bent_study(saturating)
    likelihood = Likelihood(*prepared(rows, SATURATING))
    found = approximate(likelihood, np.random.default_rng(0))
    theta = np.linspace(-10, 10, 2001)[:, None]
    average = rows.groupby("subject")["response"].mean().to_numpy()
    heights = ROWS * (average - saturating(theta)) ** 2
    heights += ((theta - found.mode[0]) / np.exp(found.mode[1])) ** 2
    weights = softmax(-heights / 2, axis=0)
    mean = (weights * theta).sum(axis=0)
    sd = np.sqrt((weights * (theta - mean) ** 2).sum(axis=0))
    gaussian = Mixture.of(found.marginal.given(found.mode))
    assert (abs(theta[weights.argmax(axis=0), 0] - mean) / sd).max() > 0.3
    assert (abs(gaussian.means[1, :, 0] - mean) < 0.15 * sd).all()
    # Each SD comes from 256 weighted draws of a skewed posterior.
    assert np.sqrt(np.mean((np.sqrt(gaussian.covariances[1, :, 0, 0]) / sd - 1) ** 2)) < 0.1


@pytest.mark.parametrize(("method", "last"), [("laplace", "reweighting"), ("nuts", "jump")])
@pytest.mark.slow
def test_mixtures_and_jumps_weigh_two_modes(monkeypatch, method, last):
    monkeypatch.setattr(approximation, "_MOST_LOW_ESS", -1)
    rows = bent_study(two_modes, location=0.3)
    fit = conation.fit(rows, Model("bent", Levels(), Bent(two_modes)), method=method)
    assert {"mixture", last} <= set(steps(fit))
    assert "mixture proposals" in methods(fit.tables, fit.run)[0]
    assert_matches(fit, *bent_posterior(rows, two_modes), 0.2)


def test_every_pass_of_the_quick_method_keeps_the_posterior(monkeypatch):
    monkeypatch.setattr(quick, "_GROWTH", 0)
    fit = conation.fit(study(), GAUSSIAN, method="laplace")
    assert steps(fit) == ["newton", "importance-sampling", "reweighting"]
    assert_gaussian(fit, study())


@pytest.mark.slow
def test_a_restart_with_jumps_and_a_higher_acceptance_keeps_the_posterior(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_AUTOCORRELATION", 0.01)
    monkeypatch.setattr(sampling, "_MOST_DIVERGENT", -1)
    fit = conation.fit(study(), GAUSSIAN)
    assert {"mixture", "restart", "jump"} <= set(steps(fit))
    assert fit.run["models"]["gaussian"]["target_acceptance"] == 0.95
    assert "one restart" in methods(fit.tables, fit.run)[0]
    assert_gaussian(fit, study())


@pytest.mark.slow
def test_chains_that_begin_to_mix_poorly_after_the_pilot_run_restart(monkeypatch):
    def autocorrelation(chains, _):
        return 1 if len(chains.blocks) == sampling._PILOT_BLOCKS else 100

    monkeypatch.setattr(sampling, "_autocorrelation", autocorrelation)
    fit = conation.fit(study(), GAUSSIAN, min_ess=1500)
    assert {"restart", "jump"} <= set(steps(fit))
    assert_gaussian(fit, study())


@pytest.mark.slow
def test_chains_that_cannot_converge_by_the_cap_end_early(monkeypatch):
    monkeypatch.setattr(sampling, "_autocorrelation", lambda *_: 1e6)
    with pytest.warns(conation.ConvergenceWarning):
        fit = conation.fit(study(), GAUSSIAN, min_ess=5000)
    assert "restart" in steps(fit)
    assert fit.run["models"]["gaussian"]["draws"] == 800


def test_an_early_u_turn_shortens_trajectories_and_keeps_the_posterior(monkeypatch):
    monkeypatch.setattr(sampling, "_ANTITHETIC", np.inf)
    usual = conation.fit(study(), GAUSSIAN, min_ess=1000)
    monkeypatch.setattr(chains.Chains, "cosine", sampling._EARLY_U_TURN)
    early = conation.fit(study(), GAUSSIAN, min_ess=1000)
    assert steps(usual) == ["newton", "importance-sampling", "nuts"]
    assert "U-turn criterion" not in methods(usual.tables, usual.run)[0]
    assert "U-turn criterion" in methods(early.tables, early.run)[0]
    lengths = [fit.run["models"]["gaussian"]["mean_steps"] for fit in (early, usual)]
    assert lengths[0] < 0.8 * lengths[1]
    assert_gaussian(early, study())


def test_the_methods_of_a_fit_that_lists_no_steps():
    fit = conation.fit(study(), GAUSSIAN, method="laplace")
    facts = {key: value for key, value in fit.run["models"]["gaussian"].items() if key != "steps"}
    older = fit.run | {"models": {"gaussian": facts}}
    assert methods(fit.tables, older) == methods(fit.tables, fit.run)

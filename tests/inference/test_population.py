"""The population's algebra against the same distribution written out in full."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from inference.gaussian import (
    GAUSSIAN,
    LOCATION,
    ROWS,
    SUBJECTS,
    MixedModel,
    covariance_of,
    prepared,
    prior_points,
    spread_at,
    study,
)
from scipy.special import expit, logsumexp, softmax
from scipy.stats import halfnorm, kstest, multivariate_normal, norm

import conation
from conation.core.compiling import precision
from conation.inference.estimate import METHODS, estimate
from conation.inference.marginal import Marginal
from conation.inference.sites import Sites
from conation.population.group_vector import GroupPrior, correlated_pairs


@pytest.fixture(scope="module", params=[False, True], ids=["attentive", "careless"])
def marginal(request):
    """A level and a slope, in seven subjects of two groups. The group vector has four coefficients,
    two log spreads, their two differences between groups, and a correlation."""
    *_, population = prepared(study(subjects=7), GAUSSIAN, ["level ~ sensitised + age + drug"])
    rng = np.random.default_rng(0)
    if request.param:
        population = replace(population, careless_evidence=rng.normal(2, 1, 7))
    roots = rng.normal(size=(2, 4, 7))
    return Marginal(
        population, Sites(np.einsum("iks,jks->ijs", roots, roots), rng.normal(size=(2, 7)))
    )


def groups(marginal, count):
    units = marginal.population.prior.units
    return np.random.default_rng(1).normal(0, 0.5, (count, len(units))) * units


def normals(group):
    """Each subject's mean and covariance. Spreads are those of the average and the difference."""
    people = study(subjects=7)[::ROWS]
    sensitised, age = (people[c].to_numpy() - people[c].mean() for c in ("sensitised", "age"))
    means = np.column_stack([group[0] + group[1] * sensitised + group[2] * age, [group[3]] * 7])
    spreads = np.exp(group[4:6, None] + group[6:8, None] * sensitised)
    from_average = np.array([[1, -0.5], [0, 1]])
    return means, from_average @ covariance_of(*spreads, np.tanh(group[8])) @ from_average.T


def test_densities_and_whitening(marginal):
    population = marginal.population
    batch = groups(marginal, 4)
    theta = np.random.default_rng(2).normal(size=(2, 4, 7))
    expected = [
        [
            multivariate_normal.logpdf(*own) + np.log(2 * np.pi)
            for own in zip(points.T, *normals(group), strict=True)
        ]
        for group, points in zip(batch, theta.swapaxes(0, 1), strict=True)
    ]
    np.testing.assert_allclose(population.log_prob(batch, theta), expected)
    np.testing.assert_allclose(population.log_prob(batch[0], theta)[0], expected[0])
    np.testing.assert_allclose(population.unwhiten(batch, population.whiten(batch, theta)), theta)
    origin = theta.mean(axis=1)
    statistics = population.statistics(theta - origin[:, None])
    found = (population.natural_parameters(batch, origin) * statistics).sum(axis=0)
    np.testing.assert_allclose(found, expected)


def test_subjects_are_integrated_out_as_a_convolution_of_gaussians(marginal):
    def convolved(group):
        errors = np.linalg.inv(np.moveaxis(marginal.sites.precision, -1, 0))
        return np.array(
            [
                multivariate_normal(mean, error + covariance).logpdf(error @ linear)
                for mean, covariance, error, linear in zip(
                    *normals(group), errors, marginal.sites.linear.T, strict=True
                )
            ]
        )

    here, there = groups(marginal, 2)
    found = marginal.given(here).log_marginal - marginal.given(there).log_marginal
    np.testing.assert_allclose(found, convolved(here) - convolved(there), atol=1e-9)


def test_closed_form_derivatives_match_autodiff(marginal):
    [group] = groups(marginal, 1)
    gradient, curvature = marginal.derivatives(group)
    with precision():
        slope, along = jax.linearize(jax.jit(jax.grad(marginal.log_density)), group)
        hessian = np.array([along(axis) for axis in np.eye(len(group))])
    exact = np.ones_like(curvature, bool)
    # The closed form leaves out a term between two entries that shape the same covariance.
    exact[4:9, 4:9] = np.eye(5)
    np.testing.assert_allclose(gradient, slope, atol=1e-4)
    np.testing.assert_allclose(curvature[exact], -hessian[exact], atol=1e-4, rtol=1e-5)


def test_the_prior_is_uniform_over_correlation_matrices():
    """Then each of the correlations among four coordinates is 2·Beta(2, 2) − 1."""
    *_, population = prepared(study(), GAUSSIAN, ["level ~ drug * dose"])
    prior = GroupPrior.of(population.regressions, correlated_pairs([4]), False)
    rng = np.random.default_rng(0)
    grid = np.linspace(-6, 6, 2001)
    group = np.zeros((2000, len(prior.units)))
    for entry in np.flatnonzero(prior.lkj):
        along = np.outer(grid, np.arange(len(prior.units)) == entry)
        group[:, entry] = rng.choice(grid, len(group), p=softmax(prior.log_prob(along)))
    root = (population.arrays.inverse_basis @ population.scale(group))[:, 0]
    correlations = root @ root.mT
    np.testing.assert_allclose(np.einsum("pii->pi", correlations), 1)
    for row, column in correlated_pairs([4]):
        assert kstest(correlations[:, row, column], "beta", (2, 2, -1, 2)).pvalue > 0.001


def assert_close(table, mean, sd):
    """`correlations.csv` has no SD, so the interval's width stands in for it."""
    assert (abs(table["mean"] - mean) < 0.15 * sd).all()
    np.testing.assert_allclose(table.get("sd", table.eval("(upper - lower) / 3.92")), sd, rtol=0.15)


@pytest.fixture(scope="module")
def two_conditions():
    rng = np.random.default_rng(0)
    levels = rng.multivariate_normal([0.5, 1.5], [[1, 0.7], [0.7, 2]], SUBJECTS)
    rows = study()
    own = levels[rows.index // ROWS, rows["drug"]]
    return rows.assign(response=own + rng.standard_normal(len(rows)))


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_level_and_its_slope_match_their_exact_posterior(two_conditions, method):
    rows = two_conditions
    fit = conation.fit(rows, GAUSSIAN, formula="level ~ drug", method=method, min_ess=1000)
    average, difference, correlation = prior_points(3)
    covariances = covariance_of(*spread_at([average, difference]), 2 * correlation - 1)
    design = np.column_stack([np.ones(len(rows)), rows["drug"] - 0.5])
    exact = MixedModel(rows, design, np.eye(2) * LOCATION.scale**2, design, covariances[:, None])
    from_average = np.array([[1, -0.5], [0, 1]])
    own = from_average @ covariances @ from_average.T
    spreads = np.sqrt(np.einsum("pii->pi", own))
    assert fit.converged
    assert_close(fit.effects, *np.array(exact.coefficients)[:, 1:])
    assert_close(fit.group[2:], *exact.moments(spreads))
    assert_close(fit.correlations, *exact.moments(own[:, :1, 1] / spreads.prod(1, keepdims=True)))


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_reliability_matches_its_exact_posterior_when_some_missed_a_sitting(two_conditions, method):
    rows = two_conditions.sort_values(["subject", "drug"]).assign(trial=study()["trial"].to_numpy())
    rows["visit"] = np.where((rows["subject"] < "s04"), 1, rows["drug"] + 1)
    fit = conation.fit(rows, GAUSSIAN, retest="visit", method=method, min_ess=1000)
    first, second, correlation = prior_points(3)
    covariances = covariance_of(*spread_at([first, second]), 2 * correlation - 1)
    later = rows["visit"] == 2
    fixed = np.column_stack([np.ones(len(rows)), later - later.mean()])
    random = np.column_stack([~later, later]) * 1.0
    exact = MixedModel(rows, fixed, np.eye(2) * LOCATION.scale**2, random, covariances[:, None])
    assert fit.converged
    assert len(fit.subjects) == 2 * SUBJECTS - 4
    assert_close(fit.effects, *np.array(exact.coefficients)[:, 1:])
    assert_close(fit.reliability, *exact.moments(2 * correlation[:, None] - 1))


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_each_groups_spread_matches_its_exact_posterior(method):
    rows = study()
    rng = np.random.default_rng(0)
    level = rng.normal(0.5, np.tile([0.3, 1.5], SUBJECTS // 2)).repeat(ROWS)
    rows["response"] = level + rng.standard_normal(len(rows))
    fit = conation.fit(rows, GAUSSIAN, formula="level ~ sensitised", method=method, min_ess=1000)
    spread, ratio = prior_points(2)[..., None]
    spreads = spread_at(spread) * np.exp(0.75 * norm.ppf(ratio) * [-0.5, 0.5])
    fixed = np.column_stack([np.ones(len(rows)), rows["sensitised"] - 0.5])
    covariances = np.tile(spreads**2, SUBJECTS // 2)[..., None, None]
    exact = MixedModel(rows, fixed, np.eye(2) * LOCATION.scale**2, fixed[:, :1], covariances)
    assert list(fit.spreads["group"]) == ["sensitised = 0", "sensitised = 1"]
    assert_close(fit.spreads, *exact.moments(spreads))
    assert_close(fit.effects, *np.array(exact.coefficients)[:, 1:])


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHODS, "jumps"])
def test_a_mixture_with_careless_subjects_matches_quadrature(method, monkeypatch):
    """Here a careless subject's responses have a mean of −1, which is not far from the others'."""
    if method == "jumps":
        monkeypatch.setattr("conation.inference.approximation._MOST_LOW_ESS", -1)
    rng = np.random.default_rng(0)
    rows = study()
    level = np.where(np.arange(SUBJECTS) < 5, -1, rng.normal(0.7, 0.6, SUBJECTS))
    rows["response"] = level.repeat(ROWS) + rng.standard_normal(len(rows))
    responses = rows["response"].to_numpy().reshape(SUBJECTS, ROWS)
    model, trials, population = prepared(rows, GAUSSIAN)
    population = replace(population, careless_evidence=norm.logpdf(responses, -1).sum(axis=1))
    found = estimate(model, trials, population, rng, method.replace("jumps", "nuts"), 1000)

    axes = np.linspace(-0.7, 1.8, 60), np.linspace(0.01, 2, 60), np.linspace(-7, 1, 40)
    location, spread, logit = (grid.reshape(-1, 1) for grid in np.meshgrid(*axes))
    average = responses.mean(axis=1)
    attentive = norm.logpdf(average, location, np.sqrt(spread**2 + 1 / ROWS))
    attentive += np.log(expit(-logit))
    careless = norm.logpdf(average, -1, ROWS**-0.5) + np.log(expit(logit))
    either = logsumexp([attentive, careless], axis=0)
    prior = norm.logpdf(location, LOCATION.centre, LOCATION.scale) + norm.logpdf(logit, -3, 1)
    weights = softmax(either.sum(axis=1) + (prior + halfnorm.logpdf(spread, scale=1.5))[:, 0])
    group = np.hstack([location, spread])
    mean = weights @ group
    probability = weights @ np.exp(careless - either)
    assert found.converged
    assert ((probability > 0.2) & (probability < 0.8)).any()
    assert_close(found.group, mean, np.sqrt(weights @ group**2 - mean**2))
    np.testing.assert_allclose(found.evidence["careless"], probability, atol=0.06)

"""The population's algebra, and a correlation added by a subclass that changes nothing else."""

from dataclasses import replace
from functools import cached_property

import jax
import numpy as np
import pytest
from inference.gaussian import GAUSSIAN, ROWS, SUBJECTS, prepared, study
from scipy.special import softmax
from scipy.stats import multivariate_normal

from conation import Prior
from conation.core.compiling import precision
from conation.evaluation.identifiability import identifiability
from conation.inference.estimate import METHODS, estimate
from conation.inference.marginal import Marginal
from conation.inference.sites import Sites
from conation.population.population import Population


class Correlated(Population):
    """The first two coordinates have the correlation tanh(the group vector's last entry)."""

    @cached_property
    def priors(self):
        return Population.priors.func(self) | {("level", "correlation"): Prior(0.0, 1.0)}

    def correlation_root(self, group):
        xp = group.__array_namespace__()
        size = self.arrays.design.shape[1]
        r = xp.tanh(group[..., -1:])
        identity = np.eye(size).reshape(size, size, *[1] * r.ndim)
        second = identity[1][:, None]
        return identity + second * (r * identity[0] + (xp.sqrt(1 - r**2) - 1) * identity[1])


@pytest.fixture(scope="module", params=[Population, Correlated])
def marginal(request):
    """Three coordinates, seven subjects, a covariate, and spreads with Cauchy priors."""
    *_, population = prepared(study(subjects=7), GAUSSIAN, ["level ~ age + drug + dose"])
    parameter = replace(population.coordinates[0].parameter, spread=Prior(0, 1.5, "cauchy"))
    coordinates = [replace(each, parameter=parameter) for each in population.coordinates]
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(3, 4, 7))
    sites = Sites(np.einsum("iks,jks->ijs", roots, roots), rng.normal(size=(3, 7)))
    return Marginal(request.param(coordinates, {}), sites)


def groups(marginal, count):
    units = marginal.population.units
    return np.random.default_rng(1).normal(0, 0.5, (count, len(units))) * units


def normals(population, group):
    """Each subject's mean, and the covariance, written out in full."""
    age = population.coordinates[0].terms["age"]
    means = np.column_stack([group[0] + group[1] * age, *np.outer(group[2:4], np.ones(7))])
    correlation = np.eye(3)
    correlation[[0, 1], [1, 0]] = np.tanh(group[7:].sum())
    return means, correlation * np.exp(group[4:7] + group[4:7, None])


def test_densities_and_whitening(marginal):
    population = marginal.population
    batch = groups(marginal, 4)
    theta = np.random.default_rng(2).normal(size=(3, 4, 7))
    expected = []
    for group, points in zip(batch, theta.swapaxes(0, 1), strict=True):
        means, covariance = normals(population, group)
        expected.append(multivariate_normal(cov=covariance).logpdf(points.T - means))
    expected = np.array(expected) + 1.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(population.log_prob(batch, theta), expected)
    np.testing.assert_allclose(population.log_prob(batch[0], theta)[0], expected[0])
    np.testing.assert_allclose(population.unwhiten(batch, population.whiten(batch, theta)), theta)
    origin = theta.mean(axis=1)
    statistics = population.statistics(batch[0], theta - origin[:, None])
    found = (population.natural_parameters(batch, origin) * statistics).sum(axis=0)
    np.testing.assert_allclose(found, expected)


def test_subjects_are_integrated_out_as_a_convolution_of_gaussians(marginal):
    def convolved(group):
        means, covariance = normals(marginal.population, group)
        errors = np.linalg.inv(np.moveaxis(marginal.sites.precision, -1, 0))
        return np.array(
            [
                multivariate_normal(mean, error + covariance).logpdf(error @ linear)
                for mean, error, linear in zip(means, errors, marginal.sites.linear.T, strict=True)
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
    if isinstance(marginal.population, Correlated):
        # The closed form leaves out a term between two entries that shape the same covariance.
        exact[np.ix_([4, 5, 7], [4, 5, 7])] = np.eye(3)
    np.testing.assert_allclose(gradient, slope, atol=1e-4)
    np.testing.assert_allclose(curvature[exact], -hessian[exact], atol=1e-4, rtol=1e-5)


def exact_correlated(rows, population):
    """Means and SDs of the group's five entries, then of θ. The two locations are integrated in
    closed form, and the spreads and the correlation on a grid."""
    x = np.column_stack([np.ones(ROWS), population.coordinates[1].rows[:ROWS]])
    error = np.linalg.inv(x.T @ x)
    own = rows["response"].to_numpy().reshape(-1, ROWS) @ x @ error
    centre, scale = np.array([(p.centre, p.scale) for p in population.priors.values()]).T
    spread = np.linspace(0.05, 3.45, 35)
    grid = np.stack(np.meshgrid(spread, spread, np.linspace(-4, 4, 41)), -1).reshape(-1, 3)
    correlation = np.eye(2) + np.tanh(grid[:, 2, None, None]) * (1 - np.eye(2))
    covariance = correlation * grid[:, :2, None] * grid[:, None, :2]
    inverse = np.linalg.inv(covariance + error)
    offsets = own - centre[:2]
    variance = np.linalg.inv(len(own) * inverse + np.diag(scale[:2] ** -2))
    linear = inverse @ offsets.sum(axis=0)
    mean = np.einsum("gij,gj->gi", variance, linear)
    heights = len(own) * np.linalg.slogdet(inverse)[1] + np.linalg.slogdet(variance)[1]
    heights += (mean * linear).sum(axis=1) - np.einsum("gij,ij->g", inverse, offsets.T @ offsets)
    weights = softmax((heights - ((grid / scale[2:]) ** 2).sum(axis=1)) / 2)
    pooling = error @ inverse
    theta = own.T - pooling @ (offsets.T - mean[..., None])
    within = np.einsum("gii->gi", error - pooling @ error + pooling @ variance @ pooling.mT)
    means = np.hstack([centre[:2] + mean, grid, theta.reshape(len(grid), -1)])
    variances = np.hstack([np.einsum("gii->gi", variance), 0 * grid, within.repeat(len(own), 1)])
    first = weights @ means
    return first, np.sqrt(weights @ (variances + means**2) - first**2)


@pytest.mark.parametrize("method", METHODS)
def test_a_correlated_population_matches_its_exact_posterior(method):
    rng = np.random.default_rng(0)
    level, slope = rng.multivariate_normal([0.5, 1], [[1, 0.8], [0.8, 1]], SUBJECTS).T.repeat(
        ROWS, 1
    )
    rows = study()
    rows["response"] = level + slope * rows["drug"] + rng.standard_normal(len(rows))
    model, trials, independent = prepared(rows, GAUSSIAN, ["level ~ drug"])
    population = Correlated(independent.coordinates, independent.fixed)
    found = estimate(model, trials, population, rng, method, min_ess=1000)
    mean, sd = exact_correlated(rows, population)
    group = np.stack(list(population.quantities(np.vstack(found.draws.group)).values()), axis=1)
    draws = np.hstack([group, found.draws.theta.reshape(len(group), -1)])
    assert found.converged
    assert mean[4] > 1.5 * sd[4]
    assert (abs(draws.mean(axis=0) - mean) < 0.15 * sd).all()
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.15)
    assert "correlation" in set(found.group["term"])
    assert not identifiability(population, found.draws)["at_prior"].any()

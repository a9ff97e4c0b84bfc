"""A model whose posterior is known: each response is the subject's level plus noise of SD 1."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax
from scipy.stats import halfnorm, norm, qmc

from conation import IDENTITY, Learner, Model, Normal, Parameter, Prior, Response
from conation.api.reading import read_trials
from conation.api.specify import populations
from conation.population.building import Hierarchy

SUBJECTS, ROWS = 24, 8
LOCATION, SPREAD = Prior(1.0, 2.0), Prior(0.0, 1.5)


@dataclass(frozen=True)
class Levels(Learner):
    """The mean is the sum of the parameters in `used`. Those in `idle` do nothing."""

    used: tuple = ("level",)
    idle: tuple = ()

    def parameters(self, trials):
        return [Parameter(name, IDENTITY, 0.0, LOCATION, SPREAD) for name in self.used + self.idle]

    def evaluate(self, values, memory, situation):
        return {"sum": sum(values[name] for name in self.used)}


class Noisy(Response):
    observes = "response"

    def distribution(self, values, signals, situation):
        return Normal(signals["sum"], 1.0)


class Saturating(Noisy):
    def distribution(self, values, signals, situation):
        return Normal(2 * jnp.tanh(signals["sum"]), 1.0)


def saturating(level):
    return 2 * np.tanh(level)


GAUSSIAN = Model("gaussian", Levels(), Noisy())


def study(seed=0, spread=0.7, subjects=SUBJECTS):
    """Simulated, with no effect of any covariate."""
    rng = np.random.default_rng(seed)
    person, trial = np.divmod(np.arange(subjects * ROWS), ROWS)
    level = rng.normal(0.5, spread, subjects)
    return pd.DataFrame(
        {
            "subject": [f"s{number:02}" for number in person],
            "trial": trial,
            "reward": 0,
            "response": level[person] + rng.standard_normal(len(person)),
            "diagnosis": np.array(["control", "depressed", "manic"])[person % 3],
            "sensitised": person % 2,
            "age": rng.uniform(20, 60, subjects)[person],
            "drug": trial % 2,
            "dose": rng.uniform(0, 3, len(person)),
        }
    )


class Exact:
    """By quadrature over the group's location and spread, the first two axes of each array."""

    def __init__(self, rows):
        grouped = rows.groupby("subject")["response"]
        self.n, self.average = grouped.count().to_numpy(), grouped.mean().to_numpy()
        self.scatter = grouped.var(ddof=0).to_numpy() * self.n
        self.location = np.linspace(-5, 7, 481)[:, None, None]
        self.spread = np.linspace(0.005, 5.995, 600)[:, None]
        self.each = self.evidence(self.location, self.spread)
        self.log_posterior = self.each.sum(axis=-1, keepdims=True)
        self.log_posterior += norm.logpdf(self.location, LOCATION.centre, LOCATION.scale)
        self.log_posterior += norm.logpdf(self.spread, 0, SPREAD.scale)
        self.log_posterior -= logsumexp(self.log_posterior)

    def evidence(self, location, spread):
        within = -(self.scatter + (self.n - 1) * np.log(2 * np.pi) + np.log(self.n)) / 2
        return within + norm.logpdf(self.average, location, np.sqrt(spread**2 + 1 / self.n))

    def expected(self, values):
        return (np.exp(self.log_posterior) * values).sum(axis=(0, 1))

    def moments(self, values, variance=0.0):
        mean = self.expected(values)
        return mean, np.sqrt(self.expected(values**2 + variance) - mean**2)

    def group(self):
        """Means and SDs of the location and the spread."""
        return np.hstack([self.moments(self.location), self.moments(self.spread)])

    def subjects(self):
        variance = 1 / (self.n + self.spread**-2)
        mean = variance * (self.n * self.average + self.location / self.spread**2)
        return self.moments(mean, variance)

    def held_out(self):
        return -logsumexp(self.log_posterior - self.each, axis=(0, 1))


def bent_study(curve, seed=0, location=1.0, spread=1.0):
    """Each response is `curve` of the subject's level, plus noise of SD 1."""
    rng = np.random.default_rng(seed)
    level = rng.normal(location, spread, SUBJECTS).repeat(ROWS)
    return study(seed).assign(response=curve(level) + rng.standard_normal(len(level)))


def bent_posterior(rows, curve):
    """By quadrature: the means and SDs of the location, the spread and each subject's level."""
    theta = np.linspace(-25, 25, 2001)
    location = np.linspace(-7, 7, 141)[:, None]
    spread = np.linspace(0.03, 6, 100)
    average = rows.groupby("subject")["response"].mean().to_numpy()
    likelihood = norm.pdf(average, curve(theta)[:, None], ROWS**-0.5)
    population = np.exp(-(((theta - location[..., None]) / spread[:, None]) ** 2) / 2)
    population /= spread[:, None]
    each = population @ likelihood + 1e-300
    joint = each.prod(axis=-1) * norm.pdf(location, LOCATION.centre, LOCATION.scale)
    joint *= norm.pdf(spread, 0, SPREAD.scale)
    joint /= joint.sum()
    first, second = (
        np.hstack(
            [(joint * grid**power).sum() for grid in (location, spread)]
            + [np.einsum("ls,lsn->n", joint, population @ (likelihood.T * theta**power).T / each)]
        )
        for power in (1, 2)
    )
    return first, np.sqrt(second - first**2)


def prepared(rows, model, formulas=()):
    """The first arguments of `estimate`."""
    trials = read_trials(rows)
    [(model, population)] = populations([model], trials, formulas, {}, {}, Hierarchy())
    return model, trials, population


def prior_points(dimensions):
    """Evenly spread through the unit cube: (dimensions, points)."""
    return qmc.Sobol(dimensions, seed=0).random_base2(min(16, 10 + 2 * dimensions)).T


def spread_at(share):
    return halfnorm.ppf(share, scale=SPREAD.scale)


def covariance_of(first, second, correlation):
    """(..., 2, 2), from two SDs and their correlation."""
    first, second, between = np.broadcast_arrays(first**2, second**2, first * second * correlation)
    return np.stack([np.stack([first, between], -1), np.stack([between, second], -1)], -1)


class MixedModel:
    """The exact posterior of a linear mixed model, the intercept first.

    `fixed` and `random` are (rows, columns), and `prior` is the covariance of the coefficients,
    which are integrated in closed form. `covariances` are points from the prior of the random
    effects' covariance: (points, 1 or subjects, columns, columns).
    """

    def __init__(self, rows, fixed, prior, random, covariances):
        centre = np.eye(len(prior))[0] * LOCATION.centre
        data = np.column_stack([fixed, rows["response"].to_numpy() - fixed @ centre])
        data = data.reshape(len(rows) // ROWS, ROWS, -1)
        z = random.reshape(len(data), ROWS, -1)
        widening = np.eye(z.shape[-1]) + covariances @ (z.mT @ z)
        shrunk = np.linalg.solve(widening, np.broadcast_to(covariances, widening.shape))
        seen = z.mT @ data
        products = (data.mT @ data).sum(axis=0)
        products = products - np.einsum("ski,pskl,slj->pij", seen, shrunk, seen, optimize=True)
        variance = np.linalg.inv(np.linalg.inv(prior) + products[:, :-1, :-1])
        linear = products[:, :-1, -1]
        mean = np.einsum("pij,pj->pi", variance, linear)
        deviance = np.linalg.slogdet(widening)[1].sum(axis=1) - np.linalg.slogdet(variance)[1]
        deviance += products[:, -1, -1] - (mean * linear).sum(axis=1)
        self.weights = softmax(-deviance / 2)
        assert 1 / (self.weights**2).sum() > 100
        self.coefficients = self.moments(centre + mean, np.einsum("pii->pi", variance))

    def moments(self, values, variance=0.0):
        """The posterior mean and SD of something that has a value at each point."""
        mean = self.weights @ values
        return mean, np.sqrt(self.weights @ (values**2 + variance) - mean**2)

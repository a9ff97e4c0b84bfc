"""The posterior away from the group's mode, from one importance sample of each subject.

Sites hold only near the mode: where a likelihood levels off, they rule out groups that the data
allow. So a subject's evidence is taken as that under their site, times Σ w·L(θ) / Σ w·site(θ) with
w = p(θ | group) / q(θ). That has no sampling error where a likelihood is Gaussian.
"""

from collections.abc import Iterator

import numpy as np

from conation.core.arithmetic import draw_index, slices
from conation.inference.importance import ImportanceSample
from conation.inference.marginal import Marginal
from conation.inference.weights import log_mean_exp

_NARROWEST = 0.4
"""As a share of each spread at the mode. Hardly a point would lie within a narrower population."""

_WELL_COVERED = 0.4
"""The share of the sites' evidence that the sample must find for its ratio to count in full."""

_RUNS = 16
_WEIGHTS_AT_ONCE = 2**18


class Reweighted:
    """`groups` are shaped (draws, entries) throughout."""

    def __init__(self, sample: ImportanceSample, marginal: Marginal, mode: np.ndarray) -> None:
        self._marginal = marginal
        self._mode = mode
        self._theta = sample.theta
        self._origin = sample.theta.mean(axis=1)
        population = marginal.population
        by_site = sample._replace(log_likelihood=marginal.sites.log_likelihood(sample.theta))
        logs = np.stack([each.log_weights(population, mode) for each in (sample, by_site)])
        self._evidence = log_mean_exp(logs[0])
        logs -= logs.max(axis=1, keepdims=True)
        # Single precision is twice as quick. It has the range if each point's size stays a log.
        size = logs.max(axis=0, keepdims=True)
        statistics = population.statistics(sample.theta - self._origin[:, None])
        self._statistics = np.vstack([statistics, size]).transpose(2, 0, 1).astype("f4", order="C")
        self._weights = np.exp(logs - size).T.astype("f4", order="C")
        self._reference = population.natural_parameters(mode[None], self._origin)
        self._at_mode = self._log_ratios(mode[None])
        self._by_sites = marginal.given(mode).log_marginal

    def log_density(self, groups: np.ndarray) -> np.ndarray:
        """Their log posterior, up to a constant."""
        prior = self._marginal.population.prior
        return self.log_evidence(groups).sum(axis=1) + prior.log_prob(groups)

    def log_evidence(self, groups: np.ndarray) -> np.ndarray:
        """Of each subject: (draws, subjects)."""
        return self._marginal.population.log_evidence(groups, self.attentive_evidence(groups))

    def attentive_evidence(self, groups: np.ndarray) -> np.ndarray:
        """The same, given that they are not careless."""
        found = []
        for batch in self._marginal.batches(groups):
            ratio, coverage = self._log_ratios(batch) - self._at_mode
            # Where the sample misses most of a site's posterior, one stray point could set the
            # ratio. That part is given the ratio at the mode instead.
            share = np.minimum(np.exp(coverage) / _WELL_COVERED, 1)
            ratio = np.logaddexp(np.log(share) + ratio, np.log1p(-share))
            found.append(
                self._marginal.given(batch).log_marginal + np.where(share > 1e-20, ratio, 0)
            )
        evidence = np.concatenate(found) - self._by_sites + self._evidence
        return np.minimum(evidence, self._marginal.ceiling)

    def subjects(self, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One θ for each group vector, resampled by weight: (draws, coordinates, subjects)."""
        thetas = []
        for batch in self._marginal.batches(groups):
            widened = self._widened(batch)
            chosen = np.hstack([self._choose(part, rng) for part, _ in self._factors(widened)])
            points = np.take_along_axis(self._theta, chosen.T[None], axis=1)
            # From the widened population that a point was chosen under, to the true one.
            eta = self._marginal.given(batch).eta(self._marginal.given(widened).residuals(points))
            thetas.append(self._marginal.population.unwhiten(batch, eta))
        return np.concatenate(thetas, axis=1).swapaxes(0, 1)

    def _log_ratios(self, groups: np.ndarray) -> np.ndarray:
        """log(Σ w·L / Σ w·site), and log(Σ w·site / its known expectation). Shaped
        (2, draws, subjects), each up to a constant for each subject."""
        widened = self._widened(groups)
        sums = [np.log(w @ self._weights, dtype=float) + unit for w, unit in self._factors(widened)]
        by_likelihood, by_site = np.hstack(sums).T
        known = self._marginal.given(widened).log_marginal
        return np.stack([by_likelihood - by_site, by_site - known])

    def _choose(self, factors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A point by weight: first one of a few runs of them, as long cumulative sums are slow."""
        subjects, draws, _ = factors.shape
        factors = factors.reshape(subjects, draws, _RUNS, -1)
        weights = self._weights[..., 0].reshape(subjects, _RUNS, -1).copy()
        totals = factors.swapaxes(1, 2) @ weights[..., None]
        run = draw_index(totals[..., 0].swapaxes(0, 1), rng.random((subjects, draws)))
        subject = np.arange(subjects)[:, None]
        within = factors[subject, np.arange(draws), run] * weights[subject, run]
        return run * within.shape[-1] + draw_index(within.T, rng.random((draws, subjects))).T

    def _widened(self, groups: np.ndarray) -> np.ndarray:
        return self._marginal.population.prior.widened(groups, self._mode, _NARROWEST)

    def _factors(self, groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For a few groups at a time, the factor on each point's weight, shaped
        (subjects, draws, points), and the log of its unit."""
        change = (
            self._marginal.population.natural_parameters(groups, self._origin) - self._reference
        )
        change = np.vstack([change, np.ones_like(change[:1])]).T.astype("f4", order="C")
        for part in slices(len(groups), max(16, _WEIGHTS_AT_ONCE // self._theta[0].size)):
            logs = change[:, part] @ self._statistics
            unit = logs.max(axis=-1, keepdims=True)
            logs -= unit
            yield np.exp(logs, out=logs), unit

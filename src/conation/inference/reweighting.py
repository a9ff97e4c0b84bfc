"""The posterior away from the group's mode, from one importance sample of each subject.

Gaussian sites hold only near the mode. Where a likelihood levels off, as those of control do, they
rule out groups that the data allow. Reweighting the sample for each group vector puts that right.
"""

from dataclasses import replace

import numpy as np

from conation.core.arithmetic import draw_index
from conation.inference.importance import Sample
from conation.inference.marginal import Marginal

_NARROWEST = 0.4
"""As a share of each spread at the mode. Hardly a point would lie within a narrower population."""

_WELL_COVERED = 0.4
"""The share of the sites' evidence that the sample must find for its ratio to count in full."""

_RUNS = 16
_WEIGHTS_AT_ONCE = 2**18


class Reweighted:
    """Each subject's evidence is that under the sites, times the mean ratio of likelihood to site.

    The sample estimates only that ratio, so there is no sampling error where a likelihood is
    Gaussian. For a very small spread, the ratio is that of a somewhat larger one.
    """

    def __init__(self, sample: Sample, marginal: Marginal, mode: np.ndarray) -> None:
        self._marginal, self._group, self._mode = replace(marginal, tilt=0.0), marginal.group, mode
        self._theta, self._origin = sample.theta, sample.theta.mean(axis=1)
        by_site = sample._replace(log_likelihood=marginal.sites.at(sample.theta))
        logs = np.stack([each.log_weights(self._group, mode) for each in (sample, by_site)])
        logs -= logs.max(axis=1, keepdims=True)
        # Single precision is twice as quick. It has the range if each point's size stays a log.
        size, offsets = logs.max(axis=0, keepdims=True), sample.theta - self._origin[:, None]
        powers = np.concatenate([offsets**2, offsets, np.ones_like(size), size])
        self._powers = np.ascontiguousarray(powers.transpose(2, 0, 1), np.float32)
        self._weights = np.ascontiguousarray(np.exp(logs - size).T, np.float32)
        self._runs = self._weights[..., 0].reshape(len(self._weights), _RUNS, -1).copy()
        self._reference = self._coefficients(mode[None])
        self._reference[..., -1] = 0
        self._at_mode = self._estimates(mode[None])

    def log_densities(self, vectors: np.ndarray) -> np.ndarray:
        """Of group vectors, shaped (draws, entries), up to a constant."""
        found = [
            self._marginal.log_density(batch) + self._log_ratios(batch).sum(axis=1)
            for batch in self._marginal.batches(vectors)
        ]
        return np.concatenate(found)

    def evidence_changes(self, vectors: np.ndarray) -> np.ndarray:
        """Each subject's log evidence under each group vector, less that under the mode:
        (draws, subjects)."""
        found = [
            self._marginal.given(batch).log_marginal + self._log_ratios(batch)
            for batch in self._marginal.batches(vectors)
        ]
        return np.concatenate(found) - self._marginal.given(self._mode).log_marginal

    def _log_ratios(self, vectors: np.ndarray) -> np.ndarray:
        """The log of the mean ratio, less that at the mode: (draws, subjects)."""
        ratio, covered = self._estimates(vectors) - self._at_mode
        # Where the sample misses most of a site's posterior, one stray point could set the
        # ratio. That part is given the ratio at the mode instead.
        trust = np.minimum(np.exp(covered) / _WELL_COVERED, 1)
        return np.where(trust > 1e-20, np.logaddexp(np.log(trust) + ratio, np.log1p(-trust)), 0)

    def _estimates(self, vectors: np.ndarray) -> np.ndarray:
        """The log of the mean ratio, and of the sample's estimate of the sites' evidence over its
        known value. Shaped (2, draws, subjects), each up to a constant for each subject."""
        widened, sums = self._widened(vectors), []
        for part in self._parts(widened):
            changes, top = self._changes(part)
            sums.append(np.log(changes @ self._weights, dtype=float) + top)
        by_likelihood, by_site = np.hstack(sums).T
        known = self._marginal.given(widened).log_marginal
        return np.stack([by_likelihood - by_site, by_site - known])

    def subjects(self, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One θ for each group vector: (draws, coordinates, subjects)."""
        widened = self._widened(vectors)
        chosen = np.hstack([self._choose(part, rng) for part in self._parts(widened)])
        points, thetas = np.take_along_axis(self._theta, chosen.T[None], axis=1), []
        for rows in self._marginal.batches(np.arange(len(vectors))):
            # From the widened population that a point was chosen under, to the true one.
            wide, given = map(self._marginal.given, (widened[rows], vectors[rows]))
            z = wide.whitened((points[:, rows] - wide.prior_mean) / wide.spread)
            thetas.append(given.theta(given.standardised(z)))
        return np.concatenate(thetas, axis=1).swapaxes(0, 1)

    def _choose(self, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A point by weight: first one of a few runs of them, as long cumulative sums are slow."""
        subjects, draws = len(self._runs), len(vectors)
        changes = self._changes(vectors)[0].reshape(subjects, draws, _RUNS, -1)
        totals = changes.swapaxes(1, 2) @ self._runs[..., None]
        run = draw_index(totals[..., 0].swapaxes(0, 1), rng.random((subjects, draws)))
        subject = np.arange(subjects)[:, None]
        within = changes[subject, np.arange(draws), run] * self._runs[subject, run]
        return run * within.shape[-1] + draw_index(within.T, rng.random((draws, subjects))).T

    def _widened(self, vectors: np.ndarray) -> np.ndarray:
        count = self._group.coefficients
        least = self._mode[count:] + np.log(_NARROWEST)
        return np.hstack([vectors[:, :count], np.logaddexp(4 * vectors[:, count:], 4 * least) / 4])

    def _coefficients(self, vectors: np.ndarray) -> np.ndarray:
        """Of `_powers`, in a point's log weight under each group: (subjects, draws, powers)."""
        precision = self._group.spread(vectors) ** -2
        mean = self._group.mean(vectors) - self._origin[:, None]
        constant = (np.log(precision) - precision * mean**2).sum(axis=0, keepdims=True) / 2
        squares = np.broadcast_to(-precision / 2, mean.shape)
        return np.concatenate([squares, precision * mean, constant, np.ones_like(constant)]).T

    def _changes(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factor on each point's weight, (subjects, draws, points), and the log of its unit."""
        change = self._coefficients(vectors) - self._reference
        logs = np.ascontiguousarray(change, np.float32) @ self._powers
        top = logs.max(axis=-1, keepdims=True)
        logs -= top
        return np.exp(logs, out=logs), top

    def _parts(self, vectors: np.ndarray) -> list[np.ndarray]:
        parts = 1 + len(vectors) * self._theta[0].size // _WEIGHTS_AT_ONCE
        return np.array_split(vectors, min(parts, 1 + len(vectors) // 16))

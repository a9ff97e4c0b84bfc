"""The posterior of the group vector, with subjects integrated out under their sites."""

from dataclasses import dataclass

import numpy as np

from conation.inference.sites import Conditional, Sites, covariance_of
from conation.population.population import Group


@dataclass(frozen=True, eq=False)
class Marginal:
    """`tilt` is a slope on each log spread. It puts back the pull of the subjects whose posterior
    is wider than the population, which a site cannot express."""

    group: Group
    sites: Sites
    tilt: np.ndarray | float = 0.0

    def given(self, vector: np.ndarray) -> Conditional:
        return Conditional(self.sites, self.group.mean(vector), self.group.spread(vector))

    def log_density(self, vector: np.ndarray, given: Conditional | None = None) -> np.ndarray:
        subjects = (given or self.given(vector)).log_marginal.sum(axis=-1)
        tilted = (self.tilt * vector[..., self.group.coefficients :]).sum(axis=-1)
        return subjects + tilted + self.group.log_priors(vector).sum(axis=-1)

    def log_densities(self, vectors: np.ndarray) -> np.ndarray:
        """The same for any number of vectors, shaped (draws, entries)."""
        return np.concatenate([self.log_density(batch) for batch in self.batches(vectors)])

    def subjects(self, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One θ for each group vector: (draws, coordinates, subjects)."""
        thetas = [
            given.theta(given.standardised(rng.standard_normal(given.prior_mean.shape)))
            for given in map(self.given, self.batches(vectors))
        ]
        return np.concatenate(thetas, axis=1).swapaxes(0, 1)

    def derivatives(self, vector: np.ndarray, given: Conditional) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and minus the Hessian."""
        eta, root = given.moments()
        size = len(eta)
        gained = np.eye(size)[..., None] - covariance_of(root)
        design = self.group.design / given.spread
        weighted = np.einsum("jds,des->jes", design, gained)
        by_spread = (eta**2).sum(axis=-1) - np.einsum("dds->d", gained)
        means = weighted.reshape(len(design), -1) @ design.reshape(len(design), -1).T
        mixed = 2 * (weighted * eta).sum(axis=-1)
        spreads = (gained * (4 * eta[:, None] * eta - 2 * gained)).sum(axis=-1) - 2 * np.diag(
            by_spread
        )
        gradient = np.concatenate([(design * eta).sum(axis=(1, 2)), by_spread + self.tilt])
        step = 1e-3 * self.units
        below, here, above = self.group.log_priors(vector + np.outer([-1, 0, 1], step))
        curvature = np.block([[means, mixed], [mixed.T, spreads]])
        curvature += np.diag((2 * here - above - below) / step**2)
        return gradient + (above - below) / (2 * step), curvature

    @property
    def units(self) -> np.ndarray:
        """A large step in each entry."""
        return np.where(
            np.arange(len(self.group.scale)) < self.group.coefficients, self.group.scale, 1.0
        )

    def root(
        self, vector: np.ndarray, given: Conditional | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and a root of the inverse curvature, made positive where it is not."""
        gradient, curvature = self.derivatives(vector, given or self.given(vector))
        values, vectors = np.linalg.eigh(curvature * np.outer(self.units, self.units))
        return gradient, self.units[:, None] * vectors / np.sqrt(np.maximum(abs(values), 0.5))

    def climb(self, vector: np.ndarray, steps: int) -> np.ndarray:
        """Towards the mode by Newton's method, in short steps: sites hold only nearby."""
        given = self.given(vector)
        height = self.log_density(vector, given)
        for _ in range(steps):
            gradient, root = self.root(vector, given)
            whitened = root.T @ gradient
            if whitened @ whitened < 1e-3:
                break
            step = root @ whitened
            step /= max(1.0, 2 * abs(step / self.units).max())
            for fraction in (1.0, 0.3, 0.1, 0.01):
                given = self.given(vector + fraction * step)
                reached = self.log_density(vector + fraction * step, given)
                if reached > height:
                    break
            else:
                break
            vector, height = vector + fraction * step, reached
        return vector

    def batches(self, vectors: np.ndarray) -> list[np.ndarray]:
        """Batches of group vectors whose conditionals fit in the processor's cache."""
        return np.array_split(
            vectors, min(len(vectors), 1 + len(vectors) * self.sites.precision.size // 100_000)
        )

"""One model fitted to one table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.progress import Update, silent
from conation.core.trials import Trials
from conation.inference.comparison import subject_evidence
from conation.inference.draws import Draws, summarise_group, summarise_subjects
from conation.inference.laplace import approximate, refine
from conation.inference.likelihood import Likelihood
from conation.inference.quick import draw_approximately
from conation.inference.reweighting import Reweighted
from conation.population.population import Population

METHODS = ("nuts", "laplace")
_EVIDENCE_DRAWS = 512


@dataclass(frozen=True, eq=False)
class Estimate:
    """`sampler` holds plain facts about the run. Tables lack only their `model` column.
    `reweighted` is centred on the group vector that `evidence` was taken under."""

    likelihood: Likelihood
    draws: Draws
    group: pd.DataFrame
    subjects: pd.DataFrame
    evidence: pd.DataFrame
    converged: bool
    sampler: dict[str, Any]
    reweighted: Reweighted

    @quiet_numpy()
    def subject_log_likelihood(self) -> np.ndarray:
        """The log probability of each subject's data given each draw of the group, with their own
        parameters integrated out: (chains, draws, subjects)."""
        group = self.draws.group
        # The quick method resamples, so many of its draws are the same.
        vectors, places = np.unique(group.reshape(-1, group.shape[-1]), axis=0, return_inverse=True)
        changes = self.reweighted.evidence_changes(vectors)[places.reshape(group.shape[:2])]
        return self.evidence["log_evidence"].to_numpy() + changes


def default_cap(min_ess: int) -> int:
    return max(20_000, 25 * min_ess)


@quiet_numpy()
def estimate(
    model: Model,
    trials: Trials,
    population: Population,
    rng: np.random.Generator,
    method: str = "nuts",
    min_ess: int = 400,
    max_draws: int | None = None,
    update: Update = silent,
) -> Estimate:
    """`model` is already configured for `trials`."""
    update("approximating", 0, 1)
    likelihood = Likelihood(model, trials, population)
    found = approximate(likelihood, rng)
    vector, entries = found.mode, len(found.mode)
    if method == "laplace":
        draws, reweighted, counting = draw_approximately(likelihood, found, rng)
        converged = found.settled and counting
        diagnosis = np.full((2, entries + draws.theta[0, 0].size), np.nan)
        sampler: dict[str, Any] = {"draws": draws.group.shape[1]}
    else:
        # Imported here because the quick method should not wait for BlackJAX to load.
        from conation.inference.sampling import sample

        cap = max_draws or default_cap(min_ess)
        (draws, diagnosis, converged, sampler), found = sample(
            likelihood, found, min_ess, cap, rng, update
        )
        vector = draws.group.mean(axis=(0, 1))
        more = _EVIDENCE_DRAWS * (4 if found.mixture else 1)
        found = refine(likelihood, found.marginal, vector, found.mixture, more, rng)
        reweighted = Reweighted(found.sample, found.marginal, vector)
    evidence = subject_evidence(
        found.sample, found.marginal, vector, draws.group.reshape(-1, entries)
    )
    evidence.insert(0, "subject", trials.subjects)
    by_subject = diagnosis[:, entries:].reshape(2, *draws.theta.shape[2:])
    return Estimate(
        likelihood,
        draws,
        summarise_group(population, draws, diagnosis[:, :entries]),
        summarise_subjects(population, trials.subjects, draws, by_subject),
        evidence,
        converged,
        sampler
        | {"mixture": bool(found.mixture), "evidence_draws": len(found.sample.log_likelihood)},
        reweighted,
    )

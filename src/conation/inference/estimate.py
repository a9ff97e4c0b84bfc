"""One model fitted to one table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.progress import Update, silent
from conation.core.trials import Trials
from conation.inference.approximation import approximate
from conation.inference.comparison import subject_evidence
from conation.inference.draws import Draws
from conation.inference.importance import importance_sample, match_moments
from conation.inference.likelihood import Likelihood
from conation.inference.quick import LEAST_ESS, quick_draws
from conation.inference.reweighting import Reweighted
from conation.inference.summaries import summarise_effects, summarise_group, summarise_subjects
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
    effects: pd.DataFrame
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
        return self.reweighted.log_evidence(vectors)[places.reshape(group.shape[:2])]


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
    if method == "laplace":
        group = found.mode
        sample = found.sample
        draws, reweighted, group_ess = quick_draws(likelihood, found, rng)
        converged = found.settled and group_ess >= LEAST_ESS
        diagnosis = np.full(
            (2, draws.theta[0, 0].size + len(population.terms) + len(population.coordinates)),
            np.nan,
        )
        facts: dict[str, Any] = {"steps": ["reweighting"], "draws": draws.group.shape[1]}
    else:
        # Imported here because the quick method should not wait for BlackJAX to load.
        from conation.inference.sampling import nuts_draws

        cap = max_draws or default_cap(min_ess)
        draws, diagnosis, facts, found = nuts_draws(likelihood, found, min_ess, cap, rng, update)
        converged = facts.pop("converged")
        group = draws.group.mean(axis=(0, 1))
        count = _EVIDENCE_DRAWS * (4 if found.has_mixture else 1)
        sample = importance_sample(
            likelihood, found._replace(mode=group).next_proposal(), count, rng
        )
        found = found._replace(marginal=match_moments(sample, population, group))
        reweighted = Reweighted(sample, found.marginal, group)
    evidence = subject_evidence(sample, found.marginal, group, np.concatenate(draws.group))
    evidence.insert(0, "subject", trials.subjects)
    evidence["careless"] = draws.careless
    of_subjects, of_group = np.hsplit(diagnosis, [draws.theta[0, 0].size])
    facts["steps"][:0] = ["newton", "importance-sampling"] + ["mixture"] * found.has_mixture
    return Estimate(
        likelihood,
        draws,
        summarise_group(population, draws, of_group),
        summarise_subjects(population, trials.subjects, draws, of_subjects),
        evidence,
        summarise_effects(population, draws),
        converged,
        facts | {"mixture": found.has_mixture, "evidence_draws": len(sample.log_likelihood)},
        reweighted,
    )

"""Which model explains the data best. Leaving out single trials would leak, since each outcome
shapes later memory, so everything here treats a subject as one observation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import digamma, gammainc, gammaincinv, gammaln

from conation.inference.importance import ImportanceSample
from conation.inference.marginal import Marginal
from conation.inference.weights import ess, log_mean_exp, normalised, pareto_k

UNRELIABLE_K = 0.7
_GROUP_DRAWS = 400


def subject_evidence(
    sample: ImportanceSample, marginal: Marginal, group: np.ndarray, groups: np.ndarray
) -> pd.DataFrame:
    """One row a subject.

    `log_evidence` integrates their parameters out under `group`. `held_out` also
    integrates over the group as the other subjects alone would have it, by reweighting the
    posterior draws `groups`; the sites say how the subject's evidence changes between those.
    """
    population = marginal.population
    log_weights = sample.log_weights(population, group)
    attentive = log_mean_exp(log_weights)
    evidence = population.log_evidence(group, attentive)
    variance = 1 / ess(normalised(log_weights)) - 1 / len(log_weights)
    variance *= (1 - population.careless(group, attentive)) ** 2
    marginal = marginal.calibrated(group, attentive)
    spaced = groups[:: max(1, len(groups) // _GROUP_DRAWS)]
    under_each = np.concatenate([*map(marginal.attentive_evidence, marginal.batches(spaced))])
    changes = population.log_evidence(spaced, under_each) - evidence
    # Truncated (Ionides 2008), since the sites are least true for the draws that weigh most.
    without = np.minimum(-changes, np.median(-changes, axis=0) + np.log(len(changes)))
    return pd.DataFrame(
        {
            "log_evidence": evidence,
            "monte_carlo_se": np.sqrt(variance.clip(0)),
            "pareto_k": pareto_k(log_weights),
            "held_out": evidence + log_mean_exp(changes + without) - log_mean_exp(without),
        }
    )


def compare(
    evidence: Mapping[str, pd.DataFrame], group_parameters: Mapping[str, int]
) -> pd.DataFrame:
    """One row a model, best first.

    The penalty is that of the integrated BIC: half the number of group parameters, times the log
    of the number of subjects, since subjects are what inform the group.
    """

    def column(name: str) -> np.ndarray:
        return np.stack([frame[name].to_numpy() for frame in evidence.values()])

    by_subject = column("log_evidence")
    held_out = column("held_out")
    subjects = by_subject.shape[1]
    sizes = np.array([group_parameters[name] for name in evidence])
    penalty = sizes / 2 * np.log(subjects)
    total = by_subject.sum(axis=1) - penalty
    best = total.argmax()
    frequency, exceedance = protected_exceedance(by_subject - penalty[:, None] / subjects)
    unreliable = (column("pareto_k") > UNRELIABLE_K) & (column("careless") < 0.5)
    table = pd.DataFrame(
        {
            "model": list(evidence),
            "log_evidence": total,
            "se": _se_of_sum(by_subject),
            "difference": total - total[best],
            "difference_se": _se_of_sum(by_subject - by_subject[best]),
            "held_out": held_out.sum(axis=1),
            "held_out_difference": (held_out - held_out[best]).sum(axis=1),
            "held_out_difference_se": _se_of_sum(held_out - held_out[best]),
            "frequency": frequency,
            "protected_exceedance": exceedance,
            "group_parameters": sizes,
            "penalty": penalty,
            "monte_carlo_se": np.sqrt((column("monte_carlo_se") ** 2).sum(axis=1)),
            "unreliable_subjects": unreliable.sum(axis=1),
        }
    )
    return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)


def _se_of_sum(values: np.ndarray) -> np.ndarray:
    subjects = values.shape[1]
    if subjects == 1:
        return np.full(len(values), np.nan)
    return values.std(axis=1, ddof=1) * np.sqrt(subjects)


def protected_exceedance(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (models, subjects) to each model's expected frequency in the population, and the
    probability that it is the most frequent, allowing for all being equally so (Rigoux et al.
    2014).
    """
    models = len(log_evidence)
    alpha = np.ones(models)
    for _ in range(10_000):
        expected = digamma(alpha) - digamma(alpha.sum())
        previous = alpha
        alpha = 1 + normalised(log_evidence + expected[:, None]).sum(axis=1)
        if abs(alpha - previous).max() < 1e-8:
            break
    # The free energy of frequencies that may differ, and the evidence that they do not.
    differing = (log_mean_exp(log_evidence + expected[:, None]) + np.log(models)).sum()
    differing += (
        gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(models) - (alpha - 1) @ expected
    )
    risk = normalised(np.array([log_mean_exp(log_evidence).sum(), differing]))[0]
    # A Dirichlet's largest entry is that of the largest of independent gamma variables.
    quantiles = gammaincinv(alpha[:, None], (np.arange(2000) + 0.5) / 2000)
    below = np.where(
        np.eye(models, dtype=bool)[..., None], 1.0, gammainc(alpha[:, None, None], quantiles)
    )
    exceedance = below.prod(axis=0).mean(axis=1)
    return alpha / alpha.sum(), (1 - risk) * exceedance / exceedance.sum() + risk / models

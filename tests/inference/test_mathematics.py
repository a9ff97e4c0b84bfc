import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp
from scipy.stats import beta

from conation.inference.comparison import compare, protected_exceedance
from conation.inference.weights import pareto_k


@pytest.mark.parametrize("draws", [100, 512, 4000])
def test_pareto_k_matches_arviz(draws):
    log_weights = np.random.default_rng(0).exponential(size=(draws, 4)) * [0.1, 0.4, 0.7, 1.2]
    # ArviZ takes log-likelihoods, whose negatives are the log weights of leaving one out.
    expected = [array_stats.psislw(-column)[1] for column in log_weights.T]
    np.testing.assert_allclose(pareto_k(log_weights), expected, atol=0.03)


def test_exceedance_when_each_subjects_model_is_certain():
    """Then the frequencies are exactly Dirichlet, and both evidences have closed forms."""
    counts, rng = np.array([9, 5, 2]), np.random.default_rng(0)
    frequency, protected = protected_exceedance(100.0 * np.eye(3).repeat(counts, axis=1))
    free = rng.dirichlet(np.ones(3), 400_000)
    equal, differing = 3.0**-16, (free**counts).prod(axis=1).mean()
    risk = equal / (equal + differing)
    largest = np.bincount(rng.dirichlet(counts + 1, 400_000).argmax(axis=1)) / 400_000
    np.testing.assert_allclose(frequency, (counts + 1) / 19, atol=1e-9)
    np.testing.assert_allclose(protected, (1 - risk) * largest + risk / 3, atol=0.004)


def test_exceedance_is_near_quadrature_when_subjects_are_uncertain():
    """The method is variational, so it is close and not exact."""
    log_evidence = np.vstack([np.random.default_rng(0).normal(2, 4, 30), np.zeros(30)])
    r = (np.arange(2000)[:, None] + 0.5) / 2000
    height = np.log(r * np.exp(log_evidence[0]) + 1 - r).sum(axis=1)
    posterior = np.exp(height - logsumexp(height))
    risk = 1 / (1 + np.exp(logsumexp(height) - np.log(2000) - height[1000]))
    exact = (1 - risk) * posterior[1000:].sum() + risk / 2
    frequency, protected = protected_exceedance(log_evidence)
    assert frequency[0] == pytest.approx(posterior @ r[:, 0], abs=0.02)
    assert protected[0] == pytest.approx(exact, abs=0.05)


def test_the_limits_of_exceedance():
    alike = np.full((4, 1), -1e5) + np.arange(20)
    np.testing.assert_allclose(protected_exceedance(alike), 0.25)
    np.testing.assert_allclose(protected_exceedance(alike[:1]), 1)
    assert protected_exceedance(alike + np.array([[0], [9], [0], [0]]))[1][1] > 0.9999
    # One subject is no evidence on whether frequencies differ, so the risk stays at a half.
    lone = protected_exceedance(np.array([[0.0], [-1e4]]))[1][0]
    assert lone == pytest.approx(beta(2, 1).sf(0.5) / 2 + 0.25, abs=1e-3)


def test_the_comparison_by_hand():
    def frame(values):
        return pd.DataFrame(
            {
                "log_evidence": values,
                "held_out": values,
                "monte_carlo_se": 0.1,
                "pareto_k": [0, 0, 0, 0.9],
                "careless": 0.0,
            }
        )

    evidence = {"large": frame([-9.0, -20, -30, -39]), "small": frame([-10.0, -20, -30, -40])}
    best, other = compare(evidence, {"large": 6, "small": 2}).to_dict("records")
    assert (best["model"], best["unreliable_subjects"]) == ("small", 1)
    assert best["log_evidence"] == pytest.approx(-100 - np.log(4))
    assert other["difference"] == pytest.approx(2 - 2 * np.log(4))
    assert other["difference_se"] == pytest.approx(2 / np.sqrt(3))
    assert (other["held_out_difference"], other["monte_carlo_se"]) == pytest.approx((2, 0.2))

import numpy as np
import pytest
from control import brute_force
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

from conation import InputError
from conation.control import (
    OutcomesPrior,
    RewardsPrior,
    SetSizePrior,
    achievable_outcomes,
    achievable_rewards,
    outcome_entropy,
    posterior,
    size_posterior,
)

COUNTS = np.array([[7, 1, 0], [0, 2, 3]])


def test_measures_of_the_articles_example():
    environment = np.full((5, 5), 0.2)
    environment[0] = [0.8, 0.05, 0.05, 0.05, 0.05]
    assert_allclose(achievable_rewards(environment, [0.3, 0, 0, 0, 0.7]), 0.225)
    assert_allclose(achievable_outcomes(environment), 0.75 / 5)
    assert_allclose(outcome_entropy(environment), [0.777661] + [np.log(5)] * 4, rtol=1e-6)


def test_actions_with_the_same_outcome_achieve_it_only_once():
    environment = [[1, 0, 0]] * 3
    assert_allclose(outcome_entropy(environment), 0)
    assert_allclose(achievable_outcomes(environment), 1 / 3)


@given(st.integers(1, 4), st.integers(2, 4), st.integers(0, 1000))
def test_chi_is_that_of_the_best_pairing(actions, outcomes, seed):
    random = np.random.default_rng(seed)
    environment = random.dirichlet([0.4] * outcomes, actions)
    shares = random.dirichlet([1] * outcomes)
    best = max(
        sum(
            shares[o] * (outcomes * environment[a, o] - 1) / (outcomes - 1)
            for a, o in enumerate(pairing)
            if o >= 0
        )
        for pairing in brute_force.pairings(actions, outcomes)
    )
    assert_allclose(achievable_rewards(environment, shares), best)


def test_a_drawn_environment_has_the_chi_that_was_asked_for():
    shares = [0, 0.1, 0.3, 0.6]
    for seed, chi in enumerate([0, 0.2, 0.5, 0.95]):
        environment = RewardsPrior(chi, shares, 0.005).draw(4, 4, seed)
        assert abs(achievable_rewards(environment, shares) - chi) < 0.02


def test_posterior_is_bayes_rule():
    grid, before = [0.1, 1, 10], np.array([1, 2, 3])
    evidence = np.exp([brute_force.set_size_evidence(COUNTS, zeta, 1) for zeta in grid])
    prior, twice = SetSizePrior(grid), [COUNTS, COUNTS]
    assert_allclose(posterior(prior, COUNTS), evidence / evidence.sum())
    assert_allclose(posterior(prior, twice, before), [before * evidence / (before @ evidence)] * 2)
    assert_allclose(
        posterior(prior, twice, before, pooled=True), before * evidence**2 / (before @ evidence**2)
    )


def test_posterior_gives_nothing_to_a_value_that_the_counts_rule_out():
    assert_allclose(posterior(OutcomesPrior(2, [0.8, 1]), COUNTS), [1, 0])


def test_size_posterior_equals_enumeration():
    def evidence(c, size):
        return np.exp(brute_force.outcomes_evidence(COUNTS, np.eye(3)[size], c))

    known = np.array([evidence(0.8, size) for size in range(3)])
    assert_allclose(size_posterior(COUNTS, 0.8), known / known.sum())
    unknown = np.array([quad(evidence, 1 / 3, 1, size, epsabs=0)[0] for size in range(3)])
    assert_allclose(size_posterior([COUNTS]), [unknown / unknown.sum()], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: outcome_entropy([[0.8, 0.5], [0.2, 0.5]]), "a row for each action"),
        (lambda: outcome_entropy([[1.5, -0.5]]), "is -0.5"),
        (lambda: achievable_outcomes([[1], [1]]), "at least 2"),
        (lambda: achievable_rewards(np.eye(2), [0, 0.5, 0.5]), "2 outcomes but shares has 3"),
        (lambda: posterior(SetSizePrior(1), COUNTS), "Give the prior a grid"),
        (lambda: posterior(SetSizePrior([1, 2]), COUNTS, [1]), "one weight for each"),
        (lambda: posterior(OutcomesPrior(2, [1]), COUNTS), "impossible"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()

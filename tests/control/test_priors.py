import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from control import brute_force
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from conation import InputError
from conation.control import (
    AveragedPrior,
    DirichletPrior,
    MixturePrior,
    OutcomesPrior,
    RewardsPrior,
    SetSizePrior,
    SpectatorPrior,
    shares_of,
)

SHARES = shares_of([0, 1, 3])
GRIDS = {
    "set size": (SetSizePrior, [0.1, 1, 10]),
    "dirichlet": (DirichletPrior, [-2, 0, 3]),
    "outcomes": (partial(OutcomesPrior, None), [1 / 3, 0.6, 0.95]),
    "rewards": (partial(RewardsPrior, shares=SHARES), [0, 0.4, 1]),
    "spectator": (lambda chi: SpectatorPrior(RewardsPrior(chi, SHARES, 0.2)), [0, 0.2, 1]),
    "mixture": (partial(MixturePrior, RewardsPrior([0.1, 0.9], SHARES)), [[1, 0], [1, 3], [2, 1]]),
}
every_prior = pytest.mark.parametrize(("make", "grid"), GRIDS.values(), ids=GRIDS)
shapes = st.tuples(st.integers(1, 4), st.integers(2, 4))
small_counts = arrays(np.int64, shapes, elements=st.integers(0, 6), fill=st.nothing())
seeds = st.integers(0, 1000)


def assert_matches(prior, log_evidence, counts, tolerance):
    assert_allclose(prior.log_evidence(counts), log_evidence(counts), rtol=0, atol=tolerance)
    expected = brute_force.predictive(log_evidence, counts)
    assert_allclose(prior.predictive(counts), expected, rtol=tolerance)


@given(small_counts, st.floats(0.01, 100), st.floats(0.1, 20))
def test_set_size_prior_equals_the_sum_over_sets(counts, zeta, alpha):
    expected = partial(brute_force.set_size_evidence, zeta=zeta, alpha=alpha)
    assert_matches(SetSizePrior(zeta, alpha), expected, counts, 1e-10)


@given(small_counts, st.floats(-4, 4))
def test_dirichlet_prior_equals_the_closed_form(counts, control):
    def expected(counts):
        each = np.exp(-control) / counts.shape[1]
        return sum(brute_force.dirichlet_evidence(row, each) for row in counts)

    assert_matches(DirichletPrior(control), expected, counts, 1e-10)


@given(small_counts, st.floats(0.5, 0.99), seeds)
def test_outcomes_prior_equals_enumeration(counts, c, seed):
    random, sizes = np.random.default_rng(seed), min(counts.shape) + 1
    mixed, one = random.uniform(size=sizes), random.integers(sizes)
    for size, weights in (mixed, mixed), (one, np.eye(sizes)[one]), (None, np.ones(sizes)):
        expected = partial(brute_force.outcomes_evidence, size_weights=weights, c=c)
        assert_matches(OutcomesPrior(size, c), expected, counts, 1e-10)


@given(small_counts, st.floats(0, 1), st.sampled_from([0.05, 0.158, 1]), seeds)
def test_rewards_prior_equals_enumeration(counts, chi, sigma, seed):
    shares = shares_of(np.random.default_rng(seed).normal(size=counts.shape[1]))
    expected = partial(brute_force.rewards_evidence, chi=chi, shares=shares, sigma=sigma)
    assert_matches(RewardsPrior(chi, shares, sigma), expected, counts, 1e-7)


HARD_COUNTS = {
    "none": [[0, 0, 0], [0, 0, 0]],
    "a few": [[20, 0, 0], [0, 0, 20]],
    "perfect control": [[0, 10_000, 0], [0, 0, 10_000]],
    "rivals for one outcome": [[0, 0, 10_000], [1, 0, 10_000]],
    "chance": [[10_000, 10_000, 10_000], [10_000, 10_000, 10_000]],
    "partial control": [[10_000, 3_000, 3_100], [2_900, 3_000, 9_000]],
    "uneven": [[0, 1, 0], [300, 10_000, 200]],
}


@pytest.mark.parametrize("counts", HARD_COUNTS.values(), ids=HARD_COUNTS)
@pytest.mark.parametrize("sigma", [0.005, 0.05])
def test_rewards_prior_is_accurate_with_large_counts_and_narrow_sigma(counts, sigma):
    counts, grid = np.array(counts), [0, 0.3, 0.55, 1]
    prior = RewardsPrior(grid, SHARES, sigma)
    found = zip(grid, prior.log_evidence(counts), prior.predictive(counts), strict=True)
    for chi, log_evidence, predictive in found:
        expected = partial(
            brute_force.rewards_evidence, chi=chi, shares=SHARES, sigma=sigma, steps=4000
        )
        assert_allclose(log_evidence, expected(counts), rtol=0, atol=1e-6)
        assert_allclose(predictive, brute_force.predictive(expected, counts), rtol=1e-6)


@pytest.mark.parametrize("counts", HARD_COUNTS.values(), ids=HARD_COUNTS)
def test_other_priors_are_accurate_with_large_counts(counts):
    counts = np.array(counts)
    expected = partial(brute_force.outcomes_evidence, size_weights=[0, 0, 1], c=0.9)
    assert_matches(OutcomesPrior(2, 0.9), expected, counts, 1e-8)
    expected = partial(brute_force.set_size_evidence, zeta=0.1, alpha=1)
    assert_matches(SetSizePrior(0.1), expected, counts, 1e-8)


@given(small_counts, st.floats(0, 0.3), st.floats(0, 1))
def test_spectator_mixes_in_one_shared_distribution(counts, chi, spectator):
    article = RewardsPrior(chi, shares_of(range(counts.shape[1])), 0.1)
    chance = spectator * np.exp(-(chi**2) / 0.02)

    def expected(counts):
        shared = brute_force.dirichlet_evidence(counts.sum(0), 1)
        return np.log(chance * np.exp(shared) + (1 - chance) * np.exp(article.log_evidence(counts)))

    assert_matches(SpectatorPrior(article, spectator), expected, counts, 1e-7)


def test_mixture_updates_its_weights_and_average_does_not():
    counts, weights = np.array([[0, 0, 6], [0, 5, 1]]), np.array([0.7, 0.3, 0])
    grid = RewardsPrior([0.1, 0.9, 1], SHARES)
    mixture, average = MixturePrior(grid, 10 * weights), AveragedPrior(grid, weights)
    assert_matches(mixture, lambda n: logsumexp(grid.log_evidence(n), b=weights), counts, 1e-7)
    assert_allclose(average.predictive(counts), np.tensordot(weights, grid.predictive(counts), 1))
    assert_allclose(average.log_evidence(counts), mixture.log_evidence(counts))


@every_prior
def test_batches_and_grids_equal_single_calls(make, grid):
    counts = np.random.default_rng(0).integers(0, 4, (5, 4, 3)) ** 4
    for method in "log_evidence", "predictive":
        single = np.array([[getattr(make(x), method)(state) for x in grid] for state in counts])
        assert_allclose(getattr(make(grid), method)(counts), single, rtol=1e-10, strict=True)
        assert_allclose(getattr(make(grid), method)(counts[0]), single[0], rtol=1e-10, strict=True)
        assert_allclose(
            getattr(make(grid[1]), method)(counts), single[:, 1], rtol=1e-10, strict=True
        )
    assert make(grid).predictive(counts[:0]).shape == (0, 3, 4, 3)


@every_prior
def test_a_batch_larger_than_one_chunk_keeps_its_order(make, grid):
    counts = np.random.default_rng(0).integers(0, 9, (31_000, 2, 3))
    assert_allclose(make(grid).predictive(counts)[::997], make(grid).predictive(counts[::997]))


@every_prior
def test_drawn_environments_have_the_priors_evidence(make, grid):
    """Z is the mean likelihood of environments from the prior."""
    prior, random = make(grid[1]), np.random.default_rng(0)
    drawn = np.array([prior.draw(2, 3, random) for _ in range(1500)])
    assert_allclose(drawn.sum(-1), 1)
    for counts in [[0, 0, 3], [0, 0, 0]], [[0, 0, 2], [0, 0, 2]], [[2, 0, 0], [0, 1, 1]]:
        likelihoods = np.prod(drawn ** np.array(counts), axis=(1, 2))
        error = likelihoods.std() / np.sqrt(len(drawn))
        assert abs(likelihoods.mean() - np.exp(prior.log_evidence(counts))) < 4 * error


def test_figure_3_predictions():
    high, low = SetSizePrior([0.1, 10]).predictive([[0, 1, 0, 2, 0]])[:, 0]
    assert_allclose(high, [0.007, 0.392, 0.007, 0.588, 0.007], atol=0.002)
    assert_allclose(low, [0.122, 0.254, 0.122, 0.381, 0.122], atol=0.002)


def test_twelve_by_twelve_has_the_evidence_of_a_closed_form():
    """With every action paired and c = 1, the data fix the pairing: one among 12! of them."""
    log_evidence = OutcomesPrior(12, 1).log_evidence(3 * np.eye(12))
    assert_allclose(log_evidence, -np.log(np.arange(1, 13)).sum())


def test_many_outcomes_are_cheap_when_actions_are_few():
    counts = np.random.default_rng(0).integers(0, 2, (2, 30))
    expected = brute_force.rewards_evidence(counts, 0.1, shares_of(range(30)), 0.05)
    assert_allclose(RewardsPrior(0.1, shares_of(range(30))).log_evidence(counts), expected)


def test_certain_control_rules_out_a_miss():
    prior = OutcomesPrior(2, 1)
    assert_allclose(prior.predictive([[1, 0], [0, 0]]), np.eye(2), atol=1e-15)
    assert prior.log_evidence([[1, 1], [0, 0]]) == -np.inf
    with pytest.raises(InputError, match="impossible under the prior"):
        prior.predictive([[1, 1], [0, 0]])


def test_shares_treat_punishments_like_rewards():
    assert_allclose(shares_of([-3, -2, 0]), [0, 0.25, 0.75])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SetSizePrior(1).predictive([[1, -1]]), r"counts\[0, 1\] is -1"),
        (lambda: SetSizePrior(1).predictive([[0.5, 1]]), r"counts\[0, 0\] is 0.5.*whole"),
        (lambda: SetSizePrior(1).predictive([[np.nan, 1]]), "finite"),
        (lambda: SetSizePrior(1).predictive([[1, 2], [1]]), "shaped"),
        (lambda: SetSizePrior(1).predictive([1, 2]), r"shape \(2,\)"),
        (lambda: SetSizePrior(1).predictive([[1], [2]]), "2 outcomes"),
        (lambda: SetSizePrior(0), "zeta is 0"),
        (lambda: SetSizePrior([]), "zeta is empty"),
        (lambda: SetSizePrior(1, alpha=-1), "alpha is -1"),
        (lambda: SetSizePrior([1, 2]).draw(2, 2, 0), "grid"),
        (lambda: DirichletPrior(np.inf), "control is inf"),
        (lambda: OutcomesPrior(1, 1.2), "c is 1.2"),
        (lambda: OutcomesPrior(1.5, 0.8), "size is 1.5"),
        (lambda: OutcomesPrior([0, 0], 0.8), "all 0"),
        (lambda: OutcomesPrior(1, 0.3).predictive([[1, 2]]), "below chance"),
        (lambda: OutcomesPrior(2, 0.8).predictive([[1, 2]]), "at most 1 pairs"),
        (lambda: OutcomesPrior(None, 0.8).predictive(np.eye(30)), "at most 16"),
        (lambda: RewardsPrior([0, 1.5], SHARES), r"chi\[1\] is 1.5"),
        (lambda: RewardsPrior(0.5, SHARES, sigma=0), "sigma is 0"),
        (lambda: RewardsPrior(0.5, [0, 1, 1]), "shares_of"),
        (lambda: RewardsPrior(0.5, [0, 1, 3]), "shares_of"),
        (lambda: RewardsPrior(0.5, SHARES).predictive([[1, 2]]), "2 outcomes but shares has 3"),
        (
            lambda: RewardsPrior([0.5] * 500, np.eye(12)[0]).log_evidence(np.eye(12)),
            "values of chi",
        ),
        (
            lambda: RewardsPrior(0.5, np.eye(14)[0]).predictive(np.ones((9000, 14, 14))),
            "fit in one call",
        ),
        (lambda: SpectatorPrior(SetSizePrior(1)), "wraps a RewardsPrior"),
        (lambda: SpectatorPrior(RewardsPrior(0, SHARES), 2), "spectator is 2"),
        (lambda: MixturePrior(SetSizePrior([1, 2]), [1, 1, 1]), "3 weights"),
        (lambda: shares_of([2, 2]), "Every outcome is worth 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_mathematics_does_not_import_jax():
    code = "import sys, conation.control; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

import re
from itertools import product

import numpy as np
import pytest
from control.brute_force import tree_search
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from conation import InputError
from conation.control import (
    AveragedPrior,
    DirichletPrior,
    OutcomesPrior,
    Planner,
    RewardsPrior,
    SetSizePrior,
    SpectatorPrior,
    exploration_bonus,
    incentive_contrast,
    planner,
    q_values,
    shares_of,
)
from conation.control.lattice import StateBatch, count_states

REWARDS = np.array([-2.0, -1.5, 1.0])
SHARES = shares_of(REWARDS)
PRIORS = {
    "set size": SetSizePrior(0.2),
    "dirichlet": DirichletPrior(1),
    "outcomes": OutcomesPrior(None, 0.8),
    "rewards": RewardsPrior(0.6, SHARES),
    "spectator": SpectatorPrior(RewardsPrior(0.1, SHARES, 0.2)),
    "averaged": AveragedPrior(RewardsPrior([0.1, 0.9], SHARES), [1, 2]),
}
FIGURE_3 = {"counts": [[0, 1, 0, 2, 0], [0, 0, 0, 0, 0]], "rewards": [1, 2, 3, 4, 5]}


def random_roots(seed, number, actions=3, deepest=3):
    random = np.random.default_rng(seed)
    counts = random.poisson(0.25, (number, actions, 3))
    available = random.uniform(size=(number, actions)) < 0.7
    available[np.arange(number), random.integers(actions, size=number)] = True
    return counts, random.integers(1, deepest + 1, number), available


class CountingPrior(DirichletPrior):
    visited = 0

    def forecast(self, states):
        self.visited += len(states)
        return super().forecast(states)


@pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), actions=st.integers(1, 3))
def test_planner_equals_tree_search(prior, seed, actions):
    roots = random_roots(seed, 4, actions)
    plan = Planner(prior, REWARDS).solve(*roots)
    for index, (counts, depth, available) in enumerate(zip(*roots, strict=True)):
        for found, ahead in (plan.q, depth), (plan.immediate, 1):
            expected = tree_search(prior.predictive, counts, REWARDS, ahead, available)
            assert_allclose(found[index, 0], expected, atol=1e-10)
        assert_allclose(plan.log_evidence[index, 0], prior.log_evidence(counts), atol=1e-10)


def test_planner_skips_outcomes_that_cannot_happen():
    prior, counts = OutcomesPrior(2, 1), np.zeros((2, 2), dtype=int)
    assert_allclose(q_values(prior, counts, [0, 1], 4), [3.5, 3.5])


@pytest.mark.parametrize(
    "limits",
    [{}, {"REMEMBERED_BYTES": 20_000}, {"REMEMBERED_BYTES": 0}, {"MOST_BYTES": 2_000_000}],
    ids=["roomy", "forgetful", "no memory", "roots take turns"],
)
def test_batching_and_remembering_change_nothing(limits, monkeypatch):
    grid = [-1, 0.5, 2]
    calls = [random_roots(seed, 60, deepest=5) for seed in (0, 1, 0)]
    expected = [
        [
            Planner(DirichletPrior(grid), REWARDS).solve(*root).q[0]
            for root in zip(*roots, strict=True)
        ]
        for roots in calls
    ]
    for name, value in limits.items():
        monkeypatch.setattr(planner, name, value)
    monkeypatch.setattr("conation.control.prior._FORECAST_AT_ONCE", 1000)
    shared = Planner(DirichletPrior(grid), REWARDS)
    for roots, q in zip(calls, expected, strict=True):
        assert_allclose(shared.solve(*roots).q, q, atol=1e-12)


def test_each_point_of_a_grid_has_its_own_plan():
    counts, grid = random_roots(0, 5)[0], [0, 0.5, 1]
    alone = [q_values(RewardsPrior(chi, SHARES), counts, REWARDS, 3) for chi in grid]
    together = q_values(RewardsPrior(grid, SHARES), counts, REWARDS, 3)
    assert_allclose(together, np.stack(alone, 1), atol=1e-12, strict=True)


def test_a_game_is_solved_once_whatever_its_actions_are_called():
    prior = CountingPrior(0)
    game = Planner(prior, range(5))
    game.solve(np.zeros((1, 4, 5)), 7)
    assert prior.visited == 13_392
    later = np.random.default_rng(0).multinomial(3, np.full(20, 0.05), 200).reshape(-1, 4, 5)
    game.solve(later, 4)
    assert prior.visited == 13_392


def test_the_size_estimate_is_exact_for_a_fresh_game():
    states = {
        tuple(sorted(zip(cells[::2], cells[1::2], strict=True)))
        for cells in product(range(5), repeat=6)
        if sum(cells) < 5
    }
    root = StateBatch(np.zeros((1, 3, 2), dtype=int), np.ones((1, 3), dtype=bool))
    assert count_states(root, np.array([5])) == len(states)


@given(st.integers(0, 1000), st.integers(1, 80))
def test_the_size_estimate_is_never_too_low(seed, number):
    counts, depth, available = random_roots(seed, number, deepest=5)
    prior = CountingPrior(0)
    Planner(prior, REWARDS).solve(counts, depth, available)
    assert prior.visited <= count_states(StateBatch(counts, available), depth)


def test_figure_3_values():
    q = np.array([q_values(SetSizePrior([0.1, 10]), **FIGURE_3, depth=d) for d in (1, 2, 3)])
    unknown_less_known = [[-0.196, 0.297, 0.494], [-0.127, -0.087, -0.062]]
    assert_allclose((q[..., 1] - q[..., 0]).T, unknown_less_known, atol=0.002)
    assert_allclose((q[:, 0] - q[:, 1]).T, [[0.07, 0.125, 0.44], [0, 0.51, 0.985]], atol=0.02)


def test_control_raises_the_bonus_for_the_unknown_action_and_the_contrast():
    prior = SetSizePrior([0.1, 10])
    assert_allclose(exploration_bonus(prior, **FIGURE_3, depth=1), 0)
    high, low = exploration_bonus(prior, **FIGURE_3, depth=2)
    # Fig. 3C: the rise in Q(unknown) − Q(known) from depth 1 to 2.
    assert_allclose([high[1] - high[0], low[1] - low[0]], [0.493, 0.040], atol=0.002)
    assert min(*high, *low) >= 0
    assert_allclose(incentive_contrast(prior, **FIGURE_3, depth=3), [0.494, 0.062], atol=0.002)


def test_one_available_action_has_no_bonus_and_no_contrast():
    plan = Planner(SetSizePrior(0.1), REWARDS).solve([[[3, 0, 0], [0, 0, 0]]], 4, [True, False])
    assert_allclose(plan.exploration_bonus, 0, atol=1e-12)
    assert_allclose(plan.incentive_contrast, 0)


@pytest.mark.parametrize("depth", [30, 10**6])
def test_too_deep_a_plan_is_refused_before_any_work(depth):
    prior = CountingPrior(0)
    with pytest.raises(InputError, match=r"Depth \d+ would fit"):
        q_values(prior, np.zeros((6, 6)), range(6), depth)
    assert prior.visited == 0


def test_the_depth_that_a_refusal_names_is_the_deepest_that_fits(monkeypatch):
    monkeypatch.setattr(planner, "MOST_BYTES", 10**7)
    problem = DirichletPrior(0), np.eye(3), REWARDS
    with pytest.raises(InputError) as refusal:
        q_values(*problem, 50)
    depth = int(re.search(r"Depth (\d+)", str(refusal.value))[1])
    assert np.isfinite(q_values(*problem, depth)).all()
    with pytest.raises(InputError, match=f"Depth {depth} would fit"):
        q_values(*problem, depth + 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((1, 2, 3)), 0), "depth is 0"),
        ((np.ones((1, 2, 3)), 1.5), "depth is 1.5"),
        ((np.ones((1, 2, 3)), [1, 2]), "2 depths for 1 states"),
        ((np.ones((1, 2, 2)), 1), "2 outcomes but rewards has 3"),
        ((-np.ones((1, 2, 3)), 1), "is -1"),
        ((np.ones((1, 2, 3)), 1, [True]), "available must be"),
        ((np.ones((1, 2, 3)), 1, [0, 1]), "available must be"),
        ((np.ones((1, 2, 3)), 1, [False, False]), "no available action"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Planner(DirichletPrior(0), REWARDS).solve(*arguments)


def test_no_states_give_an_empty_plan():
    assert Planner(SetSizePrior([1, 2]), REWARDS).solve(np.zeros((0, 4, 3)), 2).q.shape == (0, 2, 4)

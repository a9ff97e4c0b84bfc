"""The control mathematics beside enumeration and tree search. Run: python benchmarks/control.py

Each rival must give the same answer as the package before its time counts.
"""

from itertools import combinations, permutations

import numpy as np
from measuring import best_time, in_fresh_process, peak_megabytes
from numpy.testing import assert_allclose

from conation.control import (
    DirichletPrior,
    Planner,
    RewardsPrior,
    SpectatorPrior,
    q_values,
    shares_of,
)
from conation.control.achievable import nodes_for, quadrature

CHI, SIGMA = 0.5, 0.05


def some_counts(actions, outcomes):
    """Simulated counts in which every action has its own row, so that no symmetry helps."""
    random = np.random.default_rng(0)
    return np.array([random.multinomial(2 + a, [1 / outcomes] * outcomes) for a in range(actions)])


def rewards_prior(outcomes, chi=CHI):
    return RewardsPrior(chi, shares_of(range(outcomes)), SIGMA)


def list_pairings(size):
    """Each action's outcome in every pairing; `size` stands for none."""
    rows = []
    for pairs in range(size + 1):
        covered = np.array(list(permutations(range(size), pairs)), dtype=int)
        for paired in combinations(range(size), pairs):
            rows.append(np.full((len(covered), size), size))
            rows[-1][:, list(paired)] = covered
    return np.concatenate(rows)


def log_sum(logs):
    top = logs.max()
    return top + np.log(np.exp(logs - top).sum())


class Enumeration:
    """The rewards prior as a vectorised sum over pairings, on the package's own nodes."""

    def __init__(self, pairings, observations):
        self.pairings, size = pairings, pairings.shape[1]
        strengths, widths = quadrature(nodes_for(observations, SIGMA))
        self.c = (1 + (size - 1) * strengths) / size
        achieved = np.outer(np.append(shares_of(range(size)), 0)[pairings].sum(1), strengths)
        self.log_weights = np.log(widths) - (CHI - achieved) ** 2 / (2 * SIGMA**2)
        self.log_weights -= log_sum(self.log_weights)

    def log_evidence(self, counts):
        terms, size = self.log_weights.copy(), len(counts)
        for row, paired in zip(counts[..., None], self.pairings.T, strict=True):
            peaked = row * np.log(self.c) + (row.sum() - row) * np.log((1 - self.c) / (size - 1))
            uniform = np.full_like(self.c, -row.sum() * np.log(size))
            terms += np.vstack([peaked, uniform])[paired]
        return log_sum(terms)


def tree_search(predict, counts, rewards, depth):
    chances = predict(counts)
    q = chances @ rewards
    if depth > 1:
        for cell in np.ndindex(counts.shape):
            counts[cell] += 1
            q[cell[0]] += chances[cell] * tree_search(predict, counts, rewards, depth - 1).max()
            counts[cell] -= 1
    return q


def race(task, ours, theirs):
    their_time, expected = best_time(theirs, 3)
    our_time, found = best_time(ours, 30)
    assert_allclose(found, expected)
    return task, our_time, their_time, ""


def evidence_rows():
    """The 130,922 pairings are listed before the clock starts."""
    counts, pairings = some_counts(7, 7), list_pairings(7)
    yield race(
        "Evidence, 7 × 7, new prior, against enumeration",
        lambda: rewards_prior(7).log_evidence(counts),
        lambda: Enumeration(pairings, counts.sum()).log_evidence(counts),
    )
    prior, enumeration = rewards_prior(7), Enumeration(pairings, counts.sum())
    yield race(
        "Evidence, 7 × 7, prior reused, against enumeration",
        lambda: prior.log_evidence(counts),
        lambda: enumeration.log_evidence(counts),
    )
    states = np.random.default_rng(0).multinomial(counts.sum(), [1 / 49] * 49, 10).reshape(-1, 7, 7)
    yield race(
        "Evidence, 7 × 7, prior reused, 10 states, against enumeration",
        lambda: prior.log_evidence(states),
        lambda: [enumeration.log_evidence(state) for state in states],
    )


def large_evidence_row():
    counts = some_counts(12, 12)
    ours, found = best_time(lambda: rewards_prior(12).log_evidence(counts), 5)
    assert np.isfinite(found)
    return "Evidence, 12 × 12", ours, None, ""


def planning_row(name, prior, counts):
    """The tree search is given the package's own fast predictive."""
    return race(
        f"Planning, 4 × 5, depth 4, {name}, against tree search",
        lambda: q_values(prior, counts, np.arange(5.0), 4),
        lambda: tree_search(prior.predictive, counts, np.arange(5.0), 4),
    )


def whole_game_row():
    prior = SpectatorPrior(rewards_prior(5, np.linspace(0, 1, 21)))
    ours, _ = best_time(lambda: Planner(prior, range(5)).solve(np.zeros((1, 4, 5)), 6), 3)
    return "Planning, 4 × 5, depth 6, new machine, 21 values of χ", ours, None, ""


def deep_row(name, counts):
    ours, _ = best_time(lambda: q_values(rewards_prior(5), counts, range(5), 6), 1)
    return f"Planning, 5 × 5, depth 6, {name}", ours, None, f"{peak_megabytes():,.0f} MB"


def show(task, ours, theirs, memory):
    rival = f"{theirs * 1e3:,.0f} ms | {theirs / ours:,.0f}×" if theirs else " | "
    print(f"| {task} | {ours * 1e3:,.2f} ms | {rival} | {memory} |", flush=True)


def main():
    print("| Task | conation | Rival | Speed-up | Peak memory |\n|---|--:|--:|--:|--:|")
    # First, and in fresh processes, so that the peak memory is the planner's own.
    for name, counts in ("new machine", np.zeros((5, 5))), ("used machine", some_counts(5, 5)):
        show(*in_fresh_process(deep_row, name, counts))
    show(*whole_game_row())
    for name, prior in ("rewards prior", rewards_prior(5)), ("Dirichlet prior", DirichletPrior(0)):
        show(*planning_row(f"{name}, new machine", prior, np.zeros((4, 5), dtype=int)))
        show(*planning_row(f"{name}, used machine", prior, some_counts(4, 5)))
    for row in evidence_rows():
        show(*row)
    show(*large_evidence_row())


if __name__ == "__main__":
    main()

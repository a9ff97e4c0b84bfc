"""The control mathematics done the slow and obvious way, sharing no code with the package."""

from itertools import combinations, permutations
from math import comb, lgamma

import numpy as np
from scipy.special import logsumexp, xlogy


def pairings(actions, outcomes):
    """Every one-to-one pairing, as a row giving each action's outcome, or −1 for none."""
    rows = []
    for size in range(min(actions, outcomes) + 1):
        for paired in combinations(range(actions), size):
            for covered in permutations(range(outcomes), size):
                lookup = dict(zip(paired, covered, strict=True))
                rows.append([lookup.get(action, -1) for action in range(actions)])
    return np.array(rows)


def _log_likelihoods(counts, listed, c):
    """(pairings, values of c)."""
    outcomes = counts.shape[1]
    total = np.zeros((len(listed), len(c)))
    for row, paired in zip(counts, listed.T, strict=True):
        peaked = xlogy(row[:, None], c) + xlogy(row.sum() - row[:, None], (1 - c) / (outcomes - 1))
        total += np.vstack([peaked, np.full(len(c), -row.sum() * np.log(outcomes))])[paired]
    return total


def outcomes_evidence(counts, size_weights, c):
    listed = pairings(*counts.shape)
    sizes = (listed >= 0).sum(1)
    chances = (np.array(size_weights) / np.sum(size_weights) / np.bincount(sizes))[sizes]
    return logsumexp(_log_likelihoods(counts, listed, np.array([c]))[:, 0], b=chances)


def rewards_evidence(counts, chi, shares, sigma, steps=600):
    """By the tanh-sinh rule, which has nothing in common with Gauss-Legendre."""
    outcomes, listed = counts.shape[1], pairings(*counts.shape)
    t = np.linspace(-2.9, 2.9, steps)
    strength = (1 + np.tanh(np.pi / 2 * np.sinh(t))) / 2
    widths = np.cosh(t) / np.cosh(np.pi / 2 * np.sinh(t)) ** 2
    c = (1 + (outcomes - 1) * strength) / outcomes
    achieved = np.outer(np.append(shares, 0)[listed].sum(1), strength)
    log_prior = np.log(widths) - (chi - achieved) ** 2 / (2 * sigma**2)
    return logsumexp(log_prior + _log_likelihoods(counts, listed, c)) - logsumexp(log_prior)


def dirichlet_evidence(row, each):
    total = lgamma(each * len(row)) - lgamma(each * len(row) + sum(row))
    return total + sum(lgamma(each + count) - lgamma(each) for count in row)


def set_size_evidence(counts, zeta, alpha):
    outcomes = counts.shape[1]
    sizes = zeta ** np.arange(outcomes) / np.sum(zeta ** np.arange(outcomes))
    return sum(
        logsumexp(
            [
                np.log(sizes[size - 1] / comb(outcomes, size))
                + dirichlet_evidence(row[list(members)], alpha)
                for size in range(1, outcomes + 1)
                for members in combinations(range(outcomes), size)
                if row[list(members)].sum() == row.sum()
            ]
        )
        for row in counts
    )


def one_more(counts, action, outcome):
    more = counts.copy()
    more[action, outcome] += 1
    return more


def predictive(log_evidence, counts):
    after = [log_evidence(one_more(counts, *cell)) for cell in np.ndindex(counts.shape)]
    return np.exp(np.reshape(after, counts.shape) - log_evidence(counts))


def tree_search(predict, counts, rewards, depth, available=None):
    """Q by visiting every sequence of actions and outcomes."""
    chances = predict(counts)
    offered = range(len(counts)) if available is None else np.flatnonzero(available)
    q = np.zeros(len(counts))
    for action in offered:
        q[action] = chances[action] @ rewards
        if depth > 1:
            for outcome in np.flatnonzero(chances[action]):
                after = one_more(counts, action, outcome)
                later = tree_search(predict, after, rewards, depth - 1, available)
                q[action] += chances[action, outcome] * later[offered].max()
    return q

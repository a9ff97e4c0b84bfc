"""What observed counts say about how controllable an environment is."""

import numpy as np
from numpy.typing import ArrayLike

from conation.control import checks
from conation.control.achievable import OutcomesPrior, nodes_for, quadrature
from conation.control.prior import ControlPrior, require_possible
from conation.core.arithmetic import Floats, log, log_sum
from conation.core.errors import InputError


def posterior(
    prior: ControlPrior,
    counts: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    pooled: bool = False,
) -> Floats:
    """The probability of each value on the prior's grid of zeta, c, chi or control (Eq. S24).

    Args:
        prior: Any prior with a grid.
        counts: How often each action gave each outcome: (actions, outcomes), or
            (environments, actions, outcomes).
        weights: The belief beforehand: (grid,). By default, equal.
        pooled: Whether the environments share one value (Fig. 2B), or each has its own (Fig. 2A).

    Returns:
        (grid,); or (environments, grid) for several environments that are not pooled.
    """
    if not prior.grid_shape:
        raise InputError(
            "A posterior needs values to choose between. Give the prior a grid, such as "
            "RewardsPrior(np.linspace(0, 1, 21), shares)."
        )
    before = 0.0 if weights is None else log(checks.grid_weights(weights, prior.grid_size))
    log_evidence = prior.log_evidence(counts)
    if pooled:
        log_evidence = log_evidence.reshape(-1, prior.grid_size).sum(0)
    return _normalised(log_evidence + before)


def size_posterior(counts: ArrayLike, c: float | None = None) -> Floats:
    """The probability that 0, 1, 2, ... outcomes are controlled, all equally likely beforehand.

    Args:
        counts: How often each action gave each outcome: (actions, outcomes), or
            (environments, actions, outcomes).
        c: The probability that a controlled outcome follows its action, as in `OutcomesPrior`. By
            default it is unknown, and uniform from chance to 1.

    Returns:
        (min(actions, outcomes) + 1,), after any axis of environments.
    """
    array = checks.counts(counts)
    actions, outcomes = array.shape[-2:]
    if c is None:
        strengths, widths = quadrature(nodes_for(int(array.sum((-2, -1)).max(initial=0))))
        grid = (1 + (outcomes - 1) * strengths) / outcomes
    else:
        grid = np.array([checks.number("c", c, 0, 1)])
        widths = np.ones(1)
    # Largest first, so that a problem that is too large is refused before any work.
    by_size = [
        log_sum(OutcomesPrior(size, grid).log_evidence(array) + np.log(widths), -1)
        for size in range(min(actions, outcomes), -1, -1)
    ]
    return _normalised(np.stack(by_size[::-1], -1))


def _normalised(logs: Floats) -> Floats:
    total = log_sum(logs, -1)
    require_possible(total)
    return np.exp(logs - total[..., None])

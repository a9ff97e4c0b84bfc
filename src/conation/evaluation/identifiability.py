"""How much the data taught about each parameter, and which pairs they cannot tell apart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from conation.inference.draws import Draws
from conation.population.population import Population

_AT_PRIOR = 0.5
_TRADE_OFF = 0.8
_DRAWS = 500
_WEAK = (
    "the data hardly move it from its prior. It needs more trials or subjects, or a response that "
    "differs more between paired and unpaired cues"
)


def identifiability(
    population: Population, draws: Draws, unmeasured: Mapping[str, str]
) -> pd.DataFrame:
    """One row a coordinate, all on the link scale.

    `group_learned` is the share of the prior's variance that the data removed from the group's
    mean; `subjects_learned` is the same for a typical subject's distance from that mean.
    `correlation` is the strongest posterior one with another coordinate, either within subjects or
    between group means. `unmeasured` has the reason for each parameter that the experiment cannot
    measure. Nor is a κ measured whose typical value stays near its prior.
    """
    coordinates = population.coordinates
    # Each coordinate's mean over subjects, as a weighted sum of the coefficients.
    averaging = population.arrays.design.mean(axis=-1)
    means = np.concatenate(draws.group)[:, : len(averaging)] @ averaging
    prior_root = np.linalg.inv(population.prior.whitening[: len(averaging), : len(averaging)])
    group_learned = 1 - means.var(axis=0) / ((averaging.T @ prior_root) ** 2).sum(axis=1)

    thinned = draws.spaced(_DRAWS)
    offsets = np.moveaxis(thinned.theta - np.moveaxis(population.mean(thinned.group), 1, 0), 0, -1)
    informed = np.array([coordinate.informed for coordinate in coordinates])
    informed = informed * (1 - draws.careless).clip(1e-6)
    variance = offsets.var(axis=-1)
    whole = (informed * (offsets**2).mean(axis=-1)).sum(axis=1)
    subjects_learned = 1 - (informed * variance).sum(axis=1) / whole

    z = (offsets - offsets.mean(axis=-1, keepdims=True)) / np.sqrt(variance + 1e-300)[..., None]
    flat = z.reshape(len(z), -1)
    within = flat @ flat.T / flat.shape[1]
    between = np.atleast_2d(np.corrcoef(means.T))
    correlation = np.where(abs(within) > abs(between), within, between)
    # A parameter's own level and slopes correlate by their coding alone.
    owners = np.array([coordinate.parameter.name for coordinate in coordinates])
    correlation *= owners[:, None] != owners
    partner = abs(correlation).argmax(axis=1)
    strongest = correlation[np.arange(len(z)), partner]
    names = np.array([coordinate.name for coordinate in coordinates])
    at_prior = group_learned < _AT_PRIOR
    weak = {
        c.parameter.name: _WEAK
        for c, stays in zip(coordinates, at_prior, strict=True)
        if stays and c.parameter.family == "kappa" and not c.is_slope
    }
    reasons = [(weak | dict(unmeasured)).get(name, "") for name in owners]
    return pd.DataFrame(
        {
            "parameter": names,
            "group_learned": group_learned.clip(0),
            "subjects_learned": subjects_learned,
            "at_prior": at_prior,
            "partner": names[partner] if len(set(owners)) > 1 else "",
            "correlation": strongest,
            "trades_off": abs(strongest) > _TRADE_OFF,
            "measured": [not reason for reason in reasons],
            "reason": pd.array([reason or None for reason in reasons], dtype="str"),
        }
    )

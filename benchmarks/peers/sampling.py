"""What the sampling peers share: their arguments, the data's layout, and the saved draws."""

import argparse
import os

import numpy as np
import pandas as pd

PARAMETERS = ("lapse", "learning_rate", "go_bias", "pavlovian_weight", "sensitivity")

# As in hbayesdm-priors.toml.
LOCATION_SD = np.array([1.0, 1.0, 10.0, 10.0, 1.0])
NORMAL_SPREAD, CAUCHY_SPREAD = 0.2, 1.0

CHAINS = min(4, os.cpu_count())
"""One for each core, since every further chain pays for another warm-up."""


def arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("table")
    parser.add_argument("out", help="a .npz file for the draws")
    parser.add_argument("--draws", type=int, default=4000, help="over all chains")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def by_cue(path):
    """Go, no-go and reward, each (visits, cues, subjects), padded with zeros.

    Cues are learned independently, so a scan can take all four at each step.
    """
    table = pd.read_csv(path, usecols=["subject", "trial", "cue", "action", "reward"])
    table = table.sort_values(["subject", "trial"])
    visit = table.groupby(["subject", "cue"]).cumcount().to_numpy()
    place = visit, pd.factorize(table["cue"])[0], pd.factorize(table["subject"])[0]
    arrays = np.zeros((3, *(index.max() + 1 for index in place)))
    columns = table["action"] == "go", table["action"] == "nogo", table["reward"].fillna(0)
    for array, column in zip(arrays, columns, strict=True):
        array[place] = column
    return arrays


def natural(theta, logistic, exp):
    """From the link scale, with parameters on the first axis. The probit is Stan's Phi_approx."""
    lapse, rate = (logistic(0.07056 * x**3 + 1.5976 * x) for x in (theta[0], theta[1]))
    return lapse, rate, theta[2], theta[3], exp(theta[4])


def save(path, location, narrow, wide, z):
    """Draws of shape (chains, draws, ...), under the names that conation's posterior uses."""
    spread = np.concatenate([narrow[..., :2], wide, narrow[..., 2:]], axis=-1)
    location, spread = np.moveaxis(location, 2, 0), np.moveaxis(spread, 2, 0)
    theta = location[..., None] + spread[..., None] * np.moveaxis(z, 2, 0)
    links = (lambda x: 1 / (1 + np.exp(-x))), np.exp
    parts = {"": natural(theta, *links), ".location": natural(location, *links), ".spread": spread}
    np.savez(
        path, **{name + end: parts[end][i] for end in parts for i, name in enumerate(PARAMETERS)}
    )

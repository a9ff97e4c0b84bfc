"""Whether κ is told from a motor effect, in simulated studies with each kind of response.

    python benchmarks/wanting.py [--repeats 200] [--kappa 1 0.5] [--only RESPONSE ...]

The rats are simulated here in NumPy, apart from conation's own simulator, and fitted by the quick
method with no setting but the family. In every study the drug lowers all responding. Exits 1 if
a κ of 1 is called changed in over 8% of studies, or if a κ of 0.5 is found in under 85%, or is
covered in under 90% or over 99%.
"""

import argparse
import logging
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from measuring import heading, row
from scipy.special import expit

import conation

RESPONSES = {
    "normal": ("normal", lambda x, rng: rng.normal(1 + 2 * x, 0.6)),
    "count": ("count", lambda x, rng: rng.poisson(rng.gamma(3, np.exp(1.5 + 1.2 * x) / 3))),
    "poisson": ("poisson", lambda x, rng: rng.poisson(np.exp(1 + 1.2 * x))),
    "student": ("student", lambda x, rng: 1 + 2 * x + 0.5 * rng.standard_t(3, x.shape)),
    "binary": ("binary", lambda x, rng: 1 * (rng.random(x.shape) < expit(-1 + 3 * x))),
    "latency": ("latency", lambda x, rng: np.exp(rng.normal(2 - 1.5 * x, 0.6)).clip(max=10)),
    "rating": ("normal", lambda x, rng: rng.normal(25 + 70 * x, 18).round().clip(0, 100)),
}
"""The family to fit, and responses to a drive that is 0 with no wanting and about 1 with it."""


def study(response, kappa, rng, rats=24, pretraining=0.0):
    """60 trials of training and then 40 probes under the drug, half of each with the paired cue."""

    def each(location, spread):
        return rng.normal(location, spread, (rats, 1))

    paired = np.arange(100) % 2 == 0
    drug = np.arange(100) >= 60
    rewarded = paired & ~drug
    unlearned = (1 - pretraining) * (1 - expit(each(-1, 0.5))) ** (rewarded.cumsum() - rewarded)
    wanting = paired * (1 - unlearned) * np.where(drug, kappa * np.exp(each(0, 0.2)), 1)
    drive = each(0, 0.15) + np.exp(each(0, 0.2)) * wanting + drug * each(-0.35, 0.12)
    columns = {
        "subject": np.arange(rats)[:, None],
        "cue": np.where(paired, "lever", "control"),
        "state": np.where(drug, "drug", "vehicle"),
        "probe": drug,
        "outcome": np.where(rewarded, "pellet", ""),
        "reward": 1 * rewarded,
        "response": RESPONSES[response][1](drive, rng),
    } | ({"cutoff": 10} if response == "latency" else {})
    arrays = np.broadcast_arrays(*columns.values())
    return pd.DataFrame({name: own.ravel() for name, own in zip(columns, arrays, strict=True)})


def replicate(response, kappa, seed):
    """Whether κ's interval excludes 1, whether it covers the truth, and whether all went well."""
    table = study(response, kappa, np.random.default_rng([seed, *response.encode()]))
    # A count of 99 can happen, and would be asked about as a code for "not recorded".
    trials = conation.read_trials(table, accept="response")
    option = {"response": RESPONSES[response][0]}
    with warnings.catch_warnings(action="ignore", category=conation.ConvergenceWarning):
        fit = conation.fit(trials, "salience", option=option, method="laplace", seed=seed)
    found = fit.group.set_index(["parameter", "term"]).loc["kappa[drug:pellet]", "location"]
    sound = fit.converged and fit.identifiability["measured"].all()
    return not found["lower"] < 1 < found["upper"], found["lower"] < kappa < found["upper"], sound


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--kappa", type=float, nargs="+", default=[1, 0.5])
    parser.add_argument("--only", nargs="+", choices=RESPONSES, default=list(RESPONSES))
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    passed = True
    heading(
        "κ beside a motor effect", "Response", "κ", "Found", "Covered", "Converged and measured"
    )
    spawn = get_context("spawn")
    with ProcessPoolExecutor(given.workers, spawn, logging.disable, [logging.INFO]) as pool:
        for kappa in given.kappa:
            for response in given.only:
                results = pool.map(partial(replicate, response, kappa), range(given.repeats))
                found, covered, sound = np.mean(list(results), axis=0)
                row(response, kappa, f"{found:.1%}", f"{covered:.1%}", f"{sound:.1%}")
                passed &= found <= 0.08 if kappa == 1 else found >= 0.85 and 0.9 <= covered <= 0.99
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()

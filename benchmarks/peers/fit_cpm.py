"""`gonogo` by empirical Bayes in cpm-toolbox, with the trial loop and the loss compiled by Numba.

python fit_cpm.py TABLE [TABLE ...]

Prints a line of JSON for each table: the fitting call's `wall` and `cpu` seconds, with reading and
compilation left out, its `iterations`, and each parameter's group `location` on the natural scale.
Empirical Bayes has no prior on the group, so hBayesDM's links are all that carries over.
"""

import json
import sys
import time

import numba
import numpy as np
import pandas as pd
from cpm.generators import Parameters, SessionWrapper, Value
from cpm.hierarchical import EmpiricalBayes
from cpm.optimisation import FminBound
from sampling import PARAMETERS, natural
from scipy.special import expit

START = (-1.0, -0.5, 0.0, 0.0, 1.0)
"""On the link scale: a lapse of 0.16, a learning rate of 0.31 and a sensitivity of 2.7."""

TOLERANCE = 1e-3
"""On the change in log evidence, for each subject. cpm's own 1e-6 in all takes far longer."""


@numba.njit(cache=True)
def chances_of_go(lapse, rate, bias, weight, sensitivity, cues, actions, rewards):
    q, value, chances = np.zeros((cues.max() + 1, 2)), np.zeros(cues.max() + 1), np.empty(len(cues))
    for trial, cue in enumerate(cues):
        drive = q[cue, 1] - q[cue, 0] + bias + weight * value[cue]
        chances[trial] = (1 - lapse) / (1 + np.exp(-drive)) + lapse / 2
        worth = sensitivity * rewards[trial]
        q[cue, actions[trial]] += rate * (worth - q[cue, actions[trial]])
        value[cue] += rate * (worth - value[cue])
    return chances


@numba.njit(cache=True)
def loss(predicted, observed):
    total = 0.0
    for chance, went in zip(predicted.ravel(), observed.ravel()):  # noqa: B905
        total -= np.log(chance if went else 1 - chance)
    return total


def session(parameters, data):
    values = natural([float(parameters[name].value) for name in PARAMETERS], expit, np.exp)
    return {"dependent": chances_of_go(*values, data["cue"], data["observed"], data["reward"])}


def read(path):
    table = pd.read_csv(path, usecols=["subject", "trial", "cue", "action", "reward"])
    table = table.sort_values(["subject", "trial"])
    return pd.DataFrame(
        {
            "ppt": pd.factorize(table["subject"])[0],
            "cue": pd.factorize(table["cue"])[0],
            "observed": (table["action"] == "go").to_numpy(int),
            "reward": table["reward"].fillna(0).to_numpy(float),
        }
    )


def fit(table, iterations=100):
    """One chain, with one start a subject at the group's mean. `parallel=True` is slower."""
    parameters = {
        name: Value(start, lower=-6, upper=6, prior="norm", args={"mean": start, "sd": 1})
        for name, start in zip(PARAMETERS, START, strict=True)
    }
    model = SessionWrapper(session, table[table["ppt"] == 0], Parameters(**parameters))
    optimiser = FminBound(
        model,
        table.groupby("ppt"),
        minimisation=loss,
        prior=True,
        hessian="finite_differences",
        approx_grad=True,
        factr=1e9,
    )
    tolerance = TOLERANCE * table["ppt"].nunique()
    bayes = EmpiricalBayes(
        optimiser,
        iteration=iterations,
        tolerance=tolerance,
        chain=1,
        quiet=True,
        start="prior_mean",
    )
    bayes.optimise()
    return bayes.output[0]


def main():
    for index, path in enumerate(sys.argv[1:]):
        table = read(path)
        if index == 0:
            fit(table[table["ppt"] == 0], iterations=1)  # Loads the compiled code.
        wall, cpu = time.perf_counter(), time.process_time()
        found = fit(table)
        times = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
        means = [found["hyperparameters"][name]["mean"] for name in PARAMETERS]
        location = dict(zip(PARAMETERS, natural(means, expit, np.exp), strict=True))
        result = {"table": path, **times, "iterations": len(found["lme"]), "location": location}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()

"""What each step of the inference buys: the same simulated studies, fitted without it.

python benchmarks/ablation.py [--seeds 2] [--only MODEL ...]

For NUTS a cell is the CPU seconds to converge with compiled code cached, then the divergences, both
summed over seeds. † marks a fit that had not converged by the cap. For the quick method it is the
largest shift of a group mean from NUTS's, in NUTS's SDs, then the narrowest interval over NUTS's.
"""

import argparse
import logging
import time
import warnings
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from measuring import heading, row

import conation
from conation.inference import approximation, estimate, quick, sampling
from conation.inference.nuts import Whitening
from conation.inference.reweighting import Reweighted
from conation.inference.sites import Sites
from conation.population.population import Population

STUDIES = {
    "gonogo": ("gonogo", 40),
    "salience": ("satiety", 20),
    "arbitration": ("gonogo", 10),
    "control-dirichlet": ("vending", 10),
}
MAX_DRAWS = 8000


def one_start(population, all_starts=Population.starting_points):
    return all_starts(population)[:1]


def newton_alone(likelihood, rng):
    """Sites from modes and curvatures. The sample serves only for the evidence."""
    marginal, mode = approximation.joint_mode(likelihood, one_start(likelihood.population)[0])
    proposal = approximation.Mixture.of(marginal.given(mode))
    sample = approximation.importance_sample(likelihood, proposal, 256, rng)
    return approximation.Approximation(marginal, mode, proposal, sample, True)


def non_centred(marginal, mode, around=Whitening.around):
    """Empty sites give the usual non-centred form. The group stays whitened."""
    empty = marginal._replace(sites=Sites(*map(np.zeros_like, marginal.sites)))
    return around(marginal, mode)._replace(marginal=empty)


def by_sites(reweighted, groups):
    return reweighted._marginal.log_density(groups)


NO_MIXTURE = [(approximation, "_MOST_LOW_ESS", 1), (sampling, "_MOST_AUTOCORRELATION", np.inf)]
SHARED = {
    "Nothing": [],
    "The second and third starts": [(Population, "starting_points", one_start)],
    "Importance sampling": [(estimate, "approximate", newton_alone)],
}
WITHOUT = {
    "nuts": SHARED
    | {
        "Whitening by the sites": [(Whitening, "around", non_centred)],
        "Mixtures and jumps": NO_MIXTURE,
        "The restart": [NO_MIXTURE[1], (sampling, "_MOST_DIVERGENT", 1)],
        "The early U-turn": [(sampling, "_ANTITHETIC", np.inf)],
    },
    "laplace": SHARED
    | {
        "Mixtures": NO_MIXTURE,
        "Reweighting": [(Reweighted, "log_density", by_sites)],
        "Further passes": [(quick, "_PASSES", 1)],
    },
}


def fitted(table, model, method, seed, changes=(), max_draws=MAX_DRAWS):
    """The fit, and its CPU seconds."""
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        start = time.process_time()
        fit = conation.fit(table, model, method=method, seed=seed, max_draws=max_draws)
        return fit, time.process_time() - start


def cost(runs, _):
    divergences = sum(
        facts["divergences"] for fit, _ in runs for facts in fit.run["models"].values()
    )
    marks = "†" * sum(not fit.converged for fit, _ in runs)
    return f"{sum(seconds for _, seconds in runs):.0f} s{marks}, {divergences}"


def error(runs, references):
    shifts = []
    widths = []
    for (fit, _), (exact, _) in zip(runs, references, strict=True):
        ours = fit.group
        shifts += list(abs(ours["mean"] - exact.group["mean"]) / exact.group["sd"])
        widths += list((ours["upper"] - ours["lower"]) / exact.group.eval("upper - lower"))
    return f"{max(shifts):.2f}, {min(widths):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    given = parser.parse_args()
    logging.getLogger("conation").setLevel("WARNING")
    warnings.simplefilter("ignore", conation.ConvergenceWarning)
    tables = {}
    for model in given.only:
        design, subjects = STUDIES[model]
        tables[model] = [
            conation.simulate(design, model, subjects, seed=seed) for seed in range(given.seeds)
        ]
        for share in -1, 1:  # To compile the sampler, with jumps and without.
            changes = [(approximation, "_MOST_LOW_ESS", share)]
            fitted(tables[model][0], model, "nuts", 0, changes, max_draws=100)
    references = {}
    for method, describe in ("nuts", cost), ("laplace", error):
        heading(method, "Without", *(f"`{model}`" for model in tables))
        for layer, changes in WITHOUT[method].items():
            cells = []
            for model, own in tables.items():
                runs = [fitted(table, model, method, k, changes) for k, table in enumerate(own)]
                cells.append(describe(runs, references.setdefault(model, runs)))
            row(layer, *cells)


if __name__ == "__main__":
    main()

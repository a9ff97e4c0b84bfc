"""Time fits on the CPU and on a GPU: python benchmarks/devices.py [--device gpu] [--subjects 30].

Each fit has a process of its own: first with no compiled code on disk (cold), then with it (warm).
The time is that of `conation.fit`, with JAX's start-up. To match the manual, run under
`taskset -c 0,1`. With --agreement, it instead compares each model's log-likelihood on the two.
"""

import argparse
import itertools
import logging
import multiprocessing
import os
import tempfile
import time

import conation

DESIGNS = {"salience": "satiety", "gonogo": "gonogo", "control-rewards": "helplessness"}


def time_fit(trials, model, method, device):
    logging.getLogger("conation").setLevel("WARNING")
    fit = conation.fit
    start = time.perf_counter()
    result = fit(trials, model, method=method, device=device)
    return time.perf_counter() - start, result.converged, result.group["mean"].iloc[0]


def time_fits(chosen):
    print("model, subjects, rows, method, device, cache, seconds, converged, first estimate")
    for subjects, model in itertools.product(chosen.subjects, chosen.model):
        trials = conation.simulate(DESIGNS[model], model, subjects)
        for method, device in itertools.product(chosen.method, chosen.device):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["XDG_CACHE_HOME"] = folder
                for cache in "cold", "warm":
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        seconds, *rest = pool.apply(time_fit, (trials, model, method, device))
                    case = model, subjects, len(trials), method, device, cache
                    print(*case, f"{seconds:.1f}", *rest, sep=", ", flush=True)


def compare_log_likelihoods():
    from conation.catalogue.builtin import MODELS
    from conation.core.devices import running_on

    logging.getLogger("conation").setLevel("ERROR")
    print("model, rows, largest difference in a row's log-likelihood")
    for name, model in MODELS.items():
        design = "gonogo" if model.choice else "satiety"
        if name.startswith("control"):
            design = "vending" if name == "control-rewards" else "vending-unveiled"
        trials = conation.simulate(design, name, 8)
        on_cpu = conation.replay(trials, name)["log_likelihood"]
        with running_on("gpu"):
            on_gpu = conation.replay(trials, name)["log_likelihood"]
        difference = (on_gpu - on_cpu).abs().max() if on_gpu.isna().equals(on_cpu.isna()) else "NaN"
        print(name, on_cpu.count(), difference, sep=", ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--subjects", nargs="+", type=int, default=[30, 1000])
    parser.add_argument("--method", nargs="+", default=["laplace", "nuts"])
    parser.add_argument("--device", nargs="+", default=["cpu", "gpu"])
    parser.add_argument("--agreement", action="store_true")
    arguments = parser.parse_args()
    if arguments.agreement:
        compare_log_likelihoods()
    else:
        time_fits(arguments)

"""Hierarchical fits of `gonogo` beside NumPyro, PyMC with nutpie, and cpm-toolbox.

python benchmarks/fitting.py                      everything, on freshly simulated data
python benchmarks/fitting.py --part nuts --subjects 10 --tool conation numpyro
python benchmarks/fitting.py trials.csv           a table of subject, trial, cue, action, reward

The peers are installed on first use, in the user's cache folder. They are in benchmarks/peers.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

import peers
from measuring import CONATION, checked, heading, in_fresh_process, row, run, write_bytecode

DRAWS, MIN_ESS = 4000, 1500
SAMPLERS = ("conation", "numpyro", "pymc")
SIZES = {"nuts": (10, 100), "laplace": (100,), "growth": (100, 1000)}
RESULTS_WRITTEN = (0, 3)
LOCATIONS = "go_bias, lapse, learning_rate, pavlovian_weight, sensitivity"

# Has XLA compile each of NumPyro's scans as one kernel, as conation does, which halves the cost of
# a gradient. `--tool numpyro-stock` is the same model without it.
ONE_KERNEL = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536000"

LAPLACE_CALL = """
import json, sys, time, conation, pandas
table = pandas.read_csv(sys.argv[1], dtype={"subject": str})
for _ in range(2):
    wall, cpu = time.perf_counter(), time.process_time()
    fit = conation.fit(table, "gonogo", method="laplace", settings=sys.argv[2])
    times = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
location = fit.group.query("term == 'location'").set_index("parameter")["mean"].to_dict()
print(json.dumps(times | {"location": location}))
"""


def write_simulated(path, subjects, seed):
    import conation

    table = conation.simulate("gonogo", "gonogo", subjects=subjects, seed=seed)
    table[["subject", "trial", "cue", "action", "reward"]].to_csv(path, index=False)


def summarise(path):
    """The smallest bulk ESS, its parameter, the largest R-hat and the group's mean locations."""
    import numpy as np
    import xarray

    from conation.inference.diagnostics import diagnose

    if path.suffix == ".nc":
        draws = {k: v.values for k, v in xarray.load_dataset(path, group="posterior").items()}
    else:
        draws = dict(np.load(path))
    found = {name: diagnose(np.atleast_3d(values)) for name, values in draws.items()}
    slowest = min(found, key=lambda name: found[name][0].min())
    location = {
        name.removesuffix(".location"): float(values.mean())
        for name, values in draws.items()
        if name.endswith(".location")
    }
    rhat = max(diagnosis[1].max() for diagnosis in found.values())
    return float(found[slowest][0].min()), slowest, float(rhat), location


def listed(location):
    return ", ".join(f"{location[name]:.3g}" for name in sorted(location))


def our_fit(table, out, *flags):
    common = ["--model", "gonogo", "--no-report", "--settings", peers.PRIORS, "--out", out]
    return [CONATION, "fit", table, *common, *flags]


def caches_in(folder):
    """Variables that send every tool's compiled code to one folder."""
    return {
        "XDG_CACHE_HOME": folder,
        "NUMBA_CACHE_DIR": folder / "numba",
        "PYTENSOR_FLAGS": f"base_compiledir={folder / 'pytensor'}",
    }


def new_folder(given):
    return Path(tempfile.mkdtemp(dir=given.scratch))


def sample(tool, table, given):
    """With nothing compiled. Prints the tool's row, and returns its score or the bound on it."""
    folder = new_folder(given)
    if tool == "conation":
        saved = folder / "fit" / "posterior.nc"
        command = our_fit(table, saved.parent, "--min-ess", MIN_ESS)
    else:
        saved = folder / "draws.npz"
        command = [*peers.command(tool.removesuffix("-stock")), table, saved, "--draws", DRAWS]
    flags = {"XLA_FLAGS": ONE_KERNEL if tool == "numpyro" else ""}
    used = run([*command, "--seed", given.seed], given.limit, **caches_in(folder), **flags)
    costs = f"{used.cpu:.1f}", f"{used.wall:.1f}", f"{used.megabytes:,.0f}"
    if used.code is None and tool != "conation":
        row(tool, f"under {DRAWS / used.cpu:.1f}", *costs, "not finished", "", "")
        return DRAWS / used.cpu, False
    checked(used, RESULTS_WRITTEN)
    ess, slowest, rhat, location = in_fresh_process(summarise, saved)
    score = ess / used.cpu
    row(tool, f"{score:.1f}", *costs, f"{ess:,.0f} ({slowest})", f"{rhat:.3f}", listed(location))
    return score, True


def nuts(tables, given):
    """A peer that is stopped has a bound: each of its draws counts as an independent one."""
    for label, table in tables.items():
        columns = "ESS per CPU s", "CPU s", "Wall s", "MB", "Smallest bulk ESS", "R-hat", LOCATIONS
        heading(f"NUTS, whole process, nothing compiled: {label}", "Tool", *columns)
        scores = {tool: sample(tool, table, given) for tool in given.tool}
        ours, _ = scores.pop("conation", (None, None))
        for tool, (score, finished) in scores.items() if ours else ():
            bound = "" if finished else "more than "
            print(f"\nconation scores {bound}{ours / score:.1f} times {tool}'s.", flush=True)


def last_json(used):
    lines = checked(used).output.splitlines()
    return json.loads([line for line in lines if line.startswith("{")][-1])


def laplace(tables, given):
    """Our call is the second in its process; cpm's follows a short one. Neither reads a file."""
    caches = caches_in(new_folder(given))
    small = simulated(2, given)
    checked(run([*peers.command("cpm"), small], **caches))
    for label, table in tables.items():
        columns = "Process, wall s", "CPU s", "MB", "Call, wall s", "CPU s", LOCATIONS
        heading(f"Laplace and empirical Bayes, compiled code cached: {label}", "Tool", *columns)
        call = last_json(run([sys.executable, "-c", LAPLACE_CALL, table, peers.PRIORS], **caches))
        command = our_fit(table, new_folder(given) / "fit", "--method", "laplace")
        ours = show_laplace("conation", checked(run(command, **caches), RESULTS_WRITTEN), call)
        used = run([*peers.command("cpm"), table], given.limit, **caches)
        theirs = show_laplace("cpm", used, last_json(used))
        ratios = [f"{a / b:.1f}×" for a, b in zip(theirs, ours, strict=True)]
        row("cpm over conation", *ratios[:2], "", *ratios[2:], "")


def show_laplace(name, used, call):
    times = used.wall, used.cpu, call["wall"], call["cpu"]
    cells = [f"{seconds:.2f}" for seconds in times]
    row(name, *cells[:2], f"{used.megabytes:,.0f}", *cells[2:], listed(call["location"]))
    return times


def growth(tables, given):
    columns = "Wall s", "CPU s", "MB", "Converged", "Wall and CPU, over the first row's"
    heading("conation's NUTS to the default ESS, nothing compiled", "Table", *columns)
    first = None
    for label, table in tables.items():
        folder = new_folder(given)
        command = our_fit(table, folder / "fit", "--seed", given.seed)
        used = checked(run(command, 4 * given.limit, **caches_in(folder)), RESULTS_WRITTEN)
        first = first or used
        costs = f"{used.wall:.1f}", f"{used.cpu:.1f}", f"{used.megabytes:,.0f}"
        ratios = f"{used.wall / first.wall:.1f}×, {used.cpu / first.cpu:.1f}×"
        row(label, *costs, "no" if used.code else "yes", ratios)


def simulated(subjects, given):
    path = Path(given.scratch, f"{subjects}.csv")
    if not path.exists():
        in_fresh_process(write_simulated, path, subjects, given.seed)
    return path


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", help="in place of simulated data")
    parser.add_argument("--part", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--subjects", nargs="+", type=int, help="in place of each part's sizes")
    parser.add_argument("--tool", nargs="+", choices=[*SAMPLERS, "numpyro-stock"], default=SAMPLERS)
    parser.add_argument("--limit", type=float, default=240, help="wall seconds for one fit")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: new")
    return parser.parse_args()


def main():
    given = arguments()
    write_bytecode()
    print(f"Seed {given.seed}.")
    with tempfile.TemporaryDirectory() as given.scratch:
        for part in given.part:
            tables = {path: path for path in given.tables} or {
                f"{subjects:,} simulated subjects": simulated(subjects, given)
                for subjects in given.subjects or SIZES[part]
            }
            {"nuts": nuts, "laplace": laplace, "growth": growth}[part](tables, given)


if __name__ == "__main__":
    main()

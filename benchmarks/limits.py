"""Each stated limit, tried at its size and just past it, under caps on memory and time.

python benchmarks/limits.py [--only REGEX] [--gigabytes 12] [--seconds 600]

At the limit a job must finish, and past it the refusal must be an `InputError`. Each runs in a new
process, whose data segment is capped (on Linux). Times leave out making the data, which are random.
"""

import argparse
import re
import resource
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from measuring import heading, row, run

CASES = {}


def case(name, limit, past=None):
    """The function takes a size and a scratch folder, and returns the call to time."""

    def add(function):
        CASES[name] = function, limit, past or limit + 1
        return function

    return add


def table(subjects, trials, **levels):
    """Every level of each named column occurs, and there are rewards and responses."""
    import numpy as np
    import pandas as pd

    rng, rows = np.random.default_rng(0), subjects * trials
    frame = pd.DataFrame({"subject": np.arange(subjects, dtype=np.int32).repeat(trials)})
    for name, count in levels.items():
        frame[name] = rng.permutation(np.arange(rows, dtype=np.int32) % count) + 1
    frame["reward"] = frame["outcome"] if "outcome" in frame else rng.integers(0, 2, rows, np.int8)
    if "action" not in frame:
        frame["response"] = rng.integers(0, 9, rows, np.int8)
    if "outcome" in frame:
        frame["outcome"] = "o" + frame["outcome"].astype(str)
    return frame


def call(function, *arguments, **settings):
    import conation

    return partial(getattr(conation, function), *arguments, **settings)


def quick(frame, model, **settings):
    return call("fit", frame, model, method="laplace", **settings)


def saved(frame, folder):
    import pyarrow.csv

    pyarrow.csv.write_csv(pyarrow.table(frame), folder / "trials.csv")
    return folder / "trials.csv"


def design(trials):
    from conation.tasks import parse_design

    phase = f'phases.training.trials = ["{trials} tone > 50% food"]'
    return parse_design(f'format = 1\ncues = ["tone"]\noutcomes.food = 1\n{phase}')


@case("Rows of a CSV file, read", 50_000_000, 50_001_000)
def _(size, folder):
    from conation.files.trial_table import read_trials

    return partial(read_trials, saved(table(size // 1000, 1000, cue=2), folder))


@case("Columns of a CSV file, replayed", 5_000)
def _(size, folder):
    frame = table(10, 100, cue=2, **{f"note{number}": 3 for number in range(size - 4)})
    return call("replay", saved(frame, folder), "cached")


@case("Rows, replayed", 20_000_000, 20_001_000)
def _(size, folder):
    return call("replay", table(size // 1024, 1024, cue=2), "cached")


@case("Subjects, replayed", 100_000)
def _(size, folder):
    return call("replay", table(size, 20, cue=2), "cached")


@case("Cues, replayed", 2_000)
def _(size, folder):
    return call("replay", table(50, 400, cue=size), "cached")


@case("States, replayed", 1_000)
def _(size, folder):
    return call("replay", table(50, 400, cue=2, state=size), "cached", reference_state="1")


@case("Actions, replayed", 1_000)
def _(size, folder):
    return call("replay", table(50, 400, action=size), "q-learning")


@case("Named outcomes, replayed", 2_000)
def _(size, folder):
    return call("replay", table(50, 400, action=2, outcome=size), "q-learning")


@case("Subjects, simulated", 100_000)
def _(size, folder):
    return call("simulate", design(20), "salience", size)


@case("Rows, simulated", 20_000_000, 20_001_000)
def _(size, folder):
    return call("simulate", design(1024), "salience", size // 1024)


@case("Rows of one subject, simulated", 1_000_000)
def _(size, folder):
    return lambda: call("simulate", design(size), "salience", 2)()


@case("Subjects times parameters, fitted", 30_000, 30_006)
def _(size, folder):
    return quick(call("simulate", "satiety", "salience", size // 6)(), "salience")


@case("Values of κ, fitted", 24)
def _(size, folder):
    return quick(table(20, 400, cue=4, state=2, outcome=size), "salience", reference_state="1")


@case("Terms of a formula within subjects, fitted", 16)
def _(size, folder):
    terms = {f"x{number}": 2 for number in range(size)}
    return quick(table(20, 400, cue=2, **terms), "cached", formula=f"gain ~ {' + '.join(terms)}")


@case("Cues that lookahead searches, replayed", 32)
def _(size, folder):
    frame = table(20, 400, cue=size)
    return call("replay", frame.assign(trial=frame.index // 2, step=frame.index % 2), "lookahead")


@case("Actions of a control model, replayed", 16)
def _(size, folder):
    return call("replay", table(10, 50, action=size, outcome=4), "control-rewards")


@case("Outcomes of a control model, replayed", 16)
def _(size, folder):
    return call("replay", table(10, 50, action=4, outcome=size), "control-rewards")


@case("Cues of a control model, replayed", 16)
def _(size, folder):
    return call("replay", table(20, 200, action=2, outcome=2, cue=size), "control-rewards")


@case("Rows of a control model, replayed", 500_000, 5_000_000)
def _(size, folder):
    frame = table(size // 1000, 1000, action=4, outcome=5)
    return call("replay", frame.assign(environment=frame.index // 5), "control-rewards")


def planning(actions, outcomes, tried, depth, folder):
    import numpy as np

    from conation.control import RewardsPrior, q_values, shares_of

    prior = RewardsPrior(np.linspace(0, 1, 21), shares_of(range(outcomes)))
    counts = tried * np.eye(actions, outcomes, dtype=int)
    return partial(q_values, prior, counts, range(outcomes), depth)


case("Depth of a plan, 4 × 5, no action tried", 11)(partial(planning, 4, 5, 0))
case("Depth of a plan, 8 × 10, every action tried", 3)(partial(planning, 8, 10, 1))


def attempt(name, size, gigabytes):
    """In the child. Its last line gives the outcome and the time."""
    from conation import InputError

    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 2**30),) * 2)
    with tempfile.TemporaryDirectory() as folder:
        job = CASES[name][0](size, Path(folder))
        start, outcome = time.perf_counter(), "done"
        try:
            job()
        except InputError as error:
            outcome = "refused"
            print(error)
        print(f"{outcome} in {time.perf_counter() - start:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", metavar="REGEX", default="")
    parser.add_argument("--gigabytes", type=float, default=12)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        return attempt(given.child[0], int(given.child[1]), given.gigabytes)
    heading("Limits", "Limit", "Size", "At it", "Peak MB", "Past it")
    failures = []
    for name in filter(re.compile(given.only).search, CASES):
        _, *sizes = CASES[name]
        command = [sys.executable, __file__, "--gigabytes", given.gigabytes, "--child", name]
        uses = [run([*command, size], given.seconds) for size in sizes]
        ends = [use.output.splitlines()[-1] if use.code == 0 else "failed" for use in uses]
        row(name, f"{sizes[0]:,}", ends[0], f"{uses[0].megabytes:,.0f}", ends[1])
        for use, end, expected in zip(uses, ends, ("done", "refused"), strict=True):
            if not end.startswith(expected):
                failures.append(f"- {name}, not {expected}: {use.output.strip()[-400:]}")
    return sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

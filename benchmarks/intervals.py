"""The quick method's answers beside NUTS's, on simulated studies.

python benchmarks/intervals.py [--seed 0] [--subjects 20]

A width is that of a 95% interval over NUTS's; for subjects, the median of each parameter. A shift
is the distance between the two means in NUTS's SDs; for subjects, its root mean square.
"""

import argparse
import time

from measuring import heading, row

import conation

STUDIES = [
    ("satiety", "salience"),
    ("serial-cues", "salience"),
    ("gonogo", "gonogo"),
    ("gonogo", "arbitration"),
    ("vending", "control-dirichlet"),
    ("vending", "control-entropy"),
    ("control-notions", "control-rewards"),
]


def compared(quick, exact):
    width = (quick["upper"] - quick["lower"]) / (exact["upper"] - exact["lower"])
    squared = ((quick["mean"] - exact["mean"]) / exact["sd"]) ** 2
    by = quick["parameter"] if "subject" in quick else quick.index
    width, shift = width.groupby(by).median(), squared.groupby(by).mean() ** 0.5
    return f"{width.min():.2f} to {width.max():.2f}", f"{shift.max():.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--subjects", type=int, default=20)
    given = parser.parse_args()
    columns = "Group widths", "Largest shift", "Subjects' widths", "Largest shift", "Seconds"
    heading("The quick method beside NUTS", "Model, design", *columns)
    for design, model in STUDIES:
        table = conation.simulate(design, model, given.subjects, seed=given.seed)
        fits, seconds = [], []
        for method in "laplace", "nuts":
            start = time.perf_counter()
            fits.append(conation.fit(table, model, method=method))
            seconds.append(f"{time.perf_counter() - start:.0f}{'' if fits[-1].converged else ' †'}")
        group, subjects = ([getattr(fit, part) for fit in fits] for part in ("group", "subjects"))
        row(f"`{model}`, `{design}`", *compared(*group), *compared(*subjects), " / ".join(seconds))


if __name__ == "__main__":
    main()

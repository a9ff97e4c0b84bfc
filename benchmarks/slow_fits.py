"""The default fits that take longest: real data, and simulated studies with hard posteriors.

python benchmarks/slow_fits.py --data FOLDER [--only NAME ...] [--limit 240] [--source SRC]

FOLDER holds the public data sets of docs/real-data.md, each in a folder of its own. Every fit is a
whole command with seed 0, no report and nothing compiled beforehand. `--source` times another
checkout's `src` in place of the installed package, on the same tables.
"""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import CONATION, checked, heading, row, run

# A name, then a file or a design with its subjects, then the model.
FITS = {
    "satiety": ("satiety-pool2022/trials.csv", "salience"),
    "revaluation": (("revaluation", 80), "lookahead"),
    "reversal": ("reversal-zorowitz2023/trials.csv.gz", "q-learning"),
    "vending": (("vending", 50), "control-rewards"),
    "helplessness": (("helplessness", 24), "control-rewards"),
    "bandit": ("bandit-guan2020/trials.csv", "control-rewards"),
    "guitartmasip": ("gonogo-guitartmasip2012/trials.csv", "arbitration"),
    "dorfman": ("gonogo-dorfman2019/trials.csv", "motivated-control"),
}


def table_of(name, data, folder):
    """The table of one of `FITS`, simulated into `folder` if it is not real."""
    source, model = FITS[name]
    if isinstance(source, str):
        return data / source
    design, subjects = source
    out = folder / f"{name}-table"
    flags = ["--model", model, "--subjects", subjects, "--out", out, "--no-report"]
    checked(run([CONATION, "simulate", design, *flags]))
    return out / "trials.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=FITS, default=FITS)
    parser.add_argument("--limit", type=float, default=240)
    parser.add_argument("--source", type=Path)
    given = parser.parse_args()
    source = {"PYTHONPATH": given.source.resolve()} if given.source else {}
    heading("Default fits", "Data", "Model", "Seconds", "CPU seconds", "Draws", "Converged", "MB")
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only:
            folder = Path(scratch) / name
            folder.mkdir()
            model = FITS[name][1]
            table = table_of(name, given.data, folder)
            flags = ["--model", model, "--out", folder / "fit", "--no-report"]
            command = [CONATION, "fit", table, *flags]
            usage = run(command, given.limit, XDG_CACHE_HOME=folder / "cache", **source)
            if usage.code is None:
                row(name, model, f"over {given.limit:.0f}", "", "", "", f"{usage.megabytes:.0f}")
                continue
            checked(usage, codes=(0, 3))
            facts = json.loads((folder / "fit/run.json").read_text())["models"][model]
            times = f"{usage.wall:.0f}", f"{usage.cpu:.0f}"
            row(
                name,
                model,
                *times,
                f"{facts['draws']:,}",
                facts["converged"],
                f"{usage.megabytes:.0f}",
            )


if __name__ == "__main__":
    main()

"""Every command and every model: API and command line, cold and warm, small and ten times larger.

python benchmarks/commands.py                    the usual passes of each job
python benchmarks/commands.py --full             every pass of every job
python benchmarks/commands.py --only "^fit" --skip control --pass api api-10x
python benchmarks/commands.py --list

Cold is a new process with an empty compilation cache, imports included. Warm is, on the command
line, a new process with that cache filled; in the API it is a second call in the same process.
Times are wall seconds. All data are simulated.
"""

import argparse
import json
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from measuring import CONATION, heading, row, run, write_bytecode

PASSES = ("cli", "cli-10x", "api", "api-10x")
SUBJECTS = 8


class Simulated(NamedTuple):
    """Stands for a file: "trials", "parameters", "spikes" or "events"."""

    design: str
    model: str
    kind: str = "trials"


class Job(NamedTuple):
    """`arguments` are the function's; `subjects` and simulated files grow in the 10x passes."""

    name: str
    arguments: dict
    usual: tuple[str, ...] = ("cli", "api-10x")

    @property
    def command(self):
        return self.name.split()[0]

    def allows(self, chosen):
        grows = "subjects" in self.arguments or Simulated in map(type, self.arguments.values())
        called = not self.command.startswith("-")
        return (grows or not chosen.endswith("10x")) and (called or chosen.startswith("cli"))


DESIGN_OF = {
    "salience": "satiety",
    "salience-additive": "satiety",
    "cached": "satiety",
    "lookahead": "serial-cues",
    "control-entropy": "vending",
    "control-outcomes": "vending",
    "control-rewards": "vending",
    "control-dirichlet": "vending",
    "q-learning": "vending",
    "gonogo": "gonogo",
    "arbitration": "gonogo",
    "motivated-control": "gonogo-control",
}
SATIETY = {"design": "satiety", "model": "salience", "subjects": SUBJECTS}
RECORDING = {kind: Simulated("serial-cues", "salience", kind) for kind in ("spikes", "events")}
WINDOWS = {"baseline": "cs1:-1.5:0", "cs1": "cs1:0:0.5", "cs2": "cs2:0:0.5", "ucs": "ucs:0:0.5"}


def model_jobs(model, design):
    """With no report, so that the time is the model's."""
    table = {"table": Simulated(design, model), "model": model}
    study = {"design": design, "model": model, "subjects": SUBJECTS}
    truth = Simulated(design, model, "parameters")
    return [
        Job(f"simulate {model}", study | {"report": False}, ()),
        Job(f"replay {model}", table | {"parameters": truth}, ()),
        Job(f"fit {model} laplace", table | {"method": "laplace", "report": False}, ("api",)),
        Job(f"fit {model} nuts", table | {"report": False}, ()),
    ]


JOBS = [
    Job("--help", {}, ("cli",)),
    Job("models", {}, ("cli",)),
    Job("designs", {}, ("cli",)),
    Job("simulate", SATIETY),
    Job("replay", {"table": Simulated("satiety", "salience"), "model": "salience"}),
    Job("fit", {"table": Simulated("satiety", "salience"), "model": "salience"}),
    Job("profile", RECORDING | WINDOWS),
    Job("recover", SATIETY | {"repeats": 4}),
    Job("power", SATIETY | {"repeats": 4, "retests": 2, "parameter": "kappa[sated:eaten]"}),
    Job("reproduce zhang2009", {"paper": "zhang2009"}, ("cli",)),
    Job("reproduce huys2009", {"paper": "huys2009"}, ()),
    Job("demo", {}, ("cli",)),
    *(job for model, design in DESIGN_OF.items() for job in model_jobs(model, design)),
]
POSITIONAL = ("table", "design", "paper")
WRITES_NOTHING = ("--help", "models", "designs")

TWO_CALLS = """
import json, sys, time
start = time.perf_counter()
import conation
times = []
for arguments in json.loads(sys.argv[2]):
    getattr(conation, sys.argv[1])(**arguments)
    times.append(time.perf_counter() - start)
    start = time.perf_counter()
print("\\ntimes", json.dumps(times))
"""


def write_input(file, subjects, folder):
    import conation
    from conation.api.simulate import true_parameters
    from conation.neural import simulate_spikes

    path = Path(folder, f"{'-'.join(file)}-{subjects}.csv")
    if not path.exists():
        table = conation.simulate(file.design, file.model, subjects)
        if file.kind == "parameters":
            table = true_parameters(table)
        elif file.kind != "trials":
            table = getattr(simulate_spikes(table, units=4), file.kind)
        table.to_csv(path, index=False)
    return str(path)


def unlisted_models():
    from conation.catalogue.builtin import MODELS

    return sorted(MODELS.keys() - DESIGN_OF.keys())


def command_line(command, arguments):
    words = [CONATION, command]
    for name, value in arguments.items():
        flag = name.replace("_", "-")
        if name in POSITIONAL:
            words.append(value)
        elif isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words.append(f"--{flag}={value}")
    return words


class Timing(NamedTuple):
    cold: float
    warm: float
    megabytes: float
    converged: bool


class Unfinished(Exception):
    pass


class Bench:
    """Inputs are made by one worker, so that this process stays small."""

    def __init__(self, scratch, worker, limit):
        self.scratch, self.worker, self.limit = scratch, worker, limit

    def time(self, job, chosen):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        arguments = self.sized(job.arguments, 10 if chosen.endswith("10x") else 1)
        # A folder for each, or `recover` and `power` would resume and have nothing left to do.
        calls = [
            arguments | ({} if job.command in WRITES_NOTHING else {"out": str(folder / name)})
            for name in ("cold", "warm")
        ]
        if chosen.startswith("api"):
            call = [sys.executable, "-c", TWO_CALLS, job.command, json.dumps(calls)]
            used = self.run(call, folder)
            times = json.loads(re.findall(r"^times (.*)", used.output, re.MULTILINE)[-1])
            return Timing(*times, used.megabytes, "ConvergenceWarning" not in used.output)
        cold, warm = (self.run(command_line(job.command, each), folder) for each in calls)
        return Timing(cold.wall, warm.wall, max(cold.megabytes, warm.megabytes), cold.code == 0)

    def sized(self, arguments, factor):
        grown = {"subjects": factor * arguments["subjects"]} if "subjects" in arguments else {}
        files = {
            name: self.worker.submit(write_input, file, factor * SUBJECTS, self.scratch).result()
            for name, file in arguments.items()
            if isinstance(file, Simulated)
        }
        return arguments | grown | files

    def run(self, command, folder):
        used = run(command, self.limit, XDG_CACHE_HOME=folder / "cache")
        if used.code is None:
            raise Unfinished(f"over {self.limit:g} s")
        if used.code not in (0, 3):
            raise Unfinished(f"exit {used.code}: {used.output.strip()[-300:]}")
        return used


def show(job, passes, bench, timings, failures):
    cells = dict.fromkeys(PASSES, "")
    for chosen in passes:
        try:
            found = timings[job.name, chosen] = bench.time(job, chosen)
            cells[chosen] = f"{found.cold:.1f} / {found.warm:.2f}{'' if found.converged else ' †'}"
        except Unfinished as reason:
            failures.append(f"{job.name} ({chosen}): {reason}")
            cells[chosen] = "not finished"
    memory = [timings[job.name, each].megabytes for each in passes if (job.name, each) in timings]
    row(job.name, *cells.values(), f"{max(memory):,.0f}" if memory else "")


def show_gaps(timings):
    measures = {
        "Slowest when warm, in seconds": {key: t.warm for key, t in timings.items()},
        "Most lost to a cold start, in seconds": {k: t.cold - t.warm for k, t in timings.items()},
        "Steepest growth when warm, for ten times the size": {
            (name, chosen): timings[name, f"{chosen}-10x"].warm / small.warm
            for (name, chosen), small in timings.items()
            if (name, f"{chosen}-10x") in timings
        },
        "Most memory, in MB": {key: t.megabytes for key, t in timings.items()},
    }
    print("\nA † marks a fit that did not converge. The worst gaps:\n")
    for title, values in measures.items():
        worst = sorted(values, key=values.get, reverse=True)[:3]
        if worst:
            print(f"- {title}: " + "; ".join(f"{k[0]} ({k[1]}) {values[k]:,.1f}" for k in worst))


def plan(given):
    """Each chosen job with its passes."""
    for job in JOBS:
        if re.search(given.only or "", job.name) and not re.search(given.skip, job.name):
            usual = job.usual or (("api", "api-10x") if given.only else ())
            wanted = given.passes or (PASSES if given.full else usual)
            if passes := [chosen for chosen in wanted if job.allows(chosen)]:
                yield job, passes


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", metavar="REGEX", help="jobs to run, by name")
    parser.add_argument("--skip", metavar="REGEX", default="^$", help="jobs to leave out")
    parser.add_argument("--pass", dest="passes", nargs="+", choices=PASSES)
    parser.add_argument("--full", action="store_true", help="all four passes of each job")
    parser.add_argument("--limit", type=float, default=120, help="wall seconds for one process")
    parser.add_argument("--list", action="store_true", help="show what would run")
    given = parser.parse_args()
    if given.list:
        print(*(f"{job.name}: {', '.join(passes)}" for job, passes in plan(given)), sep="\n")
        return
    write_bytecode()
    timings, failures = {}, []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn")) as worker,
    ):
        failures += [f"{name} has no jobs" for name in worker.submit(unlisted_models).result()]
        heading("Seconds, cold / warm", "Job", *PASSES, "Peak MB")
        for job, passes in plan(given):
            show(job, passes, Bench(scratch, worker, given.limit), timings, failures)
    show_gaps(timings)
    if failures:
        sys.exit("\nNot measured:\n" + "\n".join(f"- {failure}" for failure in failures))


if __name__ == "__main__":
    main()

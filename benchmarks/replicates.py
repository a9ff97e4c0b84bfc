"""Parameter recovery beside a loop over cpm-toolbox, and its memory. Data are simulated.

python benchmarks/replicates.py
python benchmarks/replicates.py --part memory

The job is 100 replicates of 50 subjects of `gonogo`. We time the whole command: starting up,
simulating, fitting, storing and reporting. cpm is timed on a few replicates and scaled up, for
its fits alone; its simulation, start-up and compilation cost it nothing.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

import peers
from fitting import RESULTS_WRITTEN, caches_in, write_simulated
from measuring import CONATION, checked, heading, in_fresh_process, row, run, write_bytecode


def recover(given, scratch, repeats):
    """Into a new folder, so that no stored replicate is reused."""
    out = tempfile.mkdtemp(dir=scratch)
    sizes = ["--subjects", given.subjects, "--repeats", repeats]
    command = [CONATION, "recover", "gonogo", "--model", "gonogo", *sizes, "--out", out]
    return checked(run(command, 3600, **caches_in(scratch / "cache")), RESULTS_WRITTEN)


def speed(given, scratch):
    tables = [scratch / f"{seed}.csv" for seed in range(given.timed)]
    for seed, table in enumerate(tables):
        in_fresh_process(write_simulated, table, given.subjects, seed)
    title = f"{given.repeats} replicates of {given.subjects} subjects"
    heading(title, "Tool", "Wall s", "CPU s", "Wall, times ours", "CPU, times ours")
    cold = recover(given, scratch, given.repeats)
    row("conation, nothing compiled", f"{cold.wall:.1f}", f"{cold.cpu:.1f}", 1, 1)
    for name, flags in ("one core", []), ("all cores", ["--parallel"]):
        used = run([*peers.command("cpm"), *flags, *tables], 3600, **caches_in(scratch / "cache"))
        lines = checked(used).output.splitlines()
        fits = [json.loads(line) for line in lines if line.startswith("{")]
        wall, cpu = (given.repeats * mean(fit[clock] for fit in fits) for clock in ("wall", "cpu"))
        label = f"cpm with Numba, {name}, scaled from {len(fits)} replicates"
        row(
            label, f"{wall:,.0f}", f"{cpu:,.0f}", f"{wall / cold.wall:.1f}", f"{cpu / cold.cpu:.1f}"
        )


def memory(given, scratch):
    heading("Peak memory, with compiled code cached", "Replicates", "MB", "Wall s")
    recover(given, scratch, 1)
    for repeats in (given.repeats // 4, given.repeats, 4 * given.repeats):
        used = recover(given, scratch, max(1, repeats))
        row(max(1, repeats), f"{used.megabytes:,.0f}", f"{used.wall:.1f}")


def main():
    parts = {"speed": speed, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--subjects", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--timed", type=int, default=3, help="how many replicates cpm fits")
    given = parser.parse_args()
    write_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.part:
            parts[part](given, Path(scratch))


if __name__ == "__main__":
    main()

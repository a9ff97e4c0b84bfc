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
    sizes = ["--subjects", given.subjects, "--repeats", repeats, "--no-careless"]
    command = [CONATION, "recover", "gonogo", "--model", "gonogo", *sizes, "--out", out]
    return checked(run(command, 3600, **caches_in(scratch / "cache")), RESULTS_WRITTEN)


def speed(given, scratch):
    tables = [scratch / f"{seed}.csv" for seed in range(given.timed)]
    for seed, table in enumerate(tables):
        in_fresh_process(write_simulated, table, given.subjects, seed)
    used = checked(run([*peers.command("cpm"), *tables], 3600, **caches_in(scratch / "cpm")))
    fits = [json.loads(line) for line in used.output.splitlines() if line.startswith("{")]
    wall, cpu = (given.repeats * mean(fit[clock] for fit in fits) for clock in ("wall", "cpu"))
    title = f"{given.repeats} replicates of {given.subjects} subjects"
    heading(title, "Tool", "Wall s", "CPU s", "Times faster, wall", "Times faster, CPU")
    row(f"cpm with Numba, scaled from {len(fits)} replicates", f"{wall:.0f}", f"{cpu:.0f}", 1, 1)
    for state in "nothing compiled", "compiled code cached":
        ours = recover(given, scratch, given.repeats)
        numbers = ours.wall, ours.cpu, wall / ours.wall, cpu / ours.cpu
        row(f"conation, {state}", *(f"{number:.1f}" for number in numbers))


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

"""Time and memory, of a call or of a whole child process, and Markdown rows to show them.

A child's peak memory starts from its parent's, so this module imports nothing heavy, and the
scripts that start children leave their heavy work to `in_fresh_process`.
"""

import compileall
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

CONATION = Path(sys.executable).with_name("conation")


class Usage(NamedTuple):
    """Of one process. `code` is its exit code, or None if it was stopped at the time limit."""

    wall: float
    cpu: float
    megabytes: float
    code: int | None
    output: str


def run(command, limit=600, **variables):
    """Run a command to its end, or for `limit` seconds, with more environment variables."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)),
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        alarm = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        alarm.start()
        try:
            _, status, used = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            alarm.cancel()
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        code = None if wall >= limit else child.returncode
        return Usage(wall, used.ru_utime + used.ru_stime, _megabytes(used), code, output.read())


def checked(usage, codes=(0,)):
    """End the benchmark if the process failed: a quick failure must not pass for speed."""
    if usage.code not in codes:
        sys.exit(f"A process ended with code {usage.code}:\n{usage.output[-3000:]}")
    return usage


def write_bytecode():
    """For an editable install, as pip does for any other."""
    compileall.compile_dir(Path(find_spec("conation").origin).parent, quiet=1)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes():
    """Of this process so far."""
    return _megabytes(resource.getrusage(resource.RUSAGE_SELF))


def _megabytes(used):
    return used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def best_time(function, repeats, clock=time.perf_counter):
    """The shortest of several runs, and the result."""
    times = []
    for _ in range(repeats):
        result = None  # Two results at once would double the peak memory.
        start = clock()
        result = function()
        times.append(clock() - start)
    return min(times), result


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|", flush=True)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

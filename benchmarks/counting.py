"""Spike counting beside pynapple, from the same arrays, and how it grows. Data are simulated.

python benchmarks/counting.py
"""

import time
import tracemalloc

import numpy as np
import pandas as pd
import pynapple as nap
from measuring import best_time

import conation
from conation.neural import count_spikes

UNITS, TRIALS, HERTZ, TRIAL_SECONDS = 500, 200, 10, 8
WINDOWS = {"baseline": (-1.5, -0.5), "cs1": (0, 0.5), "cs2": (1, 1.5), "ucs": (2, 2.5)}


def recording(units, trials):
    rng = np.random.default_rng(0)
    seconds = trials * TRIAL_SECONDS
    trains = [rng.exponential(1 / HERTZ, seconds * HERTZ).cumsum() for _ in range(units)]
    return trains, TRIAL_SECONDS * np.arange(trials) + rng.uniform(2, 4, trials)


def edges(cues):
    return (cues[:, None] + offsets for offsets in np.transpose(list(WINDOWS.values())))


def ours(trains, cues):
    return count_spikes(trains, *edges(cues))


def pynapple_usual(trains, cues):
    """With its defaults, and a set of intervals for each window, so that windows may overlap."""
    group = nap.TsGroup({unit: nap.Ts(train) for unit, train in enumerate(trains)})
    windows = [nap.IntervalSet(cues + start, cues + stop) for start, stop in WINDOWS.values()]
    return np.stack([group.count(ep=window).values.T for window in windows], axis=-1)


def pynapple_objects(trains, cues):
    """Tuned: one shared support, no checks, and all windows in one set, so none may overlap."""
    support = nap.IntervalSet(0, max(train[-1] for train in trains))
    units = {unit: nap.Ts(train, time_support=support) for unit, train in enumerate(trains)}
    group = nap.TsGroup(units, time_support=support, bypass_check=True)
    return group, nap.IntervalSet(*(edge.ravel() for edge in edges(cues)))


def pynapple_count(group, windows):
    return group.count(ep=windows).values.T.reshape(len(group), -1, len(WINDOWS))


def pynapple_tuned(trains, cues):
    return pynapple_count(*pynapple_objects(trains, cues))


def whole_analysis(trains, cues):
    """The call to time, with the table of spikes already in memory."""
    unit = np.repeat(np.arange(len(trains)), list(map(len, trains)))
    spikes = pd.DataFrame({"animal": 1, "unit": unit, "time": np.concatenate(trains)})
    events = pd.DataFrame({"animal": 1, "cue": cues})
    windows = {name: ("cue", *ends) for name, ends in WINDOWS.items()}
    return lambda: conation.profile(spikes=spikes, events=events, **windows)


def seconds(function, *arguments):
    """The best CPU time of five, which leaves out compilation."""
    return best_time(lambda: function(*arguments), 5, time.process_time)[0]


def megabytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    data = recording(UNITS, TRIALS)
    for peer in (pynapple_usual, pynapple_tuned):
        np.testing.assert_array_equal(ours(*data), peer(*data))
    base, memory = seconds(ours, *data), megabytes(ours, *data)
    print(f"{UNITS} units, {TRIALS} trials, {len(WINDOWS)} windows; equal counts")
    print(f"conation                    {base:7.3f} s {memory:7.1f} MB")
    for name, taken in [
        ("pynapple, its defaults", seconds(pynapple_usual, *data)),
        ("pynapple, tuned", seconds(pynapple_tuned, *data)),
        ("the same, objects prebuilt", seconds(pynapple_count, *pynapple_objects(*data))),
        ("all of conation.profile", seconds(whole_analysis(*data))),
    ]:
        print(f"{name:27} {taken:7.3f} s {taken / base:7.1f} times as long")
    for name, size in [("units", (10 * UNITS, TRIALS)), ("trials", (UNITS, 10 * TRIALS))]:
        del data
        data = recording(*size)
        taken, used = seconds(ours, *data), megabytes(ours, *data)
        print(
            f"{'ten times the ' + name:27} {taken:7.3f} s {used:7.1f} MB: "
            f"{taken / base:.1f} times the time, {used / memory:.1f} times the memory"
        )


if __name__ == "__main__":
    main()

"""Made-up recordings whose true answers are known."""

from itertools import product

import numpy as np
import pandas as pd

SECONDS = {"baseline": 1, "cs1": 1, "cs2": 1, "ucs": 1}
WINDOWS = {"baseline": "cue:-1:0", "cs1": "cue:0:0.5", "cs2": "click:0:0.5", "ucs": "reward:0:1"}
DISCOUNT = 0.7


def steady_counts(*profiles, trials=10):
    """One animal, with a unit for each (baseline, cs1, cs2, ucs), the same on every trial."""
    return pd.DataFrame(
        [("a", unit, trial, *own) for unit, own in enumerate(profiles) for trial in range(trials)],
        columns=["animal", "unit", "trial", *SECONDS],
    )


def nested_units(rng, cells, units=12, spread=0.35):
    """Unit profiles in which animals differ, in general and from one condition to the next.

    `cells` maps each condition to its animals and its true (cs1, cs2, ucs) above baseline.
    """
    everyone = {animal for animals, _ in cells.values() for animal in animals}
    habits = {animal: rng.normal(0, spread, 3) for animal in sorted(everyone)}
    owners, rates = [], []
    for condition, (animals, truth) in cells.items():
        for animal in animals:
            size = rng.integers(units // 2, 2 * units)
            day = rng.normal(0, spread / 2, 3)
            rates.append(1 + np.add(truth, habits[animal] + day) + rng.normal(0, 0.4, (size, 3)))
            owners += [(str(animal), condition)] * size
    x, y, z = np.vstack(rates).T
    u, v = (2 * y - x - z) / 2, np.sqrt(3) * (x - z) / 2
    return pd.DataFrame(owners, columns=["animal", "condition"]).assign(
        baseline=1.0, cs1=x, cs2=y, ucs=z, u=u, v=v, angle=np.degrees(np.arctan2(v, u)) % 360
    )


def recording(seed=0, trials=20):
    """Two animals with two units each, firing at 10 Hz with bursts after the click."""
    rng = np.random.default_rng(seed)
    spikes, events = [], []
    for animal in ("007", "7"):
        start = 10 + 12.0 * np.arange(trials)
        cue = start + rng.uniform(2, 5, trials)
        times = {"start": start, "cue": cue, "click": cue + 1, "reward": cue + 2}
        events.append(
            pd.DataFrame({"animal": animal, "session": "d1", "trial": range(trials), **times})
        )
        for unit in ("a", "b"):
            end = 20 + 12 * trials
            bursts = np.repeat(cue + 1, 10) + rng.uniform(0, 0.5, 10 * trials)
            time = np.sort(np.append(rng.uniform(0, end, 10 * end), bursts))
            spikes.append(
                pd.DataFrame({"animal": animal, "session": "d1", "unit": unit, "time": time})
            )
    return pd.concat(spikes, ignore_index=True), pd.concat(events, ignore_index=True)


def loop_rates(times, trials, windows):
    """Mean rates by the plainest method. `trials` is a list of dicts of event times."""
    rates = {}
    for name, window in windows.items():
        event, start, stop = window.split(":")
        total = 0
        for trial in trials:
            at = trial[event]
            total += np.count_nonzero((times >= at + float(start)) & (times < at + float(stop)))
        rates[name] = total / len(trials) / (float(stop) - float(start))
    return rates


def serial_signals(kappas, animals=8, trials=20):
    """Signals after learning with reward 1, from Eq. 3a. `kappas` is by (group, state)."""
    rows = []
    for (group, state), animal, trial in product(kappas, range(animals), range(trials)):
        keys = (f"{group}-{animal}", group, f"test {state}", trial + 1, state)
        rows.append((*keys, 1, "CS1", 0.0, DISCOUNT, DISCOUNT, 0.0, 0.0))
        rows.append((*keys, 2, "CS2", 1.0, 1.0, kappas[group, state], 0.0, 1.0))
    keys = ["subject", "group", "phase", "trial", "state", "step", "cue", "reward"]
    return pd.DataFrame(rows, columns=[*keys, "value", "wanting", "prediction_error", "liking"])

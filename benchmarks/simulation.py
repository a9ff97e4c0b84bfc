"""`conation.simulate` of `salience` beside a plain Python loop that makes the same table.

python benchmarks/simulation.py [--subjects 10000]

The loop runs a tenth of the subjects, and its time is multiplied by ten. Before that counts, its
signals must equal those of `conation.replay`, and its columns those of `conation.simulate`.
"""

import argparse
import math
import random
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_time, heading, in_fresh_process, peak_megabytes, row

import conation

DESIGN = """
format = 1
cues = ["square", "circle", "cross"]
outcomes = { eaten = 1, spared = 1 }
reference_state = "hungry"

[states.sated]
hedonic = true
kappa.eaten = { location = 0.4, spread = 0.5 }
kappa.spared = { location = 1.0, spread = 0.35 }

[phases.training]
trials = ["5 square > eaten", "5 circle > spared", "5 cross"]
repeats = 10

[phases.test]
state = "sated"
probe = true
trials = ["4 square", "4 circle", "2 cross"]
repeats = 5

[parameters]
learning_rate = { location = 0.25, spread = 0.4 }
baseline = { location = 1.0, spread = 0.3 }
gain = { location = 2.0, spread = 0.2 }
noise = { location = 0.4, spread = 0.2 }
"""
CUES, OUTCOMES = ("square", "circle", "cross"), ("eaten", "spared")
TRAINING = [("square", "eaten")] * 5 + [("circle", "spared")] * 5 + [("cross", None)] * 5
TEST = [("square", None)] * 4 + [("circle", None)] * 4 + [("cross", None)] * 2
SETTING = ["phase", "trial", "cue", "state", "hedonic", "outcome", "reward", "probe"]
SIGNALS = ["value", "wanting", "prediction_error", "liking", "expected_response"]


def draw_person():
    return {
        "learning_rate": 1 / (1 + math.exp(-random.gauss(math.log(0.25 / 0.75), 0.4))),
        "kappa[sated:eaten]": random.lognormvariate(math.log(0.4), 0.5),
        "kappa[sated:spared]": random.lognormvariate(0.0, 0.35),
        "baseline": random.gauss(1.0, 0.3),
        "gain": random.gauss(2.0, 0.2),
        "noise": random.lognormvariate(math.log(0.4), 0.2),
    }


def draw_trials():
    """One person's trials, each with the columns of SETTING."""
    trials = []
    for phase, state, block, repeats in (
        ("training", "hungry", TRAINING, 10),
        ("test", "sated", TEST, 5),
    ):
        testing = phase == "test"
        for _ in range(repeats):
            for cue, outcome in random.sample(block, len(block)):
                reward = 1.0 if outcome else 0.0
                trials.append(
                    (phase, len(trials) + 1, cue, state, testing, outcome, reward, testing)
                )
    return trials


def behave(person, trials):
    """Eq. 3a for trials of one step: SIGNALS, and then the response."""
    rate, baseline, gain, noise = (
        person[k] for k in ("learning_rate", "baseline", "gain", "noise")
    )
    kappas = {
        "hungry": dict.fromkeys(OUTCOMES, 1.0),
        "sated": {name: person[f"kappa[sated:{name}]"] for name in OUTCOMES},
    }
    memory = {cue: dict.fromkeys(OUTCOMES, 0.0) for cue in CUES}
    signals = []
    for _, _, cue, state, _, outcome, reward, probe in trials:
        learned, kappa = memory[cue], kappas[state]
        value = wanting = 0.0
        for name, expected in learned.items():
            value += expected
            wanting += kappa[name] * expected
            if not probe:
                learned[name] += rate * ((reward if name == outcome else 0.0) - expected)
        liking = kappa[outcome] * reward if outcome else 0.0
        mean = baseline + gain * wanting
        signals.append((value, wanting, reward - value, liking, mean, random.gauss(mean, noise)))
    return signals


def plain_table(subjects):
    rows = []
    for number in range(subjects):
        person, trials = draw_person(), draw_trials()
        subject, truth = f"s{number + 1}", tuple(person.values())
        for trial, signals in zip(trials, behave(person, trials), strict=True):
            rows.append((subject, *trial, *signals, *truth))
    columns = ["subject", *SETTING, *SIGNALS, "response", *(f"true_{name}" for name in person)]
    return pd.DataFrame(rows, columns=columns).assign(model="salience", simulated=True)


def check_agreement(design):
    from conation.api.simulate import true_parameters

    theirs, ours = plain_table(20), conation.simulate(design, "salience", 20)
    assert theirs.shape == ours.shape and set(theirs) == set(ours), set(theirs) ^ set(ours)
    table = theirs[["subject", *SETTING, "response"]]
    replayed = conation.replay(table, "salience", true_parameters(theirs))
    np.testing.assert_allclose(replayed[SIGNALS], theirs[SIGNALS], atol=1e-12)


def time_plain(subjects):
    whole, _ = best_time(lambda: plain_table(subjects), 3)
    people = [(draw_person(), draw_trials()) for _ in range(subjects)]
    memory = peak_megabytes()
    return whole, best_time(lambda: [behave(*each) for each in people], 3)[0], memory


def time_ours(design, subjects):
    from conation.api.simulate import simulators_for
    from conation.core.loop import Setting
    from conation.simulation.measuring import draw_measurements
    from conation.tasks import load_design

    whole = best_time(lambda: conation.simulate(design, "salience", subjects), 10)[0]
    memory, rng = peak_megabytes(), np.random.default_rng(0)
    (simulator,) = simulators_for(load_design(design), "salience", subjects, None, {}, rng)
    given = simulator.model, Setting(simulator.draw(rng), {}), simulator.trials, simulator.lanes
    return whole, best_time(lambda: draw_measurements(*given, rng), 10)[0], memory


def time_floor(subjects):
    """What NumPy takes with no model at all: shuffle, draw the noise, and fill float columns."""
    rng, rows = np.random.default_rng(0), subjects * 200
    blocks = np.tile(np.arange(len(TRAINING)), (rows // len(TRAINING), 1))

    def bare():
        rng.permuted(blocks, axis=1, out=blocks)
        filled = ["reward", *SIGNALS, *draw_person()]
        return rng.standard_normal(rows), [np.full(rows, 1.0) for _ in filled]

    return best_time(bare, 10)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=10_000)
    subjects = parser.parse_args().subjects
    timed = subjects // 10
    with tempfile.TemporaryDirectory() as folder:
        design = Path(folder, "satiety-200.toml")
        design.write_text(DESIGN)
        in_fresh_process(check_agreement, design)
        *ours, our_memory = in_fresh_process(time_ours, design, subjects)
    *plain, plain_memory = in_fresh_process(time_plain, timed)
    title = f"Simulating salience, {subjects:,} subjects of 200 trials, warm"
    heading(title, "Part", "conation", f"Plain loop, scaled from {timed:,} subjects", "Speed-up")
    names = "The whole call, from design to table", "The model and its responses alone"
    for name, our_time, their_time in zip(names, ours, plain, strict=True):
        scaled = their_time * subjects / timed
        row(name, f"{our_time:.3f} s", f"{scaled:.2f} s", f"{scaled / our_time:.1f}×")
    floor = in_fresh_process(time_floor, subjects)
    print(
        f"\nWith no model, one core takes {floor:.3f} s to shuffle the trials, draw the noise and "
        "fill the table's numbers."
        f"\nPeak memory of the process: conation {our_memory:,.0f} MB; "
        f"the loop {plain_memory:,.0f} MB for its {timed:,} subjects."
    )


if __name__ == "__main__":
    main()

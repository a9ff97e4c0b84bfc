"""Simulated tables with everything that can go wrong in laying rows out, and a way to compare."""

import numpy as np
import pandas as pd

WORTHS = {
    "home": {"small": 0.5, "large": 2.0, "shock": -1.0},
    "away": {"small": 1.0, "shock": -3.0},
    "back": {"small": 0.5, "large": 2.0, "shock": -1.0},
}
OUTCOMES = pd.DataFrame(
    [(place, *pair) for place, worths in WORTHS.items() for pair in worths.items()],
    columns=["environment", "outcome", "reward"],
)
SUBJECTS = {"007": (9, 4, 7), "7": (3,), "NA": (1, 10), "d": (6, 6, 6)}


def table(actions, worths=WORTHS, horizons=False, seed=0):
    """In time order. With three actions, some rows offer only two."""
    rng, rows = np.random.default_rng(seed), []
    for subject, lengths in SUBJECTS.items():
        trial = 0
        for environment, length in zip(worths, lengths, strict=False):
            for _ in range(length):
                trial += int(rng.integers(1, 4))
                offered = list(actions)
                if len(offered) > 2 and rng.random() < 0.3:
                    offered.pop(rng.integers(len(offered)))
                kind = rng.choice(["free", "missed", "forced", "probe"], p=[0.64, 0.12, 0.12, 0.12])
                outcome = rng.choice(list(worths[environment]))
                rows.append(
                    {
                        "subject": subject,
                        "environment": environment,
                        "trial": trial,
                        "cue": rng.choice(["red", "blue"]),
                        "available": "+".join(offered),
                        "action": "" if kind == "missed" else rng.choice(offered),
                        "outcome": outcome,
                        "reward": worths[environment][outcome],
                        "forced": kind == "forced",
                        "probe": kind == "probe",
                        "horizon": length if horizons and subject != "d" else np.nan,
                    }
                )
    return pd.DataFrame(rows)


def people(seed=0, **ranges):
    rng = np.random.default_rng(seed)
    drawn = {name: rng.uniform(*ends, len(SUBJECTS)) for name, ends in ranges.items()}
    return pd.DataFrame({"subject": list(SUBJECTS), **drawn})


def shuffled(rows):
    return rows.sample(frac=1, random_state=1)


def by_oracle(oracle, rows, parameters):
    """`oracle(rows, values)` yields a dict of signals for each row of one subject."""
    values = parameters.set_index("subject").to_dict("index")
    parts = [
        pd.DataFrame(oracle(list(own.itertuples()), values[subject]), index=own.index)
        for subject, own in rows.groupby("subject")
    ]
    return shuffled(pd.concat(parts).sort_index()).reset_index(drop=True)


def largest_gap(replayed, expected):
    """Over every signal of the oracle's. Only the likelihood must be missing where it is."""
    assert replayed["log_likelihood"].isna().equals(expected["log_likelihood"].isna())
    gaps = (replayed[expected.columns] - expected).abs()
    assert gaps.isna().equals(expected.isna())
    return gaps.max().max()

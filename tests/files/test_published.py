"""Authors' own files load through settings alone, and agree with their tidy re-exports."""

import numpy as np
import pandas as pd

from conation.files.trial_table import read_trials


def assert_same(published, tidy, fields):
    assert published.subjects == tidy.subjects
    for name in ("cues", "states", "actions", "outcomes"):
        assert getattr(published.layout, name) == getattr(tidy.layout, name)
    for name in ("subject", "stimulus", "state", "action", "outcome", "reward", *fields):
        np.testing.assert_array_equal(getattr(published, name), getattr(tidy, name), name)


def test_hbayesdm_gonogo(external):
    folder = external / "data/gonogo-ridge"
    published = read_trials(folder / "as-published.tsv", recode={"action": {1: "go", 0: "nogo"}})
    assert_same(published, read_trials(folder / "trials.csv"), ())


def test_dorfman(external):
    folder = external / "data/gonogo-dorfman2019"
    tidy = read_trials(folder / "trials.csv")
    keywords = {
        "column": {"subject": "sub", "trial": "block,t", "cue": "s", "action": "a", "reward": "r"},
        "recode": {
            "a": {1: "nogo", 2: "go"},
            "s": {1: "go_to_win", 2: "nogo_to_win", 3: "decoy"},
        },
    }
    assert len(read_trials(folder / "as-published.csv", **keywords).subjects) == 271
    drop = f"sub not in [{', '.join(tidy.subjects)}]"
    assert_same(read_trials(folder / "as-published.csv", drop=drop, **keywords), tidy, ())


def test_satiety(external):
    folder = external / "data/satiety-pool2022"
    published = read_trials(
        folder / "as-published-hamburg.txt",
        column={
            "subject": "ID",
            "trial": "run,trial",
            "state": "prepost",
            "response": "pressFreq",
        },
        recode={
            "cue": {"Valued": "cue_spared", "Devalued": "cue_eaten"},
            "state": {"pre": "hungry", "post": "sated"},
        },
        drop="cue == 'Rest'",
        derive={
            "reward": "nRewards > 0",
            "outcome": "'' if not reward else 'eaten' if cue == 'cue_eaten' else 'spared'",
        },
    )
    tidy = read_trials(folder / "trials.csv", drop="site != 'Hamburg'")
    assert_same(published, tidy, ())
    np.testing.assert_allclose(published.response, tidy.response, atol=5.1e-5)


def test_transfer(external):
    folder = external / "data/transfer-pool2022"
    columns = {"subject": "id", "cue": "condition"}
    conditioning = read_trials(
        folder / "as-published-conditioning.txt",
        column=columns,
        derive={"reward": "condition == 'CSplus'"},
    )
    assert (conditioning.subjects[0], len(conditioning.subjects)) == ("01", 24)
    assert conditioning.reward.sum() == 1296
    test = read_trials(
        folder / "as-published-pit.txt", column=columns | {"response": "n_grips"}, accept="cue=None"
    )
    means = pd.Series(test.in_input_order(test.response)).groupby(test.frame["cue"]).mean()
    assert "None" in test.layout.cues
    assert means[["CSplus", "CSminus", "Baseline"]].round(2).tolist() == [12.06, 7.54, 7.60]

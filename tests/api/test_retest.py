"""Separate sittings of the same people."""

import numpy as np
import pandas as pd
import pytest

import conation
from conation import InputError

HELD = {"perseveration": 0, "lapse": 0.02, "learning_rate": 0.3}


@pytest.fixture(scope="module")
def table():
    """Simulated. Sittings have the same rooms and trial numbers, and one subject missed each."""
    sittings = [
        conation.simulate("reversal", "q-learning", 10, seed=seed, set=HELD)
        .filter(["subject", "trial", "action", "reward"])
        .assign(visit=visit)
        .query("subject != @absent")
        for seed, (visit, absent) in enumerate([("pre", "s01"), ("post", "s02")])
    ]
    return pd.concat(sittings, ignore_index=True)


@pytest.fixture(scope="module")
def fit(table):
    return conation.fit(table, "q-learning", retest="visit", set=HELD, method="laplace")


def test_those_who_missed_a_sitting_are_kept(fit):
    assert list(fit.reliability.iloc[0][:4]) == ["q-learning", "sensitivity", "post", "pre"]
    came = fit.subjects.groupby("subject")["parameter"].agg(list)
    assert came["s01"] == ["sensitivity[visit=post]"]
    assert came["s02"] == ["sensitivity[visit=pre]"]
    assert len(came["s03"]) == 2
    assert "Test-retest reliability" in " ".join(fit.answer)
    assert "reliability" in fit.figures


def test_nothing_learned_carries_over(fit):
    first = fit.trials[fit.trials["trial"] == 1].filter(like="probability[")
    assert len(first) == 18
    np.testing.assert_allclose(first, 1 / first.shape[1])


def test_a_newcomer_is_scored_in_the_sitting_that_they_came_to(table, fit):
    scores = conation.score(table[table["subject"] == "s02"], fit).subjects
    own = fit.subjects[fit.subjects["subject"] == "s02"]
    assert scores["parameter"].item() == "sensitivity[visit=pre]"
    assert scores["mean"].item() == pytest.approx(own["mean"].item(), abs=own["sd"].item() / 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[t["visit"] == "pre"], "one sitting"),
        (lambda t: t.drop(columns="visit"), "visit"),
        (lambda t: t.assign(visit=t["trial"], trial=t.index), "limit is 8|goes back|order"),
        (lambda t: t[(t["subject"] < "s06") == (t["visit"] == "pre")], "too few subjects"),
    ],
)
def test_what_are_not_sittings_is_refused(table, change, message):
    table = change(table.astype({"subject": "str"}))
    with pytest.raises(InputError, match=message):
        conation.fit(table, "q-learning", retest="visit", set=HELD, method="laplace")

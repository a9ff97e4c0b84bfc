"""κ against what could stand in for it: a motor effect, earlier learning, and odd responses."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import conation
from conation import InputError
from conation.responses.recorded import piled_ends

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
KAPPA = "kappa[drug:pellet]"


@pytest.fixture(scope="module")
def study():
    """Simulated rats, all of whose responding the drug lowers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(BENCHMARKS), *sys.path])
        simulate = runpy.run_path(str(BENCHMARKS / "wanting.py"))["study"]
    return lambda response, kappa, **how: simulate(response, kappa, np.random.default_rng(0), **how)


def quick(table, models="salience", **option):
    return conation.fit(table, models, option=option, method="laplace")


def typical(fit, name=KAPPA):
    rows = fit.group.query("model == 'salience' and term == 'location'")
    return rows.set_index("parameter").loc[name]


def assert_near(row, truth, widest):
    assert abs(row["mean"] - truth) < 3 * row["sd"] < widest


@pytest.fixture(scope="module")
def motor_only(study):
    return quick(study("normal", 1), ["salience", "cached"])


def test_a_motor_effect_is_a_shift_and_leaves_kappa_at_one(motor_only):
    assert_near(typical(motor_only), 1, 0.25)
    assert_near(typical(motor_only, "shift[drug]"), -0.7, 0.25)
    assert motor_only.identifiability["measured"].all()
    assert "with no clear change" in motor_only.answer[1]
    assert "cue or no cue, falls" in motor_only.answer[2]


def test_the_general_and_the_specific_change_are_told_apart(study):
    table = study("normal", 0.5)
    fit = quick(table)
    rows = fit.changes.set_index(["cue", "state"])
    means = table.groupby(["cue", "state"])["response"].mean()
    np.testing.assert_allclose(rows["observed"], means[rows.index])
    np.testing.assert_allclose(rows["predicted"], rows["observed"], atol=0.05)
    parts = rows[["general", "specific"]]
    np.testing.assert_allclose(parts.loc["lever", "drug"], [-0.7, -1], atol=0.2)
    np.testing.assert_allclose(parts.loc["control", "drug"], [-0.7, 0], atol=0.1)
    assert not parts.xs("vehicle", level="state").any(axis=None)
    assert "states" in fit.figures


def test_a_general_scaling_is_an_option(study):
    table = study("normal", 1)
    drug = table["state"] == "drug"
    table["response"] = (table["response"] + 0.7 * drug + 2) * np.where(drug, 0.6, 1)
    assert typical(quick(table))["upper"] < 0.8
    fit = quick(table, scaling=True)
    assert_near(typical(fit), 1, 0.35)
    assert_near(typical(fit, "shift[drug]"), np.log(0.6), 0.15)
    assert "multiplied by" in fit.answer[2]


def test_steady_responding_from_the_first_trial_is_not_all_baseline(study):
    fit = quick(study("normal", 0.5, pretraining=1))
    assert_near(typical(fit), 0.5, 0.15)
    assert_near(typical(fit, "pretraining"), 1, 0.3)
    assert_near(typical(fit, "gain"), 2, 0.5)


def test_test_days_alone_need_one_row_that_says_what_the_cue_predicts(study):
    table = study("normal", 0.5, pretraining=1).assign(outcome="", reward=0, probe=True)
    with pytest.raises(InputError, match="one row for each paired cue"):
        quick(table)
    first = table.groupby("subject").head(1)
    told = first.assign(outcome="pellet", reward=1, probe=False, response=np.nan)
    assert_near(typical(quick(pd.concat([told, table]))), 0.5, 0.15)


@pytest.mark.parametrize(
    ("response", "wild"), [("normal", 1e4), ("normal", 9.5), ("count", 5000), ("latency", 1e-4)]
)
@pytest.mark.slow
def test_one_wild_value_does_not_move_kappa(study, response, wild):
    table = study(response, 0.5, rats=10)
    spoilt = table.astype({"response": float})
    spoilt.loc[60, "response"] = wild
    clean, found = (quick(each, response=response) for each in (table, spoilt))
    assert abs(typical(found)["mean"] - typical(clean)["mean"]) < 0.3 * typical(clean)["sd"]
    before, after = (fit.subjects.query("parameter == @KAPPA").iloc[0] for fit in (clean, found))
    assert abs(after["mean"] - before["mean"]) < 0.5 * before["sd"]


def test_ratings_that_pile_up_are_censored_at_their_ends(study):
    table = study("rating", 0.5)
    fit = quick(table, response="normal")
    options = fit.run["models"]["salience"]["options"]
    assert (options["floor"], options["ceiling"]) == (0, 100)
    assert_near(typical(fit), 0.5, 0.12)
    assert_near(typical(fit, "noise"), 18, 1.5)
    assert fit.trials["expected_response"].between(0, 100).all()


@pytest.mark.parametrize(
    ("responses", "ends"),
    [
        ([0] * 950 + list(np.linspace(0.1, 5, 50)), (0, None)),
        ([0] * 40 + list(np.linspace(1, 99, 900)) + [100] * 60 + [1000], (0, 100)),
        ([5] * 100 + [4, 6], (None, None)),
        (list(np.linspace(0, 1, 100)), (None, None)),
    ],
)
def test_which_values_are_ends(responses, ends):
    assert piled_ends(np.array(responses, float), np.zeros(len(responses), int)) == ends


def test_a_rat_that_never_responds_in_time_is_kept(study):
    table = study("latency", 0.5)
    table.loc[table["subject"] == 0, "response"] = 10
    fit = quick(table, response="latency")
    assert not fit.run["set_aside"]
    baseline = fit.subjects.query("parameter == 'baseline'").set_index("subject")["mean"]
    assert baseline.idxmax() == "0"
    assert_near(typical(fit), 0.5, 0.25)


@pytest.mark.parametrize(
    ("response", "change", "option", "message"),
    [
        ("count", {}, {}, "whole number.*response=count.*response=normal"),
        ("rating", {"duration": 5}, {}, "whole number"),
        ("latency", {}, {}, "runs against wanting.*response=latency"),
        ("latency", {}, {"response": "normal"}, "runs against wanting"),
        ("poisson", {}, {"response": "latency"}, "higher for cues.*inverted=false"),
        ("count", {"cutoff": 20}, {"response": "count"}, "a count response cannot"),
        ("latency", {"cutoff": 0}, {}, "line 2: cutoff is '0'"),
        ("normal", {}, {"floor": 3, "ceiling": 1}, "Put floor lower"),
        ("normal", {}, {"outliers": 2}, "Give a share"),
    ],
)
def test_a_fit_asks_where_a_guess_would_change_kappa(study, response, change, option, message):
    with pytest.raises(InputError, match=message):
        quick(study(response, 0.5).assign(**change), **option)


@pytest.mark.parametrize("response", ["count", "rating", "latency"])
def test_a_replay_never_asks(study, response):
    assert conation.replay(study(response, 0.5), "salience")["log_likelihood"].notna().all()


def test_a_replay_takes_a_duration_for_counts_only_if_responses_grow_with_it(study):
    table = study("poisson", 1)
    duration = np.random.default_rng(0).integers(1, 5, len(table))
    timed = table.assign(duration=duration)
    counted = timed.assign(response=table["response"] * duration)
    assert conation.replay(timed, "cached")["expected_response"][0] == 0
    assert conation.replay(counted, "cached")["expected_response"][0] == duration[0]


def test_empty_cells_that_may_be_timeouts_are_asked_about(study):
    table = study("latency", 0.5)
    blank = table.assign(response=table["response"].where(table["response"] < 10))
    with pytest.raises(InputError, match=r"timed out.*--fill response=10"):
        conation.read_trials(blank)
    filled = conation.read_trials(blank, fill={"response": 10})
    np.testing.assert_allclose(filled.response, table["response"])
    assert np.isnan(conation.read_trials(blank, accept="response").response).any()

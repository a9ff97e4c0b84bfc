"""Outside samples of files that once gave a wrong number. Each reads rightly or is refused."""

import numpy as np
import pytest
from files.tables import assert_same, refusal

import conation
from conation import read_trials

pytestmark = pytest.mark.slow

FIXED = {"conviction": 100, "generalisation": 1, "lapse": 0.02, "perseveration": 0}


@pytest.fixture
def cases(external, monkeypatch):
    monkeypatch.chdir(external / "cases")


def typical(fit, parameter, term="location"):
    return fit.group.set_index(["parameter", "term"]).loc[(parameter, term)]


@pytest.mark.parametrize(
    ("name", "cause", "setting"),
    [
        ("one-typo", "line 20: outcome is 'five.'", {"recode": {"outcome": {"five.": "five"}}}),
        ("one-empty-reward", "line 20: reward is empty", {"fill": {"reward": 5}}),
        ("mean-row", "line 1922: subject is 'Mean'", {"drop": "subject in ['Mean']"}),
        ("no-horizon", "6 choices and no horizon", {"fill": {"horizon": 6}}),
    ],
)
def test_chi_survives_a_slip(cases, name, cause, setting):
    how = {"model": "control-rewards", "set": FIXED, "method": "laplace"}
    with pytest.raises(conation.InputError, match=cause):
        conation.fit(f"tables/{name}.csv", **how)
    fit = conation.fit(f"tables/{name}.csv", **how, **setting)
    assert typical(fit, "chi")["mean"] == pytest.approx(0.70, abs=0.01)


@pytest.mark.parametrize(
    ("name", "cause", "setting", "kappa"),
    [
        ("days", None, {}, 0.5),
        ("prepost", "--order session=", {"order": {"session": "pre,post"}}, 0.5),
        ("state-once.csv", "--fill-down state", {"fill_down": "state"}, 0.5),
        (
            "empty-reward.csv",
            "line 2: reward is empty",
            {"derive": {"reward": "outcome != ''"}},
            0.5,
        ),
        ("two-cohorts.xlsx", "--sheet all", {"sheet": "all"}, 0.5),
    ],
)
def test_kappa_survives_a_slip(cases, name, cause, setting, kappa):
    if cause:
        refusal(f"tables/{name}", cause)
    fit = conation.fit(f"tables/{name}", "salience", method="laplace", **setting)
    found = fit.group.query("parameter.str.startswith('kappa') and term == 'location'").iloc[0]
    assert found["lower"] < kappa < found["upper"]
    assert fit.subjects["subject"].nunique() == 30


@pytest.mark.parametrize("name", ["null", "None"])
def test_missed_responses(cases, name):
    assert_same(read_trials(f"tables/missed-{name}.csv"), read_trials("tables/missed-clean.csv"))


@pytest.mark.parametrize(
    ("name", "cause", "setting", "said"),
    [
        ("tables/missed-999.csv", "--missing 999", {"missing": 999}, "71 missed"),
        ("tables/response-999.csv", "--missing 999", {"missing": 999}, "missing."),
        ("tables/empty-duration.csv", "duration is empty", {"fill": {"duration": 30}}, "30 subj"),
        ("tables/answer-key.csv", "action and choice", {"column": {"action": "choice"}}, "0, 1;"),
        ("tables/keys-in-response.csv", "--column", {"column": {"action": "response"}}, "left, r"),
        ("tables/env-2-then-1.csv", None, {}, "environments for subject s01: 2, 1."),
        ("exports/r-na.csv", "state is 'NA'", {"fill": {"state": "hungry"}}, "Cues: A.\n"),
        ("exports/spss-dot.csv", None, {}, "left, right; 1 missed"),
        ("exports/minus1.csv", "--missing", {"missing": [-1, -999]}, "1, 2; 2 missed"),
        ("exports/dates", None, {}, "28-01-2024, 03-02-2024, 10-02-2024"),
        ("exports/iso-newest-first.csv", None, {}, "2024-01-01, 2024-02-01, 2024-03-01"),
        ("exports/subject-and-day", None, {}, "2 subjects, 8 trials"),
        ("exports/two-headers-notrial.csv", "second header", {"drop": "subject == 'id'"}, "1 subj"),
        (
            "exports/trial-number-header.csv",
            "trial=",
            {"column": {"trial": "trial_number"}},
            "3 tr",
        ),
        ("exports/polish.csv", None, {}, "dół, lewo"),
        ("exports/russian.csv", None, {}, "лево, право"),
    ],
)
def test_what_is_read(cases, name, cause, setting, said):
    if cause:
        refusal(name, cause)
    assert said in repr(read_trials(name, **setting))


def test_thousands(cases):
    income = read_trials("exports/income.csv").covariate("income")
    np.testing.assert_array_equal(income, [53_501, 41_200, 900, 12_000])


def test_a_missing_diagnosis_is_not_a_group(cases):
    how = {"formula": "kappa ~ diagnosis", "covariates": "tables/na-covariates.csv"}
    with pytest.raises(conation.InputError, match=r"missing\(diagnosis\)"):
        conation.fit("tables/na-trials.csv", "salience", **how)
    fit = conation.fit(
        "tables/na-trials.csv", "salience", method="laplace", drop="missing(diagnosis)", **how
    )
    effect = fit.group.query("term == 'diagnosis[T.depressed]'")
    assert effect["mean"].item() == pytest.approx(-0.58, abs=0.02)


def test_no_false_effect_from_the_order_of_rooms(cases):
    table = "tables/env-2-then-1.csv"
    fit = conation.fit(table, "control-rewards", formula="chi ~ group", method="laplace")
    effect = fit.group.query("term.str.startswith('group')").iloc[0]
    assert effect["lower"] < 0 < effect["upper"]


def test_renaming_a_conditions_labels_only_turns_its_effect_over(cases, monkeypatch):
    monkeypatch.setattr("conation.api.robustness.MOST_COORDINATES", 0)
    first, second = (
        conation.fit("models/within.csv", "salience", formula=formula, method="laplace").effects
        for formula in ("kappa ~ cond", "kappa ~ swapped")
    )
    assert first["mean"].item() == pytest.approx(-second["mean"].item(), abs=first["sd"].item() / 5)


def test_eight_careless_high_scorers_are_named_and_make_no_fall(cases):
    fit = conation.fit(
        "models/careless.csv", "q-learning", formula="sensitivity ~ symptoms", method="laplace"
    )
    scores = fit.trials.groupby("subject")["symptoms"].first().astype(float)
    named = fit.evidence.query("careless > 0.5")["subject"]
    assert len(named) == 8
    assert set(named) <= set(scores.nlargest(25).index)
    assert fit.effects["upper"].item() > 0
    assert fit.robustness.query("assumption == 'nobody is careless'")["upper"].item() < 0


@pytest.mark.parametrize(
    ("path", "option"),
    [
        ("models/general-fall.csv", {}),
        ("../data/magazine-panayi/motor-only.csv", {"response": "count"}),
        ("../data/magazine-panayi/placebo-day.csv", {"response": "count"}),
    ],
)
def test_a_general_fall_is_no_change_in_kappa(cases, path, option):
    fit = conation.fit(path, ["salience", "cached"], option=option, method="laplace")
    [kappa] = fit.group.query(
        "parameter.str.startswith('kappa') and term == 'location'"
    ).itertuples()
    assert fit.identifiability["measured"].all()
    assert 0.75 < kappa.mean < 1.33
    assert kappa.lower < 1 < kappa.upper
    assert fit.comparison["model"][0] == "cached"


@pytest.mark.parametrize(
    ("name", "cause", "option", "kappa"),
    [
        ("ratings-duration", "whole number", {"response": "normal"}, 0.52),
        ("latency", "runs against wanting", {"inverted": True}, 0.48),
    ],
)
def test_an_unclear_response_is_asked_about(cases, name, cause, option, kappa):
    with pytest.raises(conation.InputError, match=cause):
        conation.fit(f"models/{name}.csv", "salience")
    fit = conation.fit(f"models/{name}.csv", "salience", option=option, method="laplace")
    assert typical(fit, "kappa[sated:food]")["mean"] == pytest.approx(kappa, abs=0.04)


def test_tests_are_counterbalanced_and_impossible_rates_are_named(cases, caplog, tmp_path):
    table = conation.simulate("models/drug-order.toml", "salience", 60, out=tmp_path)
    assert set(table.query("phase == 'training'")["state"]) == {"vehicle"}
    assert table.query("phase == 'test1'")["state"].value_counts().nunique() == 1
    assert "impossible rates" in caplog.text
    assert "impossible rates" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert table["response"].max() > 1000

"""Faults that users report of other fitting tools, and results that must not depend on units."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from inference.gaussian import GAUSSIAN, study

import conation
from conation.tasks import load_design

IDS = [
    "007",
    "7",
    "NA",
    "zoe",
    "short",
    "missing",
    "always",
    "perfect",
    "contrary",
    "blank",
    "2.0",
    "1",
]


@pytest.fixture(scope="module")
def rows():
    """Simulated go/no-go choices, with subjects who are hard in the ways that their ids say."""
    rows = conation.simulate("gonogo", "gonogo", len(IDS))
    rows = rows[["subject", "trial", "cue", "action", "reward"]].astype({"action": str})
    rows["subject"] = who = rows["subject"].cat.rename_categories(IDS).astype(str)
    right = rows["cue"].str.startswith("go")
    rows.loc[who == "always", "action"] = "go"
    rows.loc[who == "perfect", "action"] = right.map({True: "go", False: "nogo"})
    rows.loc[who == "contrary", "action"] = right.map({True: "nogo", False: "go"})
    rows.loc[(who == "blank") | (who == "missing") & (rows["trial"] % 7 == 0), "action"] = ""
    return rows[(who != "short") | (rows["trial"] <= 3)].reset_index(drop=True)


@pytest.fixture(scope="module")
def quick(rows):
    """Nobody may be set aside, so the model has to explain them all."""
    return conation.fit(rows, "gonogo", method="laplace", careless=False)


@pytest.fixture(scope="module", params=[pytest.param("nuts", marks=pytest.mark.slow), "laplace"])
def fit(request, rows, quick):
    return quick if request.param == "laplace" else conation.fit(rows, "gonogo", careless=False)


def test_ids_are_neither_merged_nor_relabelled(fit):
    assert fit.subjects["subject"].unique().tolist() == IDS
    assert fit.evidence["subject"].tolist() == IDS
    assert fit.posterior["posterior"]["subject"].to_numpy().tolist() == IDS


def test_hard_subjects_do_not_kill_the_fit(fit):
    assert fit.converged
    assert np.isfinite(fit.subjects[["mean", "sd", "lower", "upper"]]).all().all()
    bias = fit.subjects.query("parameter == 'go_bias'").set_index("subject")
    assert bias["mean"].idxmax() == "always"
    assert set(bias["sd"].nlargest(3).index) >= {"blank", "short"}


def test_by_default_only_the_subject_who_always_goes_is_careless(rows):
    fit = conation.fit(rows, "gonogo", method="laplace")
    assert fit.evidence.query("careless > 0.5")["subject"].tolist() == ["always"]


def test_missed_responses_and_unequal_lengths_are_not_scored(fit, rows):
    assert fit.trials["log_likelihood"].isna().equals(rows["action"] == "")
    assert fit.evidence.set_index("subject")["log_evidence"]["blank"] == pytest.approx(0, abs=0.1)


def test_estimates_are_on_the_natural_scale(fit):
    shown = pd.concat([fit.subjects, fit.group.query("term == 'location'")])
    shares = shown.query("parameter in ['lapse', 'learning_rate']")[["mean", "lower", "upper"]]
    assert ((shares > 0) & (shares < 1)).all().all()
    assert (shown.query("parameter == 'sensitivity'")["lower"] > 0).all()


def test_signals_are_averaged_over_draws(fit, rows):
    draws = fit.posterior["posterior"].to_dataset().stack(sample=["chain", "draw"])
    names = fit.subjects["parameter"].unique()
    chosen = np.random.default_rng(0).choice(draws.sizes["sample"], 180, replace=False)
    each = np.array(
        [
            conation.replay(
                rows,
                "gonogo",
                pd.DataFrame({"subject": IDS} | {n: draws[n].to_numpy()[:, draw] for n in names}),
            )["probability[go]"]
            for draw in chosen
        ]
    )
    # Within a subject, since one row's 180 draws may miss a long tail. Monte Carlo error alone
    # gives a ratio of about 1/180 + 1/100; a single draw in place of the mean would give 1.
    squares = pd.DataFrame(
        {"gap": (fit.trials["probability[go]"] - each.mean(axis=0)) ** 2, "draws": each.var(axis=0)}
    )
    sums = squares.groupby(rows["subject"]).sum()
    assert (sums["gap"] < 0.25 * sums["draws"]).all()


def test_trial_numbers_decide_the_order(quick, rows):
    backwards = rows.sort_values("trial", ascending=False, kind="stable").sort_values(
        "subject", key=lambda ids: ids.map(IDS.index), kind="stable"
    )
    again = conation.fit(backwards, "gonogo", method="laplace", careless=False)
    pd.testing.assert_frame_equal(again.subjects, quick.subjects)
    np.testing.assert_array_equal(again.trials["drive"], quick.trials["drive"][backwards.index])


@pytest.mark.parametrize("method", ["nuts", "laplace"])
def test_a_seed_repeats(method):
    first, second, other = (
        conation.fit(study(), GAUSSIAN, method=method, seed=s) for s in (3, 3, 4)
    )
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)
    assert not first.group.equals(other.group)


def test_signals_are_not_kept_for_every_draw():
    rows = study(subjects=5).loc[np.tile(np.arange(40), 2000)].drop(columns="trial")
    conation.fit(rows, GAUSSIAN, method="laplace")
    tracemalloc.start()
    conation.fit(rows, GAUSSIAN, method="laplace")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    # One signal for each of even a hundred draws would be 800 bytes a row.
    assert peak / len(rows) < 600


def test_a_lone_subject_who_only_ever_goes(rows):
    alone = rows.query("subject == 'always'")
    assert conation.fit(alone, "gonogo", method="laplace").evidence["careless"].item() > 0.5
    fit = conation.fit(alone, "gonogo", method="laplace", careless=False)
    assert fit.trials["probability[go]"].mean() > 0.9


def test_a_fit_can_be_replayed(quick, rows):
    means = quick.subjects.pivot(index="subject", columns="parameter", values="mean").reset_index()
    long, wide = (conation.replay(rows, "gonogo", given) for given in (quick.subjects, means))
    pd.testing.assert_frame_equal(long, wide)


@pytest.fixture(scope="module")
def presses():
    rows = conation.simulate(load_design("satiety").resized(60), "salience", 12)
    return rows[
        ["subject", "trial", "cue", "state", "outcome", "reward", "response", "probe", "hedonic"]
    ]


@pytest.fixture(scope="module")
def with_a_flat_subject(presses):
    flat = presses.assign(response=presses["response"].where(presses["subject"] != "s01", 0.0))
    with warnings.catch_warnings(action="ignore", category=conation.ConvergenceWarning):
        return {
            m: conation.fit(flat, "salience", method=m, max_draws=1000) for m in ("nuts", "laplace")
        }


def test_chains_agree_when_a_subjects_response_never_varies(with_a_flat_subject):
    fit = with_a_flat_subject["nuts"]
    assert fit.group["rhat"].max() < 1.05
    assert any("s01 (every response is 0)" in doubt for doubt in fit.doubts)


@pytest.mark.parametrize("method", ["nuts", "laplace"])
def test_a_response_that_never_varies_leaves_the_others_kappa(with_a_flat_subject, presses, method):
    fit = with_a_flat_subject[method]
    others = conation.fit(presses, "salience", method="laplace")
    assert np.isfinite(fit.comparison["log_evidence"][0])
    kappas = [
        f.subjects.query("subject != 's01' and parameter.str.startswith('kappa')")
        for f in (fit, others)
    ]
    assert (abs(kappas[0]["mean"] - kappas[1]["mean"]) < kappas[1]["sd"]).all()


def assert_rescaled(plain, other, factors):
    """Up to the Monte Carlo error of the quick method."""
    scale = plain.subjects["parameter"].map(factors).fillna(1)
    gaps = (other.subjects["mean"] / scale - plain.subjects["mean"]) / plain.subjects["sd"]
    assert gaps.abs().max() < 0.25


@pytest.mark.parametrize(("response", "reward"), [(3700, 1), (3e-6, 1), (1, 250), (1, 1e-4)])
def test_kappa_does_not_depend_on_units(presses, response, reward):
    scaled = presses.assign(
        response=presses["response"] * response, reward=presses["reward"] * reward
    )
    plain, other = (conation.fit(rows, "salience", method="laplace") for rows in (presses, scaled))
    in_units = dict.fromkeys(["baseline", "noise", "shift[sated]"], response)
    assert_rescaled(plain, other, in_units | {"gain": response / reward})
    jacobian = presses["response"].count() * np.log(response)
    evidence = [each.comparison["log_evidence"][0] for each in (plain, other)]
    assert evidence[1] + jacobian == pytest.approx(evidence[0], abs=1)


@pytest.mark.parametrize("model", ["gonogo", "q-learning", "control-dirichlet"])
@pytest.mark.parametrize("reward", [500, 1e-4])
@pytest.mark.slow
def test_choice_models_do_not_depend_on_the_units_of_reward(model, reward):
    rows = conation.simulate("gonogo", "gonogo", 12)[
        ["subject", "trial", "cue", "action", "reward"]
    ]
    scaled = rows.assign(reward=rows["reward"] * reward)
    plain, other = (conation.fit(each, model, method="laplace") for each in (rows, scaled))
    assert_rescaled(plain, other, dict.fromkeys(["sensitivity", "inverse_temperature"], 1 / reward))
    evidence = [each.comparison["log_evidence"][0] for each in (plain, other)]
    assert evidence[1] == pytest.approx(evidence[0], abs=0.5)

"""New people against an earlier cohort."""

import numpy as np
import pandas as pd
import pytest
from inference.gaussian import GAUSSIAN, Exact, study
from scipy.stats import norm

import conation
from conation import InputError


@pytest.fixture(scope="module")
def trials():
    return conation.simulate("gonogo-control", "gonogo", 32, seed=1)


@pytest.fixture(scope="module")
def cohort(trials, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    old = trials[trials["subject"].cat.codes % 8 > 0]
    conation.fit(
        old, "gonogo", formula="go_bias ~ group", method="laplace", out=folder, report=False
    )
    return folder


@pytest.fixture(scope="module")
def newcomers(trials):
    return trials[trials["subject"].cat.codes % 8 == 0]


def test_a_score_is_the_exact_posterior_of_a_refit():
    """With five in the cohort, its own uncertainty is a large part of a newcomer's."""
    rows = study(subjects=6)
    rows = rows[(rows["subject"] != "s05") | (rows["trial"] < 2)]
    new = rows["subject"] == "s05"
    fit = conation.fit(rows[~new], GAUSSIAN, min_ess=2000)
    [found] = conation.score(rows[new], fit, GAUSSIAN).subjects.itertuples()
    mean, sd = (each[-1] for each in Exact(rows).subjects())
    assert found.mean == pytest.approx(mean, abs=0.1 * sd)
    assert found.sd == pytest.approx(sd, rel=0.1)
    before = Exact(rows[~new])
    below = before.expected(norm.cdf(mean, before.location, before.spread)).item()
    assert found.percentile == pytest.approx(100 * below, abs=4)


def test_scores_agree_with_a_full_refit(trials, cohort, newcomers):
    scores = conation.score(newcomers, cohort).subjects
    refit = conation.fit(trials, "gonogo", formula="go_bias ~ group", method="laplace").subjects
    both = scores.merge(refit, on=["subject", "parameter"], suffixes=("", "_refit"))
    assert len(both) == 4 * 5
    assert (abs(both["mean"] - both["mean_refit"]) / both["sd_refit"]).mean() < 0.25
    assert set(refit) | {"percentile"} <= set(scores)
    assert (
        scores["percentile"].between(scores["percentile_lower"], scores["percentile_upper"]).all()
    )


def test_a_score_does_not_depend_on_who_else_is_scored(cohort, newcomers):
    together = conation.score(newcomers, cohort).subjects[:5]
    alone = conation.score(newcomers[newcomers["subject"] == together["subject"][0]], cohort)
    assert (abs(alone.subjects["mean"] - together["mean"]) < 0.2 * together["sd"]).all()


def test_a_careless_newcomer_is_pointed_out(cohort, newcomers):
    one = newcomers[newcomers["subject"] == newcomers["subject"].iloc[0]]
    scores = conation.score(one.assign(action=one["action"].iloc[0]), cohort)
    assert scores.people["careless"].item() > 0.9
    assert "without regard to the task" in scores.doubts[0]


def test_each_person_has_a_page_of_their_own(cohort, newcomers, tmp_path):
    ids = dict(
        zip(newcomers["subject"].unique(), ["../up", "Ann", "..:up", "<b>x</b>"], strict=True)
    )
    table = newcomers.assign(subject=newcomers["subject"].astype("str").map(ids))
    scores = conation.score(table, cohort, out=tmp_path / "out")
    pages = {row.subject: tmp_path / "out" / row.page for row in scores.people.itertuples()}
    assert set(pages.values()) == set((tmp_path / "out/people").iterdir())
    assert len({path.name.casefold() for path in pages.values()}) == 4
    assert "<b>x</b>" not in pages["<b>x</b>"].read_text(encoding="utf-8")
    assert "../up" not in pages["Ann"].read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(conation.load(tmp_path / "out").subjects, scores.subjects)


@pytest.mark.parametrize("column", ["group", "cue", "action"])
def test_a_label_that_the_cohort_never_had_is_refused(cohort, newcomers, column):
    table = newcomers.astype({column: "str"})
    table[column] = np.where(table[column] == table[column].iloc[0], "novel", table[column])
    with pytest.raises(InputError, match="novel"):
        conation.score(table, cohort)


def test_the_cohorts_folder_is_not_replaced(cohort, newcomers):
    with pytest.raises(InputError):
        conation.score(newcomers, cohort, out=cohort)
    assert conation.load(cohort).converged


def test_a_fit_from_the_first_release_gets_a_clear_message(external, newcomers):
    old = next((external / "released").glob("*/*/comparison.csv")).parent
    with pytest.raises(InputError, match=r"[Ff]it .*again"):
        conation.score(newcomers, old)

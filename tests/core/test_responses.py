"""Families of distribution, and models with several responses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conation
from conation import InputError, Measurement, Model, Vigour
from conation.catalogue.builtin import MODELS
from conation.families import family_names

Q = MODELS["q-learning"]
PUPIL = Measurement("pupil", ("prediction_error",))
JOINT = Model("joint", Q.learner, (Q.response, PUPIL))
TRUTH = {"gain[pupil:prediction_error]": -0.8, "noise[pupil]": 0.5, "learning_rate": 0.3}

SCIPY = {
    "normal": lambda y, mean: stats.norm.logpdf(y, mean, 0.7),
    "student": lambda y, mean: stats.t.logpdf(y, 3.5, mean, 0.7),
    "poisson": stats.poisson.logpmf,
    "count": lambda y, mean: stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + mean)),
    "latency": lambda y, mean: stats.lognorm.logpdf(y, 0.7, scale=mean * np.exp(-(0.7**2) / 2)),
    "binary": stats.bernoulli.logpmf,
}


@pytest.mark.parametrize("family", family_names())
def test_every_family_keeps_the_contract(family):
    conation.check_model("cached", "salt-appetite", option={"response": family})


@pytest.mark.parametrize("family", SCIPY)
def test_likelihoods_are_scipys(family):
    own = {"student": {"degrees_of_freedom": 3.5}, "count": {"dispersion": 0.4}}
    fixed = {"noise": 0.7} | own.get(family, {})
    table = conation.simulate("satiety", "salience", 2, option={"response": family}, set=fixed)
    rows = conation.replay(table, "salience", set=fixed)
    expected = SCIPY[family](rows["response"], rows["expected_response"])
    np.testing.assert_allclose(rows["log_likelihood"], expected, atol=1e-12)


@pytest.mark.parametrize("family", ["normal", "latency"])
@pytest.mark.parametrize("outliers", [0, 0.05])
def test_a_response_at_an_end_has_the_probability_of_reaching_it(family, outliers):
    option = {"response": family, "floor": 0.5, "ceiling": 2.5, "outliers": outliers}
    fixed = {"noise": 0.7, "baseline": 1, "gain": 1.5, "shift": -0.3}
    table = conation.simulate("satiety", "cached", 2, option=option, set=fixed)
    rows = conation.replay(table, "cached", set=fixed)
    y = rows["response"].to_numpy()
    falls = family == "latency"
    centre = 1 + (-1.5 if falls else 1.5) * rows["wanting"] - 0.3 * (rows["state"] == "sated")
    scaled = np.log if falls else np.asarray

    def chance(each):
        inside = each.pdf(scaled(y)) / (y if falls else 1)
        return np.select([y == 0.5, y == 2.5], [each.cdf(scaled(y)), each.sf(scaled(y))], inside)

    usual = stats.norm(centre, 0.7)
    expected = (1 - outliers) * chance(usual) + outliers * chance(stats.t(2, centre, 3 * 0.7))
    assert (y.min(), y.max()) == (0.5, 2.5)
    np.testing.assert_allclose(rows["log_likelihood"], np.log(expected), atol=1e-10)
    points = usual.ppf((np.arange(4000)[:, None] + 0.5) / 4000)
    means = (np.exp(points) if falls else points).clip(0.5, 2.5).mean(axis=0)
    np.testing.assert_allclose(rows["expected_response"], means, atol=1e-4)


@pytest.mark.parametrize("family", ["count", "poisson"])
def test_with_wild_counts_the_probabilities_still_sum_to_one(family):
    table = pd.DataFrame({"subject": 1, "cue": "a", "reward": 0, "response": range(50_000)})
    option = {"response": family, "outliers": 0.1}
    fixed = {"baseline": 1} | {"dispersion": 0.5} if family == "count" else {"baseline": 1}
    rows = conation.replay(table, "cached", option=option, set=fixed)
    assert np.exp(rows["log_likelihood"]).sum() == pytest.approx(1, abs=1e-4)


def test_student_discounts_wild_values_and_wins():
    table = conation.simulate("satiety", "salience", 12, set={"kappa[sated:eaten]": 0.4})
    wild = (table["state"] == "sated") & (table["cue"] == "square") & (table["trial"] % 10 == 0)
    table.loc[wild, "response"] += 15
    heavy = {"student": {"option": {"response": "student"}}}
    fit = conation.fit(table, "salience", option={"outliers": 0}, variant=heavy, method="laplace")
    kappa = fit.group.query("parameter == 'kappa[sated:eaten]' and term == 'location'")
    assert list(kappa["model"]) == ["student", "salience"]
    assert kappa["mean"].iloc[0] == pytest.approx(0.4, abs=0.06)
    assert kappa["mean"].iloc[1] > 0.8


@pytest.fixture(scope="module")
def joint_table():
    return conation.simulate("reversal", JOINT, 12, set=TRUTH)


def test_a_joint_likelihood_is_the_sum_of_its_parts(joint_table):
    table = joint_table.assign(pupil=joint_table["pupil"].where(joint_table["trial"] % 7 > 0))
    rows = conation.replay(table, JOINT, set=TRUTH)
    choices = conation.replay(table, "q-learning", set={"learning_rate": 0.3})
    pupil = stats.norm.logpdf(table["pupil"], -0.8 * choices["prediction_error"], 0.5)
    np.testing.assert_allclose(rows["log_likelihood[action]"], choices["log_likelihood"])
    np.testing.assert_allclose(rows["log_likelihood[pupil]"], pupil)
    total = choices["log_likelihood"] + np.nan_to_num(pupil)
    np.testing.assert_allclose(rows["log_likelihood"], total)


def test_a_choice_and_a_measurement_are_fitted_together(joint_table, tmp_path):
    table = joint_table.rename(columns={"pupil": "Pupil"}).astype({"Pupil": "str"})
    fit = conation.fit(table, JOINT, method="laplace", out=tmp_path)
    found = fit.group.query("term == 'location'").set_index("parameter")
    for name, value in TRUTH.items():
        assert found.loc[name, "mean"] == pytest.approx(value, abs=3 * found.loc[name, "sd"])
    assert set(fit.checks["response"]) == {"action", "pupil"}
    assert not fit.checks["missed"].any()
    assert {"checks.svg", "checks-2.svg"} <= {path.name for path in tmp_path.glob("figures/*")}


def test_several_responses_keep_the_contract():
    conation.check_model(JOINT, "gonogo")
    licks = Measurement("licks", ("liking", "value"), "count")
    conation.check_model(Model("two", MODELS["salience"].learner, (Vigour(), licks)), "satiety")


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([JOINT, "q-learning"], "joint explains choices and pupil; q-learning explains choices"),
        (replace(JOINT, response=(PUPIL, PUPIL)), "one for each column"),
        (replace(JOINT, response=Measurement("gaze", "prediction_error")), "no 'gaze' column"),
        (replace(JOINT, response=Measurement("pupil", "q")), "unknown signal 'q'"),
        (replace(JOINT, response=Measurement("phase", "prediction_error")), "holds labels"),
        (replace(JOINT, response=replace(PUPIL, kind="count")), "must be a whole number"),
    ],
)
def test_what_cannot_be_fitted(joint_table, models, message):
    with pytest.raises(InputError, match=message):
        conation.fit(joint_table, models, method="laplace")


def test_a_probability_is_not_compared_with_a_density():
    table = pd.DataFrame({"subject": 1, "cue": "a", "reward": 1, "response": [0, 1, 1, 0]})
    with pytest.raises(InputError, match="a probability, and another model gives it a density"):
        conation.fit(table, "cached", variant={"normal": {"option": {"response": "normal"}}})

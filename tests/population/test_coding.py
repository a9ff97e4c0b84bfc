"""A cohort's coding gives one subject alone the values that they have in the cohort."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from conation import IDENTITY, InputError, Parameter, Prior
from conation.files.trial_table import read_trials
from conation.population.regression import regression_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PERSON = np.repeat(np.arange(8), [1, 4, 6, 6, 8, 8, 10, 12])
ROW = np.arange(len(PERSON))
FIRST = np.diff(PERSON, prepend=-1) > 0
# Subject 1 has only the placebo and only one room, and subjects 0 and 2 are never hungry.
TABLE = pd.DataFrame(
    {
        "subject": [f"person{number}" for number in PERSON],
        "reward": 0,
        "response": np.sin(ROW),
        "state": np.where(FIRST | (ROW % 3 == 2) | (PERSON == 2), "sated", "hungry"),
        "age": np.array([21.0, 23, 28, 31, 38, 44, 55, 70])[PERSON],
        "log(age)": np.array([3.0, 0, 4, 1, 5, 7, 2, 6])[PERSON],
        "group": np.array(list("abcabcab"))[PERSON],
        "site": np.array(["1", "north", "2", "south", "1", "north", "2", "south"])[PERSON],
        "drug": np.where((ROW % 2 == 0) | (PERSON == 1), "placebo", "tablet"),
        "room": np.where(PERSON == 1, 3, ROW % 4),
        "dose": np.cos(ROW) + PERSON / 6,
    }
)
COHORT = read_trials(TABLE)
ALONE = [read_trials(rows) for _, rows in TABLE.groupby("subject")]
EVERYWHERE = Parameter("level", IDENTITY, 0.0, Prior(0.0, 1.0), Prior(0.0, 1.0))
HUNGRY = replace(EVERYWHERE, state="hungry")


def coding_of(formula):
    return regression_of(EVERYWHERE, formula, COHORT).coding


def coded(formula, table):
    return regression_of(EVERYWHERE, formula, read_trials(table), coding=coding_of(formula))


@pytest.mark.parametrize("parameter", [EVERYWHERE, HUNGRY], ids=["everywhere", "hungry"])
@pytest.mark.parametrize(
    "formula",
    [
        None,
        "1",
        "group + age",
        "site",
        "drug * group",
        "drug * age + dose",
        "drug:age",
        "C(room) + C(group, contr.sum)",
        "C(group, contr.helmert, levels=['c', 'a', 'b']) + C(drug, contr.treatment('tablet'))",
        "C(age > 30) + I(group == 'b') + I(room == '0')",
        "center(age) * center(dose)",
        "scale(log(age)) + scale(dose) + I(scale(age)**2)",
        "poly(age, 3) + poly(dose, 2)",
        "poly(age, 2, raw=True)",
        "bs(age, df=4) + bs(dose, knots=[0.5], degree=1)",
        "log(age):drug + log(age) + drug + sqrt(`log(age)`)",
        "log(age) + `log(age)`:drug + drug",
    ],
)
def test_each_subject_alone_gets_the_values_of_the_cohort(formula, parameter):
    cohort = regression_of(parameter, formula, COHORT)
    text = json.dumps(cohort.coding, allow_nan=False, sort_keys=True)
    assert json.loads(text) == cohort.coding
    assert "person" not in text
    for index, trials in enumerate(ALONE):
        alone = regression_of(parameter, formula, trials, coding=json.loads(text))
        assert alone.coding == cohort.coding
        assert list(alone.terms) == list(cohort.terms)
        for term, values in cohort.terms.items():
            np.testing.assert_allclose(alone.terms[term], values[:, [index]], rtol=0, atol=1e-12)
        for own, whole in zip(alone.coordinates, cohort.coordinates, strict=True):
            assert own.name == whole.name
            assert own.informed.tolist() == [whole.informed[index]]
            if whole.is_slope:
                expected = whole.rows[COHORT.subject == index]
                np.testing.assert_allclose(own.rows, expected, rtol=0, atol=1e-12)


def test_a_new_subject_is_measured_against_the_cohort():
    ages = TABLE.groupby("subject")["age"].first()
    newcomer = TABLE[PERSON == 3].assign(age=90.0)
    level = coded("scale(age)", newcomer)
    assert level.terms["scale(age)"] == pytest.approx((90 - ages.mean()) / ages.std())
    # A spline of degree 1 with no inner knot is a line, which continues past the oldest subject.
    level = coded("bs(age, degree=1)", newcomer)
    assert level.terms["bs(age, degree=1)[1]"] == pytest.approx((90 - ages.mean()) / np.ptp(ages))


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("group", {"group": "d"}, "line 2: group is d, a level that the cohort never had.*a, b, c"),
        ("I(group == 'a')", {"group": "d"}, "group is d, a level that the cohort never had"),
        ("site", {"site": 3}, "site is 3.0, a level that the cohort never had"),
        ("C(room)", {"room": 7}, "room is 7.0, a level that the cohort never had"),
        ("age", {"age": "old"}, r"age holds labels \(old\), but held numbers in the cohort"),
        ("age", {"age": range(30, 36)}, "age was constant within each .* within subject person3"),
        ("dose + dose:age", {"age": range(30, 36)}, "dose:age was a fixed multiple of dose"),
        ("age", {"age": np.nan}, "age is empty"),
    ],
)
def test_what_the_cohort_cannot_code_is_refused(formula, change, message):
    with pytest.raises(InputError, match=message):
        coded(formula, TABLE[PERSON == 3].assign(**change))

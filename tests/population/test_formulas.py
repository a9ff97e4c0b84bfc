import numpy as np
import pandas as pd
import pytest
from inference.gaussian import (
    GAUSSIAN,
    LOCATION,
    ROWS,
    MixedModel,
    covariance_of,
    prior_points,
    spread_at,
    study,
)
from scipy.linalg import block_diag
from scipy.stats import norm

import conation
from conation import InputError
from conation.tasks import parse_design


def terms(rows, formula, method="laplace", **settings):
    fit = conation.fit(rows, GAUSSIAN, formula=formula, method=method, **settings)
    return fit.group.set_index("term")


def assert_matches(found, mean, sd):
    found = found[~found.index.str.startswith("spread")]
    assert (abs(found["mean"] - mean) < 0.2 * sd).all()
    np.testing.assert_allclose(found["sd"], sd, rtol=0.15)


@pytest.fixture(scope="module")
def rows():
    rows = study()
    effects = "0.05 * age + (diagnosis == 'manic') + drug * (0.8 + 1.5 * sensitised)"
    return rows.assign(response=rows["response"] + rows.eval(effects, engine="python"))


@pytest.mark.parametrize("method", [pytest.param("nuts", marks=pytest.mark.slow), "laplace"])
def test_between_subjects(rows, method):
    found = terms(rows, "level ~ diagnosis + age", method)
    assert list(found.index) == [
        "location", "diagnosis[T.depressed]", "diagnosis[T.manic]", "age", "spread",
    ]  # fmt: skip
    columns = np.column_stack(
        [rows["diagnosis"] == "depressed", rows["diagnosis"] == "manic", rows["age"]]
    )
    ones = np.ones((len(rows), 1))
    fixed = np.hstack([ones, columns - columns.mean(axis=0)])
    # Three groups' means are independent beforehand, and so are their log spreads.
    prior = block_diag(1, (1 + np.eye(2)) * 3 / 4, 1 / (4 * rows["age"].var(ddof=0)))
    spread, *groups = prior_points(4)
    ratios = norm.ppf(groups).T * 0.75 * np.sqrt(3 / 4)
    spreads = spread_at(spread)[:, None] * np.exp(ratios - ratios.mean(axis=1, keepdims=True))
    covariances = np.tile(spreads**2, 8)[..., None, None]
    exact = MixedModel(rows, fixed, prior * LOCATION.scale**2, ones, covariances)
    assert_matches(found, *exact.coefficients)


@pytest.mark.parametrize("method", [pytest.param("nuts", marks=pytest.mark.slow), "laplace"])
def test_an_interaction_within_and_between_subjects(rows, method):
    found = terms(rows, "level ~ drug * sensitised", method)
    assert list(found.index) == [
        "location",
        "sensitised",
        "drug",
        "drug:sensitised",
        "spread",
        "spread:drug",
    ]
    ones, drug, sensitised = np.ones(len(rows)), rows["drug"], rows["sensitised"]
    fixed = np.column_stack([ones, sensitised - 0.5, drug, drug * sensitised])
    # Main effects and half of the interaction are independent beforehand.
    terms_of_effects = [[1, 0, -0.5, 0], [0, 1, 0, -1], [0, 0, 1, -1], [0, 0, 0, 2]]
    prior = np.inner(terms_of_effects, terms_of_effects) * LOCATION.scale**2
    level, slope, correlation, *ratios = prior_points(5)[..., None]
    ratios = np.exp(0.75 * norm.ppf(ratios) * (sensitised[::ROWS].to_numpy() - 0.5))
    covariances = covariance_of(*spread_at([level, slope]) * ratios, 2 * correlation - 1)
    exact = MixedModel(rows, fixed, prior, np.column_stack([ones, drug - 0.5]), covariances)
    assert_matches(found, *exact.coefficients)
    for term, truth in ("drug", 0.8), ("drug:sensitised", 1.5):
        assert abs(found["mean"][term] - truth) < 3 * found["sd"][term] < truth * 1.25


@pytest.mark.parametrize(
    ("formula", "column"),
    [("age * sensitised", "age"), ("drug * age", "age"), ("dose", "dose"), ("drug", "drug")],
)
@pytest.mark.parametrize(("factor", "origin"), [(1e-10, 0), (1e7, 0), (1, 1990), (1, 1.7e9)])
def test_the_units_of_a_covariate_do_not_matter(rows, formula, column, factor, origin):
    moved = rows.assign(**{column: rows[column] * factor + origin})
    plain, other = (
        conation.fit(t, GAUSSIAN, formula=f"level ~ {formula}", method="laplace")
        for t in (rows, moved)
    )
    scale = np.where(plain.group["term"].str.contains(column), factor, 1)
    assert len(plain.subjects) == len(other.subjects)
    assert (abs(other.group["mean"] * scale - plain.group["mean"]) < 0.15 * plain.group["sd"]).all()


def test_a_term_without_its_main_effect_keeps_its_zero(rows):
    prior = {"level.effect": "normal(0, 0.1)"}
    found = terms(rows, "level ~ sensitised:age", prior=prior)
    by_hand = terms(rows.assign(both=rows["sensitised"] * rows["age"]), "level ~ both", prior=prior)
    np.testing.assert_allclose(found["mean"], by_hand["mean"], rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "by_hand"),
    [
        ("log(age)", "log_age"),
        ("age + I(age**2)", "age + square"),
        ("`age in years`", "age"),
        ("AGE", "age"),
        ("C(sensitised)", "sensitised"),
        ("treated", "sensitised"),
        ("1 + age", "age"),
    ],
)
def test_ways_of_writing_a_term(rows, formula, by_hand):
    age = rows["age"]
    more = {"log_age": np.log(age), "square": age**2, "age in years": age}
    rows = rows.assign(**more, treated=rows["sensitised"] == 1)
    found, expected = (terms(rows, f"level ~ {right}")["mean"] for right in (formula, by_hand))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_the_reference_level_can_be_chosen(rows):
    usual = terms(rows, "level ~ diagnosis")["mean"]
    chosen = terms(rows, "level ~ C(diagnosis, contr.treatment('manic'))")["mean"]
    assert chosen.iloc[1] == pytest.approx(-usual["diagnosis[T.manic]"], abs=0.15)


def test_covariates_from_a_second_table_and_shuffled_rows(rows):
    people = rows[["subject", "age", "diagnosis"]].iloc[::-ROWS]
    bare = rows.drop(columns=["age", "diagnosis"]).sort_values(
        "trial", ascending=False, kind="stable"
    )
    formula = "level ~ diagnosis + age + drug"
    pd.testing.assert_frame_equal(terms(bare, formula, covariates=people), terms(rows, formula))
    with pytest.raises(InputError, match="no row for these subjects: s23"):
        terms(bare, formula, covariates=people.iloc[1:])


def test_a_stated_prior_on_effects_is_used(rows):
    found = terms(rows, "level ~ age", prior={"level.effect": "normal(-1, 0.0001)"})
    assert found["mean"]["age"] == pytest.approx(-1, abs=0.001)


def test_kappa_by_drug_and_sensitisation():
    kappas = np.exp([[0, 0.2], [0.4, 0.4 + 0.2 - 0.5]])
    groups = "\n".join(
        f"[groups.g{drug}{sensitised}]\nfactors = {{ drug = {drug}, sensitised = {sensitised} }}\n"
        f'parameters = {{ "kappa[test:food]" = {{ location = {kappa}, spread = 0.1 }} }}'
        for (drug, sensitised), kappa in np.ndenumerate(kappas)
    )
    design = parse_design(f"""
format = 1
cues = ["tone", "click"]
outcomes = {{ food = 1 }}
[states.test]
[phases]
training = {{ trials = ["16 tone > food", "4 click"] }}
test = {{ state = "test", probe = true, trials = ["12 tone"] }}
{groups}
""")
    rows = conation.simulate(design, "salience", 48, set={"noise": 0.15})
    held = {"shift": 0, "pretraining": 0}
    fit = conation.fit(
        rows, "salience", formula="kappa ~ drug * sensitised", set=held, method="laplace"
    )
    found = fit.group.query("parameter == 'kappa[test:food]'").set_index("term")
    for term, truth in {"drug": 0.4, "sensitised": 0.2, "drug:sensitised": -0.5}.items():
        assert abs(found["mean"][term] - truth) < 3 * found["sd"][term] < 0.3


def test_a_learning_parameter_that_varies_within_subjects():
    """Each subject plays once with each go bias. Other parameters are the same for everyone."""
    fixed = {"learning_rate": 0.2, "sensitivity": 3, "lapse": 0.02, "pavlovian_weight": 0.3}
    visits = [
        conation.simulate("gonogo", "gonogo", 12, set=fixed | {"go_bias": bias}, seed=visit).assign(
            environment=visit, drug=drug
        )
        for visit, (drug, bias) in enumerate([("placebo", -0.3), ("tablet", 0.7)])
    ]
    fit = conation.fit(
        pd.concat(visits), "gonogo", formula="go_bias ~ drug", set=fixed, method="laplace"
    )
    found = fit.group.set_index("term")
    for term, truth in {"location": -0.3, "drug[T.tablet]": 1.0}.items():
        assert abs(found["mean"][term] - truth) < 3 * found["sd"][term] < 0.3
    with pytest.raises(InputError, match="varies within subjects"):
        conation.replay(visits[0], "gonogo", fit.subjects)


def test_a_scaled_term_is_the_change_for_one_sd_of_the_subjects(rows):
    uneven = rows[(rows["age"] > 40) | (rows["trial"] < 3)]
    plain = terms(uneven, "level ~ age")["mean"]
    scaled = terms(uneven, "level ~ scale(age)")["mean"]
    sd = uneven.groupby("subject")["age"].first().std()
    assert scaled["scale(age)"] == pytest.approx(plain["age"] * sd, rel=1e-6)


def test_odd_names_reach_the_results_and_the_page(rows, tmp_path):
    odd = r"<script>$\pay{$/day"
    rows = rows.rename(columns={"diagnosis": "center", "age": "age.years", "dose": odd})
    formula = f"level ~ center + poly(age.years, 2) + `{odd}`"
    conation.fit(rows, GAUSSIAN, formula=formula, method="laplace", out=tmp_path)
    assert list(conation.load(tmp_path).group["term"]) == [
        "location",
        "center[T.depressed]",
        "center[T.manic]",
        "poly(age.years, 2)[1]",
        "poly(age.years, 2)[2]",
        odd,
        "spread",
        f"spread:{odd}",
    ]
    assert odd not in (tmp_path / "report.html").read_text()

"""Every signal and likelihood, against plain Python."""

import tomllib

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from wanting import oracle

import conation
from conation.tasks import parse_design

TRIALS = """[
    "3 far > near(2) > 75% food | salt", "2 tone+near > salt", "2 tone > drink > far > 50% food",
    "far > tone+near", "- > drink", "probe far > near > food", "tone > - > near(0.5)",
]"""
EVERYTHING = f"""
format = 1
cues = ["far", "near", "tone"]
outcomes = {{ food = 1, salt = -0.7, drink = 0.4 }}
phases.training = {{ trials = {TRIALS}, repeats = 2 }}
phases.depleted = {{ trials = {TRIALS}, state = "depleted" }}
phases.drug = {{ trials = {TRIALS}, state = "drug" }}
phases.after = {{ trials = {TRIALS} }}
states.drug = {{ kappa = {{ location = 1.6, spread = 0.2 }}, discount = 0.4 }}

[states.depleted]
hedonic = true
kappa = {{ salt = {{ location = 3, spread = 0.2 }}, food = 0.6 }}
worths = {{ salt = 0.9 }}
"""
ONLY_A_DRUG = EVERYTHING.partition("[states.depleted]")[0].replace(', state = "depleted"', "")


def subjects(table):
    for _, rows in table.groupby("subject"):
        true = rows.filter(like="true_").iloc[0].rename(lambda name: name.removeprefix("true_"))
        yield true.to_dict(), rows.to_dict("records")


def expected_signals(text, table, model, **option):
    worths, found = tomllib.loads(text)["outcomes"], []
    for parameters, rows in subjects(table):
        learner = oracle.Learner(model, parameters, worths, **option)
        found += [learner.step(*pair) for pair in oracle.with_next_cues(rows)]
    return pd.DataFrame(found)


@pytest.mark.parametrize(
    ("text", "model", "option"),
    [
        (EVERYTHING, "cached", {}),
        (EVERYTHING, "salience", {}),
        (EVERYTHING, "salience", {"reboosting": True}),
        (EVERYTHING, "salience-additive", {}),
        (EVERYTHING, "salience-additive", {"reboosting": True}),
        (EVERYTHING, "lookahead", {}),
        (EVERYTHING, "lookahead", {"retasting": True}),
        (ONLY_A_DRUG, "salience-additive", {}),
        (ONLY_A_DRUG, "lookahead", {"retasting": True}),
    ],
    ids=lambda given: {EVERYTHING: "appetite", ONLY_A_DRUG: "drug"}.get(str(given), str(given)),
)
def test_signals(text, model, option):
    table = conation.simulate(parse_design(text), model, 3, option=option)
    for name, expected in expected_signals(text, table, model, **option).items():
        assert_allclose(table[name], expected, rtol=0, atol=1e-10, err_msg=name)


@pytest.mark.parametrize("kind", ["normal", "poisson", "binary"])
def test_responses(kind):
    option = {"response": kind}
    table = conation.simulate(parse_design(EVERYTHING), "salience", 3, option=option)
    stated = table.groupby("subject", as_index=False).first().filter(regex="^(subject|true_)")
    stated.columns = stated.columns.str.removeprefix("true_")
    replayed = conation.replay(table, "salience", stated, option=option)
    wanting = iter(expected_signals(EVERYTHING, table, "salience")["wanting"])
    expected = [
        oracle.respond(kind, parameters, next(wanting), row)
        for parameters, rows in subjects(table)
        for row in rows
    ]
    found = replayed[["expected_response", "log_likelihood"]]
    assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("model", ["salience", "salience-additive"])
def test_with_kappa_at_one_salience_is_td0(model):
    text = EVERYTHING.replace("worths = { salt = 0.9 }", "").replace(", discount = 0.4", "")
    table = conation.simulate(parse_design(text), model, 3, set={"kappa": 1})
    expected = [
        pair
        for true, rows in subjects(table)
        for pair in oracle.temporal_difference(rows, true["learning_rate"], true["discount"])
    ]
    assert_allclose(table[["wanting", "prediction_error"]], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("model", ["cached", "salience", "salience-additive", "lookahead"])
def test_full_pretraining_is_where_slow_learning_ends(model):
    """With compounds, serial cues and partial reward. A long run at a low rate is the oracle."""
    trials = '["far > near > food", "far > near", "tone+near > salt", "tone > salt", "drink"]'
    text = f"""
format = 1
cues = ["far", "near", "tone", "drink"]
outcomes = {{ food = 1, salt = -0.7 }}
phases.training = {{ trials = {trials}, repeats = 1500, shuffle = false }}
phases.test = {{ trials = ["far", "near", "tone"], state = "drug", probe = true, shuffle = false }}
states.drug.kappa = {{ food = 2, salt = 0.5 }}
"""
    table = conation.simulate(parse_design(text), model, 1, set={"learning_rate": 0.01})
    values = table.filter(regex="^true_(kappa|discount)").iloc[0].rename(lambda name: name[5:])
    held = {**values, "learning_rate": 0, "pretraining": 1}
    replayed = conation.replay(table, model, set=held)
    assert_allclose(replayed["wanting"][-3:], table["wanting"][-3:], atol=0.015)
    half = conation.replay(table, model, set=held | {"pretraining": 0.5})
    assert half["value"][0] == pytest.approx(replayed["value"][0] / 2)

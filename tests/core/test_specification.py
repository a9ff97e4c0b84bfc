"""One subject alone gets the same model as in the cohort."""

import json

import numpy as np
import pandas as pd
import pytest

import conation
from conation import InputError, Specification
from conation.catalogue.builtin import MODELS
from conation.tasks import load_design

DESIGNS = {
    "salience": "satiety",
    "salience-additive": "salt-appetite",
    "cached": "serial-cues",
    "lookahead": "revaluation",
    "control-outcomes": "vending-unveiled",
    "control-rewards": "helplessness",
    "q-learning": "gonogo",
    "gonogo": "gonogo",
    "motivated-control": "gonogo-control",
}


def stored(specification):
    return Specification(**json.loads(json.dumps(specification.to_dict(), allow_nan=False)))


def bound(specification, table):
    found = specification.bind(MODELS[specification.model], conation.read_trials(table))
    return found, specification.population(found)


@pytest.mark.parametrize("model", DESIGNS)
@pytest.mark.slow
def test_five_trials_of_one_subject_get_the_cohorts_model(model):
    cohort = conation.simulate(DESIGNS[model], model, 6).drop(columns="available", errors="ignore")
    specification = conation.specify(cohort, model)
    assert stored(specification) == specification
    few = cohort[cohort["subject"] == "s2"].head(5)
    whole, population = bound(specification, cohort)
    alone, own = bound(stored(specification), few)
    assert (alone.model, alone.parameters) == (whole.model, whole.parameters)
    assert own.fixed == population.fixed
    np.testing.assert_equal(tuple(own.prior), tuple(population.prior))
    found = conation.replay(few, specification=stored(specification))["log_likelihood"]
    allowed = {"outliers": 0.001} if MODELS[model].measurements else {}
    expected = conation.replay(cohort, model, option=allowed)["log_likelihood"][few.index]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_without_it_they_would_not():
    cohort = conation.simulate("satiety", "salience", 6)
    one = cohort[cohort["subject"] == "s2"]
    priors = [conation.specify(table, "salience").parameters["baseline"] for table in (cohort, one)]
    assert priors[0] != priors[1]


def test_worths_are_the_cohorts():
    """Someone who never won the large prize still knew of it."""
    cohort = pd.DataFrame({"subject": list("aaabbb"), "action": list("xyxyyy")})
    cohort["reward"] = [1, 5, 0, 1, 1, 0]
    specification = conation.specify(cohort, "control-dirichlet", option={"depth": 1})
    whole = conation.replay(cohort, "control-dirichlet", set={"inverse_temperature": 2})
    alone = conation.replay(cohort[3:], specification=specification, set={"inverse_temperature": 2})
    np.testing.assert_allclose(alone["log_likelihood"], whole["log_likelihood"][3:])


def test_a_reward_tasted_only_in_a_state_is_undone_by_the_cohorts_worth():
    cohort = pd.DataFrame({"subject": list("aaaabbb"), "cue": "tone", "outcome": "salt"})
    cohort["state"] = ["normal"] * 2 + ["depleted"] * 5
    cohort = cohort.assign(reward=[-1, -1, 2, 2, 2, 2, 2], response=np.linspace(0, 1, 7))
    how = {"option": {"hedonic": "depleted"}, "reference_state": "normal"}
    whole = conation.replay(cohort, "salience", **how)
    alone = conation.replay(cohort[4:], specification=conation.specify(cohort, "salience", **how))
    np.testing.assert_allclose(alone["value"], whole["value"][4:])


def test_a_fit_keeps_it_and_formulas_keep_their_centring(tmp_path):
    cohort = conation.simulate("gonogo-control", "gonogo", 8)
    cohort["age"] = 20 + 3 * cohort["subject"].cat.codes
    how = {"formula": "go_bias ~ group + scale(age)", "set": {"lapse": 0.05}, "method": "laplace"}
    fit = conation.fit(cohort, "gonogo", out=tmp_path, report=False, **how)
    specification = conation.load(tmp_path).specification["gonogo"]
    assert specification == fit.specification["gonogo"]
    assert "go_bias ~ group + scale(age)" in repr(specification)
    whole = bound(specification, cohort)[1]
    alone = bound(specification, cohort[cohort["subject"] == "s7"])[1]
    for (theirs, term), (ours, _) in zip(whole.terms, alone.terms, strict=True):
        assert ours.terms[term] == pytest.approx(theirs.terms[term][:, [6]])
    again = conation.fit(cohort, specification=tmp_path, method="laplace")
    pd.testing.assert_frame_equal(again.group, fit.group)


def test_from_a_design():
    specification = conation.specify(load_design("vending"), "control-dirichlet")
    table = conation.simulate("vending", "control-dirichlet", 1)
    found = conation.replay(table.head(2), specification=specification)
    expected = conation.replay(table, "control-dirichlet")["log_likelihood"][:2]
    np.testing.assert_allclose(found["log_likelihood"], expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cue": "bell"}, "line 2: this row has the cue 'bell'"),
        ({"cue": None}, "line 2: this row has no cue"),
        ({"state": "thirsty"}, "the state 'thirsty'"),
        ({"outcome": "water"}, "the outcome 'water'"),
    ],
)
def test_labels_that_the_cohort_never_had(change, message):
    cohort = conation.simulate("satiety", "salience", 2)
    with pytest.raises(InputError, match=message):
        conation.replay(
            cohort[:3].assign(**change), specification=conation.specify(cohort, "salience")
        )


def test_new_amounts_of_reward_are_no_obstacle_to_a_plain_learner():
    cohort = pd.DataFrame({"subject": "a", "action": list("xyx"), "reward": [0.0, 2.0, 4.0]})
    new = cohort.assign(reward=[1.5, 0.25, 3.0])
    rows = conation.replay(new, specification=conation.specify(cohort, "q-learning"))
    assert list(rows["prediction_error"][:2]) == [1.5 - 2, 0.25 - 2]


def test_it_is_not_overridden_in_silence():
    cohort = conation.simulate("satiety", "salience", 2)
    specification = conation.specify(cohort, "salience")
    with pytest.raises(InputError, match="Leave out --formula"):
        conation.fit(cohort, specification=specification, formula="gain ~ trial")
    with pytest.raises(InputError, match="unknown model 'cached'"):
        conation.replay(cohort, "cached", specification=specification)

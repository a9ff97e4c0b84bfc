import numpy as np
import pandas as pd
import pytest
from inference.gaussian import GAUSSIAN, ROWS, study

import conation
from conation import InputError
from conation.catalogue.builtin import MODELS
from conation.catalogue.options import options_of, with_options
from conation.core.parameters import LOG, PROBIT, Parameter, Prior
from conation.population.priors import nest, with_priors

CHOICES = pd.DataFrame(
    {"subject": [1, 1, 2, 2], "cue": "red", "action": ["go", "nogo"] * 2, "reward": [1, 0, 0, 1]}
)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("level", "write PARAMETER ~ TERMS"),
        ("~ age", "write PARAMETER ~ TERMS"),
        ("level ~", "write PARAMETER ~ TERMS"),
        (["level ~ age", "level ~ drug"], "two formulas"),
        ("levl ~ age", "unknown parameter 'levl'. Did you mean 'level'"),
        ("level ~ agee", "agee.*age"),
        ("level ~ age +", "Join columns with"),
        ("level ~ (age", "Join columns with"),
        ("level ~ age in years", "backticks"),
        ("level ~ age + (1 | subject)", "already has their own level"),
        ("level ~ age ~ drug", "a second ~"),
        ("level ~ nonsense(age)", "nonsense"),
        ("level ~ log(diagnosis)", "log"),
        ("level ~ 0 + diagnosis", "intercept .* cannot be removed"),
        ("level ~ age - 1", "intercept .* cannot be removed"),
        ("level ~ 0", "intercept .* cannot be removed"),
        ("level ~ location", "Rename that column"),
        ("level ~ subject", "24 different values; the limit is 17"),
        ("level ~ diagnosis * C(trial)", "23 terms; the limit is 16"),
        ("level ~ log(drug)", "not finite"),
        ("level ~ sqrt(age - 30)", "not finite"),
        ("level ~ age + months", "months cannot be told from the terms before it"),
        ("level ~ site", "site is here in every row"),
        ("level ~ score", "': score is empty. These subjects lack it: s01"),
        ("level ~ label", "': label is empty. These subjects lack it: s01"),
    ],
)
def test_a_bad_formula(formula, message):
    rows = study()
    known = rows.index // ROWS != 1
    rows = rows.assign(
        location=rows["age"],
        months=12 * rows["age"] + 6,
        site="here",
        score=rows["age"].where(known),
        label=rows["diagnosis"].where(known),
    )
    with pytest.raises(InputError, match=message):
        conation.fit(rows, GAUSSIAN, formula=formula)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior": {"lapse": "normal(0, 1)"}}, "say which part"),
        ({"prior": {"kappa[dose0.5]": "normal(0, 1)"}}, "say which part"),
        ({"prior": {"laps.location": "normal(0, 1)"}}, "Did you mean 'lapse'"),
        ({"prior": {"lapse.mean": "normal(0, 1)"}}, "unknown part 'mean'"),
        ({"prior": {"lapse.location": "beta(1, 1)"}}, r"Write normal\(MEAN, SD\)"),
        ({"prior": {"lapse.location": "normal(1)"}}, r"Write normal\(MEAN, SD\)"),
        ({"prior": {"lapse.location": "normal(0, -1)"}}, "a scale above zero"),
        ({"prior": {"lapse.location": "normal(nan, 1)"}}, "Write normal"),
        ({"prior": {"lapse.location": "normal(a, 1)"}}, "Write normal"),
        ({"prior": {"lapse.location": 0.1}}, "Write normal"),
        ({"prior": {"lapse.location": "halfnormal(1)"}}, "Write normal"),
        ({"prior": {"lapse.spread": "normal(0, 1)"}}, r"Write halfnormal\(SCALE\)"),
        ({"prior": {"lapse.link": "log"}}, "Choose from: logit, probit"),
        ({"prior": {"lapse.link": "probit"}}, "Give its location and spread too"),
        ({"set": {"lapse": 2}}, "lapse is 2, but must be from 0 to 1"),
        ({"set": {"lapse": "low"}}, "Give a number"),
        ({"set": {"beta": 1}}, "unknown parameter 'beta'"),
        ({"set": {"lapse": 0}, "formula": "lapse ~ cue"}, "has a formula, but .* --set fixes it"),
        (
            {"set": {"sensitivity[reward]": 1, "sensitivity": 1}, "formula": "sensitivity ~ cue"},
            "has a formula",
        ),
        (
            {"set": dict.fromkeys(["lapse", "learning_rate", "sensitivity", "perseveration"], 0)},
            "nothing to fit",
        ),
        ({"option": {"depth": 2}}, "unknown option 'depth'. Choose from: valences"),
        ({"option": {"valences": "maybe"}}, "valences is 'maybe'.*boolean"),
        ({"method": "vb"}, "Choose from: nuts, laplace"),
        ({"min_ess": 0}, "1 or more"),
        ({"seed": -1}, "0 or more"),
    ],
)
def test_a_bad_setting(settings, message):
    with pytest.raises(InputError, match=message):
        conation.fit(CHOICES, "q-learning", **settings)


@pytest.mark.parametrize(
    ("model", "option", "message"),
    [
        ("control-dirichlet", {"depth": "deep"}, "depth is 'deep'.*integer"),
        ("control-dirichlet", {"depth": 1.5}, "depth is 1.5"),
        ("control-dirichlet", {"depth": 0}, "must be 1 or more"),
        ("control-entropy", {"alpha": -1}, "alpha"),
        ("control-outcomes", {"size": 3}, "from 1 to 2"),
        ("control-rewards", {"update": "never"}, "'always' or 'between'"),
        ("control-rewards", {"points": 2}, "from 3 to 201"),
        ("control-rewards", {"sigma": 0}, "sigma"),
        ("control-rewards", {"sigma": "nan"}, "sigma"),
        ("control-rewards", {"spectator": 2}, "spectator"),
    ],
)
def test_a_bad_option(model, option, message):
    with pytest.raises(InputError, match=message):
        conation.replay(CHOICES, model, option=option)


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("gonogo", {"action": list("abab")}, "expect go and nogo, or 1 and 0"),
        ("gonogo", {"available": ["go", "go+nogo"] * 2}, "line 2: only one action is available"),
        ("arbitration", {"reward": [0, 2, 0, 1]}, "line 3: the reward is 2"),
        ("arbitration", {"reward": [1, -1, 0, 1]}, "line 2: this cue brings both wins and losses"),
    ],
)
def test_a_table_that_does_not_suit_the_model(model, columns, message):
    with pytest.raises(InputError, match=message):
        conation.replay(CHOICES.assign(**columns), model)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"subject": ["1", "02"], "lapse": 0.1}, "no lapse for these subjects: 2"),
        ({"subject": [1, 2, 2], "lapse": 0.1}, "line 4.*earlier row"),
        ({"subject": [1, 2], "lapse": [0.1, 7]}, "line 3.*from 0 to 1"),
        ({"subject": [1, 2], "lapse": [0.1, np.nan]}, "line 3.*from 0 to 1"),
        ({"subject": [1, 2], "laps": 0.1}, "Did you mean 'lapse'"),
        ({"subject": [1, 2], "lapse": 0.1, "model": "cached"}, "none for gonogo"),
        ({"lapse": [0.1, 0.1]}, "subject"),
    ],
)
def test_a_bad_table_of_parameters(columns, message):
    with pytest.raises(InputError, match=message):
        conation.replay(CHOICES, "gonogo", pd.DataFrame(columns))


def test_priors_on_a_family_and_on_one_member_combine():
    kappas = [Parameter(f"kappa[{state}]", LOG, 1.0) for state in ("a", "b")]
    given = {"kappa[a].spread": "Half-Cauchy(3)", "kappa": {"location": "normal(1, 2)"}}
    first, second = with_priors(kappas, nest(given))
    assert first.location == second.location == Prior(1, 2)
    assert (first.spread, second.spread) == (Prior(0, 3, "cauchy"), kappas[1].spread)


def test_a_link_can_be_changed():
    parts = {"link": "probit", "location": "normal(0, 1)", "spread": "halfnormal(0.2)"}
    assert with_priors([Parameter("rate", conation.LOGIT, 0.5)], {"rate": parts})[0].link == PROBIT


def test_options_typed_on_the_command_line_are_converted():
    given = {"depth": "3", "sigma": "0.1", "reboosting": "true", "drugs": "a, b", "hedonic": "none"}
    model = with_options(MODELS["motivated-control"], given)
    found = {name: value for name, value, _ in options_of(model) if name in given}
    assert found == {
        "depth": 3,
        "sigma": 0.1,
        "reboosting": True,
        "drugs": ("a", "b"),
        "hedonic": (),
    }

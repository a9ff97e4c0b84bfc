"""Which experiments measure κ, and what is said of those that do not."""

import numpy as np
import pytest

import conation
from conation.catalogue.builtin import MODELS
from conation.tasks import builtin_designs, load_design, parse_design


def design(training, test, state=""):
    return parse_design(f"""
format = 1
cues = ["A", "B", "none"]
outcomes = {{ food = 1, drink = 1, feast = 3 }}
phases.training.trials = {training}
phases.test = {{ state = "sated", trials = {test} }}
parameters = {{ baseline = 1, gain = 2 }}
[states.sated]
{state or "kappa.food = 0.4"}
""")


def reasons(design, fixed=(), model="salience"):
    trials = conation.read_trials(conation.simulate(design, model, 8))
    found = MODELS[model].configure(trials).unmeasured(trials, fixed)
    return {name: why for name, why in found.items() if name.startswith("kappa")}


ONE = ["20 A > food"]
TWO = ["20 A > 90% food", "20 B > 90% drink"]
SHIFT, ZERO = "general shift", "arbitrary zero"


@pytest.mark.parametrize(
    ("training", "test", "fixed", "why"),
    [
        ([*ONE, "9 none"], ["5 A", "5 none"], [], None),
        ([*ONE, "9 -"], ["5 A", "5 -"], [], None),
        ([*ONE, "20 B > 30% food"], ["5 A", "5 B"], [], None),
        (ONE, ["5 A"], [], SHIFT),
        ([*ONE, "9 none"], ["5 A"], [], SHIFT),
        ([*ONE, "9 none"], ["5 A"], ["shift[sated]"], None),
        (ONE, ["5 A", "5 none"], [], ZERO),
        (ONE, ["5 A", "5 none"], ["baseline"], None),
        (ONE, ["5 A", "5 none"], ["gain"], None),
        (TWO, ["5 A", "5 B"], [], SHIFT),
        (TWO, ["5 A", "5 B"], ["kappa[sated:drink]"], ZERO),
        ([*TWO, "9 none"], ["5 A", "5 B"], ["kappa[sated:drink]"], None),
        ([*TWO, "9 none"], ["5 B", "5 none"], [], "no cue for its outcome"),
        (["20 B > A > food"], ["5 A", "5 B"], [], ZERO),
        (["20 B > A > food", "9 none"], ["5 A", "5 B"], [], None),
    ],
)
def test_what_an_experiment_needs(training, test, fixed, why):
    found = reasons(design(training, test), fixed).get("kappa[sated:food]")
    assert why in found if why else found is None


def test_an_earlier_cue_is_no_control_where_the_model_searches_ahead():
    serial = design(["20 B > A > food", "9 none"], ["5 A", "5 B"])
    assert SHIFT in reasons(serial, model="lookahead")["kappa[sated:food]"]


@pytest.mark.parametrize("model", ["salience", "lookahead"])
def test_every_built_in_design_measures_kappa(model):
    rng = np.random.default_rng(0)
    names = [n for n in builtin_designs() if not load_design(n).schedule(12, rng).has_choices]
    assert len(names) >= 5
    assert [name for name in names if reasons(name, model=model)] == []


def test_the_answer_gives_an_order_and_no_value(tmp_path):
    table = conation.simulate(design(TWO, ["9 probe A", "9 probe B"]), "salience", 16)
    table["site"] = table["subject"].cat.codes % 2
    fit = conation.fit(table, "salience", formula="kappa ~ site", method="laplace", out=tmp_path)
    rows = fit.identifiability.set_index("parameter")
    assert list(rows.index[~rows["measured"]]) == [
        "kappa[sated:drink]",
        "kappa[sated:food]",
        "shift[sated]",
    ]
    assert "unpaired cue" in rows["reason"]["kappa[sated:food]"]
    answer = " ".join(fit.answer)
    assert "95% interval" not in answer
    assert "κ for “food” in “sated” is below κ for “drink”" in answer
    assert all("not measured" in line for line in str(fit).splitlines() if "kappa[" in line[:24])
    assert np.isfinite(fit.group["mean"]).all()
    assert conation.load(tmp_path).answer == fit.answer


@pytest.mark.parametrize("model", ["salience", "salience-additive", "lookahead"])
def test_an_outcome_met_only_in_a_hedonic_state_is_not_modulated_twice(model):
    state = "hedonic = true\nkappa.drink = 0.5\nworths.drink = 0.5"
    novel = design([*ONE, "9 none"], ["60 B > drink", "9 none"], state)
    table = conation.simulate(novel, model, 2, set={"learning_rate": 0.5})
    tasted = table[table["cue"] == "B"]
    np.testing.assert_allclose(tasted["liking"], 0.5)
    np.testing.assert_allclose(tasted.groupby("subject")["wanting"].last(), 0.5)
    assert "met only in a hedonic state" in reasons(novel, model=model)["kappa[sated:drink]"]

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies.power_analysis_cases import DESIGN, EXACT, KAPPA, TEXT

import conation
from conation.api.simulate import simulators_for
from conation.cli import main
from conation.plots.power_analysis import reliability_figure
from conation.studies.power_analysis.curves import subjects_needed
from conation.studies.power_analysis.effects import Effect
from conation.studies.power_analysis.questions import agreement
from conation.tasks import load_design, parse_design

SUBJECTS = 30


def t_test_power(effect, size, subjects):
    """Of the two-sample and the paired t-test; for a correlation, by Fisher's z."""
    if effect == "correlation":
        shift = (np.arctanh(size) + size / (2 * (subjects - 1))) * np.sqrt(subjects - 3)
        return stats.norm.sf(1.96 - shift) + stats.norm.sf(1.96 + shift)
    paired = effect == "condition"
    freedom, shift = subjects - 2 + paired, size * np.sqrt(subjects) / (2 - paired)
    critical = stats.t.isf(0.025, freedom)
    return stats.nct.sf(critical, freedom, shift) + stats.nct.sf(critical, freedom, -shift)


@pytest.mark.parametrize(
    ("effect", "size", "repeats"),
    [("group", 0, 200), ("group", 0.8, 150), ("condition", 0.4, 100), ("correlation", 0.4, 100)],
)
@pytest.mark.slow
def test_power_is_the_t_tests_where_kappa_is_measured_exactly(effect, size, repeats):
    result = conation.power(
        DESIGN, "salience", SUBJECTS, repeats, effect=effect, size=size, set=EXACT, retests=0
    )
    (found,) = result.power.itertuples()
    expected = t_test_power(effect, size, SUBJECTS)
    assert stats.binomtest(round(found.power * repeats), repeats, expected).pvalue > 0.01
    assert found.true_effect == pytest.approx(0.4 * size)
    error = stats.sem(result.replicates["estimate"])
    assert found.mean_estimate == pytest.approx(found.true_effect, abs=3 * error)


@pytest.mark.slow
def test_reliability_is_true_variance_over_all_variance():
    # Each of 10 responses is the baseline, whose SD is 0.2, plus known terms and noise.
    held = {"learning_rate": 1.0, "gain": 1.0, "kappa": 2.0, "noise": 0.6}
    result = conation.power(DESIGN, "salience", SUBJECTS, 1, set=held, retests=25)
    (found,) = result.reliability.itertuples()
    assert found.reliability == pytest.approx(0.04 / (0.04 + 0.36 / 10), abs=3 * found.se)
    assert found.agreement < found.reliability


def test_agreement_is_the_intraclass_correlation_of_a_two_way_anova():
    scores = np.random.default_rng(0).normal(size=(12, 2)).cumsum(axis=1) + np.array([0, 0.7])
    people, sessions = 2 * scores.mean(axis=1).var(ddof=1), 12 * scores.mean(axis=0).var(ddof=1)
    error = (scores.size * scores.var() - 11 * people - sessions) / 11
    expected = (people - error) / (people + error + 2 * (sessions - error) / 12)
    assert agreement(*scores.T) == pytest.approx(expected)


def test_the_curve_finds_the_t_tests_sample_size():
    tried = pd.DataFrame({"subjects": [20, 60, 200], "replicates": 1000})
    tried["power"] = t_test_power("group", 0.5, tried["subjects"])
    needed, lower, upper = subjects_needed(tried, 0.8)
    assert needed == pytest.approx(128, abs=1)
    assert lower < needed < upper
    assert np.isnan(subjects_needed(tried.assign(power=0.05), 0.8)[0])


@pytest.mark.parametrize(
    ("design", "model", "name", "unit"),
    [
        ("satiety", "salience", "kappa[sated:eaten]", ["subject", "state", "cue"]),
        ("vending", "q-learning", "learning_rate", ["subject"]),
    ],
)
def test_conditions_are_balanced_within_subjects(design, model, name, unit):
    rng = np.random.default_rng(0)
    (simulator,) = simulators_for(load_design(design), model, 6, None, {}, rng)
    planted = Effect(name, "condition", 1.0, 0.0).plant(simulator, {}, simulator.draw(rng), rng)
    table = simulator.schedule.table.assign(side=planted.column, value=planted.by_row[name])
    assert table.groupby(unit, observed=True)["side"].sum().abs().max() <= 0.5
    values = table.groupby(["subject", "side"])["value"].mean().unstack()
    assert (values[0.5] > values[-0.5]).all()
    if "environment" in table:
        assert table.groupby(["subject", "environment"])["side"].nunique().max() == 1


def test_a_design_that_cannot_tell_kappa_from_a_shift_is_doubted():
    held = {name: value for name, value in EXACT.items() if name != "shift"}
    result = conation.power(DESIGN, "salience", 8, 1, set=held, retests=0)
    assert any(f"does not measure {KAPPA}" in doubt for doubt in result.doubts)


def test_a_designs_own_group_difference_is_not_counted_as_noise():
    groups = f"""[groups]
low = {{}}
high.parameters."{KAPPA}" = {{ location = 20, spread = 0.4 }}"""
    design = parse_design(TEXT + groups)
    result = conation.power(design, "salience", SUBJECTS, 4, size=2, set=EXACT, retests=0)
    assert result.power["power"].item() == 1


@pytest.mark.slow
def test_the_command_finds_the_smallest_study(tmp_path, capsys):
    (design := tmp_path / "tiny.toml").write_text(TEXT)
    held = [f"--set={name}={value}" for name, value in EXACT.items()]
    flags = "--model salience --subjects 4,30 --trials 10 --trials 20 --size 1.5 --repeats 6"
    with pytest.raises(SystemExit) as stop:
        main(["power", str(design), *flags.split(), *held, "--out", str(tmp_path / "out")])
    assert stop.value.code == 0
    assert "reaches 80% power is 30 subjects of 10 trials" in capsys.readouterr().out
    tables = conation.load(tmp_path / "out").tables
    assert len(tables["power"]) == 4
    assert tables["reliability"]["trials"].tolist() == [10, 20]
    assert (tmp_path / "out" / "report.html").read_text().count("<img") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"effect": "correlation", "size": 1}, "an r between"),
        ({"size": float("nan")}, "a d between"),
        ({"effect": "groups"}, "Did you mean 'group'"),
        ({"parameter": "gain", "set": {"gain": 1}}, "the same in everyone"),
        ({"parameter": "kappa", "design": "satiety"}, "Name one"),
        ({"model": ["salience", "cached"]}, "one --model"),
        ({"target": 80}, "such as 0.8"),
        ({"subjects": []}, "whole numbers"),
        ({"retests": -1}, "--retests"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, arguments, message):
    usual = {"design": DESIGN, "model": "salience", "subjects": SUBJECTS}
    with pytest.raises(conation.InputError, match=message):
        conation.power(**usual | arguments, out=tmp_path / "o")
    assert not list(tmp_path.iterdir())


def test_chi_cannot_change_by_condition_while_beliefs_carry_over():
    with pytest.raises(conation.InputError, match="generalisation=0"):
        conation.power(
            "vending", "control-rewards", 4, trials=12, effect="condition", option={"depth": 1}
        )


def test_reliability_from_few_retests_is_drawn_with_students_interval():
    row = {"design": "d", "trials": 9, "parameter": "p", "reliability": 0.5, "se": 0.1}
    figure = reliability_figure(pd.DataFrame([row | {"replicates": 4, "failed": 1}]))
    ((ends,),) = (bars.get_segments() for bars in figure.axes[0].collections)
    assert ends[:, 0] == pytest.approx(stats.t.interval(0.95, 2, 0.5, 0.1))


GROUPS = """
format = 1
cues = ["tone", "click"]
outcomes = { food = 1 }
[states.drug]
kappa = { location = 1, spread = 0.2 }
[phases]
training = { trials = ["12 tone > food", "4 click"] }
test = { state = "drug", probe = true, trials = ["8 tone", "4 click"] }
[groups.saline]
[groups.sensitised]
parameters = { "kappa[drug]" = { location = 2, spread = 0.2 } }
"""


@pytest.mark.parametrize(("size", "true_effect"), [(None, np.log(2)), (0.5, 0.5 * 0.2)])
def test_a_designs_own_difference_is_the_effect_unless_a_size_is_given(size, true_effect):
    result = conation.power(
        parse_design(GROUPS),
        "salience",
        20,
        3,
        size=size,
        set={"noise": 0.2, "pretraining": 0, "learning_rate": 0.3},
        retests=0,
    )
    (found,) = result.power.itertuples()
    assert found.true_effect == pytest.approx(true_effect)
    assert found.size == pytest.approx(true_effect / 0.2)
    assert found.mean_estimate == pytest.approx(true_effect, abs=0.2)
    assert ("the design's own difference" in result.answer[0]) == (size is None)

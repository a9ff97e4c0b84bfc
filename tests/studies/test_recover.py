import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies.power_analysis_cases import DESIGN, EXACT, KAPPA, TEXT

import conation
from conation.cli import main
from conation.studies.power_analysis.tally import Mean, share
from conation.tasks import parse_design

pytestmark = pytest.mark.slow


def test_satiety_recovers_kappa_with_honest_intervals():
    found = conation.recover("satiety", "salience", 30, 8).recovery.set_index("parameter")
    kappas = found.loc[["kappa[sated:eaten]", "kappa[sated:spared]"]]
    assert (kappas["correlation"] >= 0.85).all()
    assert kappas["coverage"].between(0.9, 0.99).all()


def test_measures_are_those_of_the_subjects_shown():
    result = conation.recover(DESIGN, "salience", 20, 3, set=EXACT | {"noise": 1.0})
    (found,), people = result.recovery.itertuples(), result.examples
    each = [stats.pearsonr(own["true"], own["mean"])[0] for _, own in people.groupby("replicate")]
    error = people["mean"] - people["true"]
    assert len(people) == 60
    assert found.correlation == pytest.approx(np.mean(each))
    assert found.correlation_se == pytest.approx(stats.sem(each))
    assert found.bias == pytest.approx(error.mean())
    assert found.rmse == pytest.approx(np.sqrt((error**2).mean()))
    assert found.coverage == pytest.approx(people.eval("lower <= true <= upper").mean())


def test_baseline_and_gain_trade_off_when_wanting_hardly_changes():
    held = {"learning_rate": 1.0, "noise": 0.2, "kappa": 1.0, "shift": 0, "pretraining": 0}
    (pair,) = conation.recover(DESIGN, "salience", 20, 3, set=held).trade_offs.itertuples()
    assert (pair.parameter, pair.other) == ("baseline", "gain")
    assert pair.correlation < -0.7


def test_the_design_that_tells_models_apart_comes_first():
    # With κ at 1 the two theories agree, so the simpler always wins.
    blind = parse_design(TEXT.replace("{ location = 2, spread = 0.4 }", "1"), "blind")
    held = {"learning_rate": 1.0, "gain": 1.0, "noise": 0.3, "shift": 0, "pretraining": 0}
    result = conation.recover([blind, DESIGN], ["salience", "cached"], 20, 3, set=held)
    assert result.ranking[["design", "accuracy"]].to_numpy().tolist() == [
        ["tiny", 1],
        ["blind", 0.5],
    ]
    shares = result.confusion.set_index(["design", "model", "fitted"])["share"]
    assert shares["blind", "salience", "cached"] == 1
    assert shares["tiny", "salience", "cached"] == 0


def test_a_drugs_one_kappa_is_fitted_as_one():
    drug = parse_design(TEXT.replace("kappa.food", "kappa"), "drug")
    found = conation.recover(drug, "salience", 20, 1, set=EXACT).recovery
    assert found["parameter"].tolist() == ["kappa[hungry]"]


def test_nuts_on_request():
    result = conation.recover(DESIGN, "salience", 20, 1, set=EXACT, method="nuts", min_ess=100)
    assert result.converged
    assert result.recovery["correlation"].item() > 0.99


def test_people_come_from_an_earlier_fit(tmp_path):
    pilot = parse_design(TEXT.replace("location = 2, spread = 0.4", "location = 5, spread = 0.1"))
    table = conation.simulate(pilot, "salience", 20, set=EXACT)
    fit = conation.fit(table, "salience", method="laplace", set=EXACT, out=tmp_path, report=False)
    results = [
        conation.recover(DESIGN, "salience", 20, 2, set=EXACT, population=source)
        for source in (fit, tmp_path)
    ]
    pd.testing.assert_frame_equal(results[0].recovery, results[1].recovery)
    assert results[0].population.set_index("parameter").at[KAPPA, "source"] == "earlier fit"
    logs = np.log(results[0].examples["true"])
    assert (logs.mean(), logs.std()) == pytest.approx((np.log(5), 0.1), abs=0.06)
    with pytest.raises(conation.InputError, match="states and outcomes as in the data"):
        conation.recover("satiety", "salience", population=fit)
    with pytest.raises(conation.InputError, match="not of cached"):
        conation.recover(DESIGN, "cached", population=fit)


def test_the_command_writes_tables_and_a_report(tmp_path, capsys):
    (design := tmp_path / "tiny.toml").write_text(TEXT)
    flags = "--model salience --model cached --subjects 20 --repeats 2 --set learning_rate=1"
    flags += " --set gain=1 --set noise=0.3 --set shift=0 --set pretraining=0"
    with pytest.raises(SystemExit) as stop:
        main(["recover", str(design), *flags.split(), "--out", str(tmp_path / "out")])
    assert stop.value.code == 0
    assert "the true model won 100%" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "out" / "recovery.csv")
    assert list(table)[:5] == ["model", "parameter", "correlation", "bias", "coverage"]
    assert (tmp_path / "out" / "report.html").read_text().count("<img") == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subjects": 2}, "4 or more"),
        ({"subjects": [10, 20]}, "one number"),
        ({"repeats": 0}, "repeats is 0"),
        ({"repeats": 10**9}, "100,000"),
        ({"parameter": "kapa"}, "unknown parameter"),
        ({"set": {"gian": 1}}, "gain"),
        ({"formula": "gain ~ age"}, "age"),
        ({"method": "em"}, "Unknown method"),
        ({"design": [DESIGN, DESIGN]}, "same name"),
        ({"model": "gonogo"}, "no choices"),
        ({"population": "nowhere"}, "not a folder of results"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(conation.InputError, match=message):
        conation.recover(**{"design": DESIGN, "model": "salience"} | arguments, out=tmp_path / "o")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("successes", "count"), [(0, 5), (3, 20), (80, 100), (7, 7)])
def test_intervals_are_wilsons(successes, count):
    expected = stats.binomtest(successes, count).proportion_ci(method="wilson")
    assert share(successes, count) == pytest.approx((successes / count, *expected), abs=1e-6)


def test_means_ignore_the_order_of_replicates():
    forwards, backwards, values = Mean(), Mean(), [1e16, 1.0, -1e16, float("nan"), 3.0]
    for one, other in zip(values, values[::-1], strict=True):
        forwards.add(one)
        backwards.add(other)
    assert forwards == backwards
    assert forwards.value == 1


def test_vending_recovers_chi_with_honest_intervals():
    found = conation.recover("vending", "control-rewards", 30, 4, option={"depth": 2}).recovery
    chi = found.set_index("parameter").loc["chi"]
    assert chi["correlation"] >= 0.85
    assert 0.9 <= chi["coverage"] <= 0.99


def test_control_notions_tells_the_three_apart():
    models = ["control-entropy", "control-outcomes", "control-rewards"]
    assert conation.recover("control-notions", models, 16, 1).ranking["accuracy"].item() == 1

from pathlib import Path

import pytest

import conation

PRIORS = Path(__file__).parents[2] / "benchmarks/peers/hbayesdm-priors.toml"
NAMES = ("lapse", "learning_rate", "go_bias", "pavlovian_weight", "sensitivity")
# Each group location and its posterior SD, from long runs of other samplers.
KNOWN = {
    "gonogo-ridge": [(0.042, 0.017), (0.137, 0.022), (0.32, 0.11), (-0.02, 0.05), (6.57, 0.97)],
    "gonogo-simulated": [
        (0.068, 0.008),
        (0.208, 0.013),
        (0.451, 0.066),
        (0.371, 0.042),
        (4.66, 0.21),
    ],
}


def locations(fit):
    return fit.group.query("term == 'location'").set_index("parameter")["mean"]


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.slow
def test_known_answers_under_hbayesdm_priors(external, name):
    fit = conation.fit(external / "data" / name / "trials.csv", "gonogo", settings=PRIORS)
    assert fit.converged
    for parameter, (mean, sd) in zip(NAMES, KNOWN[name], strict=True):
        assert locations(fit)[parameter] == pytest.approx(mean, abs=sd / 4)


@pytest.mark.parametrize("seed", range(8))
def test_the_quick_method_does_not_slide_along_the_ridge(external, seed):
    table = external / "data/gonogo-ridge/trials.csv"
    fit = conation.fit(table, "gonogo", method="laplace", seed=seed)
    assert locations(fit)["sensitivity"] == pytest.approx(6.6, abs=0.3)


@pytest.mark.parametrize(
    ("model", "method", "grid"),
    [("control-dirichlet", "laplace", -32_030), ("q-learning", "nuts", -32_094)],
)
@pytest.mark.slow
def test_bandit_choices_converge_with_the_evidence_of_a_grid_search(external, model, method, grid):
    table = external / "data/bandit-guan2020/trials.csv"
    fit = conation.fit(table, model, method=method, careless=False)
    assert fit.converged
    assert fit.trials["log_likelihood"].count() == 107_520
    # That coarse grid had flat priors; a fitted population can only do a little better.
    assert 0 < fit.evidence["log_evidence"].sum() - grid < 300


@pytest.mark.slow
def test_a_check_shows_that_people_switch_after_a_reward(external, monkeypatch):
    monkeypatch.setattr("conation.api.robustness.MOST_COORDINATES", 0)
    fit = conation.fit(
        external / "data/bandit-dezfouli2019/trials.csv.gz",
        "q-learning",
        formula="perseveration ~ diagnosis",
        method="laplace",
    )
    assert fit.group["term"].str.startswith("diagnosis").sum() == 2
    assert any("too many parameters to check" in doubt for doubt in fit.doubts)
    effect = fit.checks.query("level == 'better less worse'")
    assert len(effect) == 2 and effect["missed"].all()
    assert (effect["observed"] < 0).all() and (effect["predicted"] > effect["observed"]).all()

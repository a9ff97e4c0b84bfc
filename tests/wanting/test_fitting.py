import pandas as pd
import pytest

import conation

THEORIES = ["cached", "salience", "lookahead"]


@pytest.mark.parametrize("truth", THEORIES)
@pytest.mark.slow
def test_each_theory_wins_on_its_own_data(truth):
    table = conation.simulate("revaluation", truth, 10, seed=1)
    comparison = conation.fit(table, THEORIES, method="laplace").comparison
    assert comparison["model"][0] == truth
    assert comparison["log_evidence"][0] > comparison["log_evidence"][1] + 10


def test_kappa_is_recovered_on_satiety():
    table = conation.simulate("satiety", "salience", 40, seed=1)
    fit = conation.fit(table, "salience", method="laplace")
    found = fit.subjects.pivot(index="subject", columns="parameter", values="mean")
    true = table.astype({"subject": str}).groupby("subject").first()
    for name in ("kappa[sated:eaten]", "kappa[sated:spared]"):
        assert found[name].corr(true[f"true_{name}"]) >= 0.85


@pytest.mark.slow
def test_people_are_predicted_to_press_most_for_the_rewarded_cue(external):
    def read(name):
        path = external / "data" / "transfer-pool2022" / f"as-published-{name}.txt"
        return pd.read_csv(path, sep=r"\s+", dtype={"id": str}, keep_default_na=False)

    conditioning, transfer = read("conditioning"), read("pit").query("task == 'PIT'")
    both = pd.concat(
        [
            conditioning.assign(session=1, reward=(conditioning["condition"] == "CSplus") * 1),
            transfer.assign(session=2, response=transfer["n_grips"]),
        ]
    )
    table = both[["session", "trial", "reward", "response", "condition"]].assign(
        subject=both["id"], cue=both["condition"].replace("Baseline", "")
    )
    fit = conation.fit(
        table, "salience", set={"kappa": 1}, option={"response": "count"}, method="laplace"
    )
    assert fit.converged
    tested = fit.trials[fit.trials["session"].astype(int) == 2]
    pressing = tested.groupby("condition")["expected_response"].mean()
    assert pressing["CSplus"] > max(pressing["CSminus"], pressing["Baseline"]) + 2
    assert pressing.tolist() == pytest.approx([7.60, 7.54, 12.06], abs=0.6)


def test_counts_are_checked_as_rates():
    table = conation.simulate("transfer", "salience", 8)
    checks = conation.fit(table, "salience", method="laplace").checks
    found = checks.query("pattern == 'response by cue' and kind == 'one step ahead'")
    rates = table.assign(rate=table["response"] / table["duration"]).dropna(subset="cue")
    by_subject = rates.groupby(["cue", "state", "subject"], observed=True)["rate"].mean()
    for (cue, state), rate in by_subject.groupby(["cue", "state"], observed=True).mean().items():
        assert found.set_index("level")["observed"][f"{cue}, {state}"] == pytest.approx(rate)

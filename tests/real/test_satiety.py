import pandas as pd
import pytest

import conation


@pytest.mark.slow
def test_salience_beats_cached_values_and_kappa_falls_for_the_eaten_snack(external):
    fit = conation.fit(
        external / "data/satiety-pool2022/trials.csv", ["salience", "cached"], method="laplace"
    )
    assert fit.converged
    best, rival = fit.comparison.itertuples()
    assert best.model == "salience"
    assert rival.difference < -2 * rival.difference_se
    typical = fit.group.query("model == 'salience' and term == 'location'").set_index("parameter")
    assert typical.loc["kappa[sated:eaten]", "upper"] < 0.5
    assert 0.75 < typical.loc["kappa[sated:spared]", "mean"] < 1.25


@pytest.mark.slow
def test_nuts_converges_on_one_site(external):
    """benchmarks/slow_fits.py fits all the sites, which takes minutes."""
    table = pd.read_csv(external / "data/satiety-pool2022/trials.csv")
    fit = conation.fit(table[table["site"] == "Caltech1"], ["salience", "cached"])
    assert fit.converged
    assert fit.group["rhat"].max() <= 1.01 and fit.subjects["ess"].min() >= 400

import pandas as pd
import pytest

import conation


@pytest.mark.slow
def test_the_eaten_snacks_kappa_is_the_lower_and_neither_has_a_size(external):
    """benchmarks/slow_fits.py fits all the sites, which takes minutes."""
    table = pd.read_csv(external / "data/satiety-pool2022/trials.csv")
    fit = conation.fit(
        table[table["training"] == "1-day"], ["salience", "cached"], method="laplace"
    )
    best, rival = fit.comparison.itertuples()
    assert best.model == "salience"
    assert rival.difference < -2 * rival.difference_se
    cells = fit.changes.query("model == 'salience'")
    assert list(cells["predicted"]) == pytest.approx(list(cells["observed"]), abs=0.12)
    assert "are not measured" in fit.answer[1]
    assert "κ for “eaten” in “sated” is below κ for “spared”" in fit.answer[1]
    assert "95% interval" not in " ".join(fit.answer)

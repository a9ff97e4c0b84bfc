import pytest

import conation


@pytest.mark.parametrize("fixed", [{}, {"conviction": 1e9, "generalisation": 0}])
@pytest.mark.slow
def test_chi_is_recovered_from_simulated_vending_machines(fixed):
    table = conation.simulate("vending", "control-rewards", 24, set=fixed)
    assert table.groupby("subject").size().max() <= 200
    fit = conation.fit(table, "control-rewards", method="laplace")
    chi = fit.subjects.query("parameter == 'chi'")["mean"].reset_index(drop=True)
    assert chi.corr(table.groupby("subject")["true_chi"].first().reset_index(drop=True)) >= 0.85
    assert not fit.checks["missed"].any()

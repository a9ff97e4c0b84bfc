import pickle
from pathlib import Path

import numpy as np
import pytest
import xarray

import conation


@pytest.mark.slow
def test_the_demo_recovers_kappa_and_chi_and_writes_the_files_of_a_fit(command):
    code, out, _ = command("demo")
    assert code == 0
    assert out.startswith("Simulated data.")
    results = conation.load("conation-demo")
    tables = results.tables
    assert tables["comparison"]["model"].iloc[0] == "salience"
    recovery = tables["recovery"].set_index("parameter")
    for study, name in ("satiety", "kappa[sated:eaten]"), ("vending", "chi"):
        truth = tables[study].groupby("subject")[f"true_{name}"].first()
        found = tables["subjects"].query("parameter == @name").set_index("subject")["mean"]
        correlation = np.corrcoef(found, truth[found.index])[0, 1]
        assert correlation > 0.85
        assert np.isclose(recovery.loc[name, "correlation"], correlation)
    posterior = xarray.load_datatree(results.posterior_path, engine="h5netcdf")
    assert "kappa[sated:eaten]" in posterior["posterior"]
    assert "chi" in posterior["control-rewards/posterior"]
    html = Path("conation-demo/report.html").read_text(encoding="utf-8")
    assert "Simulated data" in html
    assert html.count("<img") == 2
    assert results.figures == ["satiety", "vending"]
    assert out.startswith(str(results))
    assert "<code>recovery</code>" in results._repr_html_()
    pickle.loads(pickle.dumps(results)).save("again", report=False)
    assert Path("again/posterior.nc").read_bytes() == results.posterior_path.read_bytes()

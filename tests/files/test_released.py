"""Folders that released versions wrote keep opening whole."""

import json

import pandas as pd
import pytest
import xarray

import conation


@pytest.fixture
def releases(external):
    folders = sorted((external / "released").glob("*"))
    if not folders:
        pytest.skip("CONATION_EXTERNAL has no released/ folder")
    return folders


def assert_as_written(table, path):
    written = pd.read_csv(path, engine="pyarrow")
    assert list(table) == list(written)
    numbers = table.select_dtypes("number")
    pd.testing.assert_frame_equal(
        numbers, written[list(numbers)], check_dtype=False, check_exact=True
    )


@pytest.mark.parametrize("name", ["simulate", "replay"])
def test_trials(releases, name):
    for release in releases:
        assert_as_written(conation.load(release / name), release / name / "trials.csv")


@pytest.mark.parametrize("name", ["fit", "quick"])
def test_a_fit_opens_and_can_be_saved_again(releases, name, tmp_path):
    for release in releases:
        folder = release / name
        conation.load(folder).save(tmp_path, report=False)
        draws = xarray.load_datatree(folder / "posterior.nc", engine="h5netcdf")
        run = json.loads((folder / "run.json").read_bytes())
        for fit in map(conation.load, [folder, tmp_path]):
            for table in fit.TABLES:
                assert_as_written(fit.tables[table], folder / f"{table}.csv")
            assert fit.posterior.identical(draws)
            assert fit.run | {"files": None} == run | {"files": None}
            assert fit.answer[0] in str(fit)
            assert "estimates" in fit.figures

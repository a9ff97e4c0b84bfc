"""A small run of benchmarks/calibration.py. At this size it catches only gross faults."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))
REPEATS = 16


@pytest.mark.parametrize("model", ["salience", "control-dirichlet", "gonogo"])
@pytest.mark.slow
def test_ranks_are_uniform(model):
    table, converged = BENCHMARK["calibrate"](model, REPEATS)
    assert table["passes"].all(), table
    assert converged > 0.7


@pytest.mark.slow
def test_a_null_covariate_is_seldom_found(monkeypatch):
    monkeypatch.setattr("conation.api.robustness.MOST_COORDINATES", 0)
    assert BENCHMARK["null_rate"](REPEATS // 2).pvalue > 0.01


@pytest.mark.parametrize(
    ("width", "bias", "least", "most"),
    [(1, 0, 0, 0.1), (0.7, 0, 0.9, 1), (1.4, 0, 0.9, 1), (1, 1, 0.9, 1)],
)
def test_the_checks_catch_posteriors_that_are_narrow_wide_or_biased(width, bias, least, most):
    errors = np.random.default_rng(0).standard_normal((20, REPEATS, 12))
    tables = [BENCHMARK["judge"](pd.DataFrame(ndtr((z + bias) / width))) for z in errors]
    assert least <= np.mean([not table["passes"].all() for table in tables]) <= most

"""ArviZ's LOO on the stored posterior, against leaving each subject out exactly."""

import arviz_stats
import numpy as np
import pytest
import xarray
from inference.gaussian import GAUSSIAN, LOCATION, ROWS, SPREAD, Exact, Levels, Saturating, study
from scipy.special import logsumexp
from scipy.stats import norm

import conation
from conation import Model

SATURATING = Model("saturating", Levels(), Saturating())

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Estimated shape parameter")]


@pytest.fixture(scope="module")
def rows():
    rows = study()
    rng = np.random.default_rng(0)
    level = rng.normal(1.0, 1.0, len(rows) // ROWS).repeat(ROWS)
    return rows.assign(response=2 * np.tanh(level) + rng.standard_normal(len(rows)))


@pytest.fixture(scope="module", params=["nuts", "laplace"])
def stored(request, rows, tmp_path_factory):
    """The fit, and each model's part of posterior.nc."""
    out = tmp_path_factory.mktemp("fit")
    fit = conation.fit(rows, [GAUSSIAN, SATURATING], method=request.param, out=out, report=False)
    tree = xarray.load_datatree(out / "posterior.nc", engine="h5netcdf")
    best, other = fit.comparison["model"]
    return fit, {best: tree, other: tree[other]}


def held_out_when_saturating(rows):
    """By quadrature over each subject's level, and over the group's location and spread."""
    theta, step = np.linspace(-25, 25, 2001, retstep=True)
    location = np.linspace(-2, 7, 91)[:, None]
    spread = np.linspace(0.03, 6, 100)
    responses = rows["response"].to_numpy().reshape(-1, ROWS)
    likelihood = norm.pdf(responses, 2 * np.tanh(theta)[:, None, None]).prod(axis=-1)
    each = np.log(norm.pdf(theta, location[..., None], spread[:, None]) @ likelihood * step)
    joint = each.sum(axis=-1) + norm.logpdf(location, LOCATION.centre, LOCATION.scale)
    joint += norm.logpdf(spread, 0, SPREAD.scale)
    return logsumexp(joint) - logsumexp(joint[..., None] - each, axis=(0, 1))


def test_each_draw_has_the_subject_s_marginal_likelihood(stored, rows):
    tree = stored[1]["gaussian"]
    location = tree["posterior/level.location"].to_numpy()[..., None]
    spread = tree["posterior/level.spread"].to_numpy()[..., None]
    errors = tree["log_likelihood/behaviour"].to_numpy() - Exact(rows).evidence(location, spread)
    assert abs(errors).max() < 0.15
    assert tree["log_likelihood"].attrs["unit"] == "subject"


def test_loo_and_compare_leave_out_subjects(stored, rows):
    fit, trees = stored
    exact = {"gaussian": Exact(rows).held_out(), "saturating": held_out_when_saturating(rows)}
    ranked = sorted(exact, key=lambda name: -exact[name].sum())
    assert list(arviz_stats.compare(trees).index) == ranked
    for name, tree in trees.items():
        found = arviz_stats.loo(tree, pointwise=True)
        np.testing.assert_allclose(found.elpd_i, exact[name], atol=0.2)
        assert found.elpd == pytest.approx(exact[name].sum(), abs=0.5)
        assert np.median(found.pareto_k) < 0.5
    best = fit.comparison["model"][0]
    assert arviz_stats.loo(fit.posterior).elpd == arviz_stats.loo(trees[best]).elpd


def test_a_subject_with_nothing_to_predict_is_not_a_unit():
    rows = study()
    rows.loc[rows["subject"] == "s03", "response"] = np.nan
    found = arviz_stats.loo(conation.fit(rows, GAUSSIAN, method="laplace").posterior)
    assert found.n_data_points == rows["subject"].nunique() - 1
    assert found.elpd == pytest.approx(Exact(rows.dropna()).held_out().sum(), abs=0.5)

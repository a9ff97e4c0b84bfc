"""Correlated parameters and test-retest reliability, beside the same models in plain NumPyro."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import conation

numpyro = pytest.importorskip("numpyro")
dist = numpyro.distributions

pytestmark = pytest.mark.slow

SUBJECTS, TRIALS = 14, 12
NAMES = ["learning_rate", "baseline"]
CENTRES = np.array([-1.0, 1.0])
SETTINGS = {
    "set": {"gain": 2, "noise": 0.3, "pretraining": 0},
    "option": {"outliers": 0},
    "prior": {
        name: {"location": f"normal({centre}, 1)", "spread": "halfnormal(1)"}
        for name, centre in zip(NAMES, CENTRES, strict=True)
    },
    "min_ess": 1000,
}


def expected(logit_rate, baseline):
    """One cue is always rewarded, so its value approaches 1 geometrically."""
    rate = 1 / (1 + jnp.exp(-logit_rate[..., None]))
    return baseline[..., None] + 2 * (1 - (1 - rate) ** np.arange(TRIALS))


def simulated(people, rng):
    """`people` is (parameters, sittings, subjects)."""
    responses = rng.normal(expected(*people), 0.3)
    sitting, subject, _ = np.indices(responses.shape).reshape(3, -1)
    columns = {"subject": subject, "day": sitting + 1, "response": responses.ravel()}
    return responses, pd.DataFrame(columns).assign(cue="tone", reward=1)


def pair(name, means):
    """Two numbers for each subject, with a uniform prior on their correlation."""
    spreads = numpyro.sample(f"{name}.spreads", dist.HalfNormal(1).expand([2]))
    r = numpyro.sample(f"{name}.r", dist.Uniform(-1, 1))
    z = numpyro.sample(f"{name}.z", dist.Normal().expand([2, SUBJECTS]))
    mixed = jnp.stack([z[0], r * z[0] + jnp.sqrt(1 - r**2) * z[1]])
    return means[:, None] + spreads[:, None] * mixed


def sampled(model):
    sampler = numpyro.infer.NUTS(model, target_accept_prob=0.9)
    chain = numpyro.infer.MCMC(sampler, num_warmup=600, num_samples=6000, progress_bar=False)
    chain.run(jax.random.key(0))
    return {name: np.asarray(draws, float) for name, draws in chain.get_samples().items()}


def assert_agree(fit, theirs):
    assert fit.converged
    for name, draws in theirs.items():
        ours = fit.posterior["posterior"][name].to_numpy()
        assert ours.mean() == pytest.approx(draws.mean(), abs=0.2 * draws.std()), name
        assert ours.std() == pytest.approx(draws.std(), rel=0.15), name


def test_correlated_parameters():
    rng = np.random.default_rng(0)
    people = rng.multivariate_normal(CENTRES, [[0.6, 0.35], [0.35, 0.5]], SUBJECTS).T
    responses, table = simulated(people[:, None], rng)

    def model():
        people = pair("both", numpyro.sample("means", dist.Normal(CENTRES, 1)))
        numpyro.sample("responses", dist.Normal(expected(*people), 0.3), obs=responses[0])

    draws = sampled(model)
    assert_agree(
        conation.fit(table, "cached", correlated=True, **SETTINGS),
        {
            "correlation(learning_rate, baseline)": draws["both.r"],
            "learning_rate.location": expit(draws["means"][:, 0]),
            "baseline.location": draws["means"][:, 1],
            "learning_rate.spread": draws["both.spreads"][:, 0],
            "baseline.spread": draws["both.spreads"][:, 1],
        },
    )


def test_two_sittings():
    rng = np.random.default_rng(0)
    people = rng.multivariate_normal([0, 0.3], [[0.6, 0.4], [0.4, 0.6]], (2, SUBJECTS))
    responses, table = simulated(CENTRES[:, None, None] + people.swapaxes(1, 2), rng)

    def model():
        people = []
        for name, centre in zip(NAMES, CENTRES, strict=True):
            average = numpyro.sample(f"{name}.average", dist.Normal(centre, 1))
            change = numpyro.sample(f"{name}.change", dist.Normal(0, 1))
            people.append(pair(name, average + change * np.array([-0.5, 0.5])))
        numpyro.sample("responses", dist.Normal(expected(*people), 0.3), obs=responses)

    draws = sampled(model)
    theirs = {}
    for name in NAMES:
        theirs[f"correlation({name}[day=1], {name}[day=2])"] = draws[f"{name}.r"]
        theirs[f"{name}.day=2"] = draws[f"{name}.change"]
        theirs[f"{name}.spread"], theirs[f"{name}.spread:day=2"] = draws[f"{name}.spreads"].T
    assert_agree(conation.fit(table, "cached", retest="day", **SETTINGS), theirs)

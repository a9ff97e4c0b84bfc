"""`gonogo` in NumPyro: non-centred, the cues side by side, subjects on the last axis, float64."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import sampling
from numpyro.infer import MCMC, NUTS, init_to_median

WARM_UP = 500


def model(go, nogo, reward):
    location = numpyro.sample("location", dist.Normal(0, sampling.LOCATION_SD))
    narrow = numpyro.sample("narrow", dist.HalfNormal(sampling.NORMAL_SPREAD).expand([3]))
    wide = numpyro.sample("wide", dist.HalfCauchy(sampling.CAUCHY_SPREAD).expand([2]))
    z = numpyro.sample("z", dist.Normal().expand([5, go.shape[-1]]))
    spread = jnp.concatenate([narrow[:2], wide, narrow[2:]])
    theta = location[:, None] + spread[:, None] * z
    lapse, rate, bias, weight, sensitivity = sampling.natural(theta, jax.nn.sigmoid, jnp.exp)

    def learn(memory, trial):
        (q_go, q_nogo, value), (went, stayed, outcome) = memory, trial
        worth = sensitivity * outcome
        learned = (
            q_go + went * rate * (worth - q_go),
            q_nogo + stayed * rate * (worth - q_nogo),
            value + rate * (worth - value),
        )
        return learned, q_go - q_nogo + weight * value

    _, drive = jax.lax.scan(learn, (jnp.zeros(go.shape[1:]),) * 3, (go, nogo, reward))
    chosen = (1 - lapse) * jax.nn.sigmoid((go - nogo) * (drive + bias)) + lapse / 2
    numpyro.factor("choices", ((go + nogo) * jnp.log(chosen)).sum())


def main():
    given = sampling.arguments()
    numpyro.set_host_device_count(sampling.CHAINS)
    numpyro.enable_x64()
    sampler = MCMC(
        NUTS(model, init_strategy=init_to_median),
        num_warmup=WARM_UP,
        num_samples=given.draws // sampling.CHAINS,
        num_chains=sampling.CHAINS,
        progress_bar=False,
    )
    sampler.run(jax.random.key(given.seed), *sampling.by_cue(given.table))
    draws = sampler.get_samples(group_by_chain=True)
    sampling.save(given.out, **jax.tree.map(np.asarray, draws))


if __name__ == "__main__":
    main()

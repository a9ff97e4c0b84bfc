"""`gonogo` in PyMC, sampled by nutpie: non-centred, the cues side by side, compiled by Numba."""

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import sampling


def learn(taught, outcome, memory, rate):
    """`memory` holds Q(go), Q(no-go) and V, in units of reward."""
    return memory + taught * rate * (outcome - memory)


def model(go, nogo, reward):
    with pm.Model() as built:
        location = pm.Normal("location", 0, sampling.LOCATION_SD)
        narrow = pm.HalfNormal("narrow", sampling.NORMAL_SPREAD, shape=3)
        wide = pm.HalfCauchy("wide", sampling.CAUCHY_SPREAD, shape=2)
        z = pm.Normal("z", shape=(5, go.shape[-1]))
        spread = pt.concatenate([narrow[:2], wide, narrow[2:]])
        theta = location[:, None] + spread[:, None] * z
        lapse, rate, bias, weight, sensitivity = sampling.natural(theta, pt.sigmoid, pt.exp)
        taught = np.stack([go, nogo, np.ones_like(go)], axis=1)
        start = pt.zeros(taught.shape[1:])
        learned = pytensor.scan(
            learn,
            sequences=[pt.as_tensor(taught[:-1]), pt.as_tensor(reward[:-1])],
            outputs_info=[start],
            non_sequences=[rate],
            return_updates=False,
        )
        memory = pt.concatenate([start[None], learned])
        q_go, q_nogo, value = (memory[:, index] for index in range(3))
        drive = sensitivity * (q_go - q_nogo + weight * value) + bias
        chosen = (1 - lapse) * pt.sigmoid((go - nogo) * drive) + lapse / 2
        pm.Potential("choices", ((go + nogo) * pt.log(chosen)).sum())
    return built


def main():
    given = sampling.arguments()
    draws = nutpie.sample(
        nutpie.compile_pymc_model(model(*sampling.by_cue(given.table))),
        draws=given.draws // sampling.CHAINS,
        chains=sampling.CHAINS,
        seed=given.seed,
        save_warmup=False,
        progress_bar=False,
    ).posterior
    sampling.save(given.out, *(draws[name].values for name in ("location", "narrow", "wide", "z")))


if __name__ == "__main__":
    main()

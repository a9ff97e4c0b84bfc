"""What a fitted model expects on each row, and what it does when left to run by itself."""

from collections.abc import Mapping

import numpy as np

from conation.core.lanes import lay_out
from conation.core.loop import Setting, replay
from conation.core.trials import Trials
from conation.evaluation.guessed_task import guess_consequences
from conation.inference.draws import Draws
from conation.inference.likelihood import Likelihood
from conation.simulation.behaviour import choose, measure, unchosen
from conation.simulation.coded_tasks import ScheduledTask

SIGNAL_DRAWS = 100
_SIMULATED_ROWS = 100_000
_MOST_RUNS = 20


def mean_signals(
    likelihood: Likelihood, draws: Draws, held: Mapping[str, float] = {}, count: int = SIGNAL_DRAWS
) -> dict[str, np.ndarray]:
    """Each signal averaged over `count` draws, one entry a row in time order.

    Parameters in `held` take those values in place of the posterior's.
    """
    structure = likelihood.structure
    thetas = draws.spaced(count).theta
    totals: dict[str, np.ndarray] = {}
    for theta in thetas:
        setting = structure.setting(theta, likelihood.population.fixed, likelihood.slopes)
        setting = Setting(
            *(
                {k: np.full_like(v, held[k], float) if k in held else v for k, v in part.items()}
                for part in setting
            )
        )
        for name, cells in replay(structure.model, setting, likelihood.data.record).items():
            totals[name] = totals.get(name, 0.0) + cells
    return {name: likelihood.lanes.unpack(total / len(thetas)) for name, total in totals.items()}


def run_freely(likelihood: Likelihood, draws: Draws, rng: np.random.Generator) -> Trials:
    """Copies of the table, one after another, each with the behaviour of one posterior draw.

    Measurements follow the subjects' real choices, so that they can be set against the real ones.
    """
    trials = likelihood.trials
    structure = likelihood.structure
    thetas = draws.spaced(int(np.clip(_SIMULATED_ROWS // len(trials), 1, _MOST_RUNS))).theta
    model = structure.model
    copies = _repeated(trials, len(thetas))
    lanes = lay_out(copies, model.learner.scope)
    setting = structure.setting(
        np.hstack(list(thetas)), likelihood.population.fixed, likelihood.pack_slopes(lanes)
    )
    chosen = copies
    if model.choice:
        task = ScheduledTask(model, copies, lanes, guess_consequences(copies, rng))
        chosen = choose(model, setting, task, rng.random(len(copies)), rng).trials
    drawn = measure(model, setting, unchosen(copies), lanes, rng).measured
    measured = {
        rule.observes: np.where(rule.scored(copies), drawn[rule.observes], np.nan)
        for rule in model.measurements
    }
    return chosen.with_measured(measured)


def _repeated(trials: Trials, times: int) -> Trials:
    subject = (trials.subject + len(trials.subjects) * np.arange(times)[:, None]).ravel()
    return trials.take(np.tile(np.arange(len(trials)), times), subject, trials.subjects * times)

"""What a fitted model expects on each row, and what it does when left to run by itself."""

from dataclasses import fields, replace

import numpy as np

from conation.core.lanes import lay_out
from conation.core.loop import replay
from conation.core.play import play
from conation.core.respond import respond
from conation.core.trials import Trials
from conation.evaluation.guessed_task import guess_world
from conation.inference.draws import Draws
from conation.inference.likelihood import Likelihood

SIGNAL_DRAWS = 100
_SIMULATED_ROWS = 100_000
_MOST_RUNS = 20


def mean_signals(likelihood: Likelihood, draws: Draws) -> dict[str, np.ndarray]:
    """Each signal averaged over draws, one entry a row in time order. Only the sum is held."""
    structure, thetas = likelihood.structure, draws.spaced(SIGNAL_DRAWS).theta
    totals: dict[str, np.ndarray] = {}
    for theta in thetas:
        setting = structure.setting(theta, likelihood.population.fixed, likelihood.slopes)
        for name, cells in replay(structure.model, setting, likelihood.data.record).items():
            totals[name] = totals.get(name, 0.0) + cells
    return {name: likelihood.lanes.unpack(total / len(thetas)) for name, total in totals.items()}


def run_freely(likelihood: Likelihood, draws: Draws, rng: np.random.Generator) -> Trials:
    """Copies of the table, one after another, each with the behaviour of one posterior draw."""
    trials, structure = likelihood.trials, likelihood.structure
    thetas = draws.spaced(int(np.clip(_SIMULATED_ROWS // len(trials), 1, _MOST_RUNS))).theta
    model, copies = structure.model, _repeated(trials, len(thetas))
    lanes = lay_out(copies, model.learner.scope)
    setting = structure.setting(
        np.hstack(list(thetas)), likelihood.population.fixed, likelihood.pack_slopes(lanes)
    )
    if not model.chooses:
        drawn, _ = respond(model, setting, copies, lanes, rng)
        return replace(copies, response=np.where(model.scored(copies), drawn, np.nan))
    unveiled = np.broadcast_to(0, len(copies))
    played = play(
        model, setting, copies, lanes, guess_world(copies, rng), rng.random(len(copies)), unveiled
    )
    return replace(copies, action=played.action, outcome=played.outcome, reward=played.reward)


def _repeated(trials: Trials, times: int) -> Trials:
    columns = {
        field.name: np.broadcast_to(values[0], times * len(values))
        if values.strides == (0,)
        else np.tile(values, times)
        for field in fields(trials)
        if isinstance(values := getattr(trials, field.name), np.ndarray)
    }
    columns["subject"] = (trials.subject + len(trials.subjects) * np.arange(times)[:, None]).ravel()
    return replace(trials, subjects=trials.subjects * times, **columns)  # type: ignore[arg-type]

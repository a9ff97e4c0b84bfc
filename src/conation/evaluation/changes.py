"""What each state does to the response to each cue, and how much of that is general."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from conation.core.lanes import rooms
from conation.core.trials import NOTHING, Trials
from conation.evaluation.patterns import stimulus_names
from conation.evaluation.predictions import mean_signals
from conation.inference.draws import Draws
from conation.inference.likelihood import Likelihood
from conation.population.formulas import LOCATION
from conation.population.quantities import group_quantities

_SURE = 0.975
_DRAWS = 25


def changes(likelihood: Likelihood, draws: Draws, signals: dict[str, np.ndarray]) -> pd.DataFrame:
    """For the `response` column, one row for each state and cue, of means over subjects.

    `general` is the change that the state's shift makes to the prediction, and `specific` what κ
    then adds. It is empty if there is no such column, or one state.
    """
    trials = likelihood.trials
    model = likelihood.structure.model
    rule = next((each for each in model.measurements if each.observes == "response"), None)
    if rule is None or len(trials.layout.states) == 1:
        return pd.DataFrame()
    neutral = {
        p.name: p.default for p in model.parameters(trials) if p.family in ("kappa", "shift")
    }
    kappas = {name: value for name, value in neutral.items() if name.startswith("kappa")}

    def expected(held: dict[str, float]) -> np.ndarray:
        return mean_signals(likelihood, draws, held, _DRAWS)["expected_response"]

    general = expected(kappas)
    values = {
        "observed": trials.response,
        "predicted": signals["expected_response"],
        "general": general - expected(neutral),
        "specific": expected({}) - general if kappas else 0.0,
    }
    table = pd.DataFrame(values).div(rule.family.exposure(trials), axis=0)
    keys = {"state": trials.state, "cue": trials.stimulus, "outcome": _paired(trials)}
    table = table.assign(**keys, subject=trials.subject)[rule.scored(trials)]
    by_cell = table.groupby([*keys, "subject"]).mean().groupby(list(keys))
    found = by_cell.mean().assign(se=by_cell["observed"].sem(), subjects=by_cell.size())
    found = found.reset_index()
    names = trials.layout.states, stimulus_names(trials), (None, *trials.layout.outcomes[1:])
    for key, labels in zip(keys, names, strict=True):
        found[key] = pd.array([labels[code] for code in found[key]], dtype="str")
    return found[[*keys, "subjects", "observed", "se", "predicted", "general", "specific"]]


def _paired(trials: Trials) -> np.ndarray:
    """The first outcome that ever follows each row's cue, since cues may be counterbalanced."""
    outcome = pd.Series(trials.outcome).where(trials.outcome != NOTHING)
    return outcome.groupby(rooms(trials)).transform("first").fillna(NOTHING).to_numpy(int)


def kappa_orders(likelihood: Likelihood, draws: Draws) -> list[dict[str, Any]]:
    """Each pair of one state's κ, of which the typical subject's first is surely the lower."""
    population = likelihood.population
    typical = {
        name: values
        for (name, term), values in group_quantities(population, draws.group).items()
        if term == LOCATION
    } | population.fixed
    parameters = likelihood.structure.model.parameters(likelihood.trials)
    orders = []
    for lower, higher in permutations([p for p in parameters if p.family == "kappa"], 2):
        probability = float(np.mean(typical[lower.name] < typical[higher.name]))
        if lower.state == higher.state and probability > _SURE:
            orders.append({"lower": lower.name, "higher": higher.name, "probability": probability})
    return orders

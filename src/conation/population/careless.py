"""How probable a subject's choices are if they paid no regard to the task. This is our extension.

A careless subject has one of three styles, each as likely as the others beforehand: every action
on offer is equally likely; each has a fixed probability of its own; or the last one is repeated
with a fixed probability. None depends on cues or outcomes. Those probabilities have uniform priors,
and are integrated out in closed form.
"""

import numpy as np
import pandas as pd
from scipy.special import betaln, logsumexp

from conation.core.model import Model
from conation.core.parameters import Prior
from conation.core.trials import MISSED, Trials

CARELESS_PRIOR = Prior(-3.0, 1.0)
"""On the logit of the share of subjects who are careless: 5%, and surely from 0.7% to 26%."""

CARELESS_EFFECT_SD = 1.5
"""The prior SD of that logit's change between two groups, or over 2 SD of a score. People who fill
in a questionnaire carelessly score high on it, so the share follows the formulas' terms."""


def careless_evidence(model: Model, trials: Trials) -> np.ndarray | None:
    """The log probability of each subject's choices. None unless choices are all that is fitted."""
    if model.choice is None or model.measurements:
        return None
    scored = model.choice.scored(trials)
    styles = [style(trials, scored) for style in (_at_random, _with_favourites, _repeating)]
    return logsumexp(styles, axis=0) - np.log(len(styles))


def _on_offer(trials: Trials) -> np.ndarray:
    return trials.layout.offers.sum(axis=1)[trials.offer]


def _by_subject(trials: Trials, values: np.ndarray) -> np.ndarray:
    return np.bincount(trials.subject, values, len(trials.subjects))


def _at_random(trials: Trials, scored: np.ndarray) -> np.ndarray:
    return _by_subject(trials, -np.log(_on_offer(trials)) * scored)


def _with_favourites(trials: Trials, scored: np.ndarray) -> np.ndarray:
    """A Dirichlet-multinomial for each set of actions on offer, built up a choice at a time."""
    rows = pd.DataFrame({"subject": trials.subject, "offer": trials.offer, "action": trials.action})
    rows = rows[scored]
    same_offer = rows.groupby(["subject", "offer"]).cumcount().to_numpy()
    same_action = rows.groupby(["subject", "offer", "action"]).cumcount().to_numpy()
    logs = np.log((same_action + 1) / (same_offer + _on_offer(trials)[scored]))
    return np.bincount(rows["subject"], logs, len(trials.subjects))


def _repeating(trials: Trials, scored: np.ndarray) -> np.ndarray:
    """A beta-binomial for staying, wherever the last action and another are both on offer."""
    actions = pd.Series(trials.action).where(trials.action != MISSED)
    last = actions.groupby(trials.subject).shift().groupby(trials.subject).ffill()
    previous = last.fillna(0).to_numpy(int)
    size = _on_offer(trials)
    could_stay = scored & last.notna().to_numpy() & (size > 1)
    could_stay &= trials.layout.offers[trials.offer, previous]
    stays = could_stay & (trials.action == previous)
    switches = could_stay & ~stays
    among_the_rest = -np.log(size - switches) * (scored & ~stays)
    staying = betaln(_by_subject(trials, stays) + 1, _by_subject(trials, switches) + 1)
    return staying + _by_subject(trials, among_the_rest)

"""Every claim holds, and fails once the mechanism behind it is taken away."""

from dataclasses import dataclass, replace
from functools import partial

import pytest

import conation
from conation.catalogue.builtin import MODELS
from conation.neural import simulate_spikes
from conation.studies.zhang2009 import ITEMS, experiments
from conation.wanting.learner import AdditiveSalience

pytestmark = pytest.mark.slow

simulate = conation.simulate


@dataclass(frozen=True)
class Unspecific(AdditiveSalience):
    """Adds log κ to every cue, and to no cue, whether or not its outcome is expected."""

    def _modulate(self, modulation, reward, chance):
        return reward + modulation


def lesion(swap=None, set=None, option=None):
    """Every simulation, with some models swapped for others under the same name, or reset."""

    def swapped(name):
        other = (swap or {}).get(name, name)
        learner = MODELS[other].learner if isinstance(other, str) else other
        return replace(MODELS[name], learner=learner)

    def simulated(design, model, subjects, **given):
        models = [swapped(name) for name in ([model] if isinstance(model, str) else model)]
        given["set"] = given.get("set", {}) | (set or {})
        return simulate(design, models, subjects, option=option, **given)

    return conation, "simulate", simulated


NO_KAPPA = lesion(set={"kappa": 1})
CACHED = lesion({"salience": "cached", "salience-additive": "cached"})
SEARCH = lesion({"salience": "lookahead"})
NO_LEARNING = lesion(set={"learning_rate": 0})
SWAPPED = lesion({"salience-additive": "cached", "cached": "salience-additive"})
HEDONIC = lesion(option={"hedonic": "sensitised,amphetamine,both"})
LESIONS = {
    "figure_1": [lesion(set={"learning_rate": 0.5}), lesion({"salience": "salience-additive"})],
    "rank_order": [lesion({"salience-additive": "salience"}), NO_LEARNING],
    "equation_4": [SEARCH],
    "figure_2": [SWAPPED, lesion({"salience-additive": Unspecific()})],
    "taste_aversion": [SWAPPED],
    "serial_cues": [NO_KAPPA, SEARCH, HEDONIC],
    "figure_3": [
        NO_KAPPA,
        (experiments, "simulate_spikes", partial(simulate_spikes, mix={"incentive": 1})),
    ],
    "irrational_wanting": [NO_KAPPA, HEDONIC, lesion(option={"reboosting": True})],
    "figure_4": [NO_KAPPA, lesion({"salience": Unspecific()})],
    "rivals": [NO_LEARNING, lesion({"cached": "lookahead", "salience": "lookahead"})],
}


def verdicts(name):
    item = ITEMS[name]
    return [(claim.claim, claim.holds) for claim in item.claims(item.compute(0))]


@pytest.mark.parametrize("name", ITEMS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_claim_holds_and_needs_its_mechanism(name, monkeypatch):
    intact = verdicts(name)
    assert intact
    assert [claim for claim, holds in intact if not holds] == []
    standing = {claim for claim, _ in intact}
    for patch in LESIONS[name]:
        with monkeypatch.context() as patched:
            patched.setattr(*patch)
            standing -= {claim for claim, holds in verdicts(name) if not holds}
    assert standing == set()


@pytest.mark.parametrize("removed", [CACHED, lesion({"salience-additive": "salience"})])
def test_only_the_additive_form_passes_the_salt_test(removed, monkeypatch):
    monkeypatch.setattr(*removed)
    assert not dict(verdicts("figure_2"))["Fig. 2: wanting of the salt cue, first met in depletion"]

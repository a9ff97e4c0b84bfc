from functools import partial
from math import exp

import numpy as np
import pandas as pd
import pytest
from control import brute_force
from models import oracles
from models.awkward import OUTCOMES, WORTHS, by_oracle, largest_gap, people, shuffled, table

import conation

THREE, GO = ["a", "b", "c"], ["go", "nogo"]
HABITS = {"perseveration": (-1, 1), "lapse": (0, 0.2)}
CHOOSING = {"inverse_temperature": (0.5, 3), **HABITS}
BELIEF = {"chi": (0, 1), "conviction": (0, 60), "generalisation": (0.2, 0.8), **CHOOSING}
SMALL = {"points": 5, "sigma": 0.15, "spectator": 0.5, "depth": 2, "update": "always"}


def gap(model, oracle, rows, parameters, **settings):
    replayed = conation.replay(shuffled(rows), model, parameters, **settings)
    return largest_gap(replayed, by_oracle(oracle, rows, parameters))


@pytest.mark.parametrize(
    "names", [["sensitivity"], ["sensitivity[reward]", "sensitivity[punishment]"]]
)
def test_q_learning(names):
    parameters = people(learning_rate=(0, 1), **dict.fromkeys(names, (0.2, 3)), **HABITS)
    oracle = partial(oracles.q_learning, actions=THREE)
    assert gap("q-learning", oracle, table(THREE), parameters, outcomes=OUTCOMES) < 1e-12


def test_q_learning_starts_each_cue_from_its_own_worths():
    rows = conation.simulate("gonogo", "q-learning", 12).groupby(["subject", "cue"]).head(1)
    np.testing.assert_allclose(rows["q[go]"], np.where(rows["cue"].str.endswith("win"), 0.5, -0.5))


def test_gonogo():
    ranges = {"go_bias": (-1, 1), "pavlovian_weight": (-1, 1), "sensitivity": (0.5, 4)}
    parameters = people(learning_rate=(0, 1), lapse=(0, 0.2), **ranges)
    assert gap("gonogo", oracles.gonogo, table(GO), parameters) < 1e-12


def test_arbitration_with_wins_and_losses():
    rows = table(GO, {place: {"hit": 1, "miss": 0} for place in WORTHS})
    signs = {"red": 1, "blue": -1}
    rows = rows.drop(columns="outcome").assign(reward=rows["reward"] * rows["cue"].map(signs))
    parameters = people(
        inverse_temperature=(1, 8),
        **{f"{kind}_prior_mean": (0.05, 0.95) for kind in ("action", "cue")},
        **{f"{kind}_prior_count": (0.1, 5) for kind in ("action", "cue")},
    )
    assert gap("arbitration", partial(oracles.arbitration, signs=signs), rows, parameters) < 1e-12


def test_arbitration_takes_a_sign_from_the_known_worths():
    """The first subject never loses, and for the second the same cue wins."""
    rows = pd.DataFrame({"subject": [1, 2], "cue": "red", "action": GO, "reward": [0, 1]})
    rows = rows.assign(outcome=["", "win"], worths=["nothing=0|loss=-1", "nothing=0|win=1"])
    assert conation.replay(rows, "arbitration")["value"].tolist() == [-0.5, 0.5]


def test_arbitration_reproduces_the_authors_likelihoods(external):
    folder = external / "data" / "gonogo-dorfman2019"
    fits = pd.read_csv(folder / "authors-fits.csv", dtype={"subject": str})
    rows = conation.replay(folder / "trials.csv", "arbitration", folder / "authors-fits.csv")
    totals = rows.groupby("subject")["log_likelihood"].sum()[fits["subject"]]
    assert len(totals) == 185
    np.testing.assert_allclose(totals, fits["log_likelihood"], rtol=0, atol=1e-8)


def dirichlet(counts, values):
    each = exp(-values["control"]) / counts.shape[1]
    return sum(brute_force.dirichlet_evidence(row, each) for row in counts)


def entropy(counts, values):
    return brute_force.set_size_evidence(counts, values["zeta"], 1.0)


def outcomes(counts, values):
    return brute_force.outcomes_evidence(counts, np.ones(min(counts.shape) + 1), values["c"])


@pytest.mark.parametrize(
    ("model", "evidence", "ranges"),
    [
        ("control-dirichlet", dirichlet, {"control": (-3, 3)}),
        ("control-entropy", entropy, {"zeta": (0.02, 5)}),
        ("control-outcomes", outcomes, {"c": (0.55, 0.99)}),
    ],
)
@pytest.mark.parametrize(("horizons", "depth", "most"), [(False, None, 1e-4), (True, 2, 1e-3)])
def test_interpolated_planning(model, evidence, ranges, horizons, depth, most):
    """Worths span 3 or 4. Look-ahead takes a maximum, whose corners a cubic rounds off."""
    oracle = partial(oracles.fixed_control, actions=THREE, evidence=evidence, depth=depth)
    rows, parameters = table(THREE, horizons=horizons), people(**ranges, **CHOOSING)
    found = gap(model, oracle, rows, parameters, outcomes=OUTCOMES, option={"depth": depth})
    assert found < most


def test_planning_runs_to_the_horizon():
    """These values of `control` lie on the grid, so interpolation adds nothing."""
    rows = table(GO, horizons=True).query("horizon <= 4")
    parameters = people(**CHOOSING).assign(control=[-1, 0, 1, 2])
    oracle = partial(oracles.fixed_control, actions=GO, evidence=dirichlet, depth=None)
    assert gap("control-dirichlet", oracle, rows, parameters, outcomes=OUTCOMES) < 1e-10


@pytest.mark.parametrize("changes", [{}, {"update": "between"}, {"spectator": 0.0}])
@pytest.mark.parametrize("cues", [1, 2])
def test_control_rewards(changes, cues):
    rows, option = table(GO, horizons=True), SMALL | changes
    rows = rows if cues == 2 else rows.assign(cue="red")
    oracle = partial(oracles.control_rewards, actions=GO, **option)
    for share in (0.0, 1.0, 0.6):
        parameters = people(**BELIEF).assign(generalisation=share)
        found = gap("control-rewards", oracle, rows, parameters, outcomes=OUTCOMES, option=option)
        assert found < 1e-6


def test_a_fixed_chi_is_the_limit_of_conviction():
    def evidence(counts, values):
        worths = tuple(WORTHS["home" if counts.shape[1] == 3 else "away"].values())
        return np.log(
            oracles.room_evidence(oracles.frozen(counts), worths, values["chi"], 0.15, 0.5)
        )

    parameters = people(**BELIEF).assign(chi=[0, 0.25, 0.5, 1], conviction=1e24)
    oracle = partial(oracles.fixed_control, actions=GO, evidence=evidence, depth=2)
    rows = table(GO, horizons=True)
    assert gap("control-rewards", oracle, rows, parameters, outcomes=OUTCOMES, option=SMALL) < 1e-6


@pytest.fixture(scope="module")
def motivated():
    rows = table(GO, horizons=True)
    parameters = people(**BELIEF, learning_rate=(0.1, 0.9), kappa=(0.2, 3), pavlovian_weight=(1, 3))
    return rows, parameters, {"outcomes": OUTCOMES, "option": SMALL}


def test_motivated_control(motivated):
    rows, parameters, settings = motivated
    oracle = partial(oracles.control_rewards, actions=GO, **SMALL)
    assert gap("motivated-control", oracle, rows, parameters, **settings) < 1e-6


def test_motivated_control_without_a_pull_is_control_rewards(motivated):
    rows, parameters, settings = motivated
    joint = conation.replay(
        rows, "motivated-control", parameters, set={"pavlovian_weight": 0}, **settings
    )
    alone = conation.replay(rows, "control-rewards", parameters[["subject", *BELIEF]], **settings)
    assert largest_gap(joint, alone[["log_likelihood", "control_belief", "q[go]"]]) < 1e-12


def test_motivated_control_wants_as_salience_does(motivated):
    rows, parameters, settings = motivated
    rows = rows.assign(state=np.where(rows["trial"] > 8, "drugged", "sober"), hedonic=False)
    parameters = parameters.rename(columns={"kappa": "kappa[drugged]"})
    joint = conation.replay(rows, "motivated-control", parameters, **settings)
    alone = conation.replay(
        rows,
        "salience",
        parameters[["subject", "learning_rate", "kappa[drugged]"]],
        outcomes=OUTCOMES,
    )
    assert (joint["wanting"] - joint["value"]).abs().max() > 0.1
    np.testing.assert_allclose(joint["wanting"], alone["wanting"], atol=1e-12)

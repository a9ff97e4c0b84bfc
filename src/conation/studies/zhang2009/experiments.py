"""The paper's experiments, simulated from the built-in designs. Tables hold means over rats."""

import pandas as pd

import conation
from conation.neural import simulate_spikes

_RATS = 48
_SIGNALS = ["wanting", "value", "liking"]


def _course(table: pd.DataFrame, *apart: str) -> pd.DataFrame:
    """The signals on each `presentation` of each cue in each phase."""
    table = table.astype(dict.fromkeys([*apart, "phase", "cue"], str))
    table["presentation"] = table.groupby(["subject", "phase", "cue"]).cumcount() + 1
    keys = [*apart, "phase", "cue", "presentation"]
    signals = list(table.filter([*_SIGNALS, "goal_value"]))
    return table.groupby(keys, sort=False, as_index=False)[signals].mean()


def _compared(design: str, models: list[str], seed: int) -> pd.DataFrame:
    return _course(conation.simulate(design, models, _RATS, seed=seed), "model")


def figure_2(seed: int = 0) -> pd.DataFrame:
    """Salt appetite: cues for salt, for sucrose and for nothing, tested without reward."""
    return _compared("salt-appetite", ["salience-additive", "cached"], seed)


def taste_aversion(seed: int = 0) -> pd.DataFrame:
    """A sucrose cue after sucrose is made nasty, before and during re-tasting."""
    return _compared("taste-aversion", ["salience-additive", "cached"], seed)


def rivals(seed: int = 0) -> pd.DataFrame:
    """Near and far cues for a revalued food, and for water, under the three theories."""
    return _compared("revaluation", ["cached", "salience", "lookahead"], seed)


def serial_cues(seed: int = 0) -> pd.DataFrame:
    """CS1, CS2 and sucrose, in each of the four groups of Fig. 3."""
    return _course(conation.simulate("serial-cues", "salience", _RATS, seed=seed), "group")


def irrational_wanting(seed: int = 0) -> pd.DataFrame:
    """The three signals at CS2, before and after sensitisation."""
    return serial_cues(seed).query("group == 'sensitised' and cue == 'CS2'")


def figure_3(seed: int = 0) -> pd.DataFrame:
    """Each group's population vector, from simulated units that mix three codes alike in all.

    The nth rat of every group is given the same units, so that their mix cannot differ by chance.
    """
    table = conation.simulate("serial-cues", "salience", _RATS, seed=seed)
    test = table[table["phase"] == "test"]
    rank = test["subject"].cat.codes.groupby(test["group"]).rank("dense").astype(int)
    made = simulate_spikes(test.assign(subject=rank, phase=test["group"]), seed=seed)
    population = conation.profile(
        spikes=made.spikes,
        events=made.events,
        **made.windows,
        wanting_share=made.wanting_share,
        seed=seed,
    ).population
    order = pd.Index(table["group"].unique().astype(str))
    return population.sort_values("condition", key=lambda names: names.map(order.get_loc))


def figure_4(seed: int = 0) -> pd.DataFrame:
    """Presses in 10 s, as drawn (`response`) and as expected, by `time` from the cue's onset.

    The state `sensitised` is the same design at κ = 1.5, the value in `serial-cues`.
    """
    table = conation.simulate("transfer", "salience", _RATS, seed=seed)
    weaker = conation.simulate("transfer", "salience", _RATS, seed=seed, set={"kappa": 1.5})
    sensitised = weaker[weaker["state"] == "amphetamine"].assign(state="sensitised")
    tests = pd.concat([table[table["probe"]], sensitised]).astype({"state": str, "trial_cue": str})
    keys = ["state", "trial_cue", "time"]
    return tests.groupby(keys, as_index=False)[["response", "expected_response"]].mean()

"""Subjects who choose for themselves: the triad of Fig. 7, and the article's discussion of it.

The article simulates none of these. They run the built-in designs with `control-rewards` at its
default settings, which include our spectator hypothesis.
"""

from typing import Any

import pandas as pd

import conation
from conation.studies.huys2009.observations import stacked
from conation.tasks import Design, load_design, parse_design

_SUBJECTS = 120
_SHOCKS = "worths = {{ safe = 0, shock1 = -{0}, shock2 = -{0}, shock3 = -{0} }}"
_BLOCK = 10


def _edited(name: str, old: str, new: str) -> Design:
    before, after = load_design(name).text.split(old)
    return parse_design(before + new + after)


def _test(
    design: str | Design, seed: int, model: str = "control-rewards", **settings: Any
) -> pd.DataFrame:
    """Each group's rate of `success` in each block of ten test choices, which ends at `choice`.

    Success is escape, or food. `belief` is the mean belief about χ on coming into the test.
    """
    table = conation.simulate(design, model, _SUBJECTS, seed=seed, **settings)
    test = table[table["phase"] == "test"].astype({"group": str})
    test["success"] = test["outcome"].isin(["safe", "food"])
    test["choice"] = -(-test["trial"].astype(int) // _BLOCK) * _BLOCK
    each = test.groupby(["group", "choice", "subject"], sort=False)["success"].mean()
    blocks = each.groupby(["group", "choice"], sort=False)
    found = blocks.agg(success="mean", standard_error="sem").reset_index()
    if "control_belief" in test:
        arrival = test[test["trial"] == 1].groupby("group")["control_belief"].mean()
        found["belief"] = found["group"].map(arrival)
    return found


def figure_7(seed: int = 0) -> pd.DataFrame:
    """The triad with a test of 90 choices, and of 30 under the article's prior: `spectator` 0."""
    long = _edited("helplessness", "choices = 30", "choices = 90")
    return stacked(
        [
            _test(long, seed).assign(spectator=0.5),
            _test("helplessness", seed, option={"spectator": 0}).assign(spectator=0.0),
        ]
    )


def shock_size(seed: int = 0) -> pd.DataFrame:
    """The triad, tested with a `shock` of 0.2, 1 and 5 times that of training."""
    return stacked(
        _test(_edited("helplessness", _SHOCKS.format(1), _SHOCKS.format(shock)), seed).assign(
            shock=shock
        )
        for shock in (0.2, 1, 5)
    )


def valence(seed: int = 0) -> pd.DataFrame:
    """A `test` with shock or with food, under each `account` of what uncontrollable shock does.

    Blunting is q-learning with a fifth of the intact sensitivity to punishment.
    """
    parts = []
    for test, design in {"shock": "helplessness", "food": "helplessness-appetitive"}.items():
        parts.append(_test(design, seed).assign(test=test, account="control"))
        for group, punishment in {"intact": 5, "blunted": 1}.items():
            fixed = {"sensitivity[reward]": 5, "sensitivity[punishment]": punishment}
            yoked = _test(design, seed, "q-learning", set=fixed).query("group == 'yoked'")
            parts.append(yoked.assign(test=test, account="blunting", group=group))
    return stacked(parts)


def chronic_stress(seed: int = 0) -> pd.DataFrame:
    """Mild stress in six environments, in one or in none, under each rule for the `update`."""
    return stacked(
        _test("chronic-stress", seed, option={"update": update}).assign(update=update)
        for update in ("always", "between")
    )


def unveiling(seed: int = 0) -> pd.DataFrame:
    """The chance to `explore` the second machine, by what the first `paid` and by a fixed `chi`."""
    groups = "[groups]\nlow.parameters.chi = 0.1\nhigh.parameters.chi = 0.9\n[parameters]"
    design = _edited("vending-unveiled", "[parameters]", groups)
    table = conation.simulate(design, "control-rewards", 16, seed=seed, set={"conviction": 1e4})
    table = table.assign(chi=table["true_chi"], paid=table["reward"].shift())
    second = table[table["trial"] == 2].groupby(["chi", "paid"])
    return second["probability[b]"].mean().rename("explore").reset_index()

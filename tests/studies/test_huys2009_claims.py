"""The claims of the reproduction, and the helplessness that lies behind some of them."""

from functools import cache, partial

import pytest

import conation
from conation.plots.style import to_svg
from conation.report.reproduction import reproduction_page
from conation.studies.claims import claims_table
from conation.studies.huys2009 import ITEMS, helplessness, helplessness_claims

pytestmark = pytest.mark.slow

# How many claims of an item may be missed, each for its stated reason.
KNOWN = {
    "equation_2": 1,
    "figure_4": 3,
    "figure_5": 8,
    "figure_6": 12,
    "figure_7": 2,
    "figure_8": 1,
}


@cache
def table(name):
    return ITEMS[name].compute(0)


def escapes(name, query, *by):
    return table(name).query(query).groupby([*by, "group"])["success"].mean()


@pytest.mark.parametrize("name", ITEMS)
def test_a_claim_holds_or_has_a_known_reason(name):
    claims = list(ITEMS[name].claims(table(name)))
    assert claims
    assert [claim for claim in claims if claim.holds == bool(claim.known_difference)] == []
    assert sum(not claim.holds for claim in claims) <= KNOWN.get(name, 0)


def test_only_the_yoked_fail_and_only_with_the_spectator():
    escape = escapes("figure_7", "choice <= 30", "spectator")
    assert escape[0.5, "yoked"] < min(escape[0.5, "master"], escape[0.5, "naive"]) - 0.15
    assert escape[0.0].max() - escape[0.0].min() < 0.1


def test_long_exposure_and_shocks_past_the_ceiling_narrow_the_gap():
    course = escapes("figure_7", "spectator > 0", "choice")
    gap = course[:, "master"] - course[:, "yoked"]
    assert gap[[70, 80, 90]].mean() < 0.6 * gap[[10, 20, 30]].mean()
    sized = escapes("shock_size", "choice > 10", "shock")
    gap = sized[:, "master"] - sized[:, "yoked"]
    assert sized[1, "master"] > 0.85
    assert gap[1] > max(gap[0.2], gap[5]) + 0.05


def test_the_deficit_crosses_to_reward_and_blunting_does_not():
    success = escapes("valence", "choice <= 30", "test")
    assert success["food", "yoked"] < success["food", "naive"] - 0.15
    assert success["shock", "blunted"] < success["shock", "intact"] - 0.15
    assert success["food", "blunted"] == pytest.approx(success["food", "intact"], abs=0.01)


def test_without_generalisation_stress_does_not_reach_the_test(monkeypatch):
    monkeypatch.setattr(conation, "simulate", partial(conation.simulate, set={"generalisation": 0}))
    claims = helplessness_claims.chronic_stress(helplessness.chronic_stress())
    assert not any(claim.holds for claim in claims if "χ expected" in claim.claim)


def test_every_figure_is_drawn():
    tables = {("huys2009", name): table(name) for name in ITEMS}
    claims = claims_table({key: ITEMS[key[1]].claims(found) for key, found in tables.items()})
    differences, paper = reproduction_page([], claims, tables).sections
    figures = {plot.name: plot.figure for plot in paper.parts[:-1]}
    assert {f"huys2009-figure_{number}" for number in range(1, 9)} <= set(figures)
    panels = [axes.get_title("left")[1:2] for axes in figures["huys2009-figure_8"].axes]
    assert "".join(panels) == "ABCDEFGH"
    assert b"Full Bayes" in to_svg(figures["huys2009-updating"])
    assert any("spectator" in text for text in differences.parts)

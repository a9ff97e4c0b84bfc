"""The article's values are read from its figures by eye, and the tolerances reflect that."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from conation.studies.huys2009 import consequences, notions, supplement, transfer


def values(table, query, column="value"):
    return table.query(query)[column].to_numpy()


def test_figure_1_orders_environments_as_the_caption_does():
    measured = notions.figure_1().groupby("environment").first()
    assert measured.entropy["few outcomes"] < measured.entropy["many outcomes"]
    assert measured.entropy["one outcome"] == pytest.approx(measured.entropy["every outcome"])
    fraction = measured.achievable_outcomes
    assert fraction["one outcome"] < fraction["three outcomes"] < fraction["every outcome"]
    rewarding = measured.chi[["every action rewards", "one action rewards", "no action rewards"]]
    assert_allclose(rewarding, [0.8, 0.8, 0])


def test_figure_2_only_generalisation_reaches_a_new_environment():
    new = notions.figure_2().query("environment == 'new'")
    mean = (new.chi * new.probability).groupby(new.generalisation).sum()
    assert mean["none"] == pytest.approx(0.5)
    assert mean["full"] < 0.2


def test_figure_3():
    table = consequences.figure_3()
    published = {
        "panel == 'A' and control == 'high'": [0.007, 0.392, 0.007, 0.588, 0.007],
        "panel == 'A' and control == 'low'": [0.122, 0.254, 0.122, 0.381, 0.122],
        "panel == 'B' and button == 'known'": [3.196, 3.127],
        "panel == 'C' and control == 'high'": [-0.196, 0.297, 0.494],
        "panel == 'C' and control == 'low'": [-0.127, -0.087, -0.062],
    }
    for query, expected in published.items():
        assert_allclose(values(table, query), expected, atol=0.002)
    assert_allclose(values(table, "panel == 'D'"), [0.07, 0, 0.125, 0.51, 0.44, 0.985], atol=0.02)


def test_figure_4_only_underestimating_control_costs_reward():
    reward = consequences.figure_4().set_index(["prior", "world"]).reward
    assert reward["high", "high"] > reward["medium", "high"] > reward["low", "high"] + 0.05
    assert reward["high", "medium"] >= reward["medium", "medium"] > reward["low", "medium"] + 0.02
    assert min(reward["high", "low"], reward["medium", "low"]) >= reward["low", "low"] - 0.01


def test_figure_5_too_much_assumed_control_drives_choice_from_the_best_action():
    shares = values(consequences.figure_5(), "action == 1", "share").reshape(5, 4)
    published = np.array(
        [
            [0.48, 0.69, 0.98, 1],
            [0.43, 0.55, 0.73, 0.73],
            [0.27, 0.37, 0.47, 0.5],
            [0.22, 0.22, 0.2, 0.22],
            [0.12, 0.1, 0.02, 0],
        ]
    )
    assert_allclose(shares[[0, 4]], published[[0, 4]], atol=0.07)
    # A known difference: for sizes 2 to 4, exact inference runs up to about 0.1 below the article.
    shortfall = (published - shares)[1:4]
    assert -0.02 < shortfall.min() < shortfall.max() < 0.15
    assert (np.diff(shares, axis=0) < 0).all()


def test_figure_6():
    table = consequences.figure_6().query("action == outcome")

    def diagonal(panel, sigma):
        return values(table, f"panel == '{panel}' and sigma == {sigma}", "probability")

    assert_allclose(diagonal("D", 0.05), 0.9, atol=0.1)
    assert_allclose(diagonal("E", 0.05), [0.21, 0.22, 0.24, 0.30, 0.34], atol=0.005)
    assert_allclose(diagonal("E", 0.158), [0.39, 0.47, 0.65, 0.72, 0.8], atol=0.1)
    assert_allclose(diagonal("F", 0.05), [0.2, 0.9, 0.9, 0.9, 0.9], atol=0.03)


@pytest.fixture(scope="module")
def figure_8():
    return transfer.figure_8()


def test_figure_8_with_the_articles_rule(figure_8):
    assert set(figure_8.panel) == set("ABCDEFGH")
    assert values(figure_8, "panel == 'A' and chi <= 0.3").sum() > 0.85
    assert values(figure_8, "panel == 'B' and chi >= 0.7").sum() > 0.95
    table = figure_8[figure_8["update"] == "between"]
    assert values(table, "panel == 'C'").max() < 0.55
    assert values(table, "panel == 'D' and action == outcome").min() > 0.85
    q = values(table, "panel == 'E'").reshape(2, 4)
    assert_allclose(q[0], [-0.665, -0.835, -0.835, -0.835], atol=0.03)
    assert_allclose(q[1], [0, -1, -1, -1], atol=0.1)
    escapes = values(table, "panel in ['G', 'H'] and action == 1").reshape(2, 5)
    published = [[0.253, 0.267, 0.284, 0.320, 0.440], [0.269, 0.354, 0.472, 0.706, 0.979]]
    assert_allclose(escapes, published, atol=0.05)


def test_figure_8_deficit_is_mostly_gone_under_full_bayes(figure_8):
    escapes = figure_8.query("panel in ['G', 'H'] and action == 1 and shock == 5")
    escapes = escapes.set_index(["panel", "update"]).value
    gap = escapes["H"] - escapes["G"]
    assert 0 < gap["always"] < gap["between"] / 4


def test_control_is_recovered_from_observations():
    table = supplement.recovery()
    explained = table.groupby("parameter").apply(lambda rows: rows.true.corr(rows.estimate) ** 2)
    assert set(explained.index) == {"log10_zeta", "c", "size", "chi"}
    assert explained.min() > 0.8
    assert explained["chi"] == pytest.approx(0.92, abs=0.05)


def test_exploration_goes_deeper_as_the_assumed_size_grows():
    tried = supplement.exploration_depth().tried
    assert tried.is_monotonic_increasing
    assert tried.iloc[-1] > tried.iloc[0] + 0.5


def test_a_seed_repeats():
    assert_frame_equal(supplement.recovery(3, repeats=5), supplement.recovery(3, repeats=5))

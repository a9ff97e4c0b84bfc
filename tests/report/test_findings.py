import copy
import re

import numpy as np
import pandas as pd
import pytest

import conation
from conation.plots.fit import checks, estimates
from conation.report import findings
from conation.report.methods import methods
from conation.report.trajectories import trajectories


@pytest.fixture
def found(satiety):
    """Tables and a record with nothing to doubt, for a test to spoil."""
    tables = {name: table.copy() for name, table in satiety.tables.items()}
    tables["evidence"] = pd.DataFrame({"model": "salience", "subject": range(20)})
    tables["checks"]["missed"] = False
    tables["identifiability"][["at_prior", "trades_off"]] = False
    tables["identifiability"]["subjects_learned"] = 0.9
    tables["comparison"]["unreliable_subjects"] = 0
    run = copy.deepcopy(satiety.run)
    run["settings"]["method"] = "nuts"
    assert findings.doubts(tables, run) == ([], [])
    return tables, run


def test_a_small_quick_fit_is_doubted_for_both(satiety):
    assert any("only 5 subjects" in doubt for doubt in satiety.doubts)
    assert any("Laplace" in doubt for doubt in satiety.doubts)


@pytest.mark.parametrize(
    ("table", "changes", "words"),
    [
        ("identifiability", {"at_prior": True}, "near their priors: learning_rate, kappa"),
        ("identifiability", {"trades_off": True}, "trade off"),
        ("identifiability", {"subjects_learned": 0.1}, "barely told apart"),
        ("comparison", {"unreliable_subjects": 2}, "2 subjects under salience"),
        ("comparison", {"difference_se": 1e6}, "do not clearly separate salience from cached"),
        ("comparison", {"difference_se": np.nan}, "do not clearly separate"),
        ("comparison", {"difference": -1.0, "difference_se": 0.1}, "do not clearly separate"),
        ("comparison", {"held_out_difference": 1.0}, "do not clearly separate"),
    ],
)
def test_each_kind_of_trouble_is_one_doubt(found, table, changes, words):
    tables, run = found
    tables[table] = tables[table].assign(**changes)
    (doubt,), notes = findings.doubts(tables, run)
    assert len(notes) == (table == "identifiability")
    assert all("in cached" in note for note in notes)
    assert words in doubt
    assert ("though not clearly" in findings.answer(tables, run)[0]) == ("separate" in doubt)


def test_divergences_are_counted(found):
    tables, run = found
    run["models"]["cached"] |= {"divergences": 7, "draws": 1000}
    assert "7 of 1,000 draws of cached" in findings.doubts(tables, run)[0][0]


@pytest.mark.parametrize(
    ("lower", "upper", "words"),
    [(0.2, 0.9, "falls to"), (1.1, 2, "rises to"), (0.9, 1.1, "no clear change")],
)
def test_kappa_is_said_to_change_only_if_its_interval_excludes_one(found, lower, upper, words):
    tables, run = found
    tables["group"] = tables["group"].assign(lower=lower, upper=upper)
    assert findings.answer(tables, run)[1].count(words) == 2


def test_people_who_leave_a_rewarded_choice_are_told_from_a_learner_and_groups_are_named():
    rng = np.random.default_rng(0)
    reward = rng.integers(2, size=(12, 100))
    group = np.repeat(["calm", "restless"], 6)
    chance = np.where(reward, 0.4, 0.05) + 0.3 * (group == "restless")[:, None]
    switches = np.roll(rng.random(reward.shape) < chance, 1, axis=1)
    table = pd.DataFrame(
        {
            "subject": np.arange(12).repeat(100),
            "mood": group.repeat(100),
            "action": (switches.cumsum(axis=1) % 2).ravel(),
            "reward": reward.ravel(),
        }
    )
    fitted = conation.fit(table, "q-learning", formula="perseveration ~ mood", method="laplace")
    print(fitted)
    assert "Subjects repeat a choice less after a better outcome" in fitted.doubts[0]
    assert "the model" in fitted.doubts[0]
    assert "perseveration is lower for mood = restless than for calm" in fitted.answer[0]
    assert "typical value" not in " ".join(fitted.answer)
    assert "“perseveration ~ mood”" in methods(fitted.tables, fitted.run)[0]


def test_the_methods_cite_what_was_used_and_nothing_else(satiety):
    paragraph, *references = methods(satiety.tables, satiety.run)
    assert "simulated responses of 5 subjects" in paragraph
    assert "held discount at 0.9" in paragraph
    assert "Laplace" in paragraph
    assert "U-Turn" not in paragraph
    cited = re.findall(r"(\w+) et al\. (\d{4})", paragraph)
    assert sorted(cited) == [re.match(r"(\w+).*?\((\d{4})", each).groups() for each in references]
    alone = satiety.run | {"models": {"salience": satiety.run["models"]["salience"]}}
    assert "Rigoux" not in " ".join(methods(satiety.tables, alone))


def test_trajectories_follow_time_and_not_the_order_of_rows():
    trial = np.random.default_rng(0).permutation(40)
    rows = pd.DataFrame({"subject": "a", "time_order": trial, "response": trial // 2 * 1.0})
    facts = {"observes": "response", "options": {}}
    (gallery,) = trajectories(rows.assign(expected_response=0.0), "m", facts)
    (tile,) = gallery.tiles
    dots, line = (np.array(re.findall(r"(\d+) (\d+)[ h]", t.path), int) for t in tile.traces)
    np.testing.assert_array_equal(dots[:, 0], np.arange(5, 200, 10))
    np.testing.assert_allclose(dots[:, 1], np.linspace(80, 0, 20), atol=0.5)
    assert set(line[:, 1]) == {80}
    assert tile.note == "0 to 19"


def test_a_slope_within_subjects_is_drawn_and_says_where_the_typical_value_holds():
    table = conation.simulate("satiety", "salience", 6).assign(
        half=lambda rows: np.where(rows["trial"] > 75, "late", "early")
    )
    fitted = conation.fit(table, "salience", formula="gain ~ half", method="laplace")
    assert "typical value of gain is that at the first level" in fitted.answer[-1]
    figure = estimates(fitted.subjects, fitted.group)
    (axes,) = (each for each in figure.axes if "half" in each.get_title("left"))
    effect = fitted.group.set_index("term").loc["half[T.late]", "mean"]
    assert [line.get_ydata()[0] for line in axes.lines[:2]] == [effect, 0]


def test_the_methods_own_up_to_responses_that_were_set_aside(satiety):
    run = satiety.run | {"set_aside": {"s2": "always 1"}}
    assert "set aside: s2 (always 1)" in methods(satiety.tables, run)[0]


def test_checks_of_the_mean_share_a_scale_that_holds_them_all(satiety):
    own = satiety.checks[satiety.checks["model"] == "salience"]
    *means, scatter = checks(own, response="response").axes
    ((left, right),) = {axes.get_xlim() for axes in means}
    observed = own.loc[own["kind"] == "one step ahead", "observed"]
    assert left < observed.min() < observed.max() < right
    assert scatter.get_xlim()[0] == 0

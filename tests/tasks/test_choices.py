from collections import Counter

import numpy as np
import pytest

from conation import InputError
from conation.tasks import load_design, parse_design

HEAD = "format = 1\nactions = ['a', 'b', 'c']\noutcomes = { food = 2, drink = 1, shock = -1 }\n"
BOX = "environments.box.chances = { a = 'food', b = '25% drink | shock', c = '50% shock' }\n"


def schedule(text, subjects=1):
    return parse_design(HEAD + text).schedule(subjects, np.random.default_rng(0))


def built_in(name, subjects):
    return load_design(name).schedule(subjects, np.random.default_rng(0))


def chances(made):
    return made.world.chances[made.world.contingency]


def test_the_world_holds_the_stated_chances():
    made = schedule(BOX + "phases.one = { environment = 'box', choices = 2, worths.shock = -5.5 }")
    assert list(made.table) == ["subject", "phase", "environment", "trial", "available", "worths"]
    assert made.world.outcomes == ("", "food", "drink", "shock")
    assert chances(made)[0].tolist() == [[0, 1, 0, 0], [0, 0, 0.25, 0.75], [0.5, 0, 0, 0.5]]
    assert made.table["worths"][0] == "nothing=0|food=2|drink=1|shock=-5.5"
    assert made.table["available"][0] == "a+b+c"
    assert made.world.master.tolist() == [-1, -1]


def test_an_environment_may_offer_fewer_actions_and_unseen_outcomes():
    made = schedule(
        "[environments.box]\nactions = ['c', 'a']\noutcomes = ['food', 'drink', 'shock']\n"
        "permute = 'actions'\nshown = 1\nchances = { a = 'food', c = 'shock' }\n"
        "[phases]\none = { environment = 'box', choices = 1 }",
        subjects=50,
    )
    assert set(made.table["available"]) == {"a+c"}
    assert set(made.table["worths"]) == {"food=2|drink=1|shock=-1"}
    assert set(map(tuple, chances(made).argmax(axis=2))) == {(1, 0, 3), (3, 0, 1)}
    assert (made.world.shown == 1).all()


def test_permutations_of_actions_and_outcomes_are_equally_likely():
    made = schedule(
        "[environments.box]\npermute = ['actions', 'outcomes']\n"
        "chances = { a = '90% food | shock', b = '80% drink | food', c = '70% shock | drink' }\n"
        "[phases]\none = { environment = 'box', choices = 1, repeats = 2 }",
        subjects=9_000,
    )
    rooms = Counter(room.tobytes() for room in chances(made))
    assert list(rooms.values()) == pytest.approx([500] * 36, abs=90)
    assert not chances(made)[..., 0].any()


def test_a_room_has_the_stated_control():
    made = built_in("vending", 200)
    table, rooms = made.table, chances(made).reshape(200, 32, 6, 4, 6)
    assert (rooms == rooms[:, :, :1]).all()
    # Huys & Dayan's S20: the chance-corrected share of reward that the actions can achieve.
    best = rooms[:, :, 0, :, 1:].max(axis=2)
    chi = np.maximum(0, (5 * best - 1) / 4) @ (np.arange(5) / 10)
    assert np.sort(chi, axis=1) == pytest.approx(np.tile(np.repeat([0.2, 0.8], 16), (200, 1)))
    assert 0.4 < (chi[:, 0] > 0.5).mean() < 0.6
    assert (table["horizon"] == 6).all()
    assert table["environment"][:192].tolist() == np.repeat(range(1, 33), 6).tolist()
    assert table["trial"][:192].tolist() == [1, 2, 3, 4, 5, 6] * 32


def test_actions_without_an_achievable_outcome_are_uniform():
    made = schedule(
        "environments.box = { control = 1, achievable = 'drink' }\n"
        "phases.one = { environment = 'box', choices = 1 }"
    )
    assert sorted(chances(made)[0, :, 2]) == pytest.approx([1 / 3, 1 / 3, 1])


def test_each_cue_has_its_own_chances_and_worths():
    made = built_in("gonogo", 3)
    expected = {
        "go_to_win": ([0.8, 0], "nothing=0|win=1"),
        "nogo_to_win": ([0.2, 0], "nothing=0|win=1"),
        "go_to_avoid": ([0, 0.2], "nothing=0|loss=-1"),
        "nogo_to_avoid": ([0, 0.8], "nothing=0|loss=-1"),
    }
    for row, room in zip(made.table.itertuples(), chances(made), strict=True):
        assert (room[0, 1:].tolist(), row.worths) == expected[row.cue]
    assert set(made.table.value_counts(["subject", "cue"])) == {60}


def test_forced_actions_are_random_and_come_first():
    table = schedule(
        BOX + "environments.small = { actions = ['b', 'c'], control = 0.5 }\n"
        "phases.one = { environment = ['box', 'small'], choices = 5, forced = 3 }",
        subjects=2_000,
    ).table
    assert (table["forced"] == (table["trial"] <= 3)).all()
    assert (table["forced"] == table["action"].notna()).all()
    for offer, rows in table[table["forced"]].groupby("available"):
        shares = rows["action"].value_counts(normalize=True)[offer.split("+")]
        assert shares.tolist() == pytest.approx([1 / len(shares)] * len(shares), abs=0.025)


def test_staying_keeps_the_room_and_a_new_phase_draws_another():
    made = schedule(
        "environments.box.control = 1\n[phases]\n"
        "one = { environment = 'box', choices = 2, forced = true }\n"
        "two = { environment = 'box', choices = 1, stay = true }\n"
        "three = { environment = 'box', choices = 1, horizon = true }",
        subjects=30,
    )
    rooms = chances(made).reshape(30, 4, -1)
    assert made.table["environment"][:4].tolist() == [1, 1, 1, 2]
    assert made.table["trial"][:4].tolist() == [1, 2, 3, 1]
    assert made.table["horizon"][:4].isna().tolist() == [True, True, True, False]
    assert (rooms[:, 0] == rooms[:, 2]).all()
    assert (rooms[:, 0] != rooms[:, 3]).any()


def test_each_yoked_subject_has_one_master_in_training_only():
    made = built_in("helplessness", 14)
    assert Counter(made.groups) == {"master": 5, "yoked": 5, "naive": 4}
    table, yoked = made.table, made.world.master >= 0
    assert (yoked == ((table["group"] == "yoked") & (table["phase"] == "training"))).all()
    own, masters = table[yoked], table.iloc[made.world.master[yoked]]
    assert set(masters["group"]) == {"master"}
    assert own["trial"].tolist() == masters["trial"].tolist()
    assert len(set(zip(own["subject"], masters["subject"], strict=True))) == 5
    assert masters["subject"].nunique() == 5
    assert set(table.loc[table["group"] == "naive", "phase"]) == {"test"}


def test_the_yoked_see_their_masters_cues_but_are_forced_independently():
    made = schedule(
        "[environments.box]\nactions = ['a', 'b']\n"
        "cues = { x = { a = 'food', b = 'shock' }, y = { a = 'shock', b = 'drink' } }\n"
        "[phases]\nearly = { environment = 'box', choices = 2 }\n"
        "one = { environment = 'box', choices = 100, forced = true }\n"
        "[groups]\nsecond = { phases = 'one', yoked = { to = 'first', phases = 'one' } }\n"
        "first = {}",
        subjects=20,
    )
    yoked = made.world.master >= 0
    own, masters = made.table[yoked], made.table.iloc[made.world.master[yoked]]
    assert own["cue"].tolist() == masters["cue"].tolist()
    assert 0.4 < (own["action"].to_numpy() == masters["action"].to_numpy()).mean() < 0.6
    with pytest.raises(InputError, match=r"one master for each.*Ask for 2 or 4"):
        schedule(
            BOX + "phases.one = { environment = 'box', choices = 1 }\n"
            "groups = { x = {}, y.yoked = { to = 'x', phases = 'one' } }",
            subjects=3,
        )


def test_resizing_adds_rooms_where_there_is_a_horizon_and_lengthens_the_others():
    rng = np.random.default_rng(0)
    vending = load_design("vending").resized(96).schedule(1, rng).table
    assert (vending["environment"].max(), vending["trial"].max()) == (16, 6)
    gonogo = load_design("gonogo").resized(101).schedule(1, rng).table
    assert (gonogo["environment"].max(), gonogo["trial"].max()) == (1, 100)

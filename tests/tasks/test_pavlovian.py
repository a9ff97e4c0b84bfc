import pickle
import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from tasks.strategies import pavlovian_designs

from conation.core.schedule import Truth
from conation.tasks import builtin_designs, load_design, parse_design

HEAD = "format = 1\ncues = ['A', 'B', 'C']\noutcomes = { food = 1, salt = -2 }\n"


def schedule(text, subjects=1, seed=0):
    return parse_design(HEAD + text).schedule(subjects, np.random.default_rng(seed))


def cells(table, *columns):
    values = table[list(columns)].astype(object).fillna("")
    return list(values.itertuples(index=False, name=None))


def test_a_trial_has_a_row_for_each_step():
    table = schedule(
        "[phases.one]\nshuffle = false\n"
        "trials = ['2 A > B > food', 'C + A > salt > B', 'probe A', '- > food']"
    ).table
    assert cells(table, "trial", "step", "cue", "outcome", "reward", "probe") == [
        (1, 1, "A", "", 0, False),
        (1, 2, "B", "food", 1, False),
        (2, 1, "A", "", 0, False),
        (2, 2, "B", "food", 1, False),
        (3, 1, "A+C", "salt", -2, False),
        (3, 2, "B", "", 0, False),
        (4, 1, "A", "", 0, True),
        (5, 1, "", "food", 1, False),
    ]


def test_only_the_needed_columns_are_made():
    made = schedule("phases.one.trials = '3 A > food'")
    assert list(made.table) == ["subject", "phase", "trial", "cue", "outcome", "reward"]
    assert (made.world, made.reference_state, made.groups) == (None, None, ("all",))
    counted = schedule("phases.one.trials = 'A'\noptions.response = 'count'")
    assert counted.table["duration"].tolist() == [1]
    assert counted.options == {"response": "count"}


@pytest.mark.parametrize(
    ("ending", "shares"),
    [
        ("30% food", {"food": 0.3, "": 0.7}),
        ("food | salt", {"food": 0.5, "salt": 0.5}),
        ("10% food | 65.5% salt", {"food": 0.1, "salt": 0.655, "": 0.245}),
        ("20% nothing | salt", {"": 0.2, "salt": 0.8}),
    ],
)
def test_outcomes_come_at_their_stated_rates(ending, shares):
    table = schedule(f"phases.one.trials = ['100 A > B > {ending}', '9 C > food']", 400).table
    seen = Counter(outcome for cue, outcome in cells(table, "cue", "outcome") if cue == "B")
    assert {name: n / 40_000 for name, n in seen.items()} == pytest.approx(shares, abs=0.01)
    assert table.loc[table["cue"] == "A", "outcome"].isna().all()
    assert (table.loc[table["cue"] == "C", "outcome"] == "food").all()


def test_each_block_of_each_subject_is_shuffled_evenly_and_afresh():
    table = schedule("[phases.one]\ntrials = ['A', 'B', 'C']\nrepeats = 2", 18_000).table
    orders = Counter(map("".join, table["cue"].to_numpy().reshape(-1, 6)))
    assert len(orders) == 36
    assert all(sorted(order[:3]) == sorted(order[3:]) == list("ABC") for order in orders)
    assert list(orders.values()) == pytest.approx([500] * 36, abs=90)


def test_time_runs_from_the_onset_of_the_cue():
    table = schedule("phases.one.trials = '-(10)*2 > A(7.5s) > -(30)'").table
    assert cells(table, "time", "duration", "cue", "trial_cue") == [
        (-20, 10, "", "A"),
        (-10, 10, "", "A"),
        (0, 7.5, "A", "A"),
        (7.5, 30, "", "A"),
    ]


def test_reward_is_the_worth_as_experienced():
    made = schedule(
        "states.depleted = { hedonic = true, worths.salt = 3 }\nstates.drug.kappa = 2\n[phases]\n"
        "a = { trials = 'A > salt' }\nb = { trials = 'A > salt', state = 'depleted' }\n"
        "c = { trials = 'A > salt', state = 'drug' }\nd = { trials = 'A > salt', worths.salt = -9 }"
    )
    assert made.reference_state == "normal"
    assert cells(made.table, "trial", "state", "hedonic", "reward") == [
        (1, "normal", False, -2),
        (2, "depleted", True, 3),
        (3, "drug", False, -2),
        (4, "normal", False, -9),
    ]


def test_groups_have_their_own_phases_states_and_factors():
    made = schedule(
        "states.drug.kappa = 2\nphases = { a.trials = 'A', b.trials = 'B' }\n[groups]\n"
        "x = { factors = { dose = 0, sex = 'f' } }\n"
        "y = { factors = { dose = 1.5, sex = 'm' }, phases = ['b'], states.b = 'drug' }",
        subjects=3,
    )
    assert made.groups == ("x", "x", "y")
    assert cells(made.table, "subject", "group", "dose", "sex", "cue", "state")[2:] == [
        ("s2", "x", 0, "f", "A", "normal"),
        ("s2", "x", 0, "f", "B", "normal"),
        ("s3", "y", 1.5, "m", "B", "drug"),
    ]


def test_counterbalancing_crosses_its_lists_within_each_group():
    table = schedule(
        "counterbalance = [['A', 'B', 'C'], ['food', 'salt'], ['normal', 'drug']]\n"
        "states.drug.kappa = 2\ngroups = { x = {}, y = {} }\nphases.one.trials = 'A > food'",
        subjects=24,
    ).table
    assert len(set(cells(table, "group", "cue", "outcome", "state"))) == 24
    assert len(set(cells(table, "counterbalance", "cue", "outcome", "state"))) == 12
    assert set(cells(table, "outcome", "reward")) == {("food", 1), ("salt", -2)}


def test_states_compile_to_truths():
    truths = schedule(
        "phases.one.trials = 'A'\ncounterbalance = [['normal', 'plain', 'depleted', 'drug']]\n"
        "[states]\nplain = {}\n"
        "depleted = { kappa.salt = { location = 9, spread = 0.3 }, spillover = 0.5 }\n"
        "drug = { kappa = { location = 2, spread = 0.1 }, discount = 0.4 }"
    ).truths["all"]
    assert truths.pop("kappa[depleted:food]").location == pytest.approx(3)
    assert truths == {
        "kappa[plain:food]": Truth(1),
        "kappa[plain:salt]": Truth(1),
        "kappa[depleted:salt]": Truth(9, 0.3),
        "kappa[drug]": Truth(2, 0.1),
        "discount[drug]": Truth(0.4),
    }


def test_a_group_overrides_parameters():
    truths = schedule(
        "phases.one.trials = 'A'\nstates.s.kappa.food = 2\nparameters = { gain = 1, noise = 2 }\n"
        "[groups]\nx = {}\ny.states.one = 's'\n"
        "y.parameters = { gain = { location = 3, spread = 1 }, 'kappa[s]' = 4 }",
        subjects=2,
    ).truths
    assert truths["x"]["gain"] == Truth(1)
    assert truths["x"]["kappa[s:food]"] == Truth(2)
    assert truths["y"] == {"gain": Truth(3, 1), "noise": Truth(2), "kappa[s]": Truth(4)}


@given(pavlovian_designs())
def test_every_subject_gets_each_trial_as_often_as_written(text):
    written = tomllib.loads(text)
    expected = Counter()
    for name, phase in written["phases"].items():
        for trial in phase["trials"]:
            count, steps = trial.split(" ", 1)
            cued = [s for s in steps.split(">") if not any(o in s for o in written["outcomes"])]
            expected[name, len(cued)] += int(count) * phase["repeats"]
    design = parse_design(text)
    table = design.schedule(3, np.random.default_rng(0)).table
    assert design.trials == expected.total()
    for _, rows in table.groupby("subject"):
        trials = rows.groupby("trial")
        assert rows["trial"].is_monotonic_increasing
        assert list(trials.groups) == list(range(1, design.trials + 1))
        assert Counter(zip(trials["phase"].first(), trials.size(), strict=True)) == expected
        assert (rows.get("step", 1) == trials.cumcount() + 1).all()


@pytest.mark.parametrize("name", builtin_designs())
def test_a_built_in_design_repeats_with_its_seed_even_after_pickling(name):
    design = load_design(name)
    assert design.description
    assert design.text == builtin_designs()[name].read_text(encoding="utf-8")
    first, second = (
        each.schedule(12, np.random.default_rng(1))
        for each in (design, pickle.loads(pickle.dumps(design)))
    )
    pd.testing.assert_frame_equal(first.table, second.table)
    assert tuple(dict.fromkeys(first.groups)) == design.groups == tuple(first.truths)


@pytest.mark.parametrize("name", builtin_designs())
@pytest.mark.parametrize("trials", [60, 500])
def test_resizing_comes_close_and_keeps_every_phase(name, trials):
    design = load_design(name)
    resized = design.resized(trials)
    table = resized.schedule(12, np.random.default_rng(0)).table
    keys = [key for key in ("subject", "environment", "trial") if key in table]
    assert table.drop_duplicates(keys)["subject"].value_counts().max() == resized.trials
    assert resized.trials == pytest.approx(trials, rel=0.1)
    assert set(table["phase"]) == set(tomllib.loads(design.text)["phases"])
    assert resized.text != design.text


def test_a_plain_kappa_among_the_parameters_replaces_those_of_the_states():
    text = builtin_designs()["satiety"].read_text(encoding="utf-8") + "kappa = 3\n"
    truths = parse_design(text).schedule(2, np.random.default_rng(0)).truths["all"]
    assert {truths[f"kappa[sated:{snack}]"].location for snack in ("eaten", "spared")} == {3}


@pytest.mark.parametrize(
    ("phases", "orders"),
    [
        ("train:A > food|one:probe A|two:probe A:drug", {"nnd", "ndn"}),
        ("train:A > food|one:A:drug|two:A", {"nnd", "ndn"}),
        ("train:A > food|one:A > food|two:A > food:drug", {"nnd", "ndn"}),
        ("meet:A|train:A > food|one:A|again:A > food|two:A:drug", {"nnnnd", "nndnn"}),
        ("one:A > food|two:A > food:drug", {"nd", "dn"}),
    ],
)
def test_counterbalancing_the_order_of_tests_leaves_training_where_it_was(phases, orders):
    lines = ["counterbalance = [['normal', 'drug']]", "states.drug.kappa = 2"]
    for name, trial, *state in (phase.split(":") for phase in phases.split("|")):
        lines += [
            f"phases.{name}.trials = '{trial}'",
            *(f"phases.{name}.state = '{s}'" for s in state),
        ]
    table = schedule("\n".join(lines), subjects=4).table
    assert set(table["state"].astype("str").str[0].groupby(table["subject"]).sum()) == orders

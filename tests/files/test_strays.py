"""A few odd rows do not change what the table means for everyone."""

import numpy as np
import pandas as pd
import pytest
from files.tables import advised, assert_same, bandit, changed, conditioning, refusal

from conation import read_trials


@pytest.mark.parametrize(
    ("make", "header", "label", "slip"),
    [
        (bandit, "action", "left", "lfet"),
        (bandit, "action", "left", "space"),
        (bandit, "outcome", "large", "large."),
        (bandit, "outcome", "large", "big"),
        (bandit, "reward", "3", "33"),
        (conditioning, "cue", "tone", "tone+x"),
        (conditioning, "cue", "tone", ""),
        (conditioning, "state", "sated", "full"),
    ],
)
def test_a_handful_of_slips(make, header, label, slip):
    clean = make()
    rows = clean.index[clean[header] == label][[3, 40, 41]]
    table = changed(clean, rows, **{header: slip})
    message = refusal(table, f"line {rows[0] + 2}: {header} is .* only 3 of")
    assert len(read_trials(table, accept=advised(message, "accept"))) == len(clean)
    assert_same(read_trials(table, recode={header: {slip: label}}), read_trials(clean))


def test_a_misspelling_is_caught_however_large_the_table():
    table = bandit(500)
    rows = table.index[table["action"] == "right"][:300]
    refusal(changed(table, rows, action="rihgt"), "only 300 of .* 'right' is on")


def test_a_rare_jackpot_needs_one_setting():
    named = changed(bandit(), [5, 300], action="left", outcome="jackpot", reward="999")
    assert read_trials(named, accept="outcome=jackpot").reward.max() == 999
    assert read_trials(named.drop(columns="outcome"), accept="reward=999").reward.max() == 999
    listed = named.assign(worths="small=1|large=3|jackpot=999|nothing=0")
    assert read_trials(listed).reward.max() == 999


def test_several_rare_rewards_need_one_setting():
    table = changed(changed(bandit(), [5], reward="50"), [9], reward="20").drop(columns="outcome")
    assert advised(refusal(table, "These are as rare"), "accept") == ["reward"]
    assert {20, 50} < set(read_trials(table, accept="reward").reward)


def test_good_tables_with_rare_labels_just_read():
    rng = np.random.default_rng(0)
    pictures = [f"picture{number}" for number in rng.integers(600, size=960)]
    points = (rng.random(960) < 0.3) * rng.integers(1, 100, 960)
    levers = rng.choice(
        ["active", "inactive", "lever_a", "lever_b"], 960, p=[0.6, 0.02, 0.36, 0.02]
    )
    for table in (
        conditioning().assign(cue=pictures),
        changed(conditioning(4), slice(95, None, 96), cue="novel"),
        bandit().drop(columns="outcome").assign(reward=points),
        bandit().drop(columns="outcome").assign(reward=rng.normal(50, 10, 960).round()),
        bandit().assign(action=levers),
    ):
        assert len(read_trials(table)) == len(table)


@pytest.mark.parametrize("name", ["Mean", "TOTAL", "Mittelwert", "p03."])
def test_a_summary_row_is_not_a_subject(name):
    clean = bandit()
    summary = clean.iloc[[0]].assign(subject=name, action="", trial="10.5", reward="1.3")
    table = pd.concat([clean, summary], ignore_index=True)
    message = refusal(table, f"line 962: subject is '{name}'")
    assert_same(read_trials(table, drop=advised(message, "drop")), read_trials(clean))


def test_a_second_header_is_not_a_subject(read):
    with pytest.raises(ValueError, match="line 2: subject is 'participant'"):
        read("subject,action,reward participant,key,points 1,a,1 1,b,0")


def test_someone_who_stopped_early_is_a_subject():
    assert len(read_trials(bandit().iloc[:-75]).subjects) == 12


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_files_joined_end_to_end(tmp_path, encoding):
    clean = bandit()
    parts = [rows.to_csv(index=False).encode(encoding) for _, rows in clean.groupby("subject")]
    (tmp_path / "all.csv").write_bytes(b"".join(parts))
    trials = read_trials(tmp_path / "all.csv")
    assert_same(trials, read_trials(clean))
    assert "repeats of the header: 11" in repr(trials)


def test_a_misspelt_group():
    people = pd.DataFrame({"subject": bandit(24)["subject"].unique()})
    people["group"] = ["depresed", *["depressed"] * 11, *["control"] * 12]
    with pytest.raises(ValueError, match="covariates table, line 2: group is 'depresed'"):
        read_trials(bandit(24), covariates=people).covariate("group")


def test_a_summary_row_among_the_trials_of_a_subject():
    clean = bandit().rename(columns={"trial": "Trial No"})
    table = pd.concat([clean, clean[-1:].assign(**{"Trial No": "Mean"})])
    column = {"trial": "Trial No"}
    message = refusal(table, "line 962: Trial No is 'Mean'", column=column)
    found = read_trials(table, column=column, drop=advised(message, "drop"))
    assert_same(found, read_trials(bandit()))


def test_a_mean_for_every_trial_is_not_a_subject():
    refusal(bandit().replace("p11", "Average"), "line 882: subject is 'Average'")
    assert "Max" in read_trials(bandit().replace("p11", "Max")).subjects


def test_one_number_saved_two_ways_is_not_two_subjects(read):
    with pytest.raises(ValueError, match=r"line 3: subject is '1\.0'. Other rows have 1\."):
        read("subject,reward 1,0 1.0,1")

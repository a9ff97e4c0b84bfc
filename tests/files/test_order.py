"""Rows are put in the order in which they happened, or the user is asked."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from files.tables import advised, assert_same, bandit, changed, conditioning, refusal
from hypothesis import given, settings
from hypothesis import strategies as st

from conation import InputError, read_trials

DAYS = [f"day{number}" for number in range(1, 13)]
CLEAN = read_trials(conditioning(3))


def relabelled(labels):
    """The conditioning table with new labels for its days, sorted by them as text."""
    table = conditioning(3).replace(dict(zip(DAYS, labels, strict=True)))
    return table.sort_values(["subject", "session"], kind="stable")


def dated(form, start=datetime(2023, 12, 20, 9), step=timedelta(days=3)):
    return [(start + number * step).strftime(form) for number in range(12)]


@pytest.mark.parametrize(
    "labels",
    [
        DAYS,
        [f"Session {number}" for number in range(1, 13)],
        [f"w{week}_d{day}" for week in (9, 10) for day in range(1, 7)],
        [f"{number}_{'train' if number < 10 else 'test'}" for number in range(1, 13)],
        *map(dated, ["%Y-%m-%d", "%d-%m-%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]),
        *map(dated, ["%Y%m%d", "%d%m%Y", "%Y-%m-%d_%Hh%M.%S", "%Y-%m-%dT%H:%M", "rat_%d_%m_%Y"]),
        dated("%m/%d/%Y %I:%M %p", step=timedelta(hours=1)),
    ],
    ids=lambda labels: labels[0],
)
def test_labels_that_tell_the_order(labels):
    table = relabelled(labels)
    if labels[0] == "20.12.23":  # That is a date in 2020 too.
        assert "session=dmy" in refusal(table, "more than one order")
        assert_same(read_trials(table, order={"session": "dmy"}), CLEAN)
    else:
        assert_same(read_trials(table), CLEAN)
        assert_same(read_trials(table.drop(columns="trial")), CLEAN)


def test_dates_as_a_data_frame_and_a_workbook_hold_them(tmp_path):
    table = relabelled(dated("%d-%m-%Y"))
    table["session"] = pd.to_datetime(table["session"], dayfirst=True)
    table.to_excel(tmp_path / "t.xlsx", index=False)
    assert_same(read_trials(table), CLEAN)
    assert_same(read_trials(tmp_path / "t.xlsx"), CLEAN)


def test_dates_that_read_two_ways():
    table = relabelled([f"{day:02}/{month:02}/2024" for month in (1, 2) for day in range(1, 7)])
    message = refusal(table, "more than one order")
    assert advised(message, "order")[:2] == ["session=dmy", "session=mdy"]
    assert_same(read_trials(table, order={"session": "dmy"}), CLEAN)


@pytest.mark.parametrize(
    "labels",
    [
        list("zyxwvutsrqpo"),
        [f"train{number}" for number in range(1, 10)] + ["test1", "test2", "test3"],
        [f"{dose}mg" for dose in range(12, 0, -1)],
        dated("%d/%m"),
        dated("%d-%b"),
    ],
    ids=lambda labels: labels[0],
)
def test_labels_that_do_not(labels):
    table = relabelled(labels)
    refusal(table, "do not tell which came first.*--order session=")
    assert_same(read_trials(table, order={"session": ",".join(labels)}), CLEAN)
    refusal(table, f"leaves out {labels[0]}", order={"session": labels[1:]})
    ordered = pd.Categorical(table["session"], labels, ordered=True)
    assert_same(read_trials(table.assign(session=ordered)), CLEAN)
    running = np.arange(len(table))[table.index]
    assert_same(read_trials(table.assign(trial=running)), CLEAN)


def test_an_order_for_a_column_that_orders_nothing():
    refusal(conditioning(), "--order takes the column of sessions", order={"state": "hungry,sated"})


def test_runs_within_the_trial_key(read):
    text = "subject,phase,trial,reward 1,test,1,3 1,train,1,1 1,train,2,2"
    with pytest.raises(InputError, match="--order phase="):
        read(text, column={"trial": "phase,trial"})
    trials = read(text, column={"trial": "phase,trial"}, order={"phase": ["train", "test"]})
    assert list(trials.reward) == [1, 2, 3]


def counterbalanced(names):
    """The bandit, with every other subject's rooms named in reverse."""
    table = bandit()
    room = table["environment"].astype(int) - 1
    reversed_for = table["subject"].str[-1].astype(int) % 2 == 1
    return table.assign(environment=np.array(names)[np.where(reversed_for, 3 - room, room)])


@pytest.mark.parametrize(
    "names", [[1, 2, 3, 4], ["room1", "room2", "room3", "room4"], list("ABCD")]
)
def test_a_trial_that_runs_on_outranks_the_rooms(names):
    table = counterbalanced(names).assign(trial=np.tile(np.arange(80), 12))
    by_room = table.sort_values(["subject", "environment"], kind="stable")
    assert_same(read_trials(by_room), read_trials(bandit()))


def test_counterbalanced_rooms_whose_trials_restart():
    clean = read_trials(bandit())
    assert_same(read_trials(counterbalanced(["sea", "sand", "wood", "snow"])), clean)
    numbered = counterbalanced([1, 2, 3, 4])
    for table in numbered, numbered.drop(columns="trial"):
        refusal(table, "line 82: .* in another order in the file.*environment=labels")
        assert_same(read_trials(table, order={"environment": "file"}), clean)
    by_label = read_trials(numbered, order={"environment": "labels"})
    assert list(by_label.order[80:82]) == [140, 141]


def test_sessions_whose_trials_contradict_them(read):
    with pytest.raises(InputError, match="in another order by their trial numbers"):
        read("subject,session,trial,reward 1,1,11,0 1,1,12,0 1,2,1,0 1,2,2,0")


@settings(max_examples=60)
@given(st.randoms(), st.sampled_from(["{}", "n{}"]), st.booleans(), st.booleans())
def test_shuffled_rows_are_put_back(random, form, runs_on, returns):
    """Whatever the order of its rows, a table whose keys tell the order reads alike."""
    rows = []
    for subject in "ab":
        for session in range(9, 12):
            rooms = [9, 10, 9] if returns and runs_on else [9, 10]
            visits = [(room, trial) for room in rooms for trial in range(random.randint(2, 4))]
            rows += [
                (subject, form.format(session), form.format(room), number if runs_on else trial)
                for number, (room, trial) in enumerate(visits)
            ]
    table = pd.DataFrame(rows, columns=["subject", "session", "environment", "trial"])
    table = table.assign(reward=0, response=table.index)
    shuffled = table.sample(frac=1, random_state=random.randrange(2**32))
    trials = read_trials(shuffled.sort_values("subject", kind="stable"))
    assert list(trials.response) == list(table.index)


def folder(tmp_path, name, keep=()):
    """The conditioning table as one file for each subject and day, named by a pattern."""
    for (subject, day), rows in conditioning(3).groupby(["subject", "session"]):
        number = int(day[3:])
        date = dated("%d-%m-%Y")[number - 1]
        stem = name.format(subject=subject, n=number, date=date, word="abcdefghijkl"[-number])
        rows = rows.drop(columns=list({"subject", "session"} - set(keep)))
        rows.to_csv(tmp_path / f"{stem}.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("keep", [(), ["subject"], ["session"]])
@pytest.mark.parametrize("name", ["{subject}_day{n}", "{subject} {date}", "{subject}_ses-{n}_beh"])
def test_names_give_subjects_and_sessions(tmp_path, name, keep):
    trials = read_trials(folder(tmp_path, name, keep))
    assert trials.subjects == CLEAN.subjects
    assert_same(trials, CLEAN)


def test_names_that_could_be_read_two_ways(tmp_path):
    message = refusal(folder(tmp_path, "lab_{subject}_{n}"), "several subjects, or the sessions")
    assert (
        len(read_trials(tmp_path, file_name="{subject}", reference_state="hungry").subjects) == 36
    )
    assert advised(message, "file-name")[0] == "{subject}_{session}"
    assert_same(read_trials(tmp_path, file_name="*_{subject}_{session}"), CLEAN)
    refusal(tmp_path, "does not fit", file_name="{subject}-{session}")


def test_the_alphabet_does_not_order_a_subjects_files(tmp_path):
    for name, rows in conditioning(3).groupby("state"):
        rows = rows.drop(columns=["session", "trial"])
        rows.to_csv(tmp_path / ("pre.csv" if name == "hungry" else "post.csv"), index=False)
    refusal(tmp_path, r"\(post, pre\) .* do not tell which came first")
    assert_same(read_trials(tmp_path, order={"session": "pre,post"}), CLEAN)


@pytest.mark.parametrize(
    "names",
    [
        ["control_01", "control_02", "patient_01"],
        ["study2_s1_task", "study2_s2_task", "study2_s10_task"],
        ["s1_2024-01-02", "s2_2024-01-02", "s3_2024-01-05"],
        ["anna", "ben", "cleo"],
        ["part1", "part2"],
    ],
)
def test_one_file_a_subject(tmp_path, names):
    for name in names:
        (tmp_path / f"{name}.csv").write_text("action,reward\na,1\nb,0\n")
    assert read_trials(tmp_path).subjects == tuple(names)


def test_rooms_of_a_table_whose_subjects_are_interleaved():
    table = counterbalanced([1, 2, 3, 4]).assign(trial=np.tile(np.arange(80), 12))
    by_room = table.sort_values(["environment", "subject"], kind="stable")
    assert_same(read_trials(by_room), read_trials(bandit()))


def two_sessions(first, second):
    """The later session comes first in the file, and trials restart."""
    return pd.DataFrame({"subject": 1, "session": [second, first], "trial": 1, "reward": [2, 1]})


@pytest.mark.parametrize(
    "labels",
    [
        ("24h", "2wk"),
        ("post 30 min", "post 2 h"),
        ("28. Mai 2024", "3. Juni 2024"),
        ("3rd March", "1st April"),
        ("1_10", "2_1"),
        ("day1_train2", "day1_test1"),
        ("Thu Jan 04 15:00:00 2024", "Fri Jan 05 09:00:00 2024"),
    ],
)
def test_numbers_that_do_not_count_alike(labels):
    refusal(two_sessions(*labels), "do not tell which came first")


@pytest.mark.parametrize(
    "labels", [("2h", "24h"), ("2nd", "10th"), ("Day 2 baseline", "Day 10"), ("d2_drug", "d10_no")]
)
def test_numbers_that_do(labels):
    assert list(read_trials(two_sessions(*labels)).reward) == [1, 2]


def test_labels_on_request_are_in_natural_order():
    for labels in ("1_2", "1_10"), ("2mg", "10mg"), ("-2", "-1.5"):
        trials = read_trials(two_sessions(*labels), order={"session": "labels"})
        assert list(trials.reward) == [1, 2]


def test_the_file_does_not_order_sessions_that_it_may_have_sorted():
    table = conditioning(3).drop(columns="trial")
    table["session"] = np.where(table["state"] == "hungry", "pre", "post")
    assert_same(read_trials(table), CLEAN)
    alphabetical = table.sort_values(["subject", "session"], kind="stable")
    refusal(alphabetical, "do not tell which came first")
    table["trial"] = table.groupby(["subject", "session"]).cumcount()
    one_pasted_late = pd.concat([table[72:96], table[:72], table[96:]])
    refusal(one_pasted_late, "do not tell which came first")
    assert_same(read_trials(one_pasted_late, order={"session": "pre,post"}), CLEAN)


def test_a_folder_does_not_show_rooms_to_be_counterbalanced(tmp_path):
    for name, row in zip("abcd", ["1,1,sea", "1,1,sand", "2,1,sand", "2,1,sea"], strict=True):
        text = f"subject,session,environment,trial,reward\n{row},1,0\n{row},2,0\n"
        (tmp_path / f"{name}.csv").write_text(text)
    refusal(tmp_path, r"\(sea, sand\) do not tell which came first")


def test_files_that_share_ids_may_hold_other_people(tmp_path):
    for name in "cohort1", "cohort2":
        bandit(3).to_csv(tmp_path / f"{name}.csv", index=False)
    message = refusal(tmp_path, "names of files that share a subject")
    assert advised(message, "column") == ["subject=session,HEADER"]
    assert len(read_trials(tmp_path, column={"subject": "session,subject"}).subjects) == 6
    assert len(read_trials(tmp_path, order={"session": "cohort1,cohort2"}).subjects) == 3


def test_one_order_serves_every_subjects_files(tmp_path):
    folder(tmp_path, "{subject}_{word}", ["subject"])
    assert_same(read_trials(tmp_path, order={"session": list("lkjihgfedcba")}), CLEAN)


@pytest.mark.parametrize(
    "name", ["task_{date}_{subject}", "{date}_10h{n:02}m_{subject}", "{subject}_day{n}_{word}"]
)
def test_the_part_of_a_name_that_is_the_subject(tmp_path, name):
    trials = read_trials(folder(tmp_path, name))
    assert trials.subjects == CLEAN.subjects
    assert_same(trials, CLEAN)


@pytest.mark.parametrize(
    "names",
    [
        ["anna_pre", "anna_post", "ben_pre", "ben_post"],
        ["pre_s1", "post_s1"],
        ["s1a", "s1b", "s2a"],
        ["s1_pre_2024-01-02", "s1_post_2024-01-09"],
        ["task_2024-01-02", "task_2024-01-03"],
        ["s1_day1_run1", "s1_day1_run2"],
    ],
)
def test_names_that_leave_the_subjects_in_doubt(tmp_path, names):
    for name in names:
        (tmp_path / f"{name}.csv").write_text("action,reward\na,1\nb,0\n")
    refusal(tmp_path, "several subjects, or the sessions")


@pytest.mark.parametrize(("header", "slip"), [("session", "day111"), ("environment", "11")])
def test_a_row_that_breaks_into_another_block(header, slip):
    table = changed(conditioning() if header == "session" else bandit(), [5], **{header: slip})
    message = refusal(table, f"line 7: {header} is '{slip}'. The rows before and after")
    assert len(read_trials(table, accept=advised(message, "accept"))) == len(table)


@pytest.mark.parametrize("header", ["environment", "trial"])
def test_a_code_in_a_key(header):
    table = changed(bandit(), [0], **{header: "999"})
    message = refusal(table, f"line 2: {header} is '999'.*looks like a code")
    assert_same(read_trials(table, drop=advised(message, "drop")), read_trials(bandit()[1:]))


def test_an_ordered_categorical_of_numbers():
    table = two_sessions(7, 3)
    table["session"] = pd.Categorical(table["session"], [7, 3], ordered=True)
    assert list(read_trials(table).reward) == [1, 2]

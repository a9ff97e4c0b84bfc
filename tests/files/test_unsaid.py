"""Nothing that the user gave is ignored without a word."""

import logging
import pickle

import numpy as np
import pandas as pd
import pytest
from files.tables import assert_same, bandit, conditioning, refusal

import conation
from conation import InputError, read_trials


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for title, rows in sheets.items():
            rows.to_excel(book, sheet_name=title, index=False)
    return path


def test_a_second_sheet_of_trials(tmp_path):
    clean = bandit(4)
    people = pd.DataFrame({"subject": ["p00"], "age": 30})
    later = clean[160:].assign(session=1, comment="fine")
    path = workbook(tmp_path / "t.xlsx", people=people, first=clean[:160], second=later)
    refusal(path, "several sheets that could be the table: first, second.*--sheet all")
    assert_same(read_trials(path, sheet="all"), read_trials(clean))
    assert "Sheets not read: people, second." in repr(read_trials(path, sheet="First"))
    refusal(path, "unknown sheet 'third'", sheet="third")


def test_one_sheet_a_subject(tmp_path):
    sheets = {name: rows.drop(columns="subject") for name, rows in bandit(3).groupby("subject")}
    trials = read_trials(workbook(tmp_path / "t.xlsx", **sheets), sheet="all")
    assert_same(trials, read_trials(bandit(3)))
    assert trials.place(80).endswith("t.xlsx, line 2 of sheet p01")


def test_files_in_a_folder_that_are_not_read(tmp_path):
    (tmp_path / "p2.mat").write_bytes(b"MATLAB 5.0 MAT-file")
    refusal(tmp_path, r"p2\.mat is a MATLAB file.*writetable")
    bandit(1).to_csv(tmp_path / "p1.csv", index=False)
    assert "Not read, since they are not tables: p2.mat." in repr(read_trials(tmp_path))


def test_two_columns_for_one_role():
    clean = bandit()
    agreeing = clean.assign(choice=clean["action"].map({"left": 1, "right": 2}))
    assert_same(read_trials(agreeing), read_trials(clean))
    key = clean.rename(columns={"action": "choice"}).assign(action=["left", "right"] * 480)
    refusal(key, "action and choice could each be the action.*--column action=choice")
    assert_same(read_trials(key, column={"action": "choice"}), read_trials(clean))
    refusal(clean.assign(subjID=1), "subject and subjID")


def test_keys_in_a_column_called_response():
    table = bandit().rename(columns={"action": "response"})
    refusal(table, "--column action=response")
    assert_same(read_trials(table, column={"action": "response"}), read_trials(bandit()))


def test_a_session_can_also_be_the_state():
    table = conditioning().drop(columns="state")
    trials = read_trials(table, column={"state": "session"})
    assert {"session", "state"} <= trials.columns.keys()


@pytest.mark.parametrize("header", ["trial_number", "TrialNo", "trial_index", "trials.thisN"])
def test_unused_trial_numbers(header):
    table = bandit().rename(columns={"trial": header})
    assert_same(read_trials(table), read_trials(bandit()))
    restarting = table.drop(columns=["environment", "horizon"])
    assert list(read_trials(restarting).order) == list(range(960))
    swapped = table.iloc[[0, 2, 1, *range(3, 960)]]
    refusal(swapped, f"line 4: {header} is '2'.*--column trial={header}")
    assert_same(read_trials(swapped, column={"trial": header}), read_trials(bandit()))
    assert list(read_trials(swapped, column={"trial": ""}).order) == list(range(960))


@pytest.mark.parametrize(
    "setting",
    [{"accept": "cues=x"}, {"missing": "acton=9"}, {"fill": {"rewrd": 0}}, {"fill_down": "stat"}],
)
def test_a_setting_for_a_column_that_is_not_there(setting):
    refusal(bandit(), "unknown column", **setting)


def test_a_column_setting_with_no_effect():
    refusal(bandit().assign(day="NA"), "day is empty on every row", column={"session": "day"})
    table = bandit(2).assign(rt=np.linspace(1, 2, 160), drug="saline", left=20)
    for role, header in ("response", "rt"), ("state", "drug"), ("horizon", "left"):
        with pytest.raises(InputError, match=f"--column {role}={header} has no effect"):
            conation.fit(table, "q-learning", column={role: header})
    rated = conditioning(2).assign(response=np.linspace(0, 1, 192), seconds=3)
    with pytest.raises(InputError, match="--column duration=seconds has no effect"):
        conation.replay(rated, "salience", column={"duration": "seconds"})


def test_short_rooms_need_a_stated_lookahead():
    known = conation.simulate("vending", "control-dirichlet", 2)
    table = known.drop(columns="horizon")
    with pytest.raises(InputError, match=r"6 choices and no horizon.*horizon=6.*depth=1"):
        conation.fit(table, ["q-learning", "control-dirichlet"])
    assert_same(read_trials(table, fill={"horizon": 6}), read_trials(known))
    fit = conation.fit(table, "control-dirichlet", option={"depth": 1}, method="laplace")
    assert fit.run["models"]["control-dirichlet"]["options"]["depth"] == 1


def test_errors_name_the_table_that_they_are_in():
    people = pd.DataFrame({"subject": ["p01", "p00"], "age": ["31", "3o"]})
    message = "the covariates table, line 3: age is '3o'"
    refusal(bandit(2), message, covariates=people, drop="age > 60")
    outcomes = pd.DataFrame({"outcome": ["small", "large"], "reward": [1, None]})
    refusal(bandit(2), "the outcomes table, line 3: reward is empty", outcomes=outcomes)


def test_python_says_what_was_read_until_it_is_told_not_to(capsys):
    conation.replay(bandit(2), "q-learning", drop="environment == 4")
    shown = capsys.readouterr().err
    assert shown.count("2 subjects, 120 trials") == 1
    assert "Rows dropped where environment == 4: 40." in shown
    log = logging.getLogger("conation")
    log.setLevel(logging.WARNING)
    try:
        conation.replay(bandit(2), "q-learning")
    finally:
        log.setLevel(logging.INFO)
    assert capsys.readouterr().err == ""


def test_a_table_that_has_been_read_serves_every_command(tmp_path):
    path = tmp_path / "t.csv"
    bandit(3).rename(columns={"subject": "id"}).iloc[::-1].to_csv(path, index=False)
    direct = conation.fit(path, "q-learning", column={"subject": "id"}, method="laplace")
    trials = pickle.loads(pickle.dumps(read_trials(path, column={"subject": "id"})))
    path.unlink()
    fit = conation.fit(trials, "q-learning", method="laplace")
    assert fit.group.equals(direct.group)
    assert (fit.run["inputs"], fit.run["settings"]) == (
        direct.run["inputs"],
        direct.run["settings"],
    )
    assert list(conation.replay(trials, "q-learning")["time_order"][:2]) == [80, 79]
    with pytest.raises(InputError, match="Give missing to read_trials"):
        conation.fit(trials, "q-learning", missing=999)


def test_two_columns_of_trial_numbers_must_give_one_order(read):
    assert len(read("subject,trial,trialNum,reward 1,0,1,0 1,1,2,0 1,2,3,0")) == 3
    with pytest.raises(InputError, match="trial and trialNum could each be the trial"):
        read("subject,trial,trialNum,reward 1,3,1,0 1,1,2,0 1,2,3,0")


def test_settings_as_python_users_write_them():
    table = conditioning(2).replace({"response": {"4": "999"}})
    clean = read_trials(table, missing=999)
    for missing in {"response": 999}, np.array([999]), range(998, 1000):
        assert_same(read_trials(table, missing=missing), clean)
    refusal(table, "order is 'session=file'. Give a dict", order="session=file")


def test_a_column_of_arrays_is_left_alone():
    table = bandit(1)
    table.insert(1, "trace", [np.ones(2)] * 80)
    assert_same(read_trials(table), read_trials(bandit(1)))


def test_covariates_with_no_id_are_ignored():
    people = pd.DataFrame({"subject": ["", "p00", ""], "age": ["years", 30, "mean"]})
    assert set(read_trials(bandit(1), covariates=people).covariate("age")) == {30}
    refusal(bandit(1), "the covariates table has a header but no rows", covariates=people[:0])
    refusal(bandit(1), "no row for these subjects: p00", covariates=people[:1])


def test_thousands_in_a_response_are_not_taken_for_keys():
    refusal(conditioning(1).assign(response="2,535.5"), "Give a plain number")

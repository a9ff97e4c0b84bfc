"""SPSS, Stata and MATLAB files, and text in other encodings."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from files.tables import assert_same, bandit, refusal
from scipy.io import savemat

from conation import read_trials

NUMBERS = dict.fromkeys(["environment", "trial", "reward", "horizon"], int)


def coded():
    """The bandit as SPSS users keep it: numbers, with a label for each."""
    table = bandit().astype(NUMBERS)
    table["action"] = table["action"].map({"left": 1, "right": 2, "": 9})
    return table.assign(group=np.repeat([1, 2, 3], 320), mood=np.repeat([1, 2, 3, 4], 240))


LABELS = {
    "action": {1: "left", 2: "right"},
    "reward": {0: "nil", 1: "small", 3: "large"},
    "group": {1: "well", 2: "low", 3: "manic"},
    "mood": {1: "worst", 4: "best"},
}


def check(trials):
    assert_same(trials, read_trials(bandit()))
    assert set(trials.covariate("group")) == {"well", "low", "manic"}
    assert set(trials.covariate("group_code")) == {1, 2, 3}
    assert set(trials.covariate("mood")) == {1, 2, 3, 4}


@pytest.mark.parametrize("compress", [False, True])
def test_spss(tmp_path, compress):
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(
        coded(),
        path,
        compress=compress,
        variable_value_labels=LABELS,
        missing_ranges={"action": [9]},
    )
    check(read_trials(path))


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    table = coded().replace({"action": {9: np.nan}})
    table.to_stata(tmp_path / "t.dta", write_index=False, version=version, value_labels=LABELS)
    check(read_trials(tmp_path / "t.dta"))


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_a_file_cut_short(tmp_path, name):
    path = tmp_path / name
    (pyreadstat.write_sav if name == "t.sav" else pyreadstat.write_dta)(coded(), path)
    path.write_bytes(path.read_bytes()[:5000])
    refusal(path, "damaged")


@pytest.mark.parametrize(("name", "version"), [("t.mat", "4"), ("t.mat", "5"), ("t.dat", "5")])
def test_matlab_is_named(tmp_path, name, version):
    savemat(tmp_path / name, {"reward": np.ones(3)}, appendmat=False, format=version)
    refusal(tmp_path / name, "is a MATLAB file.*writetable")


@pytest.mark.parametrize(
    ("encoding", "actions"),
    [
        ("cp1252", ("drücken", "lösen")),
        ("cp1252", ("appuyé", "relâché")),
        ("cp1250", ("dół", "góra")),
        ("cp1251", ("лево", "право")),
    ],
)
def test_letters_of_other_alphabets(tmp_path, encoding, actions):
    bandit(actions=actions).to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    trials = read_trials(tmp_path / "t.csv")
    assert trials.layout.actions == actions
    assert "If letters look wrong, give --encoding." in repr(trials)


def test_a_stated_encoding(tmp_path):
    path = tmp_path / "t.csv"
    bandit(actions=("sağ", "şol")).to_csv(path, index=False, encoding="cp1254")
    people = pd.DataFrame({"subject": bandit()["subject"].unique(), "city": ["Muş", "Ağrı"] * 6})
    people.to_csv(tmp_path / "people.csv", index=False, encoding="cp1254")
    trials = read_trials(path, encoding="cp1254", covariates=tmp_path / "people.csv")
    assert trials.layout.actions == ("sağ", "şol")
    assert set(trials.covariate("city")) == {"Muş", "Ağrı"}
    refusal(path, "not text in utf-8", encoding="utf-8")
    refusal(path, "'klingon' is unknown", encoding="klingon")


def test_codes_that_follow_the_alphabet_tell_nothing(tmp_path):
    def saved(sessions):
        table = pd.DataFrame({"subject": 1, "session": [1, 2], "trial": 1, "reward": [1, 2]})
        labels = {"session": dict(enumerate(sessions, 1)), "reward": {1: "10", 2: "5"}}
        table.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
        return tmp_path / "t.dta"

    assert list(read_trials(saved(["pre", "post"])).reward) == [10, 5]
    assert list(read_trials(saved(["day10", "day2"])).reward) == [5, 10]
    refusal(saved(["post", "pre"]), "do not tell which came first")


def test_a_folder_in_which_only_some_files_use_labelled_values(tmp_path):
    labels = {"response": {1: "least", 7: "most"}}
    for name, responses in {"a": [1, 7], "b": [3, 7]}.items():
        table = pd.DataFrame({"reward": 0, "response": responses})
        pyreadstat.write_sav(table, tmp_path / f"{name}.sav", variable_value_labels=labels)
    assert list(read_trials(tmp_path).response) == [1, 7, 3, 7]

"""The manual's settings read simulated files in the layout of each program."""

import re
from pathlib import Path

import pandas as pd
import pytest
from files.tables import assert_same, bandit

from conation import read_trials

PAGE = (Path(__file__).parents[2] / "docs/exports.md").read_text(encoding="utf-8")
SETTINGS = dict(re.findall(r"^## (\S+)\n.*?```toml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
CLEAN = bandit(actions=("f", "j")).rename(columns={"environment": "block"})
CLEAN = CLEAN[["subject", "block", "trial", "action", "reward"]]
PAGES = '[{"page_index":0,"viewing_time":2510.3}]'


def jspsych(folder):
    for subject, rows in CLEAN.groupby("subject"):
        screens = [{"trial_type": "instructions", "view_history": PAGES, "rt": 2510}]
        for row in rows.itertuples():
            keys = {"trial_type": "html-keyboard-response", "rt": "null", "response": "null"}
            screens.append(keys | {"stimulus": '<div style="font-size:60px; color:red">+</div>'})
            screens.append(keys | {"response": row.action or "null", "reward": row.reward})
            screens[-1]["stimulus"] = "<p>Press F, or J.</p>\n<p>Be quick!</p>"
        screens.append({"trial_type": "survey-text", "response": '{"Q0":"fine, thanks"}'})
        table = pd.DataFrame(screens).rename_axis("trial_index").assign(subject=subject)
        table.to_csv(folder / f"{subject}.csv", quoting=1, lineterminator="\r\n")
    return folder


def psychopy(folder):
    for number, (subject, rows) in enumerate(CLEAN.groupby("subject")):
        trials = pd.DataFrame(
            {
                "trials.thisN": range(80),
                "trials.thisIndex": [3, 0, 2, 1] * 20,
                "key_resp.keys": rows["action"].replace("", "None").to_numpy(),
                "reward": rows["reward"].to_numpy(),
            }
        ).astype("str")
        welcome = pd.DataFrame({"welcome.keys": ["space"]})
        table = pd.concat([welcome, trials, welcome]).assign(participant=subject, session="001")
        table = table.assign(notes="late") if number == 3 else table
        name = f"{subject}_bandit_2024-03-{number + 1:02}_10h15.30.123.csv"
        table.assign(**{"": ""}).to_csv(folder / name, index=False, encoding="utf-8-sig")
    return folder


def gorilla(folder, zones=("response_keyboard",), closing="END OF FILE"):
    screens = []
    for subject, rows in CLEAN.groupby("subject"):
        screens.append((subject, "BEGIN TASK", "", "", ""))
        for number, row in enumerate(rows.itertuples(), 1):
            for zone in zones:
                response = row.action * (zone == "response_keyboard")
                screens.append((subject, number, zone, response, row.reward))
        screens.append((subject, "END TASK", "", "", ""))
    headers = ["Participant Private ID", "Trial Number", "Zone Type", "Response", "reward"]
    text = pd.DataFrame(screens, columns=headers).to_csv(index_label="Event Index")
    (folder / "task.csv").write_text(f"{text}{closing}\n")
    return folder / "task.csv"


def eprime(folder):
    headers = ["Subject", "Block", "Trial", "Stim.RESP", "Reward"]
    table = CLEAN.set_axis(headers, axis=1).assign(Session=1, **{"Feedback.RT": "NULL"})
    text = "C:\\My Experiments\\bandit.emrg3\n" + table.to_csv(sep="\t", index=False)
    (folder / "merged.txt").write_text(text, encoding="utf-16", newline="\r\n")
    return folder / "merged.txt"


def read(tmp_path, source, settings):
    (tmp_path / "settings.toml").write_text(settings)
    return read_trials(source, settings=tmp_path / "settings.toml")


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("program", "save"),
    [("jsPsych", jspsych), ("PsychoPy", psychopy), ("Gorilla", gorilla), ("E-Prime", eprime)],
)
def test_only_the_trials_are_read(tmp_path, data, program, save):
    trials = read(tmp_path, save(data), SETTINGS[program])
    assert_same(trials, read_trials(CLEAN.drop(columns="trial")))


def test_gorilla_with_several_screens_a_trial(tmp_path, data):
    path = gorilla(data, ("fixation", "response_keyboard", "content"), "END OF FILE,,,,,")
    trials = read(tmp_path, path, SETTINGS["Gorilla"].replace('# "', '"'))
    assert_same(trials, read_trials(CLEAN.drop(columns="trial")))


@pytest.mark.parametrize(
    ("program", "name", "actions"),
    [
        ("jsPsych", "jspsych.csv", [0, 1]),
        ("PsychoPy", "psychopy-instructions.csv", [0, 1]),
        ("Gorilla", "gorilla.csv", [0, 1]),
        ("E-Prime", "eprime.txt", [0, -1, 1]),
    ],
)
def test_outside_samples(external, tmp_path, program, name, actions):
    trials = read(tmp_path, external / "cases/exports" / name, SETTINGS[program])
    assert list(trials.action) == actions

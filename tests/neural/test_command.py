import dataclasses
import shlex

import pandas as pd
import pytest
from neural.synthetic import WINDOWS, recording, steady_counts
from pandas.testing import assert_frame_equal

import conation
from conation.cli import main

SPIKES, EVENTS = recording()
LABEL = "<b>$\\x{$</b>"
EVENTS = EVENTS.assign(condition=[LABEL, "=1+1"] * 20)
WINDOW_FLAGS = " ".join(f"--{name} {window}" for name, window in WINDOWS.items())
FROM_SPIKES = f"--spikes spikes.csv.gz --events events.csv {WINDOW_FLAGS}"
FROM_COUNTS = "--counts counts.csv --durations baseline=1,cs1=1,cs2=1,ucs=1"
COUNTS = steady_counts((1, 2, 3, 4))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SPIKES.to_csv("spikes.csv.gz", index=False)
    EVENTS.to_csv("events.csv", index=False)
    COUNTS.to_csv("counts.csv", index=False)

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(["profile", "--out", "out", *shlex.split(line)])
        return stop.value.code, "".join(capsys.readouterr())

    return command


def test_the_command_writes_what_the_function_returns_and_it_reopens(run, tmp_path):
    code, said = run(FROM_SPIKES)
    assert code == 0
    assert "incentive sector" in said
    direct = conation.profile(spikes=SPIKES, events=EVENTS, **WINDOWS)
    reopened = conation.load("out")
    for name, table in direct.tables.items():
        assert_frame_equal(reopened.tables[name], table)
    assert (reopened.answer, reopened.doubts) == (direct.answer, direct.doubts)
    with pytest.raises(dataclasses.FrozenInstanceError):
        reopened.units = None
    html = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert LABEL not in html
    assert "Simulated data" not in html
    figures = {path.stem for path in (tmp_path / "out/figures").iterdir()}
    assert figures == {"population", "weightings", "responses", "histograms", "units"}


def test_parquet_other_headers_and_a_settings_file_give_the_same(run, tmp_path):
    SPIKES.rename(columns={"animal": "Rat", "time": "T"}).to_parquet("spikes.parquet")
    EVENTS.to_csv("events.csv", index=False, sep=";", decimal=",")
    lines = [f'{name} = "{window}"' for name, window in WINDOWS.items()]
    lines += ['spikes = "spikes.parquet"', 'events = "events.csv"', 'column.animal = "rat"']
    (tmp_path / "s.toml").write_text("\n".join(lines))
    assert run("--settings s.toml --column time=t --no-report")[0] == 0
    direct = conation.profile(spikes=SPIKES, events=EVENTS, **WINDOWS)
    assert_frame_equal(conation.load("out").units, direct.units)
    assert not (tmp_path / "out/report.html").exists()


def test_one_condition_of_simulated_counts_is_labelled_and_reopens(run, tmp_path):
    COUNTS.assign(simulated=True).to_csv("counts.csv", index=False)
    assert run(FROM_COUNTS)[0] == 0
    assert "Simulated data" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    reopened = conation.load("out")
    assert reopened.tests.empty
    assert "value sector" in repr(reopened)


@pytest.mark.parametrize(
    ("line", "changed", "message"),
    [
        ("", None, "exactly one of --spikes"),
        ("--spikes spikes.csv.gz", None, "also needs --events, --baseline"),
        (f"{FROM_SPIKES} stray.nwb", None, "before 'stray.nwb'"),
        (f"--nwb a.nwb b.nwb {WINDOW_FLAGS}", None, "Cannot read a.nwb"),
        (f"{FROM_SPIKES} --cs2 clik:0:1", None, "Did you mean 'click'? Choose from: start, cue,"),
        (f"{FROM_SPIKES} --cs2 click", None, "EVENT:START:STOP"),
        (f"{FROM_SPIKES} --cs2 click:0:500", None, "Windows are in seconds"),
        (f"{FROM_SPIKES} --reference saline", None, "Unknown reference 'saline'"),
        (f"{FROM_SPIKES} --factor drug", None, "unknown column 'drug'"),
        (f"{FROM_SPIKES} --factor animal --factor animal", None, "each of them once"),
        (f"{FROM_SPIKES} --factor start", None, "at most 8"),
        (f"{FROM_SPIKES} --first 0", None, "at least 1"),
        (f"{FROM_SPIKES} --wanting-share 2", None, "share in (0, 1]"),
        (f"{FROM_SPIKES} --event-time-unit min", None, "Unknown time unit"),
        (f"{FROM_SPIKES} --silences off", None, "Choose from: unrecorded, real"),
        (f"{FROM_SPIKES} --interval-time-unit ms", None, "no use for --interval-time-unit"),
        (FROM_SPIKES, EVENTS.assign(session="day 1"), "No session has both"),
        (FROM_SPIKES, EVENTS.assign(click=None), "click on 0"),
        (FROM_SPIKES, EVENTS.assign(cue=EVENTS["cue"] + 9000), "from 9013"),
        (FROM_SPIKES, pd.concat([EVENTS, EVENTS[:1]]), "line 42 repeats line 2"),
        (FROM_SPIKES, EVENTS.assign(condition=["Drug", "drug"] * 20), "differ only by case"),
        (f"{FROM_COUNTS} --cs1 cue:0:1", None, "no use for --cs1"),
        ("--counts counts.csv --durations cs1=1", None, "each window's length"),
        (FROM_COUNTS, COUNTS.assign(cs1=0.5), "line 2: cs1 is '0.5'"),
        (FROM_COUNTS, COUNTS.assign(ucs=-1), "whole spike counts"),
        (FROM_COUNTS, COUNTS.assign(animal=""), "line 2: animal is empty"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_writes_nothing(run, tmp_path, line, changed, message):
    if changed is not None:
        changed.to_csv("counts.csv" if "--counts" in line else "events.csv", index=False)
    code, said = run(line)
    assert code == 2
    assert message in said
    assert not (tmp_path / "out").exists()


def test_an_angle_that_could_be_anything_is_not_given_bare():
    strong, weak = steady_counts((1, 9, 1, 1)), steady_counts((1, 2, 1, 1))
    counts = pd.concat([strong.assign(animal="a"), weak.assign(animal="b")])
    result = conation.profile(counts=counts, durations="baseline=1,cs1=1,cs2=1,ucs=1")
    assert "no direction is ruled out" in result.answer[0]
    assert "from 2 animals" in result.answer[-1]


def test_the_methods_give_windows_in_words(tmp_path):
    conation.profile(
        spikes=SPIKES, events=EVENTS, out=tmp_path, **WINDOWS | {"baseline": ("cue", -1, 0)}
    )
    assert "baseline, −1 to 0 s from “cue”" in (tmp_path / "report.html").read_text("utf-8")

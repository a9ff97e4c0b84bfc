"""Finished work survives a folder that cannot take it."""

import errno
import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from studies.power_analysis_cases import DESIGN, EXACT, TEXT, assert_same

import conation
from conation import SaveError

FIT = ("fit", "study.csv", "--model", "salience", "--method", "laplace", "--no-report")
HELD = ("--set", "shift=0", "--set", "pretraining=0")


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    Path("tiny.toml").write_text(TEXT)
    conation.simulate(DESIGN, "salience", 6).to_csv("study.csv", index=False)


@pytest.fixture
def filling(monkeypatch):
    """The disk that holds the folder `o` is full for tables and for replicates."""
    open_file = Path.open

    def open_unless_full(path, mode="r", *arguments, **named):
        if "w" in mode and "o" in path.parts and path.name != "run.json":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open_file(path, mode, *arguments, **named)

    monkeypatch.setattr(Path, "open", open_unless_full)


def with_files_limited_to(size, *arguments):
    pytest.importorskip("resource")
    code = (
        "import resource, sys\nfrom conation.cli import main\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))\nmain(sys.argv[1:])"
    )
    return subprocess.run(
        [sys.executable, "-B", "-c", code, *arguments],
        env=os.environ | {"TMPDIR": tempfile.gettempdir(), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )


@pytest.mark.slow
def test_no_room_for_the_posterior_gives_the_answer_and_a_message():
    """Every table fits within the limit, and posterior.nc does not."""
    done = with_files_limited_to(100_000, *FIT, "--out", "o")
    assert done.returncode == 1
    assert "κ for “food”" in done.stdout
    last = done.stderr.splitlines()[-1]
    assert last.startswith("Error: Could not write the results to o: File too large. Nor could")
    assert "Traceback" not in done.stderr
    assert not Path("o").exists()
    assert not list(Path("temporary").iterdir())


def test_no_room_at_the_start_stops_before_any_work():
    done = with_files_limited_to(100, *FIT, "--out", "o")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot write in o: File too large.")


@pytest.mark.parametrize(
    "arguments",
    [
        (*FIT, *HELD),
        ("recover", "tiny.toml", "--model", "salience", "--subjects", 6, "--repeats", 2, *HELD),
        ("simulate", "tiny.toml", "--model", "salience", "--no-report"),
    ],
    ids=lambda arguments: arguments[0],
)
@pytest.mark.slow
def test_a_command_rescues_its_results_and_says_where(command, filling, arguments):
    code, _, notes = command(*arguments, "--out", "o")
    assert code == 1
    folder = re.search(r"No space left on device\. They are in (.+) instead", notes)[1]
    assert command(*arguments, "--out", "usual")[0] == 0
    tables = sorted(path.name for path in Path("usual").glob("*.csv"))
    assert tables
    for name in tables:
        assert Path(folder, name).read_bytes() == Path("usual", name).read_bytes()


def test_the_error_carries_a_fit_that_can_be_saved_elsewhere(filling):
    with pytest.raises(SaveError) as caught:
        conation.fit("study.csv", "salience", method="laplace", out="o", report=False)
    # As it would come back from a worker process.
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.errno == errno.ENOSPC
    error.save("first")
    error.result.save("second")
    assert Path("second/report.html").exists()
    for loaded in map(conation.load, ["first", "second"]):
        assert loaded.posterior.identical(caught.value.result.posterior)
        assert loaded.answer == caught.value.result.answer


def test_saving_replaces_neither_the_fit_s_input_nor_a_file_of_the_user_s():
    conation.simulate(DESIGN, "salience", 6, out="simulated", report=False)
    fit = conation.fit("simulated/trials.csv", "salience", method="laplace")
    with pytest.raises(conation.InputError, match="is an input"):
        fit.save("simulated", report=False)
    Path("group.csv").write_text("mine")
    with pytest.raises(conation.InputError, match="is not from conation") as caught:
        fit.save(".", report=False)
    assert caught.value.result is fit
    assert Path("group.csv").read_text() == "mine"


def test_planning_goes_on_when_replicates_cannot_be_stored(filling, caplog):
    settings = {"subjects": 6, "repeats": 3, "set": EXACT, "report": False}
    with pytest.raises(SaveError) as caught:
        conation.recover(DESIGN, "salience", out="o", **settings)
    assert caplog.text.count("Cannot store replicates in o") == 1
    caught.value.result.save("elsewhere", report=False)
    assert_same(conation.recover(DESIGN, "salience", **settings), caught.value.result)
    assert len(conation.load("elsewhere").tables["replicates"]) == 3

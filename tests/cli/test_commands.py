import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import conation
from conation.catalogue.builtin import MODELS
from conation.files.results import Results, write_results
from conation.tasks import builtin_designs

QUICK = ("--model", "salience", "--method", "laplace")
ROLES = ["subject", "trial", "cue", "state", "outcome", "reward", "response", "probe"]
IDS = ["<b>x</b>", "=1+1", "007", "7", "NA", "$x^$"]


@pytest.fixture(scope="module")
def study():
    return conation.simulate("satiety", "salience", len(IDS))[ROLES]


@pytest.fixture
def table(study, tmp_path):
    study.to_csv(tmp_path / "study.csv", index=False)
    return "study.csv"


def test_fit_says_what_it_read_then_the_answer_and_writes_every_file(command, table):
    code, out, notes = command("fit", table, *QUICK, "--model", "cached")
    assert code == 0
    assert notes.startswith("Read study.csv: 6 subjects, 900 trials")
    assert out.startswith("The model salience best explains the data of 6 subjects")
    assert "κ for “eaten” falls to" in out
    assert out.endswith("Results are in conation-fit\n")
    written = {path.name for path in Path("conation-fit").rglob("*.*")}
    tables = {f"{name}.csv" for name in conation.Fit.TABLES}
    assert written >= tables | {"posterior.nc", "run.json", "report.html", "estimates.svg"}
    assert out.startswith(str(conation.load("conation-fit")))


def test_a_fit_that_does_not_converge_says_so_first_and_keeps_its_results(command, table, recwarn):
    code, out, notes = command("fit", table, "--model", "cached", "--max-draws", 100, "--out", "o")
    assert code == 3
    assert out.startswith("Not converged: cached (after 100 draws")
    assert "Warning" not in notes
    assert not [each for each in recwarn if each.category is conation.ConvergenceWarning]
    kept = conation.load("o")
    assert not kept.converged
    assert kept.doubts[0].startswith("Not converged")
    html = Path("o/report.html").read_text(encoding="utf-8")
    assert html.index("Not converged") < html.index("<h2>Answer")
    assert "No-U-Turn" in html
    assert "cached took 100 draws" in html


def text_in_a_number(study):
    return study.assign(response=study["response"].astype(object).mask(study.index == 3, "high"))


@pytest.mark.parametrize(
    ("spoil", "model", "words"),
    [
        (lambda t: t.drop(columns="response"), "salience", ["'response'", "--column response="]),
        (lambda t: t.drop(columns="subject"), "salience", ["subject", "--column subject="]),
        (text_in_a_number, "salience", ["bad.csv, line 5", "high"]),
        (lambda t: pd.concat([t, t[:1]]), "salience", ["bad.csv", "2", "902"]),
        (lambda t: t, "saliance", ["'saliance'", "Did you mean 'salience'?"]),
        (lambda t: t.drop(columns="state"), "salience", ["only one state", "--set kappa=1"]),
    ],
)
def test_bad_input_exits_2_with_the_place_and_remedy_and_writes_nothing(
    command, study, spoil, model, words
):
    spoil(study).to_csv("bad.csv", index=False)
    code, out, notes = command("fit", "bad.csv", "--model", model)
    assert (code, out) == (2, "")
    message = notes.splitlines()[-1]
    assert message.startswith("Error: ")
    assert [word for word in words if word not in message] == []
    assert [path.name for path in Path().iterdir()] == ["bad.csv"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "absent.csv", "--model", "cached"],
        ["fit"],
        ["simulate", "satiety"],
        ["simulate", "satiety", "--model", "q-learning"],
        ["simulate", "satiety", "--model", "cached", "--subjects", "0"],
        ["designs", "satiated"],
        ["models", "saliance"],
        ["demo", "--method", "guess"],
    ],
)
def test_bad_arguments_exit_2_and_write_nothing(command, arguments):
    code, out, notes = command(*arguments)
    assert (code, out) == (2, "")
    assert "Error: " in notes
    assert not list(Path().iterdir())


def test_ids_stay_as_typed_through_the_fit_the_report_and_load(command, study):
    renamed = study.assign(subject=study["subject"].cat.rename_categories(IDS))
    renamed.to_csv("ids.csv", index=False)
    assert command("fit", "ids.csv", *QUICK, "--out", "o")[0] == 0
    loaded = conation.load("o")
    for table in loaded.subjects, loaded.evidence, loaded.trials:
        assert list(table["subject"].unique()) == IDS
    assert list(loaded.posterior.posterior["subject"].values) == IDS
    html = Path("o/report.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in html
    for name in "&lt;b&gt;x&lt;/b&gt;", *IDS[1:]:
        assert f"<td>{name}</td>" in html
        assert f"<b>{name}</b>" in html
    assert '"=1+1' not in Path("o/subjects.csv").read_text(encoding="utf-8")


def test_load_gives_back_the_whole_fit(study, tmp_path):
    fitted = conation.fit(study, "salience", method="laplace", out=tmp_path / "o", report=False)
    loaded = conation.load(tmp_path / "o")
    for name, table in fitted.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_categorical=False)
    assert loaded.posterior.equals(fitted.posterior)
    assert (loaded.answer, loaded.doubts) == (fitted.answer, fitted.doubts)


def test_load_gives_back_a_profile(tmp_path):
    windows = ["baseline", "cs1", "cs2", "ucs"]
    keys = pd.MultiIndex.from_product(
        [range(3), range(4), range(10)], names=["animal", "unit", "trial"]
    )
    counts = pd.DataFrame(np.random.default_rng(0).poisson([2, 4, 9, 3], (120, 4)), keys, windows)
    durations = ",".join(f"{window}=1" for window in windows)
    found = conation.profile(
        counts=counts.reset_index(), durations=durations, out=tmp_path / "o", report=False
    )
    loaded = conation.load(tmp_path / "o")
    assert (type(loaded), loaded.answer) == (type(found), found.answer)


def test_load_gives_other_commands_tables_and_refuses_other_folders(tmp_path):
    write_results(tmp_path / "o", {"claims": pd.DataFrame({"a": [1]})}, {"command": "other"})
    loaded = conation.load(tmp_path / "o")
    assert isinstance(loaded, Results)
    assert list(loaded.tables) == ["claims"]
    with pytest.raises(conation.InputError, match="not a folder of results"):
        conation.load(tmp_path)


def test_replay_at_the_simulated_parameters_gives_the_simulated_signals(command):
    code, out, _ = command("simulate", "satiety", "--model", "salience", "--subjects", 6)
    assert (code, out.splitlines()[0]) == (0, "Simulated salience: 6 subjects, 900 rows.")
    files = "conation-simulate/trials.csv", "--parameters", "conation-simulate/parameters.csv"
    code, out, _ = command("replay", *files, "--model", "salience")
    simulated, replayed = conation.load("conation-simulate"), conation.load("conation-replay")
    assert code == 0
    np.testing.assert_allclose(replayed["wanting"], simulated["wanting"], atol=1e-12)
    z = (simulated["response"] - simulated["expected_response"]) / simulated["true_noise"]
    total = (-(z**2) / 2 - np.log(simulated["true_noise"] * np.sqrt(2 * np.pi))).sum()
    assert f"log-likelihood {total:,.2f} over 900 rows" in out


def test_a_settings_file_gives_the_flags_and_no_report_draws_nothing(table, tmp_path):
    (tmp_path / "s.toml").write_text(
        f'table = "{table}"\nmodel = "salience"\nmethod = "laplace"\nout = "here"\nreport = false'
    )
    code = (
        "import sys\nfrom conation.cli import main\ntry: main(['fit', '--settings', 's.toml'])\n"
        "finally: print('matplotlib' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-2:]) == (
        0,
        [b"Results are in here", b"False"],
    )
    assert "report.html" not in json.loads((tmp_path / "here/run.json").read_bytes())["files"]


def test_models_shows_every_model_with_its_parameters_and_options(command):
    code, out, _ = command("models")
    assert code == 0
    assert all(f"\n{name} (explains" in f"\n{out}" for name in MODELS)
    assert "kappa[STATE:OUTCOME] (κ)" in out
    assert "--option depth" in out
    chi = conation.models("control-rewards").set_index("name").loc["chi"]
    assert list(chi[["symbol", "range", "link"]]) == ["χ", "from 0 to 1", "logit"]


@pytest.mark.parametrize("first", ["import conation", "import conation.catalogue.builtin"])
def test_models_can_be_called_whatever_was_imported_first(first):
    code = (
        f"{first}\nbefore = conation.models('cached')\n"
        "from conation.catalogue.builtin import MODELS\nfrom conation import models\n"
        "assert before.equals(conation.models('cached')) and before.equals(models('cached'))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_designs_lists_the_built_ins_and_prints_one_that_runs_as_a_file(command):
    listed = command("designs")[1]
    assert all(f"\n{name} " in f"\n{listed}" for name in builtin_designs())
    Path("mine.toml").write_text(command("designs", "satiety")[1], encoding="utf-8")
    copied, original = (conation.simulate(name, "salience", 6) for name in ("mine.toml", "satiety"))
    pd.testing.assert_frame_equal(copied, original)


def test_effects_and_scores_from_the_command_line(command, study):
    number = study["subject"].cat.codes
    study = study.assign(diet=np.where(number % 2, "lean", "rich"))
    study[number > 0].to_csv("cohort.csv", index=False)
    study[number == 0].to_csv("new.csv", index=False)
    asked = "--formula", "baseline ~ diet", "--reference", "diet=rich", "--correlated"
    held = "--set", "kappa=1", "--set", "learning_rate=0.3", "--no-careless", "--no-report"
    code, out, _ = command("fit", "cohort.csv", *QUICK, *asked, *held)
    assert code == 0
    assert "for diet = lean than for rich" in out.partition("\n")[0]
    assert len(pd.read_csv("conation-fit/correlations.csv")) == 10
    code, out, _ = command("score", "new.csv", "--fit", "conation-fit")
    assert code == 0
    assert pd.read_csv("conation-score/subjects.csv")["percentile"].between(0, 100).all()
    code, _, notes = command("score", "new.csv", "--fit", "conation-score", "--out", "other")
    assert code == 2
    assert "is not a fit" in notes

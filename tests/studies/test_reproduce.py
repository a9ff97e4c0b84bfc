import pickle

import pandas as pd
import pytest

import conation
from conation.cli import main
from conation.report.reproduction import reproduction_page
from conation.studies.claims import claims_table, direction, summary, unchanged, value
from conation.studies.zhang2009 import ITEMS


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["reproduce", *map(str, arguments)])
    return stopped.value.code


@pytest.mark.slow
def test_the_command_writes_claims_numbers_and_figures(tmp_path, capsys):
    assert run("zhang2009", "--out", tmp_path, "--seed", 1) == 0
    claims = pd.read_csv(tmp_path / "claims.csv")
    fixed = ["paper", "claim", "published", "computed", "holds", "known_difference"]
    assert list(claims)[:6] == fixed
    assert claims["claim"].is_unique
    assert claims["holds"].all()
    assert claims["known_difference"].isna().all()
    assert f"{len(claims)} of {len(claims)} claims hold" in capsys.readouterr().out
    assert {path.stem for path in tmp_path.glob("zhang*.csv")} == {f"zhang2009-{n}" for n in ITEMS}
    assert all((tmp_path / f"figures/zhang2009-figure_{n}.svg").exists() for n in range(1, 5))
    assert "imulated" in (tmp_path / "report.html").read_text(encoding="utf-8")
    loaded = pickle.loads(pickle.dumps(conation.load(tmp_path)))
    assert set(loaded.figures) == {path.stem for path in (tmp_path / "figures").iterdir()}
    assert loaded.answer[0] in loaded._repr_html_()
    assert loaded.doubts == []
    again = conation.reproduce("zhang2009", seed=1)
    assert again["computed"].tolist() == pytest.approx(claims["computed"].tolist(), abs=1e-12)


@pytest.mark.parametrize(
    ("given", "message"), [({"paper": "huys"}, "'huys2009'"), ({"seed": -1}, "whole number")]
)
def test_bad_input_is_refused_and_nothing_is_written(given, message, tmp_path):
    with pytest.raises(conation.InputError, match=message):
        conation.reproduce(**given, out=tmp_path / "results")
    assert not any(tmp_path.iterdir())


def test_a_users_file_is_not_replaced(tmp_path):
    (tmp_path / "claims.csv").write_text("mine")
    assert run("--out", tmp_path) == 2
    assert (tmp_path / "claims.csv").read_text() == "mine"


def test_a_reason_is_given_only_for_a_miss_and_a_missing_number_is_a_miss():
    assert value("", 1, 1.04, 0.05, "why")[3:5] == (True, "")
    assert value("", 1, 1.06, 0.05, "why")[3:5] == (False, "why")
    assert not direction("", "rises", float("nan"), above=0).holds
    assert not unchanged("", [0, -1e-6]).holds


def test_an_unexplained_miss_leads_the_report(monkeypatch):
    own = [value("A", 1, 1, 0), value("B", 1, 2, 0.5), value("C", 1, 2, 0.5, "A slip.")]
    claims = claims_table({("zhang2009", "item"): own})
    assert "1 of 3 claims hold" in summary(claims)[0]
    assert "no known reason: 1" in summary(claims)[0]
    monkeypatch.setattr("conation.report.reproduction._PAPERS", {"zhang2009": ("Zhang", {})})
    doubts = reproduction_page([], claims, {}).doubts
    assert doubts == ["Not reproduced: B is 2, and should be within 0.5 of 1."]

from collections.abc import Mapping, Sequence
from os import PathLike

import pytest

from conation.core.errors import InputError
from conation.files.settings import accepts_settings
from conation.files.sources import TableSource


@accepts_settings
def job(
    table: TableSource,
    *,
    design: str | PathLike[str] | None = None,
    model: str | Sequence[str] = (),
    formula: Sequence[str] = (),
    set: Mapping[str, float] | None = None,
    min_ess: int = 400,
    out: str | PathLike[str] | None = None,
    report: bool = True,
):
    return locals()


def test_arguments_win_and_paths_are_relative_to_the_file(tmp_path):
    text = """
        table = "t.csv"
        design = "satiety"
        model = ["cached", "mine.py:model"]
        formula = "chi ~ group"
        min-ess = 100
        no-report = true
        out = "results"
        set = {chi = 1, lapse = 0}
    """
    (tmp_path / "s.toml").write_text(text, encoding="utf-8-sig")
    assert job(settings=tmp_path / "s.toml", min_ess=400, out=None, set={"chi": 0.5}) == {
        "table": str(tmp_path / "t.csv"),
        "design": "satiety",
        "model": ["cached", str(tmp_path / "mine.py:model")],
        "formula": ["chi ~ group"],
        "set": {"chi": 0.5, "lapse": 0},
        "min_ess": 400,
        "out": str(tmp_path / "results"),
        "report": False,
    }
    assert job("other.csv", settings=tmp_path / "s.toml")["table"] == "other.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 'x'", "s.toml: unknown setting 'modle'. Did you mean 'model'"),
        ("\nmodel = x", "line 2"),
        ("min_ess = 'many'", "min_ess is 'many'.*integer"),
        ("[set]\nchi = 'high'", "set.chi is 'high'.*number"),
        ("table = []", "table is"),
        ("", "needs `table`"),
        pytest.param("a." * 9000 + "a = 1", "too large", id="long key"),
        pytest.param("a = " + "[" * 9000, "not valid TOML", id="deep"),
    ],
)
def test_errors_point_to_the_place(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        job(settings=tmp_path / "s.toml")

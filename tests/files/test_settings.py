import inspect
from collections.abc import Mapping, Sequence
from os import PathLike

import pytest

from conation.core.errors import InputError
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import TableSource


@accepts_settings
def job(
    table: TableSource = REQUIRED,
    *,
    design: str | PathLike[str] | None = None,
    model: str | Sequence[str] = (),
    formula: Sequence[str] = (),
    set: Mapping[str, float] | None = None,
    min_ess: int = 400,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    settings: str | PathLike[str] | None = None,
):
    return call_arguments()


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


def test_a_call_sees_its_own_arguments_with_the_defaults():
    @accepts_settings
    def outer(seed: int = 0):
        return job("t.csv"), call_arguments()

    inner = {"table": "t.csv", "model": (), "formula": (), "min_ess": 400, "report": True}
    assert outer(3) == (inner, {"seed": 3})


def test_a_misspelt_keyword_gets_the_nearest_name():
    with pytest.raises(TypeError, match=r"job: unknown argument 'modle'\. Did you mean 'model'"):
        job("t.csv", modle="cached")


def test_help_shows_no_default_for_a_required_argument():
    assert inspect.signature(job).parameters["table"].default is inspect.Parameter.empty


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

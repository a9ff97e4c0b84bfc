import jax.monitoring
import pytest
from studies.power_analysis_cases import DESIGN, EXACT, OWN_MODEL, TEXT, assert_same

import conation
from conation.studies.power_analysis.store import Store
from conation.studies.power_analysis.study import Study
from conation.tasks import parse_design

pytestmark = pytest.mark.slow


def recover(**changes):
    usual = {"design": DESIGN, "model": "salience", "subjects": 20, "repeats": 6, "set": EXACT}
    return conation.recover(**usual | {"report": False} | changes)


@pytest.fixture
def fitted(monkeypatch):
    """The indices of the replicates that are fitted from now on."""
    indices, fit = [], Study.fit

    def noted(study, simulator, table, index, *rest, **named):
        indices.append(index)
        return fit(study, simulator, table, index, *rest, **named)

    monkeypatch.setattr(Study, "fit", noted)
    return indices


def test_an_interrupted_run_resumes_with_the_same_results(tmp_path, monkeypatch, fitted):
    whole, write = recover(), Store.write

    def interrupted(store, index, replicate):
        write(store, index, replicate)
        if len(list(store.folder.iterdir())) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "write", interrupted)
        recover(out=tmp_path)
    (first, *_) = tmp_path.glob("replicates/*/*.json")
    first.write_bytes(first.read_bytes()[:40])
    fitted.clear()
    assert_same(recover(out=tmp_path), whole)
    assert len(fitted) == 4


def test_more_repeats_and_sizes_reuse_what_is_stored(tmp_path, fitted):
    def power(subjects, repeats, **out):
        arguments = {"set": EXACT, "retests": 0, "report": False}
        return conation.power(DESIGN, "salience", subjects, repeats, **arguments, **out)

    power(30, 2, out=tmp_path)
    fitted.clear()
    extended = power([20, 30], 3, out=tmp_path)
    assert sorted(fitted) == [0, 1, 2, 2]
    assert_same(extended, power([20, 30], 3))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"subjects": 30},
        {"trials": 20},
        {"set": EXACT | {"noise": 0.03}},
        {"prior": {"kappa.location": "normal(0, 2)"}},
        {"option": {"hedonic": "hungry"}},
        {"model": "salience-additive"},
        {"design": parse_design(TEXT.replace("location = 2", "location = 3"), "tiny")},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_settings_never_reuse_replicates(tmp_path, fitted, change):
    recover(repeats=1, out=tmp_path)
    recover(repeats=1, out=tmp_path)
    assert len(fitted) == 1
    recover(repeats=1, out=tmp_path, **change)
    assert len(fitted) == 2


def test_a_changed_model_never_reuses_replicates(tmp_path, fitted):
    def run(factor, as_object):
        (file := tmp_path / "own.py").write_text(OWN_MODEL.replace("1.0 *", f"{factor} *"))
        exec(file.read_text(), defined := {"__name__": "__main__"})
        model = defined["model"] if as_object else f"{file}:model"
        held = {"baseline": 0.0, "gain": 1.0, "noise": 0.1}
        recover(model=model, repeats=1, set=held, out=tmp_path / str(as_object))
        return len(fitted)

    assert [run(factor, False) for factor in (1.0, 1.0, 2.0)] == [1, 1, 2]
    assert [run(factor, True) for factor in (1.0, 2.0)] == [3, 4]


def test_failed_and_unconverged_replicates_are_counted(tmp_path, monkeypatch):
    fit = Study.fit

    def flawed(study, simulator, table, index, *rest):
        if index == 1:
            raise FloatingPointError("<b>overflow</b>")
        (found,) = (fits := fit(study, simulator, table, index, *rest)).values()
        object.__setattr__(found, "converged", index != 2)
        return fits

    def power():
        return conation.power(DESIGN, "salience", 30, 4, size=3, set=EXACT, retests=0, out=tmp_path)

    with monkeypatch.context() as patch, pytest.warns(conation.ConvergenceWarning):
        patch.setattr(Study, "fit", flawed)
        result = power()
    assert list(result.replicates["status"]) == ["converged", "failed", "unconverged", "converged"]
    assert result.power.loc[0, ["power", "failed", "unconverged"]].tolist() == [0.75, 1, 1]
    page = (tmp_path / "report.html").read_text()
    assert "1 of 4 replicates failed" in page
    assert "&lt;b&gt;overflow" in page
    with pytest.warns(conation.ConvergenceWarning):
        assert power().power.loc[0, ["power", "failed", "unconverged"]].tolist() == [1, 0, 1]


def test_further_replicates_compile_nothing():
    conation.recover("gonogo", "gonogo", 8, 1, trials=40)
    traced = []

    def note(event, seconds, **details):
        traced.extend([event] * event.endswith("jaxpr_to_mlir_module_duration"))

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        conation.recover("gonogo", "gonogo", 8, 4, trials=40, seed=1)
        assert not traced
        jax.jit(lambda x: x + 1)(0)
        assert traced
    finally:
        jax.monitoring.unregister_event_duration_listener(note)

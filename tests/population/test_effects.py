"""Effects are the contrasts of cell means that a reader would work out, whatever the labels."""

import numpy as np
import pandas as pd
import pytest
from inference.gaussian import GAUSSIAN, ROWS, Levels, Noisy, study

import conation
from conation import InputError, Model, Normal

CELLS = {
    ("control", 0): 0.0,
    ("control", 1): 0.5,
    ("depressed", 0): 1.0,
    ("depressed", 1): 3.0,
    ("manic", 0): -1.0,
    ("manic", 1): -0.5,
}


def quick(rows, formula, model=GAUSSIAN, **settings):
    return conation.fit(rows, model, formula=formula, method="laplace", **settings)


@pytest.fixture(scope="module")
def rows():
    """Simulated. The control group is as large as the other two together."""
    rows = study(subjects=120, spread=0.3)
    rows["diagnosis"] = np.array(["control", "control", "depressed", "manic"])[
        rows.index // ROWS % 4
    ]
    rows["response"] += [CELLS[cell] for cell in zip(rows["diagnosis"], rows["drug"], strict=True)]
    return rows.assign(drug=np.where(rows["drug"], "tablet", "placebo"))


@pytest.fixture(scope="module")
def crossed(rows):
    return quick(rows, "level ~ diagnosis * drug")


def test_effects_are_contrasts_of_the_cells_means(rows, crossed):
    cells = rows.pivot_table("response", "diagnosis", "drug")
    drug = cells["tablet"] - cells["placebo"]
    groups = cells.mean(axis=1)
    expected = {
        ("drug", "tablet", "placebo"): drug.mean(),
        ("diagnosis", "depressed", "control"): groups["depressed"] - groups["control"],
        ("diagnosis", "manic", "depressed"): groups["manic"] - groups["depressed"],
        ("drug | diagnosis = manic", "tablet", "placebo"): drug["manic"],
        ("diagnosis | drug = tablet", "manic", "control"): (
            cells["tablet"]["manic"] - cells["tablet"]["control"]
        ),
        ("diagnosis:drug", "(depressed − control):tablet", "(depressed − control):placebo"): (
            drug["depressed"] - drug["control"]
        ),
    }
    found = crossed.effects.set_index(["effect", "level", "versus"])
    assert len(found) == 3 + 1 + 3 + 6 + 3
    for key, value in expected.items():
        assert found["mean"][key] == pytest.approx(value, abs=0.25 * found["sd"][key]), key


def test_the_answer_leads_with_effects_and_each_has_a_figure(crossed):
    assert "diagnosis = depressed than for control" in crossed.answer[0]
    assert {f"effect-level-{name}" for name in ("diagnosis", "drug")} <= set(crossed.figures)
    assert sum(name.startswith("effect-") for name in crossed.figures) == 3


def test_renaming_levels_changes_only_signs(rows, crossed):
    names = {"control": "z", "depressed": "y", "manic": "x", "placebo": "b", "tablet": "a"}
    renamed = quick(rows.replace(names), "level ~ diagnosis * drug")
    for effect in "diagnosis", "drug", "diagnosis:drug":
        first, second = (fit.effects[fit.effects["effect"] == effect] for fit in (crossed, renamed))
        sizes = [sorted(own["mean"].abs()) for own in (first, second)]
        np.testing.assert_allclose(*sizes, atol=0.15 * first["sd"].min())
    np.testing.assert_allclose(
        crossed.evidence["log_evidence"], renamed.evidence["log_evidence"], atol=0.1
    )


def test_the_reference_level_is_what_others_are_set_against(rows):
    fit = quick(rows, "level ~ diagnosis", reference={"Diagnosis": "manic"})
    assert list(fit.group["term"][1:3]) == ["diagnosis[T.control]", "diagnosis[T.depressed]"]
    assert list(fit.effects["versus"]) == ["manic", "manic", "control"]
    np.testing.assert_allclose(fit.effects["mean"][:2], fit.group["mean"][1:3])


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"diagnosis": "well"}, "well.*control, depressed, manic"),
        ({"age": 30}, r"no formula takes that column as labels.*C\(age\)"),
        ("manic", "Give a dict"),
    ],
)
def test_a_reference_that_is_not_there_is_refused(rows, reference, message):
    with pytest.raises(InputError, match=message):
        quick(rows, "level ~ diagnosis + age", reference=reference)


def test_a_numbers_effect_is_its_slope_for_one_unit(rows):
    fit = quick(rows.assign(response=rows["response"] + 0.1 * rows["age"]), "level ~ age")
    [effect] = fit.effects.itertuples()
    assert pd.isna(effect.level) and pd.isna(effect.versus)
    assert effect.mean == pytest.approx(0.1, abs=3 * effect.sd)
    assert effect.mean == pytest.approx(fit.group.set_index("term")["mean"]["age"])


def test_a_contrast_that_the_formula_holds_at_zero_is_left_out():
    fit = quick(study(), "level ~ center(age):drug")
    assert list(fit.effects["effect"]) == [
        "center(age)",
        "center(age):drug",
        "center(age) | drug = 1",
    ]


@pytest.mark.parametrize(
    ("subjects", "verdict", "words"),
    [(200, "small", "no effect larger than"), (6, "cannot tell", "These data cannot tell")],
)
def test_no_effect_is_told_from_too_little_data(subjects, verdict, words):
    fit = quick(study(subjects=subjects), "level ~ sensitised")
    assert fit.effects["verdict"].item() == verdict
    assert words in fit.answer[0]


class PartlyRaised(Noisy):
    """`extra` adds to the second cue."""

    def distribution(self, values, signals, situation):
        return Normal(values["level"] + values["extra"] * situation.stimulus, 1.0)


@pytest.mark.parametrize("misplaced", [True, False])
def test_an_effect_in_a_parameter_with_no_formula_is_pointed_out(misplaced):
    rows = study(subjects=60, spread=0.3)
    rows["cue"] = np.where(rows["trial"] < 2, "a", "b")
    rows["response"] += 1.5 * rows["sensitised"] * (rows["cue"] == "b" if misplaced else 1)
    model = Model("two", Levels(("level", "extra")), PartlyRaised())
    fit = quick(rows, "level ~ sensitised", model)
    said = [doubt for doubt in fit.doubts if "also an effect in extra" in doubt]
    assert len(said) == misplaced
    assert len(fit.robustness) == 2


def test_effects_and_spreads_are_saved_and_reopened(crossed, tmp_path):
    crossed.save(tmp_path / "out", report=False)
    again = conation.load(tmp_path / "out")
    for name in "effects", "spreads", "correlations":
        pd.testing.assert_frame_equal(getattr(again, name), getattr(crossed, name))
    assert again.answer == crossed.answer
    assert again.reliability.empty

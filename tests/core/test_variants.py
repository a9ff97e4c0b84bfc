"""Variants of one model in one comparison."""

import numpy as np
import pandas as pd
import pytest

import conation
from conation import InputError
from conation.cli import flags
from conation.files.settings import read_settings

EFFECT = "kappa[sated:eaten] ~ group"
VARIANTS = {
    "by group": {"formula": EFFECT},
    "no wanting": {"set": {"kappa": 1}},
    "rival": {"model": "cached"},
}


@pytest.fixture(scope="module")
def table():
    groups = [
        conation.simulate("satiety", "salience", 8, set={"kappa[sated:eaten]": kappa}, seed=seed)
        for seed, kappa in enumerate([0.2, 0.8])
    ]
    for name, rows in zip("ab", groups, strict=True):
        rows["subject"] = name + rows["subject"].astype("str")
        rows["group"] = name
    return pd.concat(groups, ignore_index=True)


@pytest.fixture(scope="module")
def fit(table):
    return conation.fit(
        table, "salience", variant=VARIANTS, set={"discount": 0.9}, method="laplace"
    )


def test_the_true_hypothesis_wins_under_its_own_label(fit):
    assert list(fit.comparison["model"][:2]) == ["by group", "salience"]
    assert set(fit.group.query("term == 'group[T.b]'")["model"]) == {"by group"}
    assert fit.run["models"]["no wanting"]["fixed"]["kappa[sated:eaten]"] == 1
    assert all(facts["fixed"]["discount"] == 0.9 for facts in fit.run["models"].values())
    assert {"salience", "no wanting", "rival"} <= fit.posterior.children.keys()


def test_a_variant_is_the_model_fitted_alone(table, fit):
    alone = conation.fit(table, "salience", formula=EFFECT, set={"discount": 0.9}, method="laplace")
    together = fit.group.query("model == 'by group'")
    np.testing.assert_allclose(
        together["mean"], alone.group["mean"], atol=alone.group["sd"].max() / 2
    )
    assert fit.comparison["log_evidence"][0] == pytest.approx(
        alone.comparison["log_evidence"][0], abs=0.5
    )


def test_a_variant_can_be_replayed_by_its_label(table, fit):
    rows = conation.replay(table, "no wanting", fit.subjects, specification=fit)
    assert set(rows["model"]) == {"no wanting"}
    np.testing.assert_allclose(rows["wanting"], rows["value"])


def test_a_variant_can_undo_what_is_shared(table):
    plain = {"plain": {"formula": "kappa ~ 1"}, "held": {"set": {"kappa": 1}}}
    fit = conation.fit(table, "salience", formula=EFFECT, variant=plain, method="laplace")
    assert set(fit.group.query("term == 'group[T.b]'")["model"]) == {"salience"}


@pytest.mark.parametrize(
    ("model", "variant", "message"),
    [
        ("salience", {"Salience": {}}, "two models have one label"),
        ("salience", {"a/b": {}}, "a label is up to 40"),
        ("salience", {"a": {"formulas": "x"}}, "Did you mean 'formula'"),
        ("salience", {"a": {"set": {"chi": 1}}}, "--variant a.set: unknown parameter 'chi'"),
        ("salience", {"a": {"option": {"depth": 1}}}, "--variant a: unknown option 'depth'"),
        (["salience", "cached"], {"a": {}}, "say which model it varies"),
    ],
)
def test_mistakes(table, model, variant, message):
    with pytest.raises(InputError, match=message):
        conation.fit(table, model, variant=variant)


def test_the_command_line_and_a_settings_file_say_the_same(tmp_path):
    typed = [f"by group.formula={EFFECT}", "no wanting.set.kappa=1", "rival.model=cached"]
    assert flags.variants(typed) == VARIANTS | {"by group": {"formula": [EFFECT]}}
    (tmp_path / "s.toml").write_text(
        f'[variant]\n"by group".formula = "{EFFECT}"\n"no wanting".set.kappa = 1\n'
        'rival.model = "cached"\n'
    )
    assert read_settings(tmp_path / "s.toml", conation.fit)["variant"] == VARIANTS

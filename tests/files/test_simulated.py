"""Whatever `simulate` writes reads with no setting, and as it was designed."""

import numpy as np
import pytest

import conation
from conation.tasks import load_design

AWKWARD = """
format = 1
cues = ["None", "tone", "tonne", "probe_light"]
outcomes = { NA = 1, jackpot = 999 }
[states.sated]
kappa = 0.5
[phases.first]
state = "sated"
trials = ["300 None > NA", "300 tone > NA", "2 tonne > jackpot"]
[phases.second]
trials = ["20 None > NA", "1 probe_light"]
"""
SHORT_ROOMS = """
format = 1
actions = ["timeout", "None"]
outcomes = { food = 1 }
[environments.box]
control = 0.8
outcomes = ["food", "nothing"]
[phases]
play = { environment = "box", choices = 5, repeats = 8 }
"""


def round_trip(tmp_path, design, model, subjects):
    table = conation.simulate(design, model, subjects, out=tmp_path / "out", report=False)
    path = tmp_path / "out/trials.csv"
    replayed = conation.replay(path, model, tmp_path / "out/parameters.csv")
    signals = table.filter(regex=r"^(wanting$|q\[)").columns
    assert len(signals)
    np.testing.assert_allclose(replayed[signals], table[signals], atol=1e-3)
    return path


@pytest.mark.parametrize("name", conation.designs()["design"])
def test_built_in_designs(tmp_path, name):
    schedule = load_design(name).schedule(12, np.random.default_rng(0))
    model = "q-learning" if schedule.has_choices else "cached"
    table = conation.simulate(name, model, 12, out=tmp_path, report=False)
    assert list(conation.read_trials(tmp_path / "trials.csv").order) == list(range(len(table)))


def test_labels_that_a_lab_would_be_asked_about(tmp_path):
    (tmp_path / "design.toml").write_text(AWKWARD)
    layout = conation.read_trials(
        round_trip(tmp_path, tmp_path / "design.toml", "salience", 2)
    ).layout
    assert layout.cues == ("None", "probe_light", "tone", "tonne")
    assert (layout.outcomes, layout.states) == (("", "NA", "jackpot"), ("normal", "sated"))


def test_short_rooms_whose_end_subjects_do_not_know(tmp_path):
    (tmp_path / "design.toml").write_text(SHORT_ROOMS)
    path = round_trip(tmp_path, tmp_path / "design.toml", "control-dirichlet", 3)
    fit = conation.fit(path, "control-dirichlet", method="laplace")
    assert fit.run["models"]["control-dirichlet"]["options"]["depth"] == 1

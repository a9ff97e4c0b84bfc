from xml.etree import ElementTree

import pytest

import conation
from conation.files.results import read_results
from conation.report.simulation import simulation_page
from conation.tasks import parse_design

TINY = """
format = 1
cues = ["tone", "light"]
outcomes = { food = 1 }
counterbalance = [["tone", "light"]]
[phases.only]
trials = ["light"]
"""


def figures(folder):
    return {
        path.stem: {node.text for node in ElementTree.parse(path).findall(".//{*}text")}
        for path in folder.glob("figures/*.svg")
    }


@pytest.mark.parametrize(
    ("design", "models", "expected"),
    [
        ("serial-cues", ["salience", "cached"], {"learning": "both", "tests": "sensitised"}),
        (
            "transfer",
            ["salience", "cached"],
            {"learning": "CSplus", "tests": "CSminus", "time-course": "CSplus, vehicle_test"},
        ),
        (
            "gonogo-control",
            ["arbitration", "gonogo"],
            {"learning": "Belief in control", "choices": "decoy"},
        ),
        ("vending", ["q-learning"], {"learning": "Reward", "within": "Choice in the environment"}),
    ],
)
def test_each_figure_holds_every_model(tmp_path, design, models, expected):
    conation.simulate(design, models, 4, out=tmp_path / "o")
    drawn = figures(tmp_path / "o")
    assert drawn.keys() == expected.keys()
    for name, label in expected.items():
        assert drawn[name] >= {label, *models}


def test_the_answer_gives_the_last_phase_of_the_table(tmp_path):
    table = conation.simulate("satiety", "salience", 6, out=tmp_path / "o")
    mean = table.query("phase == 'test' and cue == 'square'")["expected_response"].mean()
    assert f"{mean:.2f} for square" in (tmp_path / "o/report.html").read_text(encoding="utf-8")


def test_counterbalanced_versions_are_kept_apart_even_in_a_design_of_one_trial(tmp_path):
    design = parse_design(TINY)
    conation.simulate(design, "cached", 2, out=tmp_path / "o")
    assert figures(tmp_path / "o")["learning"] >= {"version 1", "version 2", "tone", "light"}


def panels(tmp_path, design, model, name):
    """Those of one figure in the report."""
    conation.simulate(design, model, 6, out=tmp_path / "o", report=False)
    results = read_results(tmp_path / "o")
    plots = simulation_page(results.tables, results.run).sections[0].parts
    return next(plot.figure for plot in plots if plot.name == name).axes


def test_phases_that_replace_one_another_share_their_place_on_the_axis(tmp_path):
    reward, repeating = panels(tmp_path, "gonogo-control", "gonogo", "learning")
    low, high = (line.get_xdata() for line in reward.lines)
    assert list(low) == list(high)
    assert 110 < max(high) <= 120
    assert repeating.get_ylim()[0] <= 0 < 1 <= repeating.get_ylim()[1]


def test_a_rise_at_the_cue_is_drawn_about_its_onset(tmp_path):
    (axes,) = panels(tmp_path, "transfer", "salience", "time-course")
    times, rates = max(axes.lines, key=lambda line: line.get_ydata().max()).get_data()
    assert list(times[rates > 2 * rates.min()]) == [5, 15, 25]

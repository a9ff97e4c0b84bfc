"""Every kind of result pickles, displays, draws and reopens alike."""

import io
import json
import pickle
import re
import sys

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure
from neural.synthetic import steady_counts
from studies.power_analysis_cases import DESIGN, EXACT, KAPPA

import conation
from conation import InputError, Prior
from conation.plots.style import to_svg

LABEL = "<b>$\\x{$</b>"
PRIOR = {KAPPA: {"link": conation.LOG, "location": Prior(0.1, 1 / 3), "spread": Prior(0, 0.5)}}
AS_TEXT = {KAPPA: {"link": "log", "location": f"normal(0.1, {1 / 3})", "spread": "halfnormal(0.5)"}}


def fit(prior=PRIOR):
    table = conation.simulate(DESIGN, "salience", 6, set=EXACT)
    table["subject"] = table["subject"].cat.rename_categories({"s1": LABEL})
    return conation.fit(table, "salience", method="laplace", set=EXACT, prior=prior)


def profile():
    counts = steady_counts((1, 2, 3, 4)).assign(condition=LABEL)
    return conation.profile(counts=counts, durations="baseline=1,cs1=1,cs2=1,ucs=1")


def recover():
    return conation.recover(DESIGN, "salience", 6, 2, set=EXACT, prior=PRIOR)


def power():
    return conation.power(DESIGN, "salience", 6, 2, set=EXACT, prior=PRIOR, retests=0)


@pytest.fixture(scope="module")
def saved(request, tmp_path_factory):
    """A result, and the folder that it wrote."""
    result = request.param()
    folder = tmp_path_factory.mktemp("result")
    result.save(folder)
    return result, folder


every = pytest.mark.parametrize("saved", [fit, profile, recover, power], indirect=True)


@every
def test_a_pickle_and_a_folder_give_the_same_result_back(saved):
    result, folder = saved
    for original in result, conation.load(folder):
        copy = pickle.loads(pickle.dumps(original))
        assert type(copy) is type(result)
        assert str(copy) == str(result)
        assert copy.tables.keys() == result.tables.keys()
        for name, table in original.tables.items():
            pd.testing.assert_frame_equal(copy.tables[name], table)


@every
def test_the_figures_are_the_report_s(saved):
    result, folder = saved
    names = conation.load(folder).figures
    assert sorted(names) == sorted(path.stem for path in (folder / "figures").iterdir())
    figure = result.plot()
    assert isinstance(figure, Figure)
    texts = re.compile(rb">([^<]*)</text>")
    written = (folder / "figures" / f"{names[0]}.svg").read_bytes()
    assert texts.findall(to_svg(figure)) == texts.findall(written) != []
    with pytest.raises(InputError, match=f"Did you mean '{names[0]}'"):
        result.plot(names[0] + "x")


@every
def test_a_notebook_gets_the_answer_and_tables_with_labels_as_text_and_no_style_sheet(saved):
    result, _ = saved
    html = result._repr_html_()
    assert html.count("<details open>") == 1
    assert html.count("<table") == sum(len(table) > 0 for table in result.tables.values())
    assert html.count("<li>") == len(result.doubts)
    assert not re.search("<(style|script|link)", html)
    assert LABEL not in html
    has_label = isinstance(result, conation.Fit | conation.ProfileResult)
    assert ("&lt;b&gt;$\\x{$&lt;/b&gt;" in html) == has_label


@every
def test_a_figure_draws_under_the_user_s_settings_and_leaves_them_alone(saved):
    result, _ = saved
    before = dict(matplotlib.rcParams)
    had_pyplot = "matplotlib.pyplot" in sys.modules
    figure = result.plot(result.figures[-1])
    figure.savefig(io.BytesIO(), format="pdf")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot
    assert dict(matplotlib.rcParams) == before


@every
def test_prior_objects_are_recorded_as_text(saved):
    result, folder = saved
    settings = json.loads((folder / "run.json").read_bytes())["settings"]
    assert settings.get("prior") == (None if result.run["command"] == "profile" else AS_TEXT)


def test_prior_objects_give_the_fit_that_their_text_gives():
    objects = fit()
    pd.testing.assert_frame_equal(objects.group, fit(AS_TEXT).group, check_exact=True)
    assert not objects.group.equals(fit(None).group)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({f"{KAPPA}.spread": Prior(1, 2)}, "folded at zero"),
        ({f"{KAPPA}.location": Prior(0, -1)}, "a scale above zero"),
        ({f"{KAPPA}.location": Prior("normal", 0, 1)}, r"Write normal\(MEAN, SD\)"),
        ({f"{KAPPA}.link": conation.Link("log", abs, abs)}, "A link of your own"),
        ({KAPPA: Prior(0, 1)}, "say which part"),
    ],
)
def test_a_wrong_prior_object_is_refused(prior, message):
    with pytest.raises(InputError, match=message):
        fit(prior)


def test_a_failure_to_converge_is_shown_once_and_before_the_answer():
    result = fit()
    result.run["models"]["salience"]["converged"] = False
    html = result._repr_html_()
    opening = result.doubts[0][:20]
    assert html.count(opening) == 1
    assert html.index(opening) < html.index(result.answer[0][:20])

import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from conation.plots.layout import add_legend, wrapped
from conation.plots.style import new_figure, styled, to_svg
from conation.report.page import Page, PageTable, Plot, Section, render


@styled()
def drawing(label="rate"):
    figure = new_figure()
    axes = figure.subplots()
    axes.plot([1, 10, 1000], [1, 2, 3])
    axes.set(xscale="log", title=label)
    axes.set_yticks([1, 2], [label, "other"])
    return figure


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def html_of(*parts, **fields):
    page = Page("Title", "The answer.", sections=[Section("Part", parts)], **fields)
    return render(page)["report.html"].decode()


def test_an_alarm_leads_then_the_answer_and_doubts_and_simulation_is_labelled():
    html = html_of("Words.", doubts=["One animal."], simulated=True, alarm="Stuck.")
    places = [
        html.index(text) for text in ("Simulated data", "Stuck.", "The answer.", "One animal.")
    ]
    assert places == sorted(places)
    assert "Simulated data" not in html_of("Words.")
    assert "Reasons to doubt" not in html_of("Words.")


def test_users_text_stays_text_everywhere():
    label = '<b x="1">x</b>'
    parts = [label, PageTable(pd.DataFrame({label: [label]}), label), Plot(label, drawing(), label)]
    html = render(Page(label, label, [label], [Section(label, parts)]))["report.html"].decode()
    assert "<b x" not in html
    assert html.count("&lt;b x=&#34;1&#34;&gt;") == 11


def test_the_page_needs_no_other_file():
    html = html_of(Plot("a", drawing(), "A line."))
    links = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)


def test_figure_names_are_safe_and_distinct():
    plots = [Plot(name, drawing(), "") for name in ("../Rates", "rates")]
    names = list(render(Page("T", "A", sections=[Section("S", plots)])))
    assert names == ["report.html", "figures/rates.svg", "figures/rates-2.svg"]


def test_long_tables_fold_and_say_when_they_are_cut():
    assert "<details>" not in html_of(PageTable(pd.DataFrame({"a": range(5)})))
    html = html_of(PageTable(pd.DataFrame({"a": range(5000)})))
    assert "<details>" in html
    assert "5,000 rows" in html
    assert "first 2,000 rows" in html


def test_cells_keep_ids_and_round_numbers():
    frame = pd.DataFrame({"id": ["007"], "a": [-9833.24], "b": [0.5], "c": [np.nan], "d": [True]})
    cells = re.findall(r"<td[^>]*>(.*?)</td>", html_of(PageTable(frame)))
    assert cells == ["007", "−9,833.2", "0.500", "", "yes"]


def test_labels_are_never_mathtext_and_log_ticks_are_plain():
    found = texts(to_svg(drawing("$\\broken{$ 鼠\x01")))
    assert found.count("$\\broken{$ 鼠") == 2
    assert {"1", "10", "100", "1000"} <= set(found)


def test_svg_repeats_whatever_the_users_settings_and_leaves_them_alone():
    first = to_svg(drawing())
    with matplotlib.rc_context({"font.size": 30, "lines.linestyle": ":"}):
        assert to_svg(drawing()) == first
        assert matplotlib.rcParams["font.size"] == 30
        assert matplotlib.rcParams["text.parse_math"]


def test_pyplot_is_never_imported():
    code = (
        "import sys; from conation.plots.style import *; to_svg(new_figure());"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("length", [0, 3, 40])
@styled()
def test_a_legend_fits_across_its_figure_and_leaves_the_panel_its_height(length):
    figure = new_figure(4.5, 3)
    axes = figure.subplots()
    add_legend(figure, {f"{n}{'drug ' * length}": axes.plot([0, n])[0] for n in range(8)})
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert 0 < legend.get_window_extent().x0 < legend.get_window_extent().x1 < figure.bbox.x1
    assert axes.get_window_extent().height > 2 * figure.dpi


def test_a_long_name_breaks_at_its_colon():
    assert wrapped("kappa[amphetamine:sucrose]", 20) == "kappa[amphetamine:\nsucrose]"
    assert wrapped("kappa[sated:eaten]", 20) == "kappa[sated:eaten]"

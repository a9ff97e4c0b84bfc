"""One self-contained, offline page, built from plain data. All text is escaped."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from conation.files.destination import free_name
from conation.plots.style import to_svg
from conation.report.wording import number

_OPEN_ROWS = 14
_MOST_ROWS = 2000
_PIXELS_PER_INCH = 120


@dataclass(frozen=True)
class PageTable:
    """A data frame, without its index. Long ones are folded, and cut at 2,000 rows."""

    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    """A captioned figure, which is also saved as `figures/NAME.svg`."""

    name: str
    figure: Figure
    caption: str


class Trace(NamedTuple):
    """Part of a tile. `path` is SVG path data in a box 200 wide and 80 high, drawn as a
    "line", as a "dashed" one, or as "dots"."""

    path: str
    colour: str
    style: str


class Tile(NamedTuple):
    title: str
    note: str
    traces: Sequence[Trace]


@dataclass(frozen=True)
class Gallery:
    """Small drawings written into the page, for when there are too many to be figures.

    Attributes:
        key: The colour of each label.
    """

    tiles: Sequence[Tile]
    key: Mapping[str, str]
    caption: str


Part = str | PageTable | Plot | Gallery


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs (strings), tables and plots, in the order given."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    """Any `alarm` comes first, then the answer (one or more paragraphs) and the doubts."""

    title: str
    answer: str | Sequence[str]
    doubts: Sequence[str] = ()
    sections: Sequence[Section] = ()
    simulated: bool = False
    alarm: str = ""


def render(page: Page) -> dict[str, bytes]:
    """`report.html` and each `figures/NAME.svg`, by file name."""
    figures: dict[str, bytes] = {}
    sections = [
        {"title": section.title, "parts": [_view(part, figures) for part in section.parts]}
        for section in page.sections
        if section.parts
    ]
    answer = [page.answer] if isinstance(page.answer, str) else page.answer
    html = template("page.html").render(page=page, answer=answer, sections=sections)
    drawings = {f"figures/{name}.svg": svg for name, svg in figures.items()}
    return {"report.html": html.encode(), **drawings}


def figures_of(page: Page) -> dict[str, Figure]:
    """The page's figures in order, each under the NAME that `render` gives its file."""
    figures: dict[str, Figure] = {}
    for section in page.sections:
        for part in section.parts:
            if isinstance(part, Plot):
                figures[free_name(part.name, figures)] = part.figure
    return figures


def template(name: str) -> jinja2.Template:
    """A template of this package, which escapes all text."""
    source = files("conation.report").joinpath(name).read_text(encoding="utf-8")
    return jinja2.Template(
        source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )


def table_view(table: PageTable, most_rows: int = _MOST_ROWS) -> dict[str, Any]:
    """A table as the text of its cells, for a template."""
    shown = table.frame.head(most_rows)
    return {
        "kind": "table",
        "caption": table.caption,
        "headers": [str(header) for header in shown.columns],
        "numeric": [dtype.kind in "iuf" for dtype in shown.dtypes],
        "rows": [[_cell(value) for value in row] for row in shown.itertuples(index=False)],
        "total": len(table.frame),
        "folded": len(shown) > _OPEN_ROWS,
    }


def _view(part: Part, figures: dict[str, bytes]) -> dict[str, Any]:
    if isinstance(part, PageTable):
        return table_view(part)
    if isinstance(part, Gallery):
        return {"kind": "gallery", **vars(part)}
    if isinstance(part, Plot):
        svg = figures[free_name(part.name, figures)] = to_svg(part.figure)
        return {
            "kind": "plot",
            "number": len(figures),
            "caption": part.caption,
            "data": b64encode(svg).decode(),
            "widest": round(part.figure.get_figwidth() * _PIXELS_PER_INCH),
        }
    return {"kind": "text", "text": part}


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    return number(value) if pd.api.types.is_float(value) else str(value)

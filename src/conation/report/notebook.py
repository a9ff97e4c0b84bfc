"""Results as a notebook shows them. All text is escaped, and no style reaches outside a result."""

from collections.abc import Mapping, Sequence
from functools import partial
from io import BytesIO

import pandas as pd
from matplotlib.figure import Figure

from conation.core.errors import counted
from conation.plots.style import to_svg
from conation.report.page import PageTable, table_view, template

_FOLDED_ROWS = 10
_UNFOLDED_ROWS = 60
_DOTS_PER_INCH = 120


def summary_html(
    title: str,
    answer: Sequence[str],
    doubts: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
    *,
    unfolded: str = "",
    simulated: bool = False,
    alarm: str = "",
) -> str:
    """A fragment of HTML: any alarm, the answer, the doubts, and the first rows of each table."""
    names = sorted(tables, key=lambda name: name != unfolded)
    views = [
        table_view(
            PageTable(tables[name], name), _UNFOLDED_ROWS if name == unfolded else _FOLDED_ROWS
        )
        for name in names
        if len(tables[name])
    ]
    return template("notebook.html").render(
        title=title,
        answer=answer,
        doubts=[doubt for doubt in doubts if doubt != alarm],
        tables=views,
        unfolded=unfolded,
        simulated=simulated,
        alarm=alarm,
        counted=counted,
    )


def displayable(figure: Figure) -> Figure:
    """A figure of the report, made ready to be shown or saved under the user's own settings."""
    # Ticks take their style when they are first drawn, so draw them now as the report does.
    to_svg(figure)
    # A notebook knows how to show a figure only once pyplot has been used.
    figure._repr_png_ = partial(_png, figure)  # type: ignore[attr-defined]
    return figure


def _png(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=_DOTS_PER_INCH)
    return buffer.getvalue()

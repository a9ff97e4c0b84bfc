"""What every result can do: print, display in a notebook, draw its figures, and save itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from conation.core.console import printable
from conation.core.errors import unknown
from conation.core.numerics import quiet_numpy
from conation.files.results import Results, write_results
from conation.files.sources import FilePath

if TYPE_CHECKING:  # Matplotlib is loaded only when something is drawn or displayed.
    from matplotlib.figure import Figure

    from conation.report.page import Page


class Result(ABC):
    """What all results share. Each prints its answer, displays in a notebook, and pickles.

    Attributes:
        run: What was read and done: the contents of run.json.
    """

    TABLES: ClassVar[tuple[str, ...]]
    _TITLE: ClassVar[str]
    # The table that a notebook shows unfolded.
    _MAIN_TABLE: ClassVar[str]

    run: dict[str, Any]

    @classmethod
    def from_results(cls, results: Results) -> Self:
        return cls(**results.tables, run=results.run)  # type: ignore[call-arg]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name. `save` writes each as NAME.csv."""
        return {name: getattr(self, name) for name in self.TABLES}

    @property
    @abstractmethod
    def answer(self) -> list[str]:
        """What was found, in plain words."""

    @property
    @abstractmethod
    def doubts(self) -> list[str]:
        """Reasons to doubt the answer."""

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes. `save` writes each figure as figures/NAME.svg."""
        return list(self._figures())

    def plot(self, name: str | None = None) -> "Figure":
        """Draw one of the report's figures.

        Args:
            name: One of `figures`; by default the first.

        Returns:
            A new Matplotlib figure, to change or to `savefig`. Pyplot does not hold it.
        """
        from conation.report.notebook import displayable

        figures = self._figures()
        name = next(iter(figures), "") if name is None else name
        if name not in figures:
            raise unknown("figure", name, figures)
        return displayable(figures[name])

    @quiet_numpy()
    def save(self, out: FilePath, *, report: bool = True) -> None:
        """Write the folder that the call writes when it is given `out`.

        Args:
            out: The folder. Earlier results there are replaced, and other files are left alone.
            report: Whether to write report.html and the figures.

        Raises:
            SaveError: The folder could not be written. It is left as it was.
        """
        write_results(
            out,
            self.tables,
            self.run,
            self._report() if report else {},
            self._posterior_writer(),
            inputs=self._inputs(),
            result=self,
        )

    def __repr__(self) -> str:
        return printable(self._summary())

    def _repr_html_(self) -> str:
        from conation.report.notebook import summary_html

        return summary_html(
            self._TITLE,
            self.answer,
            self.doubts,
            self.tables,
            unfolded=self._MAIN_TABLE,
            simulated=self.run["simulated"],
            alarm=self._alarm(),
        )

    @abstractmethod
    def _page(self) -> "Page":
        """The report, with its figures."""

    def _summary(self) -> str:
        """The printed text."""
        cautions = [f"Caution: {doubt}" for doubt in self.doubts]
        return "\n".join([*cautions, *self.answer])

    def _alarm(self) -> str:
        """What must be read before the answer, such as a failure to converge."""
        return ""

    def _inputs(self) -> Iterable[object]:
        """What the run read, which `save` must not replace."""
        return ()

    def _posterior_writer(self) -> Callable[[BytesIO], object] | None:
        """What writes posterior.nc, if the result has one."""
        return None

    @quiet_numpy()
    def _figures(self) -> Mapping[str, "Figure"]:
        from conation.report.page import figures_of

        return figures_of(self._page())

    def _report(self) -> dict[str, bytes]:
        from conation.report.page import render

        return render(self._page())

"""`conation.demo`: a small simulated study for each paper, fitted and held against the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from conation.api.base_result import Result
from conation.api.fit import fit
from conation.api.result import Fit, stacked
from conation.api.simulate import simulate, true_parameters
from conation.core.progress import log
from conation.files.results import Results, check_destination
from conation.files.settings import accepts_settings, call_arguments
from conation.files.sources import FilePath
from conation.report import demo as wording
from conation.tasks import load_design

if TYPE_CHECKING:
    from conation.report.page import Page

_SUBJECTS = 20
_VENDING_CHOICES = 96
# For each design, the model that generates the data, and then its rivals.
_STUDIES = {"satiety": ["salience", "cached"], "vending": ["control-rewards"]}
# A belief that is loosely held is soon learned away, and so short a study could not measure it.
_HELD = {"vending": {"conviction": 100.0, "generalisation": 1.0}}


@dataclass(frozen=True, eq=False, repr=False)
class Demo(Result):
    """What `demo` returns, all from simulated data.

    Attributes:
        fits: The fit of each study, by the name of its design. Empty after `load`.
        run: The contents of run.json, with each fit's own under `studies`.
        posterior_path: After `load`, the file that holds the draws of both fits.
    """

    _TITLE: ClassVar = "Wanting and control, measured against the truth"
    _MAIN_TABLE: ClassVar = "recovery"

    fits: dict[str, Fit]
    _tables: dict[str, pd.DataFrame]
    run: dict[str, Any]
    posterior_path: Path | None = None

    @classmethod
    def from_results(cls, results: Results) -> "Demo":
        return cls({}, results.tables, results.run, results.posterior_path)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each study's simulated table under its name; the fits' tables, stacked, with a `study`
        column and each subject's `truth`; and `recovery`."""
        return self._tables

    @property
    def converged(self) -> bool:
        """Whether every model of both studies converged."""
        studies = self.run["studies"].values()
        return all(model["converged"] for run in studies for model in run["models"].values())

    @property
    def answer(self) -> list[str]:
        return wording.answer(self.tables)

    @property
    def doubts(self) -> list[str]:
        failures = [] if self.converged else [self._alarm()]
        return [*failures, *wording.doubts(self.tables, self.run)]

    def _page(self) -> "Page":
        from conation.report.demo_page import demo_page

        return demo_page(self.tables, self.run)

    def _summary(self) -> str:
        return wording.summary(self.tables, self.run)

    def _alarm(self) -> str:
        return wording.failure(self.run)

    def _posterior_writer(self) -> Callable[[BytesIO], object]:
        if self.posterior_path is None:
            return partial(_save, self.fits)
        stored = self.posterior_path.read_bytes()
        return lambda file: file.write(stored)


@accepts_settings
def demo(
    *,
    method: str = "laplace",
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    settings: FilePath | None = None,
) -> Demo:
    """Measure κ in a simulated satiety study, and χ in a simulated vending study.

    Args:
        method: `"laplace"`, or `"nuts"`, which is slower.
        seed: The same seed repeats a result.
        out: A folder for the results. By default nothing is written.
        report: Whether to write report.html and its figures to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.
    """
    if out is not None:
        check_destination(out, [], [f"{name}.csv" for name in (*_STUDIES, "recovery")])
    data = {}
    fits = {}
    for name, models in _STUDIES.items():
        design = load_design(name)
        design = design.resized(_VENDING_CHOICES) if name == "vending" else design
        log.info(f"Simulating {_SUBJECTS} subjects of {models[0]} on the {name} design.")
        data[name] = simulate(design, models[0], _SUBJECTS, set=_HELD.get(name), seed=seed)
        fits[name] = fit(data[name], models, method=method, set=_HELD.get(name), seed=seed)
    run = {"command": "demo", "seed": seed, "settings": call_arguments(), "simulated": True}
    run["studies"] = {name: each.run for name, each in fits.items()}
    result = Demo(fits, _tables(fits, data) | data, run)
    if out is not None:
        result.save(out, report=report)
    return result


def _tables(fits: dict[str, Fit], data: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    tables = {
        name: stacked({study: each.tables[name] for study, each in fits.items()}, "study")
        for name in Fit.TABLES
    }
    truth = pd.concat(
        true_parameters(table).melt(["model", "subject"], var_name="parameter", value_name="truth")
        for table in data.values()
    )
    subjects = tables["subjects"].merge(truth, "left", ["model", "subject", "parameter"])
    return tables | {"subjects": subjects, "recovery": _recovery(subjects.dropna(subset="truth"))}


def _recovery(subjects: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "model": model,
            "parameter": parameter,
            "correlation": rows["mean"].corr(rows["truth"]),
            "bias": (rows["mean"] - rows["truth"]).mean(),
            "coverage": rows["truth"].between(rows["lower"], rows["upper"]).mean(),
        }
        for (model, parameter), rows in subjects.groupby(["model", "parameter"], sort=False)
    )


def _save(fits: dict[str, Fit], file: BytesIO) -> None:
    """As for one fit: the first model is at the root, and each other is a child with its name."""
    first, *others = fits.values()
    children = {each.comparison["model"].iloc[0]: each.posterior for each in others}
    first.posterior.assign(children).to_netcdf(file, engine="h5netcdf")

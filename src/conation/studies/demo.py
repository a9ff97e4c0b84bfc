"""`conation.demo`: a small simulated study for each paper, fitted and held against the truth."""

from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import pandas as pd

from conation.api.fit import fit
from conation.api.result import Fit, stacked
from conation.api.simulate import simulate, true_parameters
from conation.core.console import printable
from conation.core.progress import log
from conation.files.results import check_destination, write_results
from conation.files.sources import FilePath
from conation.report import demo as wording
from conation.tasks import load_design

_SUBJECTS = 20
_VENDING_CHOICES = 96
# For each design, the model that generates the data, and then its rivals.
_STUDIES = {"satiety": ["salience", "cached"], "vending": ["control-rewards"]}
# A belief that is loosely held is soon learned away, and so short a study could not measure it.
_HELD = {"vending": {"conviction": 100.0, "generalisation": 1.0}}


@dataclass(frozen=True, eq=False, repr=False)
class Demo:
    """All from simulated data.

    Attributes:
        fits: The fit of each study, by the name of its design.
        tables: Each study's table under that name; the fits' tables, stacked, with a `study`
            column and each subject's `truth`; and `recovery`.
        run: The contents of run.json, with each fit's own under `studies`.
    """

    fits: dict[str, Fit]
    tables: dict[str, pd.DataFrame]
    run: dict[str, Any]

    @property
    def converged(self) -> bool:
        return all(each.converged for each in self.fits.values())

    def __repr__(self) -> str:
        return printable(wording.summary(self.tables, self.run))


def demo(
    *, method: str = "laplace", seed: int = 0, out: FilePath | None = None, report: bool = True
) -> Demo:
    """Measure κ in a simulated satiety study, and χ in a simulated vending study.

    The arguments are those of `conation.fit`, but the quick method is the default.
    """
    settings = {name: value for name, value in locals().items() if value is not None}
    if out is not None:
        check_destination(out, [], [f"{name}.csv" for name in (*_STUDIES, "recovery")])
    data, fits = {}, {}
    for name, models in _STUDIES.items():
        design = load_design(name)
        design = design.resized(_VENDING_CHOICES) if name == "vending" else design
        log.info(f"Simulating {_SUBJECTS} subjects of {models[0]} on the {name} design.")
        data[name] = simulate(design, models[0], _SUBJECTS, set=_HELD.get(name), seed=seed)
        fits[name] = fit(data[name], models, method=method, set=_HELD.get(name), seed=seed)
    run = {"command": "demo", "seed": seed, "settings": settings, "simulated": True}
    run["studies"] = {name: each.run for name, each in fits.items()}
    result = Demo(fits, _tables(fits, data) | data, run)
    if out is not None:
        files = _page(result) if report else {}
        write_results(out, result.tables, run, files, partial(_save, fits), result=result)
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


def _page(result: Demo) -> dict[str, bytes]:
    from conation.report.demo_page import demo_page
    from conation.report.page import render

    return render(demo_page(result.tables, result.run))

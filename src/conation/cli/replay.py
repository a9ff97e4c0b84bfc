"""`conation replay`."""

from typing import Annotated

import typer

import conation
from conation.cli import flags
from conation.cli.showing import show_destination

Parameters = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A table with one row a subject, or a fit's subjects.csv."),
]


def replay(
    context: typer.Context,
    table: flags.Table = None,
    model: flags.Model = None,
    parameters: Parameters = None,
    set: flags.Set = None,
    option: flags.Option = None,
    specification: flags.Specification = None,
    column: flags.Column = None,
    drop: flags.Drop = None,
    missing: flags.Missing = None,
    accept: flags.Accept = None,
    fill: flags.Fill = None,
    fill_down: flags.FillDown = None,
    order: flags.Order = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    file_name: flags.FileName = None,
    retest: flags.Retest = None,
    reference_state: flags.ReferenceState = None,
    outcomes: flags.Outcomes = None,
    covariates: flags.Covariates = None,
    out: flags.Out = None,
    settings: flags.Settings = None,
) -> None:
    """Compute signals and the likelihood at given parameters."""
    arguments = flags.arguments(context)
    trials = conation.replay(**arguments)
    for name, rows in trials.groupby("model", sort=False)["log_likelihood"]:
        typer.echo(f"{name}: log-likelihood {rows.sum():,.2f} over {rows.count():,} rows.")
    show_destination(arguments)

"""`conation score`."""

from typing import Annotated

import typer

import conation
from conation.cli import flags
from conation.cli.showing import show_destination

Cohort = Annotated[str | None, typer.Option(metavar="DIR", help="The folder of the cohort's fit.")]
Label = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the fit's models (default: the best).")
]


def score(
    context: typer.Context,
    table: flags.Table = None,
    fit: Cohort = None,
    model: Label = None,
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
    reference_state: flags.ReferenceState = None,
    outcomes: flags.Outcomes = None,
    covariates: flags.Covariates = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """Score new people against an earlier cohort, with no refitting."""
    arguments = flags.arguments(context)
    typer.echo(conation.score(**arguments))
    show_destination(arguments)

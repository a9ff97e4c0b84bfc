"""`conation simulate`."""

from typing import Annotated

import typer

import conation
from conation.cli import flags
from conation.cli.showing import show_destination

Subjects = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="For each model, over all groups (default 30)."),
]


def simulate(
    context: typer.Context,
    design: flags.Design = None,
    model: flags.Model = None,
    subjects: Subjects = None,
    set: flags.Set = None,
    option: flags.Option = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """See what each model predicts for an experiment."""
    arguments = flags.arguments(context)
    trials = conation.simulate(**arguments)
    for name, rows in trials.groupby("model", sort=False)["subject"]:
        typer.echo(f"Simulated {name}: {rows.nunique():,} subjects, {len(rows):,} rows.")
    show_destination(arguments)

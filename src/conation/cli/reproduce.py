"""`conation reproduce`."""

from typing import Annotated

import typer

import conation
from conation.cli import flags
from conation.cli.showing import show_destination

Paper = Annotated[
    str | None, typer.Argument(metavar="[PAPER]", help="zhang2009 or huys2009; by default both.")
]


def reproduce(
    context: typer.Context,
    paper: Paper = None,
    out: flags.Out = None,
    seed: flags.Seed = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """Recompute the two papers' figures, and check each of their claims."""
    from conation.studies.claims import summary

    arguments = flags.arguments(context)
    typer.echo("\n".join(summary(conation.reproduce(**arguments))))
    show_destination(arguments, gap="")

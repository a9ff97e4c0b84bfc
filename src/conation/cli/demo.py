"""`conation demo`."""

from typing import Annotated

import typer

import conation
from conation.cli import flags
from conation.cli.showing import show_fitted

Method = Annotated[str | None, typer.Option(metavar="nuts|laplace", help="The default is laplace.")]


def demo(
    context: typer.Context,
    method: Method = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    report: flags.Report = None,
) -> None:
    """Simulate two small studies, fit them, and check the estimates."""
    show_fitted(conation.demo, flags.arguments(context))

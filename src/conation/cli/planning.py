"""The flags that `recover` and `power` share, and what both do with a result."""

import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Option

from conation.cli import flags
from conation.core.errors import ConvergenceWarning

Designs = Annotated[
    list[str] | None,
    typer.Argument(metavar="DESIGN ...", help="Built-in names or TOML files. Several are ranked."),
]
Population = Annotated[
    str | None, Option(metavar="DIR", help="An earlier fit, to simulate people like those in it.")
]
Method = Annotated[str | None, Option(metavar="laplace|nuts", help="The default is laplace.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the replicates on this Dask scheduler.")
]


def run(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    # The result says so itself, first of all.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = function(**arguments)
    typer.echo(result)
    flags.show_destination(arguments)
    if not result.converged:
        raise typer.Exit(3)

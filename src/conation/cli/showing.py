"""What commands print once their work is done."""

import warnings
from collections.abc import Callable
from typing import Any

import typer

from conation.core.errors import ConvergenceWarning


def show_fitted(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Call a function that fits, print its result, and exit 3 if that has not `converged`."""
    # The result says so itself, first of all.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = function(**arguments)
    typer.echo(result)
    show_destination(arguments)
    if not result.converged:
        raise typer.Exit(3)


def show_destination(arguments: dict[str, Any], gap: str = "\n") -> None:
    """Say where a command that was given these arguments left its results."""
    from conation.files.settings import read_settings

    out = arguments.get("out") or read_settings(arguments["settings"])["out"]
    typer.echo(f"{gap}Results are in {out}")

"""`conation fit`."""

import warnings
from collections.abc import Callable
from typing import Any

import typer

import conation
from conation.cli import flags
from conation.core.errors import ConvergenceWarning


def fit(
    context: typer.Context,
    table: flags.Table = None,
    model: flags.Model = None,
    formula: flags.Formula = None,
    method: flags.Method = None,
    prior: flags.Prior = None,
    set: flags.Set = None,
    option: flags.Option = None,
    column: flags.Column = None,
    reference_state: flags.ReferenceState = None,
    outcomes: flags.Outcomes = None,
    covariates: flags.Covariates = None,
    min_ess: flags.MinEss = None,
    max_draws: flags.MaxDraws = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """Estimate each person's parameters, and compare models."""
    show_fitted(conation.fit, flags.arguments(context))


def show_fitted(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Call a function that fits, print its result, and exit 3 if that has not `converged`."""
    # The result says so itself, first of all.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = function(**arguments)
    typer.echo(result)
    flags.show_destination(arguments)
    if not result.converged:
        raise typer.Exit(3)

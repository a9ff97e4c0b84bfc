"""`conation fit`."""

import typer

import conation
from conation.cli import flags
from conation.cli.showing import show_fitted


def fit(
    context: typer.Context,
    table: flags.Table = None,
    model: flags.Model = None,
    formula: flags.Formula = None,
    reference: flags.Reference = None,
    careless: flags.Careless = None,
    correlated: flags.Correlated = None,
    retest: flags.Retest = None,
    method: flags.Method = None,
    prior: flags.Prior = None,
    set: flags.Set = None,
    option: flags.Option = None,
    variant: flags.Variant = None,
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
    reference_state: flags.ReferenceState = None,
    outcomes: flags.Outcomes = None,
    covariates: flags.Covariates = None,
    min_ess: flags.MinEss = None,
    max_draws: flags.MaxDraws = None,
    device: flags.Device = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """Estimate each person's parameters, and compare models."""
    arguments = flags.arguments(context)
    if reference:
        arguments["reference"] = flags.pairs("--reference", reference, str)
    show_fitted(conation.fit, arguments)

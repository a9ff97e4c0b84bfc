"""`conation recover`."""

from typing import Annotated

import typer
from typer import Option

import conation
from conation.cli import flags, power_analysis
from conation.cli.showing import show_fitted

Subjects = Annotated[int | None, Option(metavar="N", help="In each replicate (default 30).")]
Repeats = Annotated[
    int | None, Option(metavar="N", help="Replicates of each design and model (default 20).")
]
Trials = Annotated[
    int | None, Option(metavar="N", help="Resize each design to about N trials a subject.")
]
Parameter = Annotated[
    str | None, Option(metavar="NAME", help="Rank designs by how well they recover this.")
]


def recover(
    context: typer.Context,
    design: power_analysis.Designs = None,
    model: flags.Model = None,
    subjects: Subjects = None,
    repeats: Repeats = None,
    trials: Trials = None,
    parameter: Parameter = None,
    population: power_analysis.Population = None,
    formula: flags.Formula = None,
    method: power_analysis.Method = None,
    careless: flags.Careless = None,
    prior: flags.Prior = None,
    set: flags.Set = None,
    option: flags.Option = None,
    min_ess: flags.MinEss = None,
    max_draws: flags.MaxDraws = None,
    scheduler: power_analysis.Scheduler = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """Check that a task can measure parameters and tell models apart."""
    show_fitted(conation.recover, flags.arguments(context))

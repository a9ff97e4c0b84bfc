"""`conation power`."""

from typing import Annotated

import typer
from typer import Option

import conation
from conation.cli import flags, power_analysis
from conation.cli.showing import show_fitted
from conation.core.errors import InputError

Subjects = Annotated[
    list[str] | None,
    Option(metavar="N,N,...", help="The totals to try (default 20,40,80,160)."),
]
Trials = Annotated[
    list[str] | None,
    Option(metavar="N,N,...", help="The trials a subject to try (default: the design's)."),
]
Repeats = Annotated[int | None, Option(metavar="N", help="Replicates of each size (default 100).")]
Parameter = Annotated[
    str | None, Option(metavar="NAME", help="What the effect is on (default: kappa or chi).")
]
Effect = Annotated[
    str | None, Option(metavar="KIND", help="group (the default), condition or correlation.")
]
Size = Annotated[
    float | None,
    Option(metavar="X", help="Cohen's d, or r (default: the design's own difference, or 0.5)."),
]
EffectSpread = Annotated[
    float | None,
    Option(metavar="X", help="The SD of people's own condition effects, as a d (default 1)."),
]
Target = Annotated[float | None, Option(metavar="X", help="The power to reach (default 0.8).")]
Retests = Annotated[
    int | None, Option(metavar="N", help="Pairs of sessions for reliability (default up to 20).")
]


def power(
    context: typer.Context,
    design: power_analysis.Designs = None,
    model: flags.Model = None,
    parameter: Parameter = None,
    effect: Effect = None,
    size: Size = None,
    effect_spread: EffectSpread = None,
    subjects: Subjects = None,
    trials: Trials = None,
    repeats: Repeats = None,
    target: Target = None,
    retests: Retests = None,
    population: power_analysis.Population = None,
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
    """Find how many subjects and trials an effect needs, and the test-retest reliability."""
    arguments = flags.arguments(context)
    for name in arguments.keys() & {"subjects", "trials"}:
        typed = ",".join(arguments[name])
        try:
            arguments[name] = [int(part) for part in typed.split(",")]
        except ValueError:
            raise InputError(f"--{name} {typed}: give whole numbers, such as 20,40,80.") from None
    show_fitted(conation.power, arguments)

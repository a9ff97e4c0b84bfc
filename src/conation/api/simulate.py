"""`conation.simulate`: what each theory predicts for an experiment."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from conation.api.arguments import generator
from conation.api.models import Models, find_models
from conation.api.provenance import run_record
from conation.api.signals import OPTIONS, constant_label
from conation.api.simulator import TRUE, Simulator
from conation.api.suitability import short_rooms
from conation.catalogue.builtin import MODELS
from conation.catalogue.options import check_options
from conation.core.errors import InputError, counted
from conation.core.parameters import check_names, matching
from conation.core.progress import log
from conation.core.schedule import Truth
from conation.core.task import Task
from conation.files.results import check_destination, write_results
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import FilePath
from conation.files.trial_table import read_trials
from conation.tasks import Design, load_design

_FASTEST = 100
"""Responses a second. No animal presses, licks or pecks nearly so fast."""


@accepts_settings
def simulate(
    design: FilePath | Design | Task = REQUIRED,
    model: Models = REQUIRED,
    subjects: int = 30,
    *,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    settings: FilePath | None = None,
) -> pd.DataFrame:
    """A simulated table that `conation.fit` reads as it is, with signals and `true_` parameters.

    Args:
        design: A built-in name, a TOML file, a `Task`, `path/to/file.py:name` for one, or a
            `conation.tasks.Design`.
        model: One or several. They meet the same trials, and each subject's id then starts with
            the model's name.
        subjects: How many in all, dealt evenly to the design's groups.
        set: Parameters to give every subject, in place of the design's or the model's population.
        option: The models' structure. It wins over the design's `[options]`.
        seed: The same seed repeats a result.
        out: A folder for the results. By default nothing is written.
        report: Whether to write report.html and its figures to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.
    """
    fixed = dict(set or {})
    inputs = [design]
    design = load_design(design)
    if out is not None:
        check_destination(out, inputs, ["trials.csv", "parameters.csv"])
    simulators = simulators_for(design, model, subjects, option, fixed, generator(seed, "schedule"))
    overrides = {name: Truth(float(value)) for name, value in fixed.items()}
    tables = [
        each.run(each.draw(generator(seed, "people"), overrides), generator(seed, "behaviour"))
        for each in simulators
    ]
    table = tables[0] if len(tables) == 1 else _side_by_side(tables)
    options = {**simulators[0].schedule.options, **(option or {})}
    schedule = simulators[0].schedule
    trials = simulators[0].trials if schedule.task is None else read_trials(tables[0])
    if schedule.has_choices and len(short_rooms(trials)):
        # A fit would ask how far these subjects look ahead. None leaves a horizon uncapped.
        options.setdefault("depth", None if trials.remaining.any() else 1)
    doubts = [
        doubt for pair in zip(simulators, tables, strict=True) for doubt in impossible_rates(*pair)
    ]
    for doubt in doubts:
        log.warning(doubt)
    if options:
        table[OPTIONS] = constant_label(json.dumps(options, default=str), len(table))
    if out is not None:
        given = {**call_arguments(), "design": design.name}
        run = run_record("simulate", given, [each.model for each in simulators])
        described = {"description": design.description, "text": design.text}
        run |= {"simulated": True, "design": described | {"phases": list(design.phases)}}
        run["doubts"] = doubts
        results = {"trials": table, "parameters": true_parameters(table)}
        write_results(out, results, run, _page(results, run) if report else {}, inputs=inputs)
    return table


def simulators_for(
    design: Design,
    model: Models,
    subjects: int,
    option: Mapping[str, Any] | None,
    fixed: Mapping[str, Any],
    rng: Any,
    named: Sequence[str] = (),
) -> list[Simulator]:
    """Each model in one schedule of the design, with every name and fixed value checked."""
    schedule = design.schedule(subjects, rng)
    models = find_models(model, option, schedule.options)
    check_options(schedule.options, [*models, *MODELS.values()], f"{design.name}: [options]")
    simulators = [Simulator(each, schedule, [*fixed, *named]) for each in models]
    check_names(fixed, [parameter for each in simulators for parameter in each.parameters], "--set")
    for name, value in fixed.items():
        for parameter in (p for each in simulators for p in matching(name, each.parameters)):
            parameter.checked(value, "--set")
    _check_design(design, simulators)
    return simulators


def impossible_rates(simulator: Simulator, table: pd.DataFrame) -> list[str]:
    """A doubt for each count whose expected rate is beyond any behaviour's. None is clipped."""
    found = []
    for rule in simulator.model.measurements:
        if not rule.family.per_duration or "duration" not in table:
            continue
        rate = table[f"expected_{rule.observes}"] / table["duration"]
        if (fast := rate > _FASTEST).any():
            found.append(
                f"This design implies impossible rates, if durations are seconds: under "
                f"{simulator.model.name}, {counted(table['subject'][fast].nunique(), 'subject')} "
                f"would respond over {_FASTEST} times a second, and one {rate.max():,.0f} times. A "
                "rate is exp(baseline + gain · κ · value), so lower the gain, κ or their spreads."
            )
    return found


def true_parameters(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each subject of a simulated table, as `conation.replay` reads it."""
    kept = [
        name for name in table if name in ("model", "subject", "group") or name.startswith(TRUE)
    ]
    first = table.loc[~table["subject"].duplicated(), kept].reset_index(drop=True)
    return first.rename(columns=lambda name: name.removeprefix(TRUE))


def _check_design(design: Design, simulators: Sequence[Simulator]) -> None:
    """A design may set the parameters of models that are not being run, but not misspell them."""
    trials = simulators[0].trials
    stated = {name for truths in simulators[0].schedule.truths.values() for name in truths}
    # Those of states were checked with the design, and may be of outcomes that never come.
    names = sorted(
        name for name in stated if not name.startswith(("kappa[", "discount[", "shift["))
    )
    known = [parameter for each in simulators for parameter in each.parameters]
    for other in MODELS.values():
        if all(matching(name, known) for name in names):
            return
        if bool(other.choice) == simulators[0].schedule.has_choices:
            with suppress(InputError):
                known += other.configure(trials, stated).parameters(trials)
    check_names(names, known, f"{design.name}: [parameters]")


def _side_by_side(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    renamed = [
        table.assign(
            subject=table["subject"].cat.rename_categories(
                lambda name, m=table["model"].iloc[0]: f"{m}-{name}"
            )
        )
        for table in tables
    ]
    return pd.concat(renamed, ignore_index=True).astype(
        {"subject": "category", "model": "category"}
    )


def _page(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> dict[str, bytes]:
    from conation.report.page import render
    from conation.report.simulation import simulation_page

    return render(simulation_page(tables, run))

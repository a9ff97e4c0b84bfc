"""`conation.fit`: each person's parameters and the group's, from a table of trials."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from conation.api.arguments import generator
from conation.api.models import Models, stated_options
from conation.api.provenance import input_files, run_record
from conation.api.reading import read_trials
from conation.api.result import Fit, stacked
from conation.api.robustness import robustness
from conation.api.signals import is_simulated, with_signals
from conation.api.specify import (
    Prepared,
    Specified,
    bound_as_specified,
    prepared_anew,
    require_comparable,
    require_same_measure,
)
from conation.api.suitability import refuse_unused_columns, require_lookahead, without_unfittable
from conation.api.variants import Variant, Wishes, candidates
from conation.catalogue.options import options_of
from conation.core.compiling import slow_cause
from conation.core.devices import running_on
from conation.core.errors import ConvergenceWarning, InputError, listing, unknown
from conation.core.numerics import quiet_numpy
from conation.core.progress import log, progress_bar
from conation.core.trials import Trials
from conation.evaluation.changes import changes, kappa_orders
from conation.evaluation.checks import check
from conation.evaluation.identifiability import identifiability
from conation.evaluation.predictions import mean_signals, run_freely
from conation.files.reading import Reading
from conation.files.results import check_destination
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import FilePath, TableSource
from conation.inference.comparison import compare
from conation.inference.estimate import METHODS, Estimate, estimate
from conation.inference.posterior import posterior_tree
from conation.inference.summaries import summarise_correlations, summarise_spreads
from conation.population.building import Hierarchy
from conation.population.priors import describe_prior
from conation.population.quantities import group_priors


@accepts_settings
@quiet_numpy()
def fit(
    table: TableSource | Trials = REQUIRED,
    model: Models = (),
    *,
    formula: str | Sequence[str] = (),
    reference: Mapping[str, str | float] | None = None,
    careless: bool = True,
    correlated: bool = False,
    method: str = "nuts",
    prior: Mapping[str, Any] | None = None,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    variant: Mapping[str, Variant] | None = None,
    specification: Specified | None = None,
    min_ess: int = 400,
    max_draws: int | None = None,
    device: str = "cpu",
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    settings: FilePath | None = None,
    **reading: Unpack[Reading],
) -> Fit:
    """Fit models hierarchically, compare them, and check their predictions.

    Args:
        table: A data frame, a file, a folder of files, or the result of `read_trials`.
        model: One or several: a built-in name, `path/to/file.py:name`, or a `Model`.
        formula: Such as `"chi ~ diagnosis + age"`; one for each parameter or family.
        reference: For a column of labels, the level that formulas compare the others with.
        careless: Whether a model of choices allows that a subject responded without regard to the
            task.
        correlated: Whether to estimate the correlations between parameters across people.
        method: `"nuts"`, or `"laplace"` for a quick approximation.
        prior: Such as `{"lapse": {"location": "normal(-3, 1)", "spread": "halfnormal(0.5)"}}`.
            A `Prior`, or a link such as `conation.LOG`, may stand for its text.
        set: Parameters to hold at a value.
        option: The models' structure, such as `{"depth": 2}`.
        variant: More models to compare, each under its label, such as
            `{"by group": {"formula": "kappa ~ group"}}`. See `Variant`.
        specification: A fit, its folder or a `Specification`. The models are then made as they were
            there, and not from this table; `model` may give its labels, or be left out.
        min_ess: NUTS samples until every bulk ESS is this and every R-hat is at most 1.01.
        max_draws: The cap on draws; by default 20,000, or 25 times `min_ess` if that is more.
        device: `"cpu"` or `"gpu"`.
        seed: The same seed repeats a result.
        out: A folder for the results. By default nothing is written.
        report: Whether to write report.html and its figures to `out`.
        settings: A TOML file of any of these arguments. Those given here win over it.
        reading: How to read the table: `column`, `missing`, `covariates`, `retest` and the other
            keywords of `read_trials`.

    Raises:
        SaveError: The results could not be written to `out`. Its `result` is the `Fit`.

    Warns:
        ConvergenceWarning: A model did not converge. Its results are returned all the same.
    """
    check_sampler(method, min_ess, max_draws)
    generator(seed)  # A bad seed should not wait for a large table to be read.
    said: dict[str, Any] = {
        "formula": formula,
        "prior": prior,
        "set": set,
        "option": option,
        "variant": variant,
    }
    said |= {"reference": reference, "correlated": correlated, "no-careless": not careless}
    hierarchy = Hierarchy(careless, correlated, reference or {})
    if specification is None:
        chosen = candidates(model, variant or {}, option or {})
    elif also := [name for name, value in said.items() if value]:
        raise InputError(f"The specification holds each model's {also[0]}. Leave out --{also[0]}.")
    trials = read_trials(table, **reading)
    given = {**call_arguments(), **trials.origin}
    if out is not None:
        check_destination(out, [*input_files(given).values(), specification])
    log.info(trials)
    if trials.retest and not trials.sitting.any():
        raise InputError(f"--retest {trials.retest}: it has one value, so there is one sitting.")
    if specification is None:
        options = stated_options(trials, option)
        chosen = [each.with_options(options) for each in chosen]
        for each in chosen:
            require_lookahead([each.model], trials, {**options, **each.option})
        require_comparable([each.model for each in chosen], trials)
        shared = Wishes.of(formula, prior, set)
        prepare = partial(prepared_anew, chosen, shared=shared, hierarchy=hierarchy)
    else:
        prepare = partial(_as_specified, model, specification)
    prepared = prepare(trials)
    models = [each.model for each in prepared]
    require_same_measure(models)
    formulas = [terms for each in prepared for terms in each.specification.formulas.values()]
    refuse_unused_columns(models, prepared[0].trials, formulas)
    fittable, aside = without_unfittable(trials, models)
    if aside:
        prepared = prepare(fittable)  # Again, since priors scale with the responses.
    given |= {
        "retest": prepared[0].trials.retest or None,
        "correlated": prepared[0].population.correlated,
    }
    run = run_record("fit", given, models) | {"reading": trials.describe(), "set_aside": aside}
    with running_on(device):
        fitted = [_fit_one(each, method, min_ess, max_draws, seed) for each in prepared]
        comparison = ranking({each.name: each.estimate for each in fitted})
        fitted.sort(key=lambda each: list(comparison["model"]).index(each.name))
        # The answer's effects are those of the best model that has any.
        tested = [
            each
            for each in fitted
            if each.prepared.specification.formulas and len(each.estimate.effects)
        ]
        for best in tested[:1]:
            best.robustness.update(robustness(best.prepared, best.estimate, hierarchy, seed))
    result = _assemble(trials, {each.name: each for each in fitted}, comparison, run)
    if out is not None:
        result.save(out, report=report)
    if not result.converged:
        failed = listing(each.name for each in fitted if not each.estimate.converged)
        warnings.warn(
            f"Not converged: {failed}. Do not rely on these estimates.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return result


class _Fitted(NamedTuple):
    """One model's posterior, its mean signals, its predictive checks, what states change, why it
    ran slowly, and its effects under other assumptions."""

    name: str
    prepared: Prepared
    estimate: Estimate
    signals: dict[str, np.ndarray]
    checks: pd.DataFrame
    changes: pd.DataFrame
    slow: str | None
    robustness: dict[str, pd.DataFrame | None]


def _fit_one(
    prepared: Prepared, method: str, min_ess: int, max_draws: int | None, seed: int
) -> _Fitted:
    model, trials, population, _ = prepared
    rng = generator(seed, model.name)
    with progress_bar(model.name) as update:
        found = estimate(model, trials, population, rng, method, min_ess, max_draws, update)
        update("checking predictions", 0, 1)
        signals = mean_signals(found.likelihood, found.draws)
        free = run_freely(found.likelihood, found.draws, rng)
        attentive = found.draws.careless <= max(0.5, found.draws.careless.min())
        checks = check(model, trials, signals, free, attentive)
        changed = changes(found.likelihood, found.draws, signals)
    log.info(f"Fitted {model.name}.")
    return _Fitted(model.name, prepared, found, signals, checks, changed, slow_cause(model), {})


def _as_specified(model: Models, specification: Specified, trials: Trials) -> list[Prepared]:
    pairs = bound_as_specified(model, specification, trials)
    require_comparable([bound.model for bound, _ in pairs], trials)
    return [
        Prepared(bound.model, bound.trials, frozen.population(bound), frozen)
        for bound, frozen in pairs
    ]


def check_sampler(method: str, min_ess: int, max_draws: int | None) -> None:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    for name, value in ("min_ess", min_ess), ("max_draws", 1 if max_draws is None else max_draws):
        if not isinstance(value, int | np.integer) or value < 1:
            raise InputError(f"{name} is {value!r}. Give a whole number, 1 or more.")


def ranking(estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """The comparison of fitted models, best first."""
    return compare(
        {name: found.evidence for name, found in estimates.items()},
        {name: found.draws.group.shape[-1] for name, found in estimates.items()},
    )


def _assemble(
    trials: Trials, fitted: Mapping[str, _Fitted], comparison: pd.DataFrame, run: dict[str, Any]
) -> Fit:
    """`fitted` has the best model first."""
    ranked = {name: each.estimate for name, each in fitted.items()}
    coded = next(iter(ranked.values())).likelihood.trials
    models = [found.likelihood.structure.model for found in ranked.values()]

    def by_model(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return stacked(tables, "model")

    posteriors = {name: (f.likelihood.population, f.draws) for name, f in ranked.items()}
    correlations = {name: summarise_correlations(*own) for name, own in posteriors.items()}
    again = {
        name: stacked(tables, "assumption")
        for name, each in fitted.items()
        if (tables := {key: own for key, own in each.robustness.items() if own is not None})
    }
    return Fit(
        subjects=by_model({name: found.subjects for name, found in ranked.items()}),
        group=by_model({name: found.group for name, found in ranked.items()}),
        comparison=comparison.assign(converged=[found.converged for found in ranked.values()]),
        evidence=by_model({name: found.evidence for name, found in ranked.items()}),
        trials=with_signals(
            replace(trials, layout=coded.layout),
            {name: each.signals for name, each in fitted.items()},
            models,
        ),
        checks=by_model({name: each.checks for name, each in fitted.items()}),
        identifiability=by_model({name: _identifiability(each) for name, each in fitted.items()}),
        changes=by_model({name: each.changes for name, each in fitted.items()}),
        effects=by_model({name: found.effects for name, found in ranked.items()}),
        robustness=by_model(again) if again else pd.DataFrame(),
        spreads=by_model({name: summarise_spreads(*own) for name, own in posteriors.items()}),
        correlations=by_model({name: own[0] for name, own in correlations.items()}),
        reliability=by_model({name: own[1] for name, own in correlations.items()}),
        run=run
        | {
            "simulated": is_simulated(trials),
            "models": {name: _account(each) for name, each in fitted.items()},
        },
        _open_posterior=partial(posterior_tree, ranked),
    )


def _identifiability(fitted: _Fitted) -> pd.DataFrame:
    model, trials, population, _ = fitted.prepared
    unmeasured = model.unmeasured(trials, population.fixed)
    return identifiability(population, fitted.estimate.draws, unmeasured)


def _account(fitted: _Fitted) -> dict[str, Any]:
    """All that a methods paragraph needs to know of one model's fit."""
    found = fitted.estimate
    model = found.likelihood.structure.model
    population = found.likelihood.population
    parameters = {
        coordinate.parameter.name: coordinate.parameter for coordinate in population.coordinates
    }
    return {
        "about": model.about,
        "sources": list(model.sources),
        "observes": model.responses[0].observes,
        "responses": {rule.observes: rule.family.per_duration for rule in model.responses},
        "options": {
            name: list(value) if isinstance(value, tuple) else value
            for name, value, _ in options_of(model)
        },
        "fixed": population.fixed,
        "parameters": {
            name: {"symbol": p.symbol, "about": p.about, "link": p.link.name}
            for name, p in parameters.items()
        },
        "priors": [
            {
                "parameter": parameter,
                "term": term,
                "prior": describe_prior(prior, half=term.startswith("spread")),
            }
            for (parameter, term), prior in group_priors(population).items()
        ],
        "shift_multiplies": any(getattr(rule, "multiplies", False) for rule in model.responses),
        "orders": kappa_orders(found.likelihood, found.draws),
        "slow": fitted.slow,
        "unchecked": [name for name, table in fitted.robustness.items() if table is None],
        "converged": found.converged,
        **found.sampler,
        "specification": fitted.prepared.specification.to_dict(),
    }

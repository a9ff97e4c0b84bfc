"""`conation.fit`: each person's parameters and the group's, from a table of trials."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from conation.api.arguments import generator, listed
from conation.api.models import Models, find_models, stated_options
from conation.api.provenance import input_files, run_record
from conation.api.reading import read_trials
from conation.api.result import Fit, stacked
from conation.api.signals import is_simulated, with_signals
from conation.api.suitability import refuse_unused_columns, require_lookahead
from conation.catalogue.options import options_of, with_options
from conation.core.errors import ConvergenceWarning, InputError, listing, unknown
from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.parameters import check_names
from conation.core.progress import log, progress_bar
from conation.core.trials import Trials
from conation.evaluation.checks import check
from conation.evaluation.identifiability import identifiability
from conation.evaluation.predictions import mean_signals, run_freely
from conation.files.reading import Reading
from conation.files.results import check_destination
from conation.files.settings import accepts_settings
from conation.files.sources import FilePath, TableSource
from conation.inference.comparison import compare
from conation.inference.estimate import METHODS, Estimate, estimate
from conation.inference.posterior import posterior_tree
from conation.population.building import build_population
from conation.population.formulas import split_formulas
from conation.population.population import Population
from conation.population.priors import describe_prior, nest, with_priors


@accepts_settings
@quiet_numpy()
def fit(
    table: TableSource | Trials,
    model: Models,
    *,
    formula: str | Sequence[str] = (),
    method: str = "nuts",
    prior: Mapping[str, Any] | None = None,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    min_ess: int = 400,
    max_draws: int | None = None,
    seed: int = 0,
    out: FilePath | None = None,
    report: bool = True,
    **reading: Unpack[Reading],
) -> Fit:
    """Fit models hierarchically, compare them, and check their predictions.

    Args:
        table: A data frame, a file, a folder of files, or the result of `read_trials`.
        model: One or several: a built-in name, `path/to/file.py:name`, or a `Model`.
        formula: Such as `"chi ~ diagnosis + age"`; one for each parameter or family.
        method: `"nuts"`, or `"laplace"` for a quick approximation.
        prior: Such as `{"lapse": {"location": "normal(-3, 1)", "spread": "halfnormal(0.5)"}}`.
        set: Parameters to hold at a value.
        option: The models' structure, such as `{"depth": 2}`.
        min_ess: NUTS samples until every bulk ESS is this and every R-hat is at most 1.01.
        max_draws: The cap on draws; by default 20,000, or 25 times `min_ess` if that is more.
        seed: The same seed repeats a result.
        out: A folder for the results. By default nothing is written.
        report: Whether to write report.html and its figures to `out`.
        reading: How to read the table: `column`, `missing`, `covariates` and the other keywords
            of `read_trials`.

    Raises:
        SaveError: The results could not be written to `out`. Its `result` is the `Fit`.

    Warns:
        ConvergenceWarning: A model did not converge. Its results are returned all the same.
    """
    check_sampler(method, min_ess, max_draws)
    models = find_models(model, option)
    generators = {model.name: generator(seed, model.name) for model in models}
    trials = read_trials(table, **reading)
    given = dict(trials.origin, formula=formula, method=method, prior=prior, set=set, option=option)
    given.update(min_ess=min_ess, max_draws=max_draws, seed=seed, out=out, report=report)
    if out is not None:
        check_destination(out, input_files(given).values())
    log.info(trials)
    options = stated_options(trials, option)
    models = [with_options(each, options) for each in models]
    require_lookahead(models, trials, options)
    prepare = partial(
        populations, models, formulas=listed(formula), prior=prior or {}, fixed=set or {}
    )
    prepared = prepare(trials)
    refuse_unused_columns([each for each, _ in prepared], trials, listed(formula))
    aside = {k: v for each, _ in prepared for k, v in each.response.unfittable(trials).items()}
    run = run_record("fit", given, models) | {"reading": trials.describe(), "set_aside": aside}
    if aside:
        # Again, since priors scale with the responses.
        trials = _without(trials, aside)
        prepared = prepare(trials)
    estimates, signals, checks = {}, {}, {}
    for each, population in prepared:
        name, rng = each.name, generators[each.name]
        with progress_bar(name) as update:
            found = estimates[name] = estimate(
                each, trials, population, rng, method, min_ess, max_draws, update
            )
            update("checking predictions", 0, 1)
            signals[name] = mean_signals(found.likelihood, found.draws)
            free = run_freely(found.likelihood, found.draws, rng)
            checks[name] = check(each, trials, signals[name], free)
        log.info(f"Fitted {name}.")
    result = _assemble(trials, estimates, signals, checks, run)
    if out is not None:
        result.save(out, report=report)
    if not result.converged:
        failed = listing(name for name, found in estimates.items() if not found.converged)
        warnings.warn(
            f"Not converged: {failed}. Do not rely on these estimates.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return result


def _without(trials: Trials, aside: Mapping[str, str]) -> Trials:
    """These subjects keep their rows, but their responses count as not measured."""
    kept = ~np.isin(trials.subjects, list(aside))[trials.subject]
    if np.isnan(trials.response[kept]).all():
        raise InputError(
            f"{trials.source}: no subject's response varies. Check the response column."
        )
    return replace(trials, response=np.where(kept, trials.response, np.nan))


def check_sampler(method: str, min_ess: int, max_draws: int | None) -> None:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    for name, value in ("min_ess", min_ess), ("max_draws", 1 if max_draws is None else max_draws):
        if not isinstance(value, int | np.integer) or value < 1:
            raise InputError(f"{name} is {value!r}. Give a whole number, 1 or more.")


def populations(
    models: Sequence[Model],
    trials: Trials,
    formulas: Sequence[str],
    prior: Mapping[str, Any],
    fixed: Mapping[str, float],
) -> list[tuple[Model, Population]]:
    """Each model configured for the table, with its population. All are checked before any runs."""
    if len({model.chooses for model in models}) > 1:
        raise InputError(
            f"Some of {listing(model.name for model in models)} explain choices and some a "
            "measured response, so their evidence cannot be compared. Fit the two kinds separately."
        )
    sides, priors = split_formulas(formulas), nest(prior)
    configured = []
    for model in models:
        role = model.response.observes
        trials.require(role, f"that is what {model.name} explains")
        if not model.scored(trials).any():
            raise InputError(
                f"{trials.source}: every {role} is empty or forced. Nothing can be fitted."
            )
        configured.append(model.configure(trials, [*sides, *priors, *fixed]))
    parameters = [model.parameters(trials) for model in configured]
    for flag, names in ("--formula", sides), ("--prior", priors), ("--set", fixed):
        check_names(names, [parameter for own in parameters for parameter in own], flag)
    return [
        (model, build_population(with_priors(own, priors), trials, trials.covariate, sides, fixed))
        for model, own in zip(configured, parameters, strict=True)
    ]


def ranking(estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """The comparison of fitted models, best first."""
    return compare(
        {name: found.evidence for name, found in estimates.items()},
        {name: found.draws.group.shape[-1] for name, found in estimates.items()},
    )


def _assemble(
    trials: Trials,
    estimates: dict[str, Estimate],
    signals: dict[str, dict[str, np.ndarray]],
    checks: dict[str, pd.DataFrame],
    run: dict[str, Any],
) -> Fit:
    comparison = ranking(estimates)
    ranked = {name: estimates[name] for name in comparison["model"]}

    def by_model(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return stacked({name: tables[name] for name in ranked}, "model")

    return Fit(
        subjects=by_model({name: found.subjects for name, found in ranked.items()}),
        group=by_model({name: found.group for name, found in ranked.items()}),
        comparison=comparison.assign(converged=[found.converged for found in ranked.values()]),
        evidence=by_model({name: found.evidence for name, found in ranked.items()}),
        trials=with_signals(trials, {name: signals[name] for name in ranked}),
        checks=by_model(checks),
        identifiability=by_model(
            {name: identifiability(f.likelihood.population, f.draws) for name, f in ranked.items()}
        ),
        run=run
        | {
            "simulated": is_simulated(trials),
            "models": {name: _account(found) for name, found in ranked.items()},
        },
        _open_posterior=partial(posterior_tree, ranked),
    )


def _account(found: Estimate) -> dict[str, Any]:
    """All that a methods paragraph needs to know of one model's fit."""
    model, population = found.likelihood.structure.model, found.likelihood.population
    parameters = {
        coordinate.parameter.name: coordinate.parameter for coordinate in population.coordinates
    }
    return {
        "about": model.about,
        "sources": list(model.sources),
        "observes": model.response.observes,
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
            for (parameter, term), prior in population.priors.items()
        ],
        "converged": found.converged,
        **found.sampler,
    }

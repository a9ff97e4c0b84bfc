"""The methods of a fit, written from what run.json says was done."""

from collections.abc import Iterator
from importlib.metadata import version

from conation.core.errors import counted
from conation.report.doubts import set_aside
from conation.report.wording import Run, Tables, joined, rhat

_WORKS = {
    "Hoffman & Gelman 2014": (
        "Hoffman MD, Gelman A (2014). The No-U-Turn sampler: adaptively setting path lengths in "
        "Hamiltonian Monte Carlo. Journal of Machine Learning Research 15: 1593–1623."
    ),
    "Cabezas et al. 2024": (
        "Cabezas A, Corenflos A, Lao J, Louf R, et al. (2024). BlackJAX: composable Bayesian "
        "inference in JAX. arXiv:2402.10797."
    ),
    "Vehtari et al. 2021": (
        "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C (2021). Rank-normalization, "
        "folding, and localization: an improved R-hat for assessing convergence of MCMC. "
        "Bayesian Analysis 16(2): 667–718."
    ),
    "Huys et al. 2011": (
        "Huys QJM, Cools R, Gölzer M, Friedel E, Heinz A, Dolan RJ, Dayan P (2011). Disentangling "
        "the roles of approach, activation and valence in instrumental and Pavlovian responding. "
        "PLoS Computational Biology 7(4): e1002028."
    ),
    "Lewandowski et al. 2009": (
        "Lewandowski D, Kurowicka D, Joe H (2009). Generating random correlation matrices based "
        "on vines and extended onion method. Journal of Multivariate Analysis 100(9): 1989–2001."
    ),
    "Rigoux et al. 2014": (
        "Rigoux L, Stephan KE, Friston KJ, Daunizeau J (2014). Bayesian model selection for group "
        "studies – revisited. NeuroImage 84: 971–985."
    ),
}

_STEPS = {
    "newton": "Newton's method from three starting points",
    "importance-sampling": "adaptive importance sampling of each subject's parameters",
    "mixture": "Gaussian mixture proposals",
    "reweighting": "importance sampling of the group's parameters",
    "nuts": "NUTS on coordinates whitened by the approximation",
    "restart": "one restart after a pilot run, which was discarded",
    "jump": "importance-resampling jumps between draws, which let subjects pass between modes",
    "early-u-turn": "a U-turn criterion of 53° in place of 90° for the later draws",
}


def methods(tables: Tables, run: Run) -> list[str]:
    """One paragraph, and then each work that it cites."""
    steps = [*_models(tables, run), *_population(tables, run), *_inference(run), *_judging(run)]
    paragraph = " ".join(steps)
    sources = {source for facts in run["models"].values() for source in facts["sources"]}
    sources |= {work for citation, work in _WORKS.items() if citation in paragraph}
    return [paragraph, *sorted(sources)]


def _cited(source: str) -> str:
    """A reference that starts "Huys QJM, Dayan P (2009)" as "Huys & Dayan 2009"."""
    authors, bracket, rest = source.partition(" (")
    if not (bracket and rest[:4].isdigit()):
        return source
    names = [author.rpartition(" ")[0] or author for author in authors.split(", ")]
    return f"{' & '.join(names) if len(names) < 3 else names[0] + ' et al.'} {rest[:4]}"


def _models(tables: Tables, run: Run) -> Iterator[str]:
    subjects = counted(tables["evidence"]["subject"].nunique(), "subject")
    first, *_ = run["models"].values()
    behaviour = "choices" if first["observes"] == "action" else "responses"
    yield (
        f"We fitted {counted(len(run['models']), 'model')} to the "
        f"{'simulated ' * run['simulated']}{behaviour} of {subjects} with conation "
        f"{version('conation')} (seed {run['seed']})."
    )
    if drop := run["settings"].get("drop"):
        yield f"Rows were left out where {drop if isinstance(drop, str) else ' or '.join(drop)}."
    yield from set_aside(run)
    for name, facts in run["models"].items():
        notes = "; ".join(filter(None, [facts["about"], *map(_cited, facts["sources"])]))
        clauses = [f"had {counted(len(facts['parameters']), 'free parameter')}"]
        if fixed := [f"{key} at {value:g}" for key, value in facts["fixed"].items()]:
            clauses.append(f"held {joined(fixed)}")
        if options := [
            f"{key} = {', '.join(value) if isinstance(value, list) else str(value).lower()}"
            for key, value in facts["options"].items()
            if value is not None and value is not False and value != []
        ]:
            clauses.append(f"used {joined(options)}")
        yield f"The model {name}{f' ({notes})' if notes else ''} {'; it '.join(clauses)}."


def _population(tables: Tables, run: Run) -> Iterator[str]:
    settings = run["settings"]
    frozen = [
        facts["specification"] for facts in run["models"].values() if "specification" in facts
    ]
    kind = (
        "a multivariate normal distribution"
        if settings.get("correlated")
        else "independent normal distributions"
    )
    yield (
        f"Each subject's parameters were drawn from {kind} on their link scales, whose means and "
        "standard deviations had the priors listed with this run."
    )
    if settings.get("retest"):
        yield (
            f"Each level of {settings['retest']} was a separate sitting, with nothing learned "
            "carried over. Each parameter had a value in each, and reliability is the correlation "
            "of those values across people."
        )
    formulas = settings.get("formula") or []
    if formulas := [formulas] if isinstance(formulas, str) else formulas:
        yield (
            f"Means followed {joined(f'“{formula}”' for formula in formulas)}. Terms that differ "
            "only between subjects were centred; any that vary within subjects gave each subject "
            f"a slope of their own{', correlated with their level' * bool(frozen)}."
        )
    if "spreads" in tables:
        yield "Groups had standard deviations of their own, partly pooled."
    if {"correlations", "reliability"} & set(tables):
        yield "Correlations had an LKJ(1) prior (Lewandowski et al. 2009)."
    if "effects" in tables:
        yield "Effects are contrasts of marginal means, with equal weight on each level."
    if any(each["careless"] for each in frozen):
        yield (
            "Any subject could instead be careless, choosing at random, with fixed preferences, or "
            "with a fixed tendency to repeat; the share of such subjects was estimated, with a "
            "normal(−3, 1) prior on its logit, and could follow any terms that differ only between "
            "subjects."
        )


def _inference(run: Run) -> Iterator[str]:
    fits = run["models"]
    first, *_ = fits.values()
    if run["settings"]["method"] == "laplace":
        yield (
            "The posterior was approximated by Laplace's method, and corrected by importance "
            f"sampling; {first['draws']:,} draws were taken from the result."
        )
    else:
        reached = "; ".join(
            f"{name} took {facts['draws']:,} draws, with smallest ESS {facts['min_ess']:,.0f}, "
            f"largest R-hat {rhat(facts['max_rhat'])} and "
            + counted(facts["divergences"], "divergence")
            for name, facts in fits.items()
        )
        yield (
            "The posterior was sampled with the No-U-Turn sampler (Hoffman & Gelman 2014) of "
            f"BlackJAX (Cabezas et al. 2024), in {first['chains']} chains with {first['warm_up']} "
            "warm-up iterations each, started from a Gaussian approximation. Sampling aimed for "
            f"a bulk effective sample size (ESS) of {run['settings']['min_ess']:,} and an R-hat of "
            f"1.01 or less (Vehtari et al. 2021) for every quantity: {reached}."
        )
    routes: dict[tuple[str, ...], list[str]] = {}
    for name, facts in fits.items():
        routes.setdefault(_steps(facts, run["settings"]["method"]), []).append(name)
    for steps, names in routes.items():
        described = "; ".join(_STEPS.get(step, step) for step in steps)
        yield f"For {joined(names)}, the steps were: {described}."
    if failed := [name for name, facts in fits.items() if not facts["converged"]]:
        yield f"The fit of {joined(failed)} did not converge."
    yield "We report posterior means and central 95% intervals."


def _steps(facts: Run, method: str) -> tuple[str, ...]:
    """A folder from before steps were listed says only whether mixtures were used."""
    mixture = facts["mixture"]
    last = ["reweighting"] if method == "laplace" else ["nuts", *["jump"] * mixture]
    return tuple(
        facts.get("steps", ["newton", "importance-sampling", *["mixture"] * mixture, *last])
    )


def _judging(run: Run) -> Iterator[str]:
    if len(run["models"]) > 1:
        yield (
            "Models were ranked by their evidence, with each subject's parameters integrated out "
            "by importance sampling, less half the number of group parameters times the log of "
            "the number of subjects (after the integrated BIC of Huys et al. 2011). Standard "
            "errors are over subjects, and protected exceedance probabilities follow Rigoux et "
            "al. 2014."
        )
    yield (
        "Predictions were checked against patterns in the data, both one step ahead and in "
        "simulations from the posterior."
    )

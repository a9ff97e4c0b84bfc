"""From the arguments of `recover` and `power` to checked studies."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conation.api.arguments import generator, listed
from conation.api.fit import check_sampler
from conation.api.models import Models, find_models
from conation.api.result import Fit
from conation.api.simulate import impossible_rates, simulators_for
from conation.api.simulator import Simulator
from conation.catalogue.builtin import MODELS
from conation.core.errors import InputError
from conation.core.model import Model
from conation.core.parameters import by_parameter
from conation.core.schedule import Truth
from conation.files.sources import FilePath, source_digest
from conation.population.priors import nest
from conation.studies.power_analysis.earlier import EarlierFit
from conation.studies.power_analysis.study import Analysis, Study
from conation.tasks import Design, load_design

Designs = FilePath | Design | Sequence[FilePath | Design]

FEWEST_SUBJECTS = 4
MOST_REPEATS = 100_000
MOST_STUDIES = 500


class Setup(NamedTuple):
    """`population` says what each design's simulated people are like, and where that came from."""

    studies: list[Study]
    population: pd.DataFrame
    doubts: list[str]

    def parameters(self, study: Study) -> list[str]:
        """In the model's own order."""
        table = self.population
        own = (table["design"] == study.design.name) & (table["model"] == study.model.name)
        return list(table.loc[own, "parameter"].unique())


def analysis_of(
    formula: str | Sequence[str],
    prior: Mapping[str, Any] | None,
    fixed: Mapping[str, float] | None,
    careless: bool,
    method: str,
    min_ess: int,
    max_draws: int | None,
) -> Analysis:
    """How each replicate is to be fitted."""
    check_sampler(method, min_ess, max_draws)
    formulas = tuple(listed(formula))
    return Analysis(
        formulas, nest(prior or {}), dict(fixed or {}), careless, method, min_ess, max_draws
    )


def check_repeats(repeats: int) -> None:
    if not _is_whole(repeats) or not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"repeats is {repeats!r}. Give 1 to {MOST_REPEATS:,}.")


def set_up(
    design: Designs,
    model: Models,
    analysis: Analysis,
    *,
    subjects: int | Sequence[int],
    trials: int | Sequence[int] | None,
    population: Fit | FilePath | None,
    option: Mapping[str, Any] | None,
    seed: int,
) -> Setup:
    """A study for each design, size and generating model. Each is tried once, short of fitting,
    so that bad input is refused before any long work."""
    sizes = _sizes("subjects", subjects, FEWEST_SUBJECTS)
    lengths = [] if trials is None else _sizes("trials", trials, 1)
    found = find_models(model, option)
    count = len(listed(design)) * len(sizes) * max(1, len(lengths)) * len(found)
    if count > MOST_STUDIES:
        raise InputError(
            f"That is {count:,} studies; the limit is {MOST_STUDIES}. Try fewer sizes."
        )
    earlier = None if population is None else EarlierFit.open(population)
    options = (earlier.options(found) if earlier else {}) | dict(option or {})
    studies = []
    rows = []
    doubts = earlier.doubts(found) if earlier else []
    for each, size in product(_designs(design, lengths), sizes):
        for study, simulator, faults in _studies(
            each, size, found, listed(model), options, analysis, earlier, seed
        ):
            studies.append(study)
            rows += _population(study, simulator)
            if size == sizes[-1]:
                doubts += faults
    people = pd.DataFrame(rows).drop_duplicates(ignore_index=True)
    return Setup(studies, people, list(dict.fromkeys(doubts)))


def _unmeasured(study: Study, simulator: Simulator, table: pd.DataFrame) -> list[str]:
    """A doubt for each κ that a fit of this design would not report. Bad input is refused."""
    trials, prepared = study.prepare(simulator, table)
    return [
        f"The design {study.design.name} does not measure {name}: {reason}."
        for model, population in prepared
        for name, reason in model.unmeasured(trials, population.fixed).items()
        if name.startswith("kappa")
    ]


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _sizes(name: str, given: Any, least: int) -> list[int]:
    sizes = list(given) if isinstance(given, range | np.ndarray) else listed(given)
    if not sizes or not all(_is_whole(size) and size >= least for size in sizes):
        raise InputError(f"{name} is {given!r}. Give whole numbers, {least} or more.")
    return sorted({int(size) for size in sizes})


def _designs(given: Any, lengths: Sequence[int]) -> list[Design]:
    designs = [load_design(each) for each in listed(given)]
    if not designs:
        raise InputError("Name a design. `conation designs` lists the built-in ones.")
    if len({design.name for design in designs}) < len(designs):
        raise InputError("Two designs have the same name. Give each once, or rename one file.")
    if not lengths:
        return designs
    # Two lengths may round to the same design.
    resized = (design.resized(length) for design in designs for length in lengths)
    return list({(design.name, design.trials): design for design in resized}.values())


def _studies(
    design: Design,
    subjects: int,
    found: Sequence[Model],
    sources: Sequence[str | Model],
    option: Mapping[str, Any],
    analysis: Analysis,
    earlier: EarlierFit | None,
    seed: int,
) -> list[tuple[Study, Simulator, list[str]]]:
    """A study for each of the models, with doubts about its design. `sources` name the models."""
    fixed = analysis.fixed
    named = earlier.named(found) if earlier else []
    simulators = simulators_for(
        design, found, subjects, option, fixed, generator(seed, "pilot"), named
    )
    models = tuple(find_models(found, option, simulators[0].schedule.options))
    analysis = replace(
        analysis,
        prior=_naming(analysis.prior, simulators),
        fixed={name: float(value) for name, value in sorted(fixed.items())},
    )
    studies = []
    code = []
    for model, simulator, source in zip(models, simulators, sources, strict=True):
        held = by_parameter(dict(analysis.fixed), simulator.parameters)
        truths = earlier.truths(simulator, design.name) if earlier else {}
        truths |= {name: Truth(value) for name, value in held.items()}
        study = Study(design, subjects, model, models, truths, analysis, int(seed))
        table = simulator.run(study.people(simulator, 0), study.rng(0, "pilot"))
        doubts = impossible_rates(simulator, table) + _unmeasured(study, simulator, table)
        studies.append((study, simulator, doubts))
        if not (isinstance(source, str) and source.strip().casefold() in MODELS):
            code.append(_fingerprint(source, simulator, table))
    return [
        (replace(study, code=tuple(code)), simulator, doubts)
        for study, simulator, doubts in studies
    ]


def _naming(
    prior: Mapping[str, Mapping[str, str]], simulators: Sequence[Simulator]
) -> dict[str, Mapping[str, str]]:
    """Naming a parameter, such as a drug's one κ, gives the fit the simulation's structure."""
    named = {p.name: prior.get(p.family, {}) for each in simulators for p in each.parameters}
    return {**named, **prior}


def _fingerprint(source: object, simulator: Simulator, table: pd.DataFrame) -> str:
    """A model's priors and behaviour, and its file. The first two also reveal a change in a model
    defined in a notebook, or in a module that the file imports."""
    parts = [repr(simulator.parameters), source_digest(table)]
    if isinstance(source, str):
        parts.append(source_digest(Path(source.rpartition(":")[0])))
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def _population(study: Study, simulator: Simulator) -> list[dict[str, Any]]:
    rows = []
    held = by_parameter(dict(study.analysis.fixed), simulator.parameters)
    for group in study.design.groups:
        stated = by_parameter(dict(simulator.schedule.truths[group]), simulator.parameters)
        sources = (("--set", held), ("earlier fit", study.truths), ("design", stated))
        truths = simulator.truths(group, study.truths)
        rows += [
            {
                "design": study.design.name,
                "model": study.model.name,
                "group": group,
                "parameter": p.name,
                "location": float(truths[p.name].location),
                "spread": float(truths[p.name].spread),
                "link": p.link.name,
                "source": next((name for name, has in sources if p.name in has), "model"),
            }
            for p in simulator.parameters
            if not p.inert
        ]
    return rows

"""Draws as an xarray `DataTree` in ArviZ's schema."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from conation.inference.draws import subject_quantities
from conation.inference.estimate import Estimate
from conation.population import quantities

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

COHORT = "cohort"

_LEFT_OUT = {
    "unit": "subject",
    "description": (
        "The log probability of all of a subject's choices or responses given each draw of the "
        "group, with the subject's own parameters integrated out. LOO leaves out one subject."
    ),
}


def posterior_tree(estimates: Mapping[str, Estimate]) -> "DataTree":
    """The first model's groups are at the root. Each other's are in a child with its name."""
    from xarray import DataTree

    best, *_ = estimates
    nodes = {
        f"{'' if name == best else _safe(name)}/{group}": dataset
        for name, estimate in estimates.items()
        for group, dataset in _groups(name, estimate).items()
    }
    return DataTree.from_dict(nodes)


def cohort_of(tree: "DataTree", name: str) -> "DataTree":
    """A model's draws of the group vector, and the quantiles of its population."""
    own = tree if tree["posterior"].attrs["model"] == name else tree[_safe(name)]
    return own[COHORT]  # type: ignore[return-value]


def _groups(name: str, estimate: Estimate) -> dict[str, "Dataset"]:
    from xarray import Dataset

    population = estimate.likelihood.population
    draws = estimate.draws
    sample = ("chain", "draw")
    coords = {axis: np.arange(size) for axis, size in zip(sample, draws.group.shape, strict=False)}
    variables: dict[str, tuple[tuple[str, ...], np.ndarray]] = {
        _safe(key): ((*sample, "subject"), values)
        for key, values in subject_quantities(population, draws.theta).items()
    }
    for (parameter, term), values in quantities.group_quantities(population, draws.group).items():
        variables[_safe(f"{parameter}.{term}")] = (sample, values)
    for (parameter, term, cell), values in quantities.spreads_by_group(
        population, draws.group
    ).items():
        variables[_safe(f"{parameter}.{term} | {cell}")] = (sample, values)
    for pair, values in quantities.correlations(population, draws.group).items():
        names = ", ".join(population.coordinates[index].name for index in pair)
        variables[_safe(f"correlation({names})")] = (sample, values)
    if population.has_careless:
        variables["careless.share"] = (sample, quantities.careless_share(population, draws.group))
    trials = estimate.likelihood.trials
    subjects = np.array(trials.subjects, object)
    attrs = {"model": name, "inference_library": "conation"}
    groups = {"posterior": Dataset(variables, coords | {"subject": subjects}, attrs)}
    # ArviZ cannot fit a tail to the constant likelihood of a subject with nothing to predict.
    scored = np.unique(trials.subject[estimate.likelihood.structure.model.scored(trials)])
    groups["log_likelihood"] = Dataset(
        {"behaviour": ((*sample, "subject"), estimate.subject_log_likelihood()[..., scored])},
        coords | {"subject": subjects[scored]},
        attrs | _LEFT_OUT,
    )
    groups[COHORT] = Dataset(
        {
            "group_vector": ((*sample, "entry"), draws.group),
            "quantiles": (
                ("coordinate", "share"),
                quantities.cohort_quantiles(population, draws.group),
            ),
        },
        coords | {"share": quantities.SHARES},
        {"description": "What `conation score` needs, on the link scale."},
    )
    if draws.statistics:
        statistics = {key: (sample, values) for key, values in draws.statistics.items()}
        groups["sample_stats"] = Dataset(statistics, coords)
    return groups


def _safe(name: str) -> str:
    """A slash would start a new group."""
    return name.replace("/", "∕")

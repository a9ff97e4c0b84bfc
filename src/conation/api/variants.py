"""The models of one comparison, each with all that the user said of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from typing_extensions import TypedDict

from conation.api.arguments import listed
from conation.api.models import Models, find_models
from conation.catalogue.builtin import find_model
from conation.catalogue.options import check_options, with_options
from conation.core.errors import InputError, listing, unknown
from conation.core.model import Model
from conation.population.formulas import split_formulas
from conation.population.priors import nest

_TAKEN = ("posterior", "log_likelihood", "sample_stats", "cohort")


class Variant(TypedDict, total=False):
    """How one labelled model differs from the others of a fit. A dictionary with these keys.

    Each adds to the fit's own setting of that name, and wins over it.

    Attributes:
        model: The model to vary. It may be left out if the fit names exactly one.
        formula: Such as `"kappa ~ group"`. `"kappa ~ 1"` takes a shared formula away.
        option: Its structure, such as `{"depth": 2}`.
        set: Parameters to hold at a value.
        prior: As for `fit`.
    """

    model: str | Model
    formula: str | Sequence[str]
    option: Mapping[str, Any]
    set: Mapping[str, float]
    prior: Mapping[str, Any]


@dataclass(frozen=True)
class Wishes:
    """What the user said of parameters, by name or family.

    Attributes:
        formulas: The right-hand side for each.
        priors: Each part's prior.
    """

    formulas: Mapping[str, str]
    priors: dict[str, dict[str, Any]]
    fixed: Mapping[str, float]

    @classmethod
    def of(cls, formula: Any, prior: Any, fixed: Any) -> "Wishes":
        return cls(split_formulas(listed(formula or ())), nest(prior or {}), dict(fixed or {}))

    @property
    def named(self) -> list[str]:
        return [*self.formulas, *self.priors, *self.fixed]

    def over(self, shared: "Wishes") -> "Wishes":
        """These, and whatever they leave open of the `shared` ones."""

        def overruled(name: str, others: Any) -> bool:
            return name in others or name.partition("[")[0] in others

        formulas = {
            name: terms
            for name, terms in shared.formulas.items()
            if not overruled(name, {*self.formulas, *self.fixed})
        }
        fixed = {
            name: value
            for name, value in shared.fixed.items()
            if not overruled(name, {*self.formulas, *self.fixed})
        }
        priors = {
            name: {**shared.priors.get(name, {}), **self.priors.get(name, {})}
            for name in {**shared.priors, **self.priors}
        }
        return Wishes({**formulas, **self.formulas}, priors, {**fixed, **self.fixed})


@dataclass(frozen=True)
class Candidate:
    """One model of a comparison, under its label.

    Attributes:
        base: The model's own name.
        option: The options that are its alone.
        own: What was said of its parameters alone.
    """

    model: Model
    base: str
    option: Mapping[str, Any]
    own: Wishes

    @classmethod
    def plain(cls, model: Model) -> "Candidate":
        return cls(model, model.name, {}, Wishes({}, {}, {}))

    def with_options(self, shared: Mapping[str, Any]) -> "Candidate":
        return replace(self, model=with_options(self.model, {**shared, **self.option}))


def candidates(
    model: Models, variant: Mapping[str, Variant], option: Mapping[str, Any]
) -> list[Candidate]:
    """The models that were named, and then their variants. Shared options are checked."""
    models = find_models(model, None) if listed(model) or not variant else []
    found = [Candidate.plain(each) for each in models]
    for label, changes in variant.items():
        found.append(_varied(str(label), changes, models))
    labels = [each.model.name.casefold() for each in found]
    if len(set(labels)) < len(labels):
        raise InputError("--variant: two models have one label. Give each variant its own.")
    check_options(option, [each.model for each in found])
    return found


def _varied(label: str, changes: Variant, models: Sequence[Model]) -> Candidate:
    place = f"--variant {label}"
    # The label names a group in posterior.nc, beside those of the best model.
    if not re.fullmatch(r"\w[\w +-]{0,39}", label) or label in _TAKEN:
        raise InputError(f"{place!r}: a label is up to 40 letters, digits, spaces, _, + or -.")
    if not isinstance(changes, Mapping):
        raise InputError(f'{place} is {changes!r:.60}. Give a table, such as {{"set": {{...}}}}.')
    for key in changes:
        if key not in Variant.__annotations__:
            raise unknown("setting", key, Variant.__annotations__, place)
    if "model" not in changes and len(models) != 1:
        raise InputError(
            f"{place}: say which model it varies, as in --variant {label}.model=NAME. "
            f"The fit names {listing(each.name for each in models)}."
        )
    base = find_model(changes["model"]) if "model" in changes else models[0]
    option = dict(changes.get("option") or {})
    check_options(option, [base], place)
    own = Wishes.of(changes.get("formula"), changes.get("prior"), changes.get("set"))
    return Candidate(replace(base, name=label), base.name, option, own)

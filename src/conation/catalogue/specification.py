"""A model as it was made for one table, frozen so that another table gets the very same one.

A model takes its codes, its scales, its priors and the coding of its formulas from the table in
hand. Left to that, one subject alone would get another model than they had in the cohort.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from conation.core.errors import InputError, listing
from conation.core.model import Model
from conation.core.parameters import LINKS, Link, Parameter, Prior, log_above, logit_above
from conation.core.recoding import codes_of, recoded
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.files.sittings import in_sittings
from conation.population.building import Hierarchy, assembled
from conation.population.population import Population
from conation.population.regression import regression_of


class Bound(NamedTuple):
    """A configured model, the table in its codes, and its parameters with their priors."""

    model: Model
    trials: Trials
    parameters: list[Parameter]


@dataclass(frozen=True)
class Specification:
    """All that a model took from the table or the design that it was made for, as plain data.

    `conation.specify` makes one, and a fit keeps one for each model in `fit.specification`. Give it
    to `fit` or `replay` as `specification`. It holds no code, and no subject's id or data.

    Attributes:
        label: What results call the model.
        model: The name of the model itself, which differs from `label` for a variant.
        structure: The fields of its learner and of each response rule, options included.
        codes: The cues, states, actions and outcomes, and the outcomes' worths.
        parameters: Each parameter's link, default and priors.
        fixed: The parameters that are held at a value.
        formulas: The right-hand side for each parameter that has one.
        codings: For each free parameter, the levels, origins and units of its terms.
        careless: Whether a subject may be careless.
        correlated: Whether parameters correlate across people.
        retest: The column of sittings, or "".
    """

    label: str
    model: str
    structure: list[dict[str, Any]]
    codes: dict[str, Any]
    parameters: dict[str, dict[str, Any]]
    fixed: dict[str, float]
    formulas: dict[str, str]
    codings: dict[str, dict[str, Any]]
    careless: bool
    correlated: bool
    retest: str

    def __repr__(self) -> str:
        formulas = [f"{name} ~ {terms}" for name, terms in self.formulas.items()]
        held = [f"{name} = {value:g}" for name, value in self.fixed.items()]
        lines = {"Free": list(self.codings), "Fixed": held, "Formulas": formulas}
        for kind in "cues", "states", "actions", "outcomes":
            lines[kind.capitalize()] = [name for name in self.codes[kind] if name]
        described = [f"{title}: {listing(names)}." for title, names in lines.items() if names]
        return "\n".join([f"Specification of {self.label}.", *described])

    def to_dict(self) -> dict[str, Any]:
        """Data that JSON can hold. `Specification(**data)` is the same specification again."""
        return asdict(self)

    def bind(self, model: Model, trials: Trials) -> Bound:
        """The model as it was configured, and a table in its codes. `model` supplies the code."""
        kinds = [type(part).__name__ for part in model.parts]
        if kinds != [part["class"] for part in self.structure]:
            raise InputError(
                f"The specification of {self.label} is of {self.model}, not of {model.name}. Give "
                "the model that it was made for."
            )
        learner, *responses = map(_restored, model.parts, self.structure)
        response = tuple(responses) if len(responses) > 1 else responses[0]
        model = replace(model, name=self.label, learner=learner, response=response)
        # Only a learner that plans, or has a κ for each outcome, tells outcomes apart.
        names_outcomes = bool(learner.plans) or any(n.startswith("kappa[") for n in self.parameters)
        if self.retest and not trials.retest:
            trials = in_sittings(trials, self.retest)
        trials = recoded(trials, self.codes, self.label, any_reward=not names_outcomes)
        model.configure(trials, list(self.parameters))  # For its checks of the table alone.
        parameters = model.parameters(trials)
        if [parameter.name for parameter in parameters] != list(self.parameters):
            raise InputError(
                f"{self.label} now has the parameters {listing(p.name for p in parameters)}, but "
                f"was specified with {listing(self.parameters)}. Use the code that it had then."
            )
        return Bound(model, trials, [_parameter(p, self.parameters[p.name]) for p in parameters])

    def population(self, bound: Bound) -> Population:
        """The population of a bound table's subjects, with the cohort's terms and priors."""
        model, trials, parameters = bound
        regressions = [
            regression_of(p, self.formulas.get(p.name), trials, coding=self.codings[p.name])
            for p in parameters
            if p.name in self.codings
        ]
        hierarchy = Hierarchy(self.careless, self.correlated)
        return assembled(model, regressions, dict(self.fixed), trials, hierarchy)


def specification_of(
    bound: Bound, base: str, population: Population, formulas: Mapping[str, str]
) -> Specification:
    """Freeze a model. `base` is its name before any label; `formulas` are by parameter."""
    codings = {each.parameter.name: each.coding for each in population.regressions}
    return Specification(
        label=bound.model.name,
        model=base,
        structure=[{"class": type(part).__name__, **_fields(part)} for part in bound.model.parts],
        codes=codes_of(bound.trials),
        parameters={parameter.name: _facts(parameter) for parameter in bound.parameters},
        fixed=dict(population.fixed),
        formulas={name: formulas[name] for name in codings if name in formulas},
        codings=codings,
        careless=population.has_careless,
        correlated=population.correlated,
        retest=bound.trials.retest,
    )


def specifications_in(run: Mapping[str, Any]) -> dict[str, Specification]:
    """Those in a fit's run.json, by label."""
    if any("specification" not in facts for facts in run["models"].values()):
        raise InputError(
            "That fit was made by conation 0.1.0, which kept no specification. Fit the cohort "
            "again with this version."
        )
    return {name: Specification(**facts["specification"]) for name, facts in run["models"].items()}


def _fields(part: Any) -> dict[str, Any]:
    """Those that are plain data. Any other, such as a function, belongs to the model's code."""
    found = {field.name: _plain(getattr(part, field.name)) for field in fields(part)}
    return {name: value for name, value in found.items() if value is not NotImplemented}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return _fields(value)
    if isinstance(value, tuple):
        items = [_plain(item) for item in value]
        return (
            NotImplemented
            if any(i is NotImplemented or isinstance(i, dict) for i in items)
            else items
        )
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else NotImplemented


def _restored(template: Any, stored: Any) -> Any:
    if isinstance(stored, dict):
        names = [field.name for field in fields(template) if field.name in stored]
        return replace(template, **{n: _restored(getattr(template, n), stored[n]) for n in names})
    return tuple(_restored(None, item) for item in stored) if isinstance(stored, list) else stored


def _facts(parameter: Parameter) -> dict[str, Any]:
    """What may have come from the table or from the user. The rest is the model's own wording."""
    link = parameter.link
    parts = {name: getattr(parameter, name) for name in ("location", "spread", "effect", "typical")}
    return {
        "link": link.name,
        # A link that keeps a parameter above some floor says so only by its limit.
        "floor": float(link.to_natural(np.array(-np.inf))) if link.name == "log" else 0.0,
        "lowest": float(link.lowest) if link.name.startswith("logit") else 0.0,
        "default": float(parameter.default),
        "state": parameter.state,
        **{name: part and _fields(part) for name, part in parts.items()},
    }


def _parameter(own: Parameter, facts: Mapping[str, Any]) -> Parameter:
    return replace(
        own,
        link=_link(own.link, facts),
        default=facts["default"],
        location=Prior(**facts["location"]),
        spread=Prior(**facts["spread"]),
        effect=facts["effect"] and Prior(**facts["effect"]),
        typical=facts["typical"] and Truth(**facts["typical"]),
    )


def _link(own: Link, facts: Mapping[str, Any]) -> Link:
    if facts["floor"]:
        return log_above(facts["floor"])
    if facts["lowest"]:
        return logit_above(facts["lowest"])
    return LINKS.get(facts["link"], own)

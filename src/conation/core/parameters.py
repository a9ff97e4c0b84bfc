"""Parameters, their links, and the priors on how they are spread over people.

Links and densities take NumPy or JAX arrays alike.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np

from conation.core.errors import InputError, unknown
from conation.core.schedule import Truth

Array = Any


def _logistic(x: Array) -> Array:
    xp = x.__array_namespace__()
    return 1 / (1 + xp.exp(-xp.clip(x, -300, 300)))


def _logit(p: Array) -> Array:
    return np.log(p) - np.log1p(-p)


# Bowling et al. 2009's approximation of the normal CDF, which Stan calls Phi_approx.
_CUBIC = 0.07056
_LINEAR = 1.5976


def _probit(p: Array) -> Array:
    radius = 2 * math.sqrt(_LINEAR / (3 * _CUBIC))
    return radius * np.sinh(np.arcsinh(3 * _logit(p) / (_LINEAR * radius)) / 3)


@dataclass(frozen=True)
class Link:
    """A map between a parameter's natural scale and the whole real line, its link scale.

    Attributes:
        name: As reports and `run.json` give it.
        to_natural: From the link scale, element by element. It takes NumPy and JAX arrays.
        from_natural: Its inverse, for NumPy arrays.
        lowest: The lower end of the natural scale.
        highest: The upper end.
    """

    name: str
    to_natural: Callable[[Array], Array] = field(repr=False)
    from_natural: Callable[[Array], Array] = field(repr=False)
    lowest: float = -math.inf
    highest: float = math.inf


IDENTITY = Link("identity", lambda x: x, lambda x: x)
"""The link for a parameter that may be any number."""
LOG = Link("log", lambda x: x.__array_namespace__().exp(x), np.log, 0.0)
"""The link for a positive parameter."""
LOGIT = Link("logit", _logistic, _logit, 0.0, 1.0)
"""The link for a parameter from 0 to 1."""
PROBIT = Link("probit", lambda x: _logistic(_CUBIC * x**3 + _LINEAR * x), _probit, 0.0, 1.0)
"""Another link from 0 to 1: Stan's `Phi_approx` (Bowling et al. 2009)."""
LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT)}


@cache
def logit_above(lowest: float) -> Link:
    """The logit of how far a probability lies from `lowest` towards 1."""
    return Link(
        f"logit above {lowest:.3g}",
        lambda x: lowest + (1 - lowest) * _logistic(x),
        lambda p: _logit((p - lowest) / (1 - lowest)),
        lowest,
        1.0,
    )


@cache
def log_above(floor: float) -> Link:
    """The log link, for a parameter that a fit must keep away from zero."""
    return Link("log", lambda x: floor + LOG.to_natural(x), lambda y: np.log(y - floor), 0.0)


@dataclass(frozen=True)
class Prior:
    """A prior on the link scale, for a `Parameter` or for the `prior` of `fit`.

    `Prior(-3, 1)` is `"normal(-3, 1)"`. For a spread it is folded at zero, so there
    `Prior(0, 0.5)` is `"halfnormal(0.5)"`.

    Attributes:
        centre: The mean of a normal, or the median of a Cauchy. For a spread, 0.
        scale: The standard deviation of a normal, or the scale of a Cauchy. Above 0.
        family: `"normal"` or `"cauchy"`.
    """

    centre: float
    scale: float
    family: Literal["normal", "cauchy"] = "normal"


@dataclass(frozen=True)
class Parameter:
    """One of a model's parameters.

    Attributes:
        name: A word, with its qualifiers in brackets if it is one of a family: `kappa[sated:food]`.
        link: Sets the range, and the scale on which people are normally distributed.
        default: The value when none is given, on the natural scale.
        location: The prior on the typical subject.
        spread: The prior on the standard deviation between subjects.
        effect: The prior on each term of a formula; by default, normal with the location's scale.
        typical: The population that simulations draw from; by default, around `default`.
        symbol: As figures and reports write it, such as κ.
        about: What it means, in a few words.
        positive: Zero itself is not a valid value.
        state: The only state in which the parameter acts, if there is one.
        inert: Why the table cannot inform the parameter; a fit then holds it at `default`.
        refusal: Why a fit cannot go on while the parameter is free.
        anchors: Parameters that lift the refusal if any of them is fixed.
    """

    name: str
    link: Link
    default: float
    location: Prior = Prior(0.0, 1.5)
    spread: Prior = Prior(0.0, 1.0)
    effect: Prior | None = None
    typical: Truth | None = None
    symbol: str = ""
    about: str = ""
    positive: bool = False
    state: str | None = None
    inert: str | None = None
    refusal: str | None = None
    anchors: tuple[str, ...] = ()

    @property
    def family(self) -> str:
        return self.name.partition("[")[0]

    @property
    def population(self) -> Truth:
        return self.typical or Truth(self.default, self.spread.scale / 2)

    @property
    def range(self) -> str:
        if self.link.highest < math.inf:
            return f"from {self.link.lowest:.3g} to 1"
        if self.link.lowest > -math.inf:
            return "above 0" if self.positive else "0 or more"
        return "any number"

    def allows(self, values: Array) -> np.ndarray:
        inside = np.isfinite(values) & (values >= self.link.lowest) & (values <= self.link.highest)
        return inside & ((values > 0) | (not self.positive))

    def checked(self, value: object, place: str) -> float:
        """`value` as a number in the parameter's range."""
        try:
            number = float(str(value))
        except ValueError:
            raise InputError(f"{place}: {self.name} is {value!r}. Give a number.") from None
        if not self.allows(number):
            raise InputError(f"{place}: {self.name} is {value}, but must be {self.range}.")
        return number


LEARNING_RATE = Parameter(
    "learning_rate",
    LOGIT,
    0.2,
    Prior(-1.0, 1.5),
    typical=Truth(0.2, 0.6),
    symbol="α",
    about="the share of each prediction error that is learned",
)


def matching(name: str, parameters: Iterable[Parameter]) -> list[Parameter]:
    """The parameter with this name, or all those of the family with this name."""
    exact = [parameter for parameter in parameters if parameter.name == name]
    return exact or [parameter for parameter in parameters if parameter.family == name]


def check_names(names: Iterable[str], parameters: list[Parameter], place: str) -> None:
    """Refuse a name that is neither a parameter's nor a family's."""
    for name in names:
        if not matching(name, parameters):
            raise unknown("parameter", name, dict.fromkeys(p.name for p in parameters), place)


def by_parameter(given: dict[str, Any], parameters: list[Parameter]) -> dict[str, Any]:
    """Settings by name or family, handed out to each parameter. A full name wins over a family."""
    families_first = sorted(given, key=lambda name: "[" in name)
    return {p.name: given[name] for name in families_first for p in matching(name, parameters)}

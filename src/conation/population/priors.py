"""Priors that users state, as text such as `lapse.spread = "halfnormal(0.2)"` or as objects."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from conation.core.errors import InputError, unknown
from conation.core.parameters import LINKS, Link, Parameter, Prior

_PARTS = ("link", "location", "spread", "effect")
_CALL = re.compile(r"(half)?[-_ ]?(normal|cauchy)\s*\(([^()]*)\)")


def nest(given: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Text by parameter and then by part, whether given so or as PARAMETER.PART."""
    nested: dict[str, dict[str, str]] = {}
    for key, value in priors_as_text(given).items():
        name, _, part = (key, "", "") if isinstance(value, Mapping) else key.rpartition(".")
        if not name or "]" in part:
            raise InputError(
                f"--prior {key}: say which part of the prior, as in "
                f'--prior "{key}.location=normal(0, 1)". The parts are {", ".join(_PARTS)}.'
            )
        nested.setdefault(name, {}).update({part: value} if part else value)
    return nested


def priors_as_text(given: Mapping[str, Any]) -> dict[str, Any]:
    """The same mapping, with each `Prior` and `Link` as the text that means exactly the same."""
    return {
        key: {part: _text(each, f"{key}.{part}") for part, each in value.items()}
        if isinstance(value, Mapping)
        else _text(value, key)
        for key, value in given.items()
    }


def with_priors(parameters: list[Parameter], given: dict[str, dict[str, str]]) -> list[Parameter]:
    """Part by part, a full name wins over a family."""
    return [_changed(p, given.get(p.family, {}) | given.get(p.name, {})) for p in parameters]


def describe_prior(prior: Prior, half: bool = False) -> str:
    if half:
        return f"half{prior.family}({prior.scale:.3g})"
    return f"{prior.family}({prior.centre:.3g}, {prior.scale:.3g})"


def _text(value: object, key: str) -> str:
    if isinstance(value, Link):
        if value not in LINKS.values():
            raise InputError(
                f"--prior {key}: give conation.IDENTITY, LOG, LOGIT or PROBIT. A link of your "
                "own belongs in the model's Parameter."
            )
        return value.name
    if not isinstance(value, Prior):
        return str(value)
    if not key.endswith(".spread"):
        return f"{value.family}({_digits(value.centre)}, {_digits(value.scale)})"
    if value.centre != 0:
        raise InputError(
            f"--prior {key} is {value}, but the prior on a spread is folded at zero. "
            "Give it a centre of 0."
        )
    return f"half{value.family}({_digits(value.scale)})"


def _digits(number: object) -> str:
    """Every digit, so that the text gives the same number back."""
    return str(number).removesuffix(".0")


def _changed(parameter: Parameter, parts: dict[str, str]) -> Parameter:
    place = f"--prior {parameter.name}"
    changes: dict[str, Any] = {}
    for part, text in parts.items():
        if part not in _PARTS:
            raise unknown("part", part, _PARTS, place)
        if part != "link":
            changes[part] = _parsed(str(text), part == "spread", f"{place}.{part}")
    if "link" in parts:
        old = parameter.link
        valid = [
            n for n, new in LINKS.items() if old.lowest <= new.lowest and new.highest <= old.highest
        ]
        if parts["link"] not in valid:
            raise unknown("link for this range", str(parts["link"]), valid, place)
        if not {"location", "spread"} <= parts.keys():
            raise InputError(
                f"{place}: a new link is a new scale. Give its location and spread too."
            )
        changes["link"] = LINKS[parts["link"]]
    return replace(parameter, **changes)


def _parsed(text: str, half: bool, place: str) -> Prior:
    call = _CALL.fullmatch(text.strip().casefold())
    try:
        numbers = [float(number) for number in call[3].split(",")] if call else []
    except ValueError:
        numbers = []
    shaped = call and bool(call[1]) == half and len(numbers) == 2 - half
    if not (call and shaped and all(map(math.isfinite, numbers)) and numbers[-1] > 0):
        forms = (
            "halfnormal(SCALE) or halfcauchy(SCALE)"
            if half
            else "normal(MEAN, SD) or cauchy(CENTRE, SCALE)"
        )
        raise InputError(f"{place} is {text!r}. Write {forms}, with a scale above zero.")
    return Prior(
        0.0 if half else numbers[0], numbers[-1], "cauchy" if call[2] == "cauchy" else "normal"
    )

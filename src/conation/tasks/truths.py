"""The parameters that a design sets: κ from its states, and the rest by name."""

import re
from collections.abc import Mapping
from math import exp, log

from conation.core.errors import InputError
from conation.core.schedule import Truth
from conation.tasks.reading import check_known
from conation.tasks.schema import EVERY_OUTCOME, NAME, DesignFile, State, Varying

_PARAMETER = re.compile(rf"(?P<stem>[a-z][a-z0-9_]*)(?:\[(?P<index>{NAME}(?::{NAME})?)\])?")
_LARGEST_LOG_KAPPA = 100


def build_truths(file: DesignFile, group: str) -> dict[str, Truth]:
    """A group's parameters: its own override the design's, which override the states'."""
    truths: dict[str, Truth] = {}
    for name, state in file.states.items():
        _check_state(file, name, state)
        if name != file.reference_state:
            truths |= _of_state(file, name, state)
    _override(truths, file, file.parameters, "parameters")
    _override(truths, file, file.group_sections[group].parameters, f"groups.{group}.parameters")
    return truths


def _truth(value: Varying) -> Truth:
    return Truth(value.location, value.spread)


def _check_state(file: DesignFile, name: str, state: State) -> None:
    place = f"states.{name}"
    if name == file.reference_state and state != State():
        raise InputError(
            f"{place}: κ is 1 in the reference state, and worths are those of `outcomes`."
            " Leave this table empty, or set another `reference_state`."
        )
    if name != file.reference_state and name.casefold() == file.reference_state.casefold():
        raise InputError(f"{place}: this differs only by case from {file.reference_state!r}.")
    if list(state.kappa) != [EVERY_OUTCOME]:
        check_known("outcome", state.kappa, file.outcomes, f"{place}.kappa")
    check_known("outcome", state.worths, file.outcomes, f"{place}.worths")
    if state.worths and not state.hedonic:
        raise InputError(f"{place}.worths: only a hedonic state has these. Add `hedonic = true`.")
    for value in state.kappa.values():
        if value.location <= 0:
            raise InputError(
                f"{place}.kappa: found {value.location:g}. κ must be above 0; below 1 it lowers"
                " wanting."
            )
    for key, share in (("spillover", state.spillover), ("discount", state.discount)):
        if share and not 0 <= share.location <= 1:
            raise InputError(f"{place}.{key}: found {share.location:g}. Give 0 to 1.")
    if state.spillover and (not state.kappa or EVERY_OUTCOME in state.kappa):
        raise InputError(
            f"{place}.spillover: this needs κ for named outcomes, as in `kappa = {{ salt = 5 }}`."
        )


def _of_state(file: DesignFile, name: str, state: State) -> dict[str, Truth]:
    own = {"discount": state.discount, "shift": state.shift}
    truths = {f"{family}[{name}]": _truth(value) for family, value in own.items() if value}
    if EVERY_OUTCOME in state.kappa:
        return {f"kappa[{name}]": _truth(state.kappa[EVERY_OUTCOME])} | truths
    spilt = Truth(1.0)
    if state.spillover:
        reaching = state.spillover.location * sum(log(k.location) for k in state.kappa.values())
        if abs(reaching) > _LARGEST_LOG_KAPPA:
            raise InputError(f"states.{name}.spillover: log κ would be {reaching:.0f}. Lower it.")
        spilt = Truth(exp(reaching), state.spillover.spread)
    return {
        f"kappa[{name}:{outcome}]": _truth(state.kappa[outcome])
        if outcome in state.kappa
        else spilt
        for outcome in file.outcomes
    } | truths


def _override(
    truths: dict[str, Truth], file: DesignFile, values: Mapping[str, Varying], place: str
) -> None:
    # A state's shared κ comes first, so that a clash is found whatever the order of the keys.
    for name in sorted(values, key=lambda name: (":" in name, "[" in name)):
        match = _PARAMETER.fullmatch(name)
        if not match:
            raise InputError(
                f"{place}: {name[:60]!r} cannot be a parameter."
                ' Write names such as learning_rate, or "kappa[STATE:OUTCOME]" in quotes.'
            )
        by_state = ("kappa", "discount") if ":" in name else ("kappa", "discount", "shift")
        if match["stem"] in by_state and match["index"]:
            state, _, outcome = match["index"].partition(":")
            check_known("state", [state], file.state_names[1:], f"{place}.{name}")
            if outcome:
                check_known("outcome", [outcome], file.outcomes, f"{place}.{name}")
            if outcome and f"kappa[{state}]" in truths:
                raise InputError(
                    f"{place}.{name}: all outcomes share one κ in this state. Set kappa[{state}]."
                )
            if name == f"kappa[{state}]":
                for each in file.outcomes:
                    truths.pop(f"kappa[{state}:{each}]", None)
        if name == "kappa":
            truths.update({own: _truth(values[name]) for own in truths if own.startswith("kappa[")})
        truths[name] = _truth(values[name])

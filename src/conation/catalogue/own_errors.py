"""Users' own models, wrapped so that a mistake in one gets a plain message."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, fields
from functools import cache, wraps
from typing import Any, TypeVar

import jax
import numpy as np

from conation.core.errors import InputError, listing, unknown
from conation.core.model import Learner, Model, Part, Response
from conation.core.parameters import Parameter
from conation.core.trials import Trials
from conation.core.users_code import users_code

Guarded = TypeVar("Guarded", bound=Part)

_SCOPES = ("subject", "environment", "cue")
_METHODS = (
    *("for_fitting", "configure", "parameters", "unmeasured", "annotate", "prepare"),
    *("init", "enter", "evaluate", "update", "plan", "distribution"),
)


@dataclass(frozen=True)
class _Own(Model):
    def parameters(self, trials: Trials) -> list[Parameter]:
        parameters = super().parameters(trials)
        for name, count in Counter(parameter.name for parameter in parameters).items():
            if count > 1:
                raise InputError(
                    f"{self.name} has two parameters called {name}. The response rule brings its "
                    "own, so remove or rename the learner's."
                )
        for parameter in parameters:
            parameter.checked(parameter.default, f"{self.name}'s default")
        return parameters


def with_plain_errors(model: Model) -> Model:
    """The same model. If it has code of the user's, its errors now name the line and a remedy."""
    for part, kind in (model.learner, Learner), *((rule, Response) for rule in model.responses):
        if not isinstance(part, kind):
            raise InputError(
                f"{model.name} has {part!r} where a {kind.__name__} belongs. Write "
                "Model(NAME, MyLearner(), Softmax()), with the brackets, in that order."
            )
        # Compiled code is looked up by the fields, so anything else would be silently ignored.
        if loose := vars(part).keys() - {field.name for field in fields(part)}:
            raise InputError(
                f"{type(part).__name__} sets {listing(sorted(loose))} in `__init__`. Decorate the "
                "class with @dataclass(frozen=True), and declare each as a field."
            )
    if model.learner.scope not in _SCOPES:
        raise unknown("scope", model.learner.scope, _SCOPES, model.name)
    columns = [rule.observes for rule in model.responses]
    if not 0 < len(columns) == len(set(columns)):
        raise InputError(
            f"{model.name} has response rules for {listing(columns)}. Give it one for each column."
        )
    if isinstance(model, _Own):
        return model
    own = _Own(model.name, model.learner, model.response, model.about, model.sources)
    return (
        own.with_parts(_with_guards) if any(_files(type(part)) for part in model.parts) else model
    )


def _files(kind: type) -> list[str]:
    """Those that hold the user's own methods."""
    return [
        method.__code__.co_filename
        for name in _METHODS
        if inspect.isfunction(method := getattr(kind, name, None))
        and not method.__module__.startswith("conation.")
    ]


def _with_guards(part: Guarded) -> Guarded:
    part = copy(part)
    object.__setattr__(part, "__class__", _subclass(type(part)))  # type: ignore[arg-type]
    return part


@cache
def _subclass(kind: type) -> type:
    methods = {name: _guarded(kind, name) for name in _METHODS if hasattr(kind, name)}
    return type(kind.__name__, (kind,), methods)


def _guarded(kind: type, name: str) -> Callable[..., Any]:
    method = getattr(kind, name)
    place = f"{kind.__name__}.{name}"
    roles = inspect.signature(getattr(Learner, name, Response.distribution)).parameters

    @wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        with users_code(_files(kind), place):
            result = method(*arguments, **named)
        if expected := _unmet(name, result, dict(zip(roles, arguments, strict=False)) | named):
            raise InputError(f"{place} must return {expected}.")
        return result

    return call


def _unmet(method: str, result: Any, given: Mapping[str, Any]) -> str:
    """What a method should have returned, if it did not; these would fail far from their cause."""
    if method == "parameters":
        listed = isinstance(result, list | tuple) and all(isinstance(p, Parameter) for p in result)
        return "" if listed else "a list of Parameter"
    if method in ("evaluate", "annotate", "prepare") and not isinstance(result, dict):
        return "a dict"
    if method == "update":
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            return "the new memory and a dict of signals, which may be empty: `return memory, {}`"
        before = _shapes(given["memory"])
        after = _shapes(result[0])
        if before != after:
            return f"a memory shaped as `init` made it, {before}, not {after}"
    if result is None:
        return "a result"
    return _misshapen(method, result, given) if method in ("init", "evaluate", "update") else ""


def _misshapen(method: str, result: Any, given: Mapping[str, Any]) -> str:
    lanes = {
        1,
        *(size for leaf in jax.tree.leaves(given["values"]) for size in np.shape(leaf)[-1:]),
    }
    for shape in map(np.shape, jax.tree.leaves(result)):
        if shape and shape[-1] not in lanes:
            return f"arrays with a last axis of lanes, such as {(*shape, 1)}, not {shape}"
    signals = {} if method == "init" else result if method == "evaluate" else result[1]
    for name, signal in signals.items():
        if np.shape(signal)[:-1] not in ((), (len(given["situation"].available),)):
            return f"signals shaped (lanes) or (actions, lanes); {name} is {_shapes(signal)}"
    return ""


def _shapes(memory: Any) -> Any:
    """Less the axis of lanes, which broadcasts."""
    return jax.tree.map(
        lambda leaf: f"({', '.join([*map(str, np.shape(leaf)[:-1]), 'lanes'])})", memory
    )

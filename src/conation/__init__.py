"""Measure wanting (κ) and perceived control (χ) from behaviour and neural recordings."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that importing the package, and `conation --help`, stay quick.
_HOMES = {
    "ConvergenceWarning": "core.errors",
    "Fit": "api.result",
    "InputError": "core.errors",
    "SaveError": "files.unsaved",
    "demo": "studies.demo",
    "designs": "api.listing",
    "fit": "api.fit",
    "check_model": "api.contract",
    **dict.fromkeys(("Learner", "Model", "Response", "option"), "core.model"),
    **dict.fromkeys(("Parameter", "Prior"), "core.parameters"),
    **dict.fromkeys(("IDENTITY", "LOG", "LOGIT", "PROBIT"), "core.parameters"),
    "Bernoulli": "families.binary",
    "Normal": "families.normal",
    **dict.fromkeys(("Choice", "Softmax"), "responses.softmax"),
    **dict.fromkeys(("Measurement", "Vigour"), "responses.measurement"),
    **dict.fromkeys(("Feedback", "Task", "Trial"), "core.task"),
    "Specification": "catalogue.specification",
    "Variant": "api.variants",
    "specify": "api.specify",
    "GoOrNot": "rivals.gonogo",
    "Truth": "core.schedule",
    "load": "api.load",
    "models": "catalogue.listing",
    "read_trials": "api.reading",
    "Trials": "core.trials",
    "replay": "api.replay",
    "reproduce": "studies.reproduce",
    "simulate": "api.simulate",
    "profile": "api.profile",
    "recover": "studies.power_analysis.recovery",
    "power": "studies.power_analysis.power",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'conation' has no attribute {name!r}")
    return getattr(import_module(f"conation.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

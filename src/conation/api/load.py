"""`conation.load`: reopen a folder of results."""

from typing import Any

from conation.api.result import Fit
from conation.files.results import read_results
from conation.files.sources import FilePath


def load(out: FilePath) -> Any:
    """What the command that wrote this folder gives in Python.

    That is a `Fit` for `fit`, a `Profile` for `profile`, and the table of trials for `simulate`
    and `replay`. For any other command it is an object with `tables`, `run` and `posterior_path`.
    """
    results = read_results(out)
    match results.run.get("command"):
        case "fit":
            return Fit.from_results(results)
        case "profile":
            from conation.neural import Profile

            return Profile.from_results(results)
        case "simulate" | "replay":
            return results.tables["trials"]
    return results

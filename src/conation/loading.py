"""`conation.load`: reopen a folder of results."""

from typing import Any

import conation
from conation.files.results import read_results
from conation.files.sources import FilePath

# By name, so that opening one kind of folder does not import what the others need.
_RESULTS = {
    "fit": "Fit",
    "score": "Scores",
    "profile": "ProfileResult",
    "recover": "Recovery",
    "power": "Power",
    "demo": "Demo",
    "reproduce": "Reproduction",
}


def load(out: FilePath) -> Any:
    """Reopen the results that a command, or a function that was given `out`, wrote.

    Args:
        out: The folder.

    Returns:
        The table of trials for `simulate` and `replay`. Otherwise a `Fit`, `Scores`,
        `ProfileResult`,
        `Recovery`, `Power`, `Demo` or `Reproduction`.

    Raises:
        InputError: The folder holds no results, or one of its tables cannot be read.
    """
    results = read_results(out)
    command = results.run.get("command")
    if command in ("simulate", "replay"):
        return results.tables["trials"]
    if command in _RESULTS:
        return getattr(conation, _RESULTS[command]).from_results(results)
    return results

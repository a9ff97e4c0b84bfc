"""An error in a user's own model or task, as a message with its line and its usual remedy."""

import re
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from conation.core.errors import InputError

_REMEDIES = {
    "TracerBool|Concretization|truth value": (
        "Arrays hold many subjects at once, so use jnp.where in place of `if`, and jax.numpy in "
        "place of math, min and max."
    ),
    "TracerArray": "Use jax.numpy in place of numpy.",
    "KeyError": (
        "`values` holds what `parameters` declares, and `signals` what `evaluate` returns. Softmax "
        "needs the signal q, GoOrNot needs drive, and Vigour needs wanting."
    ),
    "NotImplementedError": "Write that method.",
}
"""By a pattern in the error's name or first line."""


@contextmanager
def users_code(files: Collection[str], place: str) -> Iterator[None]:
    """Run code from the user's `files`. `place` is named if none of their lines is to blame."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
        if frames:
            place = f"{frames[-1].filename}, line {frames[-1].lineno}"
        problem = ": ".join([type(error).__name__, *str(error).splitlines()[:1]]).rstrip(".")
        remedies = (text for pattern, text in _REMEDIES.items() if re.search(pattern, problem))
        raise InputError(f"{place}: {problem}. {next(remedies, 'Correct that code.')}") from error

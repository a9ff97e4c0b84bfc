"""The error and the warning that users are meant to see."""

import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


class InputError(ValueError):
    """Bad input. The message gives the place, the value and the remedy; the command exits 2."""


class ConvergenceWarning(UserWarning):
    """A fit did not converge. Its results are kept; the command exits 3."""


def counted(count: int, noun: str) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object]) -> str:
    """Names joined by commas, cut short when there are many."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more if texts else "none"


def flag(name: str, value: str) -> str:
    """A setting as it is typed in a terminal, in quotes if it needs them."""
    if re.fullmatch(r"[\w=.,:/+-]*\w", value):
        return f"--{name} {value}"
    # Inside double quotes, a POSIX shell would run what backticks or a dollar sign hold.
    return f"--{name} " + (shlex.quote(value) if set(value) & set('`$"\\!') else f'"{value}"')


def unknown(kind: str, name: str, valid: Iterable[str], place: str = "") -> InputError:
    """The error for a name that is not one of `valid`, with the nearest one that is."""
    names = list(valid)
    folded = {option.casefold(): option for option in names}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    start = f"{place}: unknown" if place else "Unknown"
    return InputError(f"{start} {kind} {name!r}.{hint} Choose from: {listing(names)}.")

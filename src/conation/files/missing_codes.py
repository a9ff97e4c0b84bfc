"""Numbers such as 999 and −1, which may stand for "not recorded" and not for an amount."""

import numpy as np
import pandas as pd

from conation.core.errors import flag
from conation.files.sheets import folded, quoted
from conation.files.tables import Table

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_DECIMALS = [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_REPEATS = [666, 777, 888, 6666, 7777, 8888]
_LARGE = [sign * code for code in _NINES + _DECIMALS + _REPEATS for sign in (1, -1)]
_LARGE += [-66, -77, -88, -1000, -10000]
_SMALL = [9, -9, -8, -7, -2, -1]
_AGAIN_AND_AGAIN = 5


def amounts(table: Table, header: str) -> np.ndarray:
    """A column of rewards or the like, in which −1 and 9 are ordinary."""
    values = table.numbers(header)
    refuse_codes(table, header, values, small=False)
    return values


def measurements(table: Table, header: str) -> np.ndarray:
    """A column of responses, durations or scores."""
    values = table.numbers(header)
    refuse_codes(table, header, values)
    return values


def refuse_codes(table: Table, header: str, values: np.ndarray, small: bool = True) -> None:
    """Ask about a customary code that lies apart from the column's other values."""
    found = [
        code for code in codes_among(values, small) if not table.marks.accepts(header, _text(code))
    ]
    if found:
        others = np.setdiff1d(values[~np.isnan(values)], found)
        span = " to ".join(dict.fromkeys(map(_text, others[[0, -1]])))
        doubt = (
            f"The other values are {span}, so it looks like a code. If it means not recorded, give "
            f"{_setting(table, header, found)}."
        )
        table.question(np.isin(values, found), header, doubt, _text(found[0]) * (len(found) == 1))


def _setting(table: Table, header: str, codes: list[float]) -> str:
    """What to say of codes that mean "not recorded". A row cannot do without its keys."""
    if folded(header) in table.marks.keys:
        return flag("drop", f"{quoted(header)} in [{', '.join(map(_text, codes))}]")
    # A small code, or one that is a real value elsewhere, is safest declared for its column.
    names = [_text(code) if abs(code) > 99 else f"{header}={_text(code)}" for code in codes]
    return " ".join(flag("missing", name) for name in names)


def refuse_repeated_codes(table: Table, header: str, sessions: pd.DataFrame) -> None:
    """Ask about a code among times on a session's clock, where no two trials share a real time."""
    times = table.numbers(header)
    coded = np.isin(times, _LARGE) & (times > 0)
    for code in np.unique(times[coded & sessions.assign(time=times).duplicated().to_numpy()]):
        if not table.marks.accepts(header, _text(code)):
            doubt = (
                "Other trials of the session have the same time, so it looks like a code. If it "
                f"means no event, give {flag('missing', _text(code))}."
            )
            table.question(times == code, header, doubt, _text(code))


def codes_among(values: np.ndarray, small: bool = True) -> list[float]:
    """The customary codes that lie apart from the other values; `small` includes −1 and 9."""
    codes = _LARGE + _SMALL if small else _LARGE
    # A code that lies apart is at one end, which is quick to rule out.
    if np.fmin.reduce(values) not in codes and np.fmax.reduce(values) not in codes:
        return []
    return _apart(*np.unique(values[~np.isnan(values)], return_counts=True), codes)


def _apart(seen: np.ndarray, counts: np.ndarray, codes: list[float]) -> list[float]:
    """Those of the sorted, distinct values that are codes, and do not continue the others."""
    suspects = sorted(seen[np.isin(seen, codes)], key=abs)
    others = seen[~np.isin(seen, codes)].tolist() or [suspects.pop(0)]
    low = min(others)
    high = max(others)
    found = []
    for code in suspects:
        gap = max(low - code, code - high)
        if code == -high:  # A loss as large as the greatest gain is no code.
            apart = False
        elif abs(code) > 9:
            apart = code < 0 <= low or gap > max((high - low) / 2, abs(code) / 4)
        elif code > 0:
            # Counts thin out, so they do not skip 8 and then reach 9 again and again.
            scale = len(others) > 2 and (np.diff(others) == 1).all()
            skips = scale and gap > 1 and counts[seen == code][0] >= _AGAIN_AND_AGAIN
            apart = skips or gap > 3 * (high - low) > 0
        else:
            # The one small negative number on a scale that has none.
            apart = ((seen < 0) & (seen >= -9)).sum() == 1 and 0 <= low < high
        if apart:
            found.append(float(code))
        else:
            low = min(low, code)
            high = max(high, code)
    return found


def _text(number: float) -> str:
    return f"{number:.10g}"

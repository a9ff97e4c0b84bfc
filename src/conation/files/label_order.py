"""What labels such as `day2` and `28-01-2024` say of their order in time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

DATE_ORDERS = ("ymd", "dmy", "mdy")

SESSION_WORDS = "day|session|sess|ses|visit|week|wave|run|block|phase"
"""The words that a session's number may follow, as a regular expression."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(  # A number beside a colon belongs to the time of day.
    rf"(?<!\d)(?<!\d:)(\d{{1,4}}|{_MONTH})[-/. _]+(\d{{1,2}}|{_MONTH})[-/., _]+(\d{{1,4}})(?!:?\d)"
)
_DIGITS = re.compile(r"(?<![\d.])(\d{5,8})(?![\d.])")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")
_NOT_A_TIME = re.compile(r"\d\s*([mµμun]?g|[mµμu]l|%|hz)(?![a-z])|\d[-/._ ]\d|^\d+[-/. ]?" + _MONTH)
"""A dose; or part of a date, whose first number need not be the one that counts most."""

_COUNTED = re.compile(rf"\D*(?=\d+_\D*$)|\D*(?<![a-z])({SESSION_WORDS})[-_ ]*(?=\d+\D*$)")
"""The start of a label whose one number counts sessions, so that words after it only describe."""


class LabelOrder(NamedTuple):
    """One way to order labels. Two can be compared only if they have the same `series`."""

    series: np.ndarray
    rank: np.ndarray


def label_orders(names: Sequence[str], dates: bool = True) -> dict[str, LabelOrder]:
    """Each way to read the labels as dates, or if there is none, the order of their numbers."""
    texts = [name.casefold() for name in names]
    same = np.zeros(len(names), dtype=int)
    ways = {order: keys for order in DATE_ORDERS if dates and (keys := _dates(texts, order))}
    if ways:
        return {order: LabelOrder(same, _ranks(keys)) for order, keys in ways.items()}
    if all(map(_NUMBER.fullmatch, texts)):
        return {"labels": LabelOrder(same, natural_ranks(texts))}
    series = _ranks([_series(text) for text in texts])
    return {"labels": LabelOrder(series, _ranks([_numbers(text) for text in texts]))}


def natural_ranks(names: Sequence[str]) -> np.ndarray:
    """Each label's place when words are compared as text and numbers by their size."""
    from natsort import natsort_key

    texts = [name.casefold() for name in names]
    key = float if all(map(_NUMBER.fullmatch, texts)) else natsort_key
    return _ranks([key(text) for text in texts])


def _series(text: str) -> str:
    """What labels must share for their numbers to order them.

    That is all their words, since one may be a unit or a month: `24h` is before `2wk`.
    """
    if _NOT_A_TIME.search(text):
        return f"\0{text}"
    if counted := _COUNTED.match(text):
        return re.sub(r"[ _]", "", counted[0]) + "#"
    return re.sub(r"[ _]", "", re.sub(r"\d+((st|nd|rd|th)(?![a-z]))?", "#", text))


def _numbers(text: str) -> list[int]:
    return [int(digits[:18]) for digits in re.findall(r"\d+", text)]


def _dates(texts: Sequence[str], order: str) -> list[tuple[Any, ...]] | None:
    """Each label's date and time of day, or None unless every label holds one in that order."""
    keys = []
    for text in texts:
        match = _DATE.search(text) or _DIGITS.search(text)
        date = match and _date(_fields(match, order), order)
        if not (match and date):
            return None
        keys.append((date, _time(text[match.end() :])))
    return keys


def _fields(match: re.Match[str], order: str) -> Sequence[str]:
    if match.re is _DATE:
        return match.groups()
    digits = match[1].zfill(len(match[1]) + len(match[1]) % 2)  # Spreadsheets drop a first zero.
    if order == "ymd":
        return digits[:-4], digits[-4:-2], digits[-2:]
    return digits[:2], digits[2:4], digits[4:]


def _date(fields: Sequence[str], order: str) -> datetime | None:
    codes = {"y": ("%Y", "%y"), "m": ("%m", "%b", "%B"), "d": ("%d",)}
    for form in product(*(codes[field] for field in order)):
        with suppress(ValueError):
            date = datetime.strptime(" ".join(fields), " ".join(form))
            if 1950 < date.year < 2100:
                return date
    return None


def _time(text: str) -> list[int]:
    numbers = _numbers(text)
    if numbers and (half := re.search(r"(?<![a-z])([ap])\.?m\b", text)):
        numbers[0] = numbers[0] % 12 + 12 * (half[1] == "p")
    return numbers


def _ranks(keys: Sequence[Any]) -> np.ndarray:
    """0 for the least key, 1 for the next, and so on."""
    ranks = np.zeros(len(keys), dtype=int)
    order = sorted(range(len(keys)), key=keys.__getitem__)
    for before, after in pairwise(order):
        ranks[after] = ranks[before] + (keys[after] != keys[before])
    return ranks

"""The short notation for trials (`20 tone > light > 50% food`) and for chances of outcomes."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction

from conation.core.errors import InputError, unknown
from conation.tasks import limits
from conation.tasks.reading import check_known
from conation.tasks.schema import NAME, NOTHING

_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_START = re.compile(r"(?:(?P<count>[0-9]{1,9}) )?(?P<probe>probe )?(?P<steps>.*)")
_STEP = re.compile(
    rf"(?P<cues>-|{NAME}(?: ?\+ ?{NAME})*)"
    rf"(?: ?\( ?(?P<duration>{_NUMBER}) ?s? ?\))?(?: ?\* ?(?P<times>[0-9]{{1,9}}))?"
)
_CHANCE = re.compile(rf"(?:(?P<percent>{_NUMBER}) ?% ?)?(?P<outcome>{NAME})")

Chances = tuple[tuple[str, float], ...]
"""Outcomes with probabilities that sum to one."""


@dataclass(frozen=True)
class Period:
    """One period of a trial, and what may follow it."""

    cues: tuple[str, ...]
    duration: float | None
    chances: Chances = ((NOTHING, 1.0),)


@dataclass(frozen=True)
class TrialType:
    """A sequence of steps, and how often it comes in one repeat of its phase."""

    count: int
    probe: bool
    steps: tuple[Period, ...]


def parse_chances(text: str, outcomes: Collection[str], place: str) -> Chances:
    """Read `80% food | shock`. Those without a percentage share the rest; failing that, nothing."""
    stated: dict[str, Fraction | None] = {}
    for part in _spaced(text).split("|"):
        match = _CHANCE.fullmatch(part.strip())
        if not match:
            raise InputError(
                f"{place}: cannot read the outcome {part.strip()[:60]!r}."
                " Write 'food', '50% food', '80% food | 20% shock' or 'nothing'."
            )
        outcome = match["outcome"]
        check_known("outcome", [outcome], [*outcomes, NOTHING], place)
        if outcome in stated:
            raise InputError(f"{place}: {outcome!r} comes twice in {text!r}. Give it once.")
        stated[outcome] = Fraction(match["percent"]) / 100 if match["percent"] else None
    rest = 1 - sum((chance for chance in stated.values() if chance), Fraction())
    sharing = sum(chance is None for chance in stated.values())
    if rest < 0 or (rest > 0 and not sharing and NOTHING in stated) or (sharing and not rest):
        raise InputError(
            f"{place}: the percentages in {text!r} add up to {float(100 - 100 * rest):g}. They"
            " should make 100, or leave some for 'nothing' or for outcomes without a percentage."
        )
    chances = {name: rest / sharing if p is None else p for name, p in stated.items()}
    if rest and not sharing:
        chances[NOTHING] = rest
    return tuple((name, float(chance)) for name, chance in chances.items() if chance)


def parse_trial(
    text: str, cues: Collection[str], outcomes: Collection[str], place: str
) -> TrialType:
    """Read `COUNT [probe] STEP > STEP > OUTCOME`; an outcome may follow any step."""
    start = _START.fullmatch(_spaced(text))
    assert start, "the pattern matches any one line"
    count = int(start["count"] or 1)
    if not count:
        raise InputError(f"{place}: {text!r} has a count of 0. Give 1 or more, or remove it.")
    steps: list[Period] = []
    after_step = False
    for part in map(str.strip, start["steps"].split(">")):
        is_outcome = part in outcomes or part == NOTHING or "%" in part or "|" in part
        if not is_outcome:
            steps += _parse_step(part, cues, outcomes, place)
        elif after_step:
            steps[-1] = replace(steps[-1], chances=parse_chances(part, outcomes, place))
        else:
            raise InputError(
                f"{place}: the outcome {part!r} follows no cue in {text!r}."
                f" Put a cue before it, or '-' for a period with no cue: '- > {part}'."
            )
        after_step = not is_outcome
        limits.check_size(len(steps), limits.STEPS, "steps", place, "Split the trial.")
    return TrialType(count, bool(start["probe"]), tuple(steps))


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _parse_step(
    text: str, cues: Collection[str], outcomes: Collection[str], place: str
) -> list[Period]:
    match = _STEP.fullmatch(text)
    if not match:
        raise InputError(
            f"{place}: cannot read the step {text[:60]!r}. A trial looks like '10 tone > 50% food':"
            " a count, a space, then steps such as 'tone', 'tone+light', 'tone(30)' or '-'."
        )
    names = [] if match["cues"] == "-" else [name.strip() for name in match["cues"].split("+")]
    for name in names:
        if name in outcomes:
            raise InputError(
                f"{place}: {name!r} is an outcome, but {text!r} uses it as a cue."
                " An outcome stands alone after '>', with no duration."
            )
        if name not in cues:
            raise unknown("cue or outcome", name[:60], [*cues, *outcomes], place)
    if len(set(names)) < len(names):
        raise InputError(f"{place}: the compound {text!r} repeats a cue. Give each once.")
    duration = float(match["duration"]) if match["duration"] else None
    times = int(match["times"] or 1)
    if duration == 0 or not times:
        raise InputError(f"{place}: {text!r} takes no time. Give a number above 0.")
    limits.check_size(times, limits.STEPS, "steps", place, "Split the trial.")
    return [Period(tuple(names), duration)] * times

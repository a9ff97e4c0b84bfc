"""The largest designs and studies that are accepted."""

from conation.core.errors import InputError

FILE_LENGTH = 100_000
LINE_LENGTH = 2_000
NAME_LENGTH = 40
NAMES = 64
"""Of each kind: cues, outcomes, actions, states, phases, groups, environments and factors."""
STEPS = 200
"""In one trial."""
ROOM = 12
"""Actions, and outcomes, in one environment."""
VERSIONS = 256
"""Of a counterbalanced design."""
KINDS_OF_ROW = 100_000
SUBJECTS = 100_000
SUBJECT_ROWS = 1_000_000
ROWS = 20_000_000
CHANCES = 50_000_000
"""Outcome probabilities over all the distinct rooms that a study draws."""


def check_size(size: int, limit: int, things: str, place: str, remedy: str) -> None:
    """Refuse a size that is past its limit."""
    if size > limit:
        raise InputError(f"{place}: {size:,} {things} is past the limit of {limit:,}. {remedy}")

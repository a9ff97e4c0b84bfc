"""The subject and the session that the names of files, or of sheets, stand for."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from conation.core.errors import InputError

_SESSION = re.compile(
    r"""(?<![a-z])(day|session|sess|ses|visit|week|wave|run|block)[-_ ]?\d+
      | (?<!\d)(\d{4}[-.]\d\d[-.]\d\d | \d\d[-.]\d\d[-.]\d{4})(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_GAPS = "-_ ."


def stem(file_name: str) -> str:
    """A file's name without its ending, or endings if it is gzipped."""
    return PurePath(file_name.removesuffix(".gz")).stem


def by_pattern(names: Sequence[str], pattern: str, source: str) -> list[dict[str, str]]:
    """What each name gives for the fields of a pattern such as `{subject}_{session}_*`."""
    parts = re.split(r"(\{\w+\}|\*)", pattern)
    fields = [part[1:-1] for part in parts[1::2] if part != "*"]
    if not fields or len(set(fields)) < len(fields) or len(parts) > 13 or "" in parts[2:-1:2]:
        raise InputError(
            f"--file-name {pattern!r}: give each column once in braces, and * for any other part, "
            'as in "{subject}_{session}_*". Use at most six, with some text between them.'
        )
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [".*" if part == "*" else "(.+?)" for part in parts[1::2]]
    expression = re.compile("".join(parts), re.IGNORECASE)
    found = []
    for name in names:
        match = expression.fullmatch(name)
        if match is None:
            raise InputError(
                f"{source}: the name {name!r} does not fit --file-name {pattern!r}. Write the "
                "pattern without the file's ending, with * for any part that does not matter."
            )
        found.append(dict(zip(fields, match.groups(), strict=True)))
    return found


def subjects_and_sessions(names: Sequence[str], source: str) -> list[dict[str, str]]:
    """For tables without a subject column: each is a subject, unless its name shows a session."""
    matches = [match for match in map(_SESSION.search, names) if match]
    if len(matches) == len(names):
        found = [_around(match) for match in matches]
        distinct = len({tuple(each.values()) for each in found}) == len(names)
        if distinct and all(each["subject"] for each in found):
            several = len({each["subject"] for each in found}) < len(names)
            return found if several else [{"subject": name} for name in names]
    elif not _share_a_start(names):
        return [{"subject": name} for name in names]
    raise InputError(
        f"{source}: the tables have no subject column, and their names ({', '.join(names[:3])}) "
        "could be several subjects, or the sessions of fewer. Say which, as in "
        '--file-name "{subject}_{session}", or --file-name "{subject}" if each is one subject.'
    )


def sessions(names: Sequence[str]) -> list[str]:
    """For tables that share subjects: the part of each name that is a session, or all of it."""
    matches = [match for match in map(_SESSION.search, names) if match]
    if len(matches) < len(names):
        return list(names)
    return [match.string[match.start() :] for match in matches]


def _around(session: re.Match[str]) -> dict[str, str]:
    before = session.string[: session.start()].strip(_GAPS)
    after = session.string[session.end() :].strip(_GAPS)
    return {"subject": before or after, "session": session[0]}


def _share_a_start(names: Sequence[str]) -> bool:
    """Whether a numbered id begins several names, as `s01` does `s01_pre` and `s01_post`.

    What all the names begin with is the study's, unless only words follow it.
    """
    parts = [re.split(f"[{_GAPS}]+", name) for name in names]
    common = len(os.path.commonprefix(parts))  # noqa: RUF071 (it compares lists of words)
    rests = [each[common:] for each in parts]
    numbered = [any(map(str.isdigit, "".join(rest))) for rest in rests]
    if len(names) > 1 and not any(numbered):
        return any(map(str.isdigit, "".join(parts[0][:common])))
    starts = Counter(tuple(rest[:end]) for rest in rests for end in range(1, len(rest) + 1))
    return any(count > 1 and re.search(r"\d", "".join(start)) for start, count in starts.items())

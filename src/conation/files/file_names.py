"""The subject and the session that the names of files, or of sheets, stand for."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from conation.core.errors import InputError
from conation.files.label_order import SESSION_WORDS

_SESSION = re.compile(
    rf"""(?<![a-z])({SESSION_WORDS})[-_ ]?\d+
      | (?<!\d)(\d{{4}}[-._]\d\d[-._]\d\d | \d\d[-.]\d\d[-.]\d{{4}})
        ([-_ T]\d\d[-.h]\d\d([-.m]\d*)*)? (?!\d)  # The time of day.""",
    re.IGNORECASE | re.VERBOSE,
)
_OCCASION = re.compile(
    r"(?<![a-z])((pre|post|re)[-_ ]?test|pre|post|test|before|after|baseline|follow[-_ ]?up"
    r"|train(ing)?|practice|acquisition|extinction|reversal)(?![a-z])",
    re.IGNORECASE,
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
    if len(matches) < len(names):
        if not _may_be_fewer(names):
            return [{"subject": name} for name in names]
    elif subjects := _beside(matches):
        pairs = [(subject, match[0]) for subject, match in zip(subjects, matches, strict=True)]
        if len(set(pairs)) == len(names) and not _may_be_fewer(sorted(set(subjects))):
            if len(set(subjects)) == len(names):
                return [{"subject": name} for name in names]
            return [{"subject": subject, "session": session} for subject, session in pairs]
    raise InputError(
        f"{source}: the tables have no subject column, and their names ({', '.join(names[:3])}) "
        "could be several subjects, or the sessions of fewer. Say which, as in "
        '--file-name "{subject}_{session}", or --file-name "{subject}" if each is one subject.'
    )


def sessions(names: Sequence[str], subjects: Sequence[Sequence[str]]) -> tuple[list[str], bool]:
    """For tables that share subjects: what each name calls its session, and whether it is sure to
    be one, as `day2` is. `cohort2` may hold other people. `subjects` lists the ids in each."""
    matches = [match for match in map(_SESSION.search, names) if match]
    if len(matches) == len(names):
        return [match.string[match.start() :] for match in matches], True
    labels = []
    for name, ids in zip(names, subjects, strict=True):
        own = rf"(?<![^\W_])[a-z]*{re.escape(ids[0])}(?![^\W_])" if len(ids) == 1 else ""
        labels.append(re.sub(own, "", name, count=1, flags=re.IGNORECASE).strip(_GAPS) or name)
    return labels, False


def _beside(sessions: Sequence[re.Match[str]]) -> list[str] | None:
    """The subjects, which stand before the session in every name or after it. None if in doubt."""
    before = [match.string[: match.start()].strip(_GAPS) for match in sessions]
    after = [match.string[match.end() :].strip(_GAPS) for match in sessions]
    sides = sorted((side for side in (after, before) if all(side)), key=_like_ids)
    if not sides or any(map(_SESSION.search, sides[-1])):
        return None
    if len(set(sides[-1])) > 1:
        tied = len(sides) == 2 and _like_ids(before) == _like_ids(after)
        return None if tied else sides[-1]
    # In `task_2024-03-01` and `task_2024-03-02`, all that tells two subjects apart may be the date.
    dated = len(sessions) > 1 and not sessions[0][1]
    one_id = _like_ids(sides[-1])[0] and len(set(zip(before, after, strict=True))) == 1
    return None if dated and not one_id else sides[-1]


def _like_ids(parts: Sequence[str]) -> tuple[bool, bool]:
    """Whether the same part of every name holds a number, and whether it varies."""
    return all(re.search(r"\d", part) for part in parts), len(set(parts)) > 1


def _may_be_fewer(names: Sequence[str]) -> bool:
    """Whether names that differ may be one subject's, as `pre_anna` and `post_anna` may."""
    bare = {_OCCASION.sub("", name).strip(_GAPS) for name in names}
    return len(bare) < len(names) or _share_a_start(names)


def _share_a_start(names: Sequence[str]) -> bool:
    """Whether a numbered id begins several names, as `s01` does `s01_drug` or `s01b`.

    What all the names begin with is the study's, unless only words follow it.
    """
    parts = [re.split(rf"[{_GAPS}]+|(?<=\d)(?=[a-zA-Z]\d*$)", name) for name in names]
    common = len(os.path.commonprefix(parts))  # noqa: RUF071 (it compares lists of words)
    rests = [each[common:] for each in parts]
    numbered = [any(map(str.isdigit, "".join(rest))) for rest in rests]
    if len(names) > 1 and not any(numbered):
        return any(map(str.isdigit, "".join(parts[0][:common])))
    starts = Counter(tuple(rest[:end]) for rest in rests for end in range(1, len(rest) + 1))
    return any(count > 1 and re.search(r"\d", "".join(start)) for start, count in starts.items())

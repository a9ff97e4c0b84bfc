"""Labels too rare to be taken on trust: typing slips, summary rows and rows that are not trials.

One of them would add an action or an outcome for every subject, and so change every estimate.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from conation.core.errors import counted, flag, listing
from conation.core.trials import MISSED
from conation.files import cells
from conation.files.missing_codes import refuse_codes
from conation.files.roles import Roles
from conation.files.sheets import quoted
from conation.files.tables import Table

_HANDFUL = 20
"""A stray is on this many rows at most, and is this many times rarer than a typical label."""

_ROWS_A_STRAY = 100
_RARER_THAN_ITS_TWIN = 10
_MOST_WORTHS = 16
"""With more common values than this, rewards are amounts, and any one of them may be rare."""

_SUMMARY = r"(?i)^(grand |group )?(means?|average|avg|median|total|overall)[.:]?$"
_NOT_SUBJECTS = re.compile(
    r"(sum|all|sd|std|stdev|se|sem|min|max"
    r"|n|count|id|subj(ect)?( ?id)?|participant( ?id)?|rat|animal|mouse)[.:]?",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"[-–—]+|\?+|missing|unknown|not[ _-]?recorded", re.IGNORECASE)
_NO_RESPONSE = re.compile(
    r"timed?[ _-]?out|miss(ed)?|omi(ssion|tted)|too[ _-]?(slow|late)"
    r"|no[ _-]?(resp(onse)?|answer|choice|key|press)|nr",
    re.IGNORECASE,
)


def refuse_stray_subjects(roles: Roles, labels: pd.Categorical, counts: np.ndarray) -> None:
    """Ask about a subject called Mean, or who has a row or two where the others have many.

    `counts` is by label.
    """
    typical = _typical(counts)
    summaries = cells.matches(cells.as_text(labels.categories), _SUMMARY)
    short = np.flatnonzero(summaries | (2 * counts <= typical))
    if not len(short):
        return
    header = roles.headers["subject"][-1]
    twins = _twins(dict(zip(labels.categories, counts, strict=True)))
    odd = []
    for name, count in zip(labels.categories[short], counts[short], strict=True):
        tiny = 10 * count <= typical and (count <= 2 or cells.is_missing(name))
        suspect = tiny or name in twins or re.match(_SUMMARY, name) or _NOT_SUBJECTS.fullmatch(name)
        if suspect and not roles.table.marks.accepts(header, name):
            odd.append(name)
    if odd:
        rows = np.asarray(labels.isin(odd))
        count = int((labels == labels[rows.argmax()]).sum())
        ids = roles.table.labels(header)[rows].unique().tolist()
        doubt = (
            f"That subject has {counted(count, 'row')}, where most "
            f"have {typical:,}, so it may be a summary, a second header or a mistyped id. Correct "
            f"it, or leave it out with {flag('drop', f'{quoted(header)} in {ids[:20]}')}."
        )
        roles.table.question(rows, header, doubt, odd[0] * (len(odd) == 1))


def refuse_strays(
    roles: Roles,
    role: str,
    labels: pd.Categorical,
    members: Sequence[Collection[str]] | None = None,
    among: np.ndarray | None = None,
    known: Collection[str] = (),
) -> None:
    """Ask about a label that few rows have.

    Args:
        members: The names that each label joins, if it can be a compound.
        among: The rows to look at, if not all.
        known: Names that need no defence.
    """
    header = roles.headers[role][-1]
    members = members or [[label] for label in labels.categories]
    by_label = cells.code_counts(
        labels.codes if among is None else labels.codes[among], len(members)
    )
    counts: Counter[str] = Counter()
    for names, count in zip(members, by_label.tolist(), strict=True):
        counts.update(dict.fromkeys(names or [""], count))
    counts = +counts
    twins = _twins(counts)
    odd: dict[str, np.ndarray] = {}
    for name in [*twins, *_rare(counts)]:
        if name in known or roles.table.marks.accepts(header, name):
            continue
        rows = np.array([name in (names or [""]) for names in members]).take(labels.codes)
        rows = rows if among is None else rows & among
        if role == "action" or not _met_by_all(roles, rows):
            odd[name] = rows
        if len(odd) > _HANDFUL:
            break
    if odd:
        name, *others = odd
        doubt = f"That is on only {counts[name]:,} of {by_label.sum():,} rows"
        doubt += f", and {twins[name]!r} is on {counts[twins[name]]:,}." if name in twins else "."
        doubt += f" These are as rare: {listing(map(repr, others))}." if others else ""
        doubt += " Correct it, with `recode` in settings or in the file, or --drop the row."
        roles.table.question(odd[name], header, doubt, "" if others else name)


def refuse_stray_rewards(
    roles: Roles, role: str, codes: np.ndarray, names: Sequence[str], among: np.ndarray | None
) -> None:
    """The same for one odd reward among a few that recur. `codes` index the rewards' `names`."""
    counts = cells.code_counts(codes, len(names))
    few = counts <= _HANDFUL
    # Where many rows have a reward of their own, rewards are amounts too.
    if (~few).sum() <= _MOST_WORTHS and 0 < counts[few].sum() * _HANDFUL <= len(codes):
        labels = pd.Categorical.from_codes(codes, pd.Index([name or "0" for name in names]))
        refuse_strays(roles, role, labels, among=among)


def refuse_coded_labels(
    table: Table, header: str, labels: pd.Categorical, small: bool = False
) -> None:
    """Ask about a label such as `?`, and a code such as 999 among numbers or alone among words.

    `small` includes the codes −1 and 9, if the labels are all numbers.
    """
    for name in filter(_PLACEHOLDER.fullmatch, labels.categories):
        if not table.marks.accepts(header, name) and (name != "-" or "+" not in labels.categories):
            doubt = f"If that means not recorded, give {flag('missing', f'{header}={name}')}."
            table.question(np.asarray(labels == name), header, doubt, name)
    numbers = pd.to_numeric(labels.categories, errors="coerce").to_numpy(float)
    if np.isnan(numbers).all():
        return
    words = np.isnan(numbers) & (labels.categories != "")
    numbers = np.where(words, 0.0, numbers)
    refuse_codes(table, header, numbers.take(labels.codes), small and not words.any())


def refuse_unanswered(
    roles: Roles,
    actions: Sequence[str],
    action: np.ndarray,
    reward: np.ndarray,
    offered: Collection[str],
) -> None:
    """Ask about an action that may be a missed response: by its name, or since it is a 0, −1 or 9
    among words, or one that is seldom chosen among three or more and never brings anything."""
    header = roles.headers["action"][0]
    numbers = sum(name.lstrip("-").isdigit() for name in actions)
    for code, name in enumerate(actions):
        if name in offered or roles.table.marks.accepts(header, name):
            continue
        coded = name in ("0", "-1", "9") and len(actions) > 2
        if _NO_RESPONSE.fullmatch(name) or (coded and numbers == 1):
            cause = "That looks like a missed response."
        elif coded and _idle(action, code, reward):
            cause = "It is seldom chosen and never brings a reward, like a missed response."
        else:
            continue
        doubt = f"{cause} If it is one, give {flag('missing', f'{header}={name}')}."
        roles.table.question(action == code, header, doubt, name)


def refuse_twins(table: Table, header: str, labels: pd.Categorical, counts: np.ndarray) -> None:
    """Ask about a label that is one slip away from a far commoner one. `counts` is by label."""
    for name, twin in _twins(dict(zip(labels.categories, counts, strict=True))).items():
        if not table.marks.accepts(header, name):
            doubt = f"That is rare, and close to {twin!r}. Correct it in the file or with `recode`."
            table.question(np.asarray(labels == name), header, doubt, name)


def _idle(action: np.ndarray, code: int, reward: np.ndarray) -> bool:
    """Whether an action is on under a fifth of rows, and always brings nothing, or one same
    penalty, when chance would have brought something else by now."""
    rows = action == code
    brought = reward[rows]
    if not 0 < 5 * len(brought) < len(action) or brought[0] > 0 or np.ptp(brought):
        return False
    alike = (reward[(action != MISSED) & ~rows] == brought[0]).mean()
    return bool(alike ** len(brought) < 0.01)


def _typical(counts: np.ndarray) -> int:
    """How many rows share the label of a typical row."""
    ranked = np.sort(counts)
    return int(ranked[np.searchsorted(ranked.cumsum(), ranked.sum() / 2)])


def _rare(counts: Mapping[str, int]) -> list[str]:
    if not counts:
        return []
    sizes = np.array(list(counts.values()))
    most = min(_HANDFUL, sizes.sum() / _ROWS_A_STRAY, _typical(sizes) / _HANDFUL)
    return [name for name, count in counts.items() if count <= most]


def _twins(counts: Mapping[str, int]) -> dict[str, str]:
    """For each label that is a slip away from a far commoner one, that one."""
    if not counts or min(counts.values()) * _RARER_THAN_ITS_TWIN > max(counts.values()):
        return {}
    commonest: dict[str, str] = {}
    twins = {}
    for name in sorted(counts, key=lambda name: -counts[name]):
        for form in _slips(name):
            twin = commonest.setdefault(form, name)
            if 0 < counts[name] * _RARER_THAN_ITS_TWIN <= counts[twin]:
                twins[name] = twin
    return twins


def _slips(name: str) -> set[str]:
    """A label without its punctuation, and that with each inner letter left out in turn.

    Two labels share one of these if a letter was added, lost, changed or swapped. Digits, signs and
    the first and last letters are how labs tell labels apart, so those must agree.
    """
    core = re.sub(r"[^\w+−-]|_", "", name.casefold())
    if not any(map(str.isalpha, core)):
        return set()
    inner = range(1, len(core) - 1) if 3 < len(core) < 40 else ()
    return {core, *(core[:i] + core[i + 1 :] for i in inner if core[i].isalpha())}


def _met_by_all(roles: Roles, rows: np.ndarray) -> bool:
    """What every one of several subjects meets is part of the design."""
    subjects = roles.labels("subject")
    return 3 <= len(subjects.categories) == len(np.unique(subjects.codes[rows]))

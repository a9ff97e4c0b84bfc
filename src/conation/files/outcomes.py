"""What followed each row, what it was worth, and what the subject knew could have followed."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conation.core.errors import InputError, flag, listing
from conation.core.trials import MISSED, NOTHING
from conation.files import cells
from conation.files.coding import check_count, constant, in_order, spread
from conation.files.missing_codes import refuse_codes
from conation.files.roles import Roles
from conation.files.sheets import quoted
from conation.files.strays import refuse_coded_labels, refuse_stray_rewards, refuse_strays
from conation.files.tables import Table

Menu = dict[str, float]

_MOST_WORTHS = 50_000_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The fields of `Layout` and `Trials` that concern outcomes, with rows in input order."""

    names: tuple[str, ...]
    worths: np.ndarray
    outcome: np.ndarray
    reward: np.ndarray
    menu: np.ndarray


def code_outcomes(
    roles: Roles,
    known: Table | None,
    state: np.ndarray,
    action: np.ndarray,
    probe: np.ndarray,
) -> Outcomes:
    """Code outcomes and rewards. `known` is the outcomes table, if there is one."""
    menus, menu = _menus(roles, known)
    # An outcome that is known to be possible is real, even if it is called None.
    possible = {name for each in menus for name in each} - {""}
    labels = _identities(roles.accepting("outcome", possible))
    missed = action == MISSED if (action != MISSED).any() else constant(False, len(action), bool)
    reward, gaps = _rewards(roles, labels, missed | probe)
    if labels is None:
        menus = [{_value_name(worth): worth for worth in each.values()} for each in menus]
        names, outcome = _by_value(reward, menus)
    else:
        check_count(roles.table.source, "named outcomes", len(labels.categories))
        names = ("", *in_order([*labels.categories, *(name for each in menus for name in each)]))
        outcome = spread(pd.Index(names).get_indexer(labels.categories).tolist(), labels)
    if len(menus) * len(names) > _MOST_WORTHS:
        raise InputError(
            f"{roles.table.source} has {len(menus):,} sets of worths over {len(names):,} "
            f"outcomes, and the limit on their product is {_MOST_WORTHS:,}. Round the rewards."
        )
    # A missed response that brought nothing does not show that a choice can bring nothing.
    # Nor does a probe whose reward was not recorded.
    telling = (outcome != NOTHING) | ~(missed | (probe & gaps))
    worths = np.full((len(menus), len(names)), np.nan)
    index = pd.Index(names) if any(menus) else pd.Index([])
    for row, each in zip(worths, menus, strict=True):
        if each:
            row[index.get_indexer(list(each))] = list(each.values())
        else:
            row[:] = _mean_rewards(len(names), outcome, reward, state, telling)
    if any(menus) and outcome.any():
        delivered = (outcome != NOTHING) | ((action != MISSED) & telling)
        _refuse_unlisted(roles, delivered & np.isnan(worths[menu, outcome]), names, outcome)
    elif labels is not None and "" in labels.categories and "reward" in roles:
        wrong = (outcome == NOTHING) & (reward != 0)
        roles.refuse(wrong, "outcome", "The row has a reward, so name what brought it.")
    coded = Outcomes(names, worths, outcome, reward, menu)
    _question_odd_ones(roles, coded, labels, None if telling.all() else telling, all(menus))
    return coded


def _question_odd_ones(
    roles: Roles,
    coded: Outcomes,
    labels: pd.Categorical | None,
    counted: np.ndarray | None,
    listed: bool,
) -> None:
    """Ask about rare outcomes and rewards, unless they are `listed` as possible."""
    reward = coded.reward
    if labels is not None:
        header = roles.headers["outcome"][-1]
        if not listed:
            refuse_coded_labels(roles.table, header, labels)
            refuse_strays(roles, "outcome", labels, among=counted)
        # An outcome that has been vouched for brings its reward with it.
        vouched = [roles.table.marks.accepts(header, name) for name in coded.names]
        if any(vouched):
            reward = np.where(np.array(vouched)[coded.outcome], np.median(reward), reward)
    role = "reward" if "reward" in roles else "outcome"
    if not listed:
        refuse_codes(roles.table, roles.headers[role][0], reward, small=False)
    if labels is None:
        if not listed:
            refuse_stray_rewards(roles, role, coded.outcome, coded.names, counted)
        return
    worths = np.nan_to_num(coded.worths)
    usual = worths[0].take(coded.outcome) if len(worths) == 1 else worths[coded.menu, coded.outcome]
    if not np.array_equal(coded.reward, usual):
        names, codes = _by_value(reward, [])
        refuse_stray_rewards(roles, role, codes, names, counted)


def _identities(roles: Roles) -> pd.Categorical | None:
    """The outcomes' names, or None where a reward's value is its identity."""
    if "outcome" not in roles:
        return None
    headers = roles.headers["outcome"]
    numeric = len(headers) == 1 and roles.table.is_numeric(headers[0])
    labels = roles.labels("outcome")
    names = labels.categories.tolist()
    if numeric and any(names) and roles.headers.get("reward", headers) == headers:
        return None
    return cells.renamed(labels, [_outcome_name(name) for name in names])


def _rewards(
    roles: Roles, labels: pd.Categorical | None, idle: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's reward, and which were left empty. `idle` rows teach nothing, so they may be."""
    if "reward" in roles or (labels is None and "outcome" in roles):
        role = "reward" if "reward" in roles else "outcome"
        reward = roles.numbers(role)
        gaps = np.isnan(reward)
        if not gaps.any():
            return reward, gaps
        header = roles.headers[role][0]
        remedy = (
            f"Give the reward, or if such cells are all 0, say {flag('fill', f'{header}=0')}. To "
            f"leave such rows out, give {flag('drop', f'missing({quoted(header)})')}."
        )
        named = labels is not None and any(labels.categories)
        roles.refuse(gaps & (labels != "" if named else ~idle), role, remedy)
        return np.where(gaps, 0.0, reward), gaps
    if labels is None:
        raise InputError(
            f"{roles.table.source} has no reward column. Name it with --column reward=HEADER. "
            f"Its columns are: {listing(roles.table.frame.columns)}."
        )
    if any(labels.categories):
        words = cells.spelled_numbers(cells.as_text(labels.categories))[1]
        roles.refuse(
            (words if words.any() else labels.categories != "").take(labels.codes),
            "outcome",
            "With no reward column, outcomes must be numbers. Add a reward column with each "
            "outcome's worth, or name one with --column reward=HEADER.",
        )
    return constant(0, len(labels), float), constant(False, len(labels), bool)


def _value_name(worth: float) -> str:
    return cells.as_text(np.array([worth]))[0].as_py() if worth else ""


def _by_value(reward: np.ndarray, menus: list[Menu]) -> tuple[tuple[str, ...], np.ndarray]:
    codes, seen = pd.factorize(reward)
    values = np.unique(np.r_[seen, [worth for each in menus for worth in each.values()]])
    values = values[values != 0]
    position = np.where(seen == 0, NOTHING, np.searchsorted(values, seen) + 1).astype(np.int32)
    return ("", *cells.as_text(values).to_pylist()), position.take(codes)


def _mean_rewards(
    size: int,
    outcome: np.ndarray,
    reward: np.ndarray,
    state: np.ndarray,
    counted: np.ndarray,
) -> np.ndarray:
    """Each outcome's mean reward in the reference state, or in any if it never occurs there."""
    if not counted.all():
        outcome = outcome[counted]
        reward = reward[counted]
        state = state[counted]
    cell = (outcome * 2 + (state != 0)).astype(np.intp)
    # Means are taken about one of the rewards, so that an unvarying worth comes out exactly.
    base = np.full(2 * size, np.nan)
    base[cell] = reward
    apart = reward - base.take(cell)
    if apart.any():
        base += np.bincount(cell, apart, 2 * size) / np.bincount(cell, None, 2 * size).clip(1)
    return np.where(np.isnan(base[::2]), base[1::2], base[::2])


def _refuse_unlisted(
    roles: Roles, wrong: np.ndarray, names: tuple[str, ...], outcome: np.ndarray
) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{roles.table.place(row)}: the outcome {names[outcome[row]] or 'nothing'!r} is not "
            "among those given as possible there. Add it to the worths or the outcomes table."
        )


def _menus(roles: Roles, known: Table | None) -> tuple[list[Menu], np.ndarray]:
    """The distinct menus, and each row's. An empty one stands for the default."""
    if known is not None and "worths" in roles:
        raise InputError(
            f"{roles.table.source} has a worths column, and an outcomes table is given too. "
            "Leave out the table, or ignore the column with --column worths=."
        )
    if known is not None:
        return _tabled_menus(roles, known)
    if "worths" not in roles:
        return [{}], constant(0, len(roles.table))
    labels = roles.table.recorded(roles.headers["worths"][0])
    check_count(roles.table.source, "sets of worths", len(labels.categories))
    menus = []
    for code, text in enumerate(labels.categories):
        try:
            menus.append(parsed_menu(text))
        except ValueError:
            remedy = "Write each outcome once, with its worth, as safe=0|shock=-1."
            roles.refuse(labels.codes == code, "worths", remedy)
    return _distinct(menus, labels)


def parsed_menu(text: str) -> Menu:
    """From `safe=0|shock=-1`. Raises ValueError for anything else."""
    menu: Menu = {}
    for entry in text.split("|") if text else ():
        label, number = entry.rsplit("=", 1)
        name = _outcome_name(label)
        worth = float(number.replace(",", "."))
        if name in menu or not math.isfinite(worth):
            raise ValueError(entry)
        menu[name] = worth
    return menu


def _outcome_name(label: str) -> str:
    return "" if label.strip().lower() == "nothing" else cells.plain(label.strip())


def _distinct(menus: list[Menu], labels: pd.Categorical) -> tuple[list[Menu], np.ndarray]:
    entries = [tuple(sorted(menu.items())) for menu in menus]
    index = {entry: code for code, entry in enumerate(sorted(set(entries)))}
    return [dict(entry) for entry in index], spread([index[entry] for entry in entries], labels)


def _tabled_menus(roles: Roles, table: Table) -> tuple[list[Menu], np.ndarray]:
    worths = table.numbers("reward")
    table.refuse(np.isnan(worths), "reward", "Give every outcome a worth.")
    places = table.labels("environment") if table.find("environment") else [""] * len(table)
    menus: dict[str, Menu] = {}
    for row, (place, label) in enumerate(zip(places, table.labels("outcome"), strict=True)):
        menu = menus.setdefault(cells.plain(place), {})
        if _outcome_name(label) in menu:
            table.refuse(np.arange(len(table)) == row, "outcome", "It is listed twice. Keep one.")
        menu[_outcome_name(label)] = float(worths[row])
    if list(menus) == [""]:
        return [menus[""]], constant(0, len(roles.table))
    if "environment" not in roles:
        raise InputError(
            f"{table.source} gives outcomes by environment, but {roles.table.source} has no "
            "environments. Name their column with --column environment=HEADER."
        )
    labels = roles.labels("environment")
    found = [menus.get(cells.plain(name), menus.get("", {})) for name in labels.categories]
    lacking = np.array([not menu for menu in found]).take(labels.codes)
    roles.refuse(lacking, "environment", f"{table.source} gives no outcomes for it. Add them.")
    return _distinct(found, labels)

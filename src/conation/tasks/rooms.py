"""Environments: how outcomes follow from actions, and rooms drawn anew from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import factorial

import numpy as np

from conation.core.errors import InputError, listing
from conation.tasks import limits
from conation.tasks.notation import parse_chances
from conation.tasks.reading import check_known
from conation.tasks.schema import NOTHING, ChoiceFile, Environment

_Table = dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Room:
    """One environment of a design.

    Attributes:
        cues: Each as a stimulus; an environment without cues has the one stimulus ().
        menus: For each cue, the outcomes known to be possible.
        chances: (cues, the design's actions, nothing and then the design's outcomes).
        moving_actions: The positions on the second axis that each new room permutes.
        moving_outcomes: Likewise for the third.
    """

    cues: tuple[tuple[str, ...], ...]
    actions: tuple[str, ...]
    menus: tuple[tuple[str, ...], ...]
    shown: int
    chances: np.ndarray
    moving_actions: np.ndarray
    moving_outcomes: np.ndarray

    def looks_like(self, other: "Room") -> bool:
        """Whether the two differ only in their chances."""
        return (
            (self.cues, self.actions, self.shown) == (other.cues, other.actions, other.shown)
            and np.array_equal(self.moving_actions, other.moving_actions)
            and np.array_equal(self.moving_outcomes, other.moving_outcomes)
        )


def build_room(file: ChoiceFile, name: str) -> Room:
    """Check one entry of `environments` and work out its chances."""
    section = file.environments[name]
    place = f"environments.{name}"
    outcomes = np.array([NOTHING, *file.outcomes])
    check_known("action", section.actions or (), file.actions, f"{place}.actions")
    check_known("outcome", section.outcomes or (), outcomes.tolist(), f"{place}.outcomes")
    actions = [action for action in file.actions if action in (section.actions or file.actions)]
    tables = _tables(file, section, actions, place)
    chances = np.array([_matrix(file, table) for table in tables.values()])
    offered = np.isin(file.actions, actions)
    possible = chances[:, offered].sum(axis=1) > 0
    if section.outcomes or section.control is not None:
        possible[:] = np.isin(outcomes, section.outcomes or list(file.outcomes))
    if "outcomes" in section.permute:
        possible[:] = possible.any(axis=0)
    limits.check_size(len(actions), limits.ROOM, "actions", place, "List fewer in `actions`.")
    limits.check_size(possible.sum(axis=1).max(), limits.ROOM, "outcomes", place, "Use fewer.")
    if (section.shown or 0) > len(actions):
        raise InputError(f"{place}.shown: {section.shown} is more than its {len(actions)} actions.")
    moves_actions = "actions" in section.permute or section.control is not None
    return Room(
        cues=tuple(tables),
        actions=tuple(actions),
        menus=tuple(tuple(outcomes[row].tolist()) for row in possible),
        shown=section.shown or 0,
        chances=chances,
        moving_actions=np.flatnonzero(offered & moves_actions),
        moving_outcomes=np.flatnonzero(possible[0] & ("outcomes" in section.permute)),
    )


def _matrix(file: ChoiceFile, table: _Table) -> np.ndarray:
    """(actions, outcomes). An action that is not on offer gives nothing."""
    columns = {outcome: column for column, outcome in enumerate([NOTHING, *file.outcomes])}
    matrix = np.zeros((len(file.actions), len(columns)))
    for row, action in enumerate(file.actions):
        for outcome, chance in table.get(action, {NOTHING: 1.0}).items():
            matrix[row, columns[outcome]] = chance
    return matrix


def _tables(
    file: ChoiceFile, section: Environment, actions: list[str], place: str
) -> dict[tuple[str, ...], _Table]:
    """For each stimulus, each action's chance of each outcome."""
    given = [key for key in ("chances", "cues", "control") if getattr(section, key) is not None]
    if len(given) != 1:
        raise InputError(
            f"{place}: give exactly one of `chances`, `cues` and `control`; found {listing(given)}."
        )
    outcomes = section.outcomes or list(file.outcomes)
    if section.control is not None:
        worths = {outcome: file.outcomes.get(outcome, 0.0) for outcome in outcomes}
        return {(): _controlled(section.control, section.achievable, actions, worths, place)}
    if section.achievable:
        raise InputError(f"{place}.achievable: this goes with `control`. Remove it.")
    if section.cues:
        return {
            (cue,): _stated(texts, actions, outcomes, section, f"{place}.cues.{cue}")
            for cue, texts in section.cues.items()
        }
    return {(): _stated(section.chances or {}, actions, outcomes, section, f"{place}.chances")}


def _stated(
    texts: Mapping[str, str],
    actions: list[str],
    outcomes: list[str],
    section: Environment,
    place: str,
) -> _Table:
    check_known("action", texts, actions, place)
    table = {}
    for action in actions:
        where = f"{place}.{action}"
        if action not in texts:
            raise InputError(f"{where}: missing. Say what follows it, even if that is 'nothing'.")
        table[action] = dict(parse_chances(texts[action], outcomes, where))
        if section.outcomes and NOTHING in table[action] and NOTHING not in section.outcomes:
            raise InputError(
                f"{where}: {texts[action]!r} may give nothing. Add 'nothing' to `outcomes`."
            )
    return table


def _controlled(
    control: float,
    achievable: list[str] | None,
    actions: list[str],
    worths: dict[str, float],
    place: str,
) -> _Table:
    """Huys & Dayan's family (S11, S20), with control = (Lc − 1)/(L − 1) for L outcomes."""
    if len(worths) < 2:
        raise InputError(f"{place}: `control` needs two or more outcomes; found {listing(worths)}.")
    targets = achievable or sorted(worths, key=lambda name: -worths[name])[: len(actions)]
    check_known("outcome", targets, worths, f"{place}.achievable")
    if len(targets) > len(actions):
        raise InputError(
            f"{place}.achievable: {len(targets)} outcomes need as many actions,"
            f" and there are {len(actions)}. List fewer."
        )
    table = {action: dict.fromkeys(worths, 1 / len(worths)) for action in actions}
    for action, target in zip(actions, targets, strict=False):
        table[action] = {o: (1 - control) / len(worths) + control * (o == target) for o in worths}
    return table


class Contingencies:
    """The chances of every room that a study has drawn so far."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._ranks: list[np.ndarray] = []

    def draw(self, room: Room, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """New rooms, each as the index of its first cue's chances; other cues' follow it."""
        ways = factorial(len(room.moving_actions))
        # Drawing a permutation by its rank lets equal rooms share one entry.
        drawn = rng.integers(ways * factorial(len(room.moving_outcomes)), size=shape)
        return self._added(room, drawn)

    def changed(self, first: np.ndarray, room: Room) -> np.ndarray:
        """Rooms that were drawn already, with the same relabelling but another `room`'s chances."""
        return self._added(room, np.concatenate(self._ranks)[first])

    def _added(self, room: Room, drawn: np.ndarray) -> np.ndarray:
        ways = factorial(len(room.moving_actions))
        ranks, which = np.unique(drawn, return_inverse=True)
        size = sum(part.size for part in self._parts) + len(ranks) * room.chances.size
        limits.check_size(
            size, limits.CHANCES, "outcome probabilities", "the study", "Use fewer rooms."
        )
        cues, actions, outcomes = room.chances.shape
        chances = room.chances[
            np.arange(cues)[:, None, None],
            _permutations(ranks % ways, room.moving_actions, actions)[:, None, :, None],
            _permutations(ranks // ways, room.moving_outcomes, outcomes)[:, None, None, :],
        ]
        first = sum(len(part) for part in self._parts)
        self._parts.append(chances.reshape(-1, actions, outcomes))
        self._ranks.append(np.repeat(ranks, cues))
        return (first + cues * which).astype(np.int32)

    def chances(self) -> np.ndarray:
        """(contingencies, actions, outcomes)."""
        return np.concatenate(self._parts)


def _permutations(ranks: np.ndarray, moving: np.ndarray, size: int) -> np.ndarray:
    """(ranks, size): Fisher-Yates shuffles of `moving`, steered by the digits of each rank."""
    orders = np.tile(np.arange(size), (len(ranks), 1))
    each = np.arange(len(ranks))
    for last in range(1, len(moving)):
        ranks, digit = np.divmod(ranks, last + 1)
        here = np.full(len(each), moving[last])
        there = moving[digit]
        orders[each, here], orders[each, there] = orders[each, there], orders[each, here]
    return orders

"""Who gets what: groups, their phases and states, yoking and counterbalancing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from conation.core.errors import InputError, listing
from conation.tasks import limits
from conation.tasks.reading import check_known
from conation.tasks.schema import ChoiceFile, DesignFile, GroupTable

_COLUMNS = (
    "subject group counterbalance phase session environment trial step time trial_cue cue state"
    " hedonic action outcome reward response probe duration horizon available forced worths model"
)


@dataclass(frozen=True, eq=False)
class Arm:
    """One group of a design.

    Attributes:
        states: The state in each of its phases, in the order in which they come.
        master: The group whose outcomes it gets in the phases `yoked`.
    """

    name: str
    states: Mapping[str, str]
    factors: Mapping[str, object]
    master: str | None
    yoked: tuple[str, ...]


def build_arms(file: DesignFile) -> tuple[Arm, ...]:
    """The checked groups."""
    for name, phase in file.phases.items():
        if phase.state is not None:
            check_known("state", [phase.state], file.state_names, f"phases.{name}.state")
        check_known("outcome", phase.worths, file.outcomes, f"phases.{name}.worths")
    arms = {name: _arm(file, name, group) for name, group in file.group_sections.items()}
    for arm in arms.values():
        _check_factors(arm, next(iter(arms.values())))
        if arm.master is not None:
            _check_yoke(file, arm, arms)
    _check_all_used(file, list(arms.values()))
    return tuple(arms.values())


def _check_all_used(file: DesignFile, arms: Sequence[Arm]) -> None:
    """A state or phase that nobody meets is most likely a slip, and would show as a null result."""
    for phase in file.phases:
        if not any(phase in arm.states for arm in arms):
            raise InputError(f"phases.{phase}: no group has this phase. Give it one, or remove it.")
    met = {state for arm in arms for state in arm.states.values()}
    met.update(*(names for names in file.counterbalance if met & set(names)))
    if file.reference_state not in met:
        raise InputError(
            f"reference_state: no phase is in the state {file.reference_state!r}. Set this key to"
            f" the state in which learning takes place, one of: {listing(file.states)}."
        )
    for state in file.states:
        if state not in met:
            raise InputError(
                f'states.{state}: no phase is in this state. Give one `state = "{state}"`,'
                " or remove the state."
            )


def _arm(file: DesignFile, name: str, group: GroupTable) -> Arm:
    place = f"groups.{name}"
    phases = group.phases or list(file.phases)
    check_known("phase", phases, file.phases, f"{place}.phases")
    check_known("phase", group.states, phases, f"{place}.states")
    check_known("state", group.states.values(), file.state_names, f"{place}.states")
    states = {
        phase: group.states.get(phase) or file.phases[phase].state or file.reference_state
        for phase in phases
    }
    master, yoked = (group.yoked.to, group.yoked.phases) if group.yoked else (None, [])
    return Arm(name, states, group.factors, master, tuple(yoked))


def _sort(value: object) -> str:
    if isinstance(value, bool):
        return "true or false"
    return "text" if isinstance(value, str) else "a number"


def _check_factors(arm: Arm, first: Arm) -> None:
    place = f"groups.{arm.name}.factors"
    check_known("factor", arm.factors, first.factors, f"{place} (as in groups.{first.name})")
    for name, value in first.factors.items():
        if name.casefold() in _COLUMNS.split():
            raise InputError(f"{place}: the table has its own column {name!r}. Use another name.")
        if name not in arm.factors:
            raise InputError(f"{place}.{name}: missing. Every group needs every factor.")
        if _sort(arm.factors[name]) != _sort(value):
            raise InputError(
                f"{place}.{name}: found {arm.factors[name]!r}."
                f" Give {_sort(value)}, as groups.{first.name} does."
            )


def _check_yoke(file: DesignFile, arm: Arm, arms: Mapping[str, Arm]) -> None:
    place = f"groups.{arm.name}.yoked"
    if not isinstance(file, ChoiceFile):
        raise InputError(f"{place}: only a design with `actions` can be yoked. Remove this key.")
    check_known("group", [str(arm.master)], arms, f"{place}.to")
    master = arms[str(arm.master)]
    if master.master is not None:
        raise InputError(f"{place}.to: {master.name!r} is yoked itself. Name a group that is not.")
    shared = [phase for phase in arm.states if phase in master.states]
    check_known("phase of both groups", arm.yoked, shared, f"{place}.phases")


def build_versions(file: DesignFile) -> tuple[dict[tuple[str, str], str], ...]:
    """For each counterbalanced version, what a (kind, name) is replaced by.

    Each list is rotated, and the lists are crossed.
    """
    kinds = {"cue": list(file.cues), "state": file.state_names}
    if not isinstance(file, ChoiceFile):
        kinds["outcome"] = list(file.outcomes)
    every = [name for valid in kinds.values() for name in valid]
    rotations = []
    seen: set[tuple[str, str]] = set()
    for number, names in enumerate(file.counterbalance, 1):
        place = f"counterbalance[{number}]"
        check_known(" or ".join(kinds), names, every, place)
        fitting = [kind for kind, valid in kinds.items() if set(names) <= set(valid)]
        if len(fitting) != 1 or len(names) < 2:
            raise InputError(
                f"{place}: found {listing(names)}. List two or more names of just one kind"
                f' ({listing(kinds)}), as in counterbalance = [["tone", "light"]].'
            )
        keys = [(fitting[0], name) for name in names]
        if seen & set(keys):
            raise InputError(f"{place}: an earlier list has one of {listing(names)}. Join them.")
        seen.update(keys)
        turns = [names[turn:] + names[:turn] for turn in range(len(names))]
        rotations.append([list(zip(keys, turned, strict=True)) for turned in turns])
    count = prod(map(len, rotations))
    limits.check_size(count, limits.VERSIONS, "versions", "counterbalance", "Use fewer lists.")
    return tuple(dict(pair for part in parts for pair in part) for parts in product(*rotations))


def settled_phases(file: DesignFile, arm: Arm, teaches: Mapping[str, bool]) -> set[str]:
    """The phases that stay in the reference state when counterbalancing rotates it: the training.

    Tests are the phases that teach nothing, after one that does. Where there are none, they are the
    last phases, as many as are in each state that the reference changes places with.
    """
    rotated = next((names for names in file.counterbalance if file.reference_state in names), [])
    phases = list(arm.states)
    usual = [phase for phase in phases if arm.states[phase] == file.reference_state]
    trained = next((index for index, phase in enumerate(phases) if teaches[phase]), 0)
    tests = [phase for phase in usual if phase in phases[trained:] and not teaches[phase]]
    others = [list(arm.states.values()).count(s) for s in rotated if s != file.reference_state]
    return set(usual) - set(tests or usual[-max([1, *others]) :])


def deal(subjects: int, arms: Sequence[Arm]) -> list[int]:
    """The size of each group: within one of each other, and equal where groups are yoked."""
    if subjects < len(arms):
        raise InputError(
            f"{subjects} subjects cannot fill the groups ({listing(arm.name for arm in arms)})."
            f" Ask for at least {len(arms)}."
        )
    each, spare = divmod(subjects, len(arms))
    leaders = [arm.master or arm.name for arm in arms]
    # For each number of spare subjects that can be placed, the sets of yoked groups that take them.
    ways: dict[int, tuple[str, ...]] = {0: ()}
    for leader in dict.fromkeys(leaders):
        ways = {n + leaders.count(leader): (*way, leader) for n, way in ways.items()} | ways
    if spare not in ways:
        raise InputError(
            f"{subjects} subjects cannot be dealt evenly with one master for each yoked subject."
            f" Ask for {subjects - spare} or {subjects - spare + len(arms)}."
        )
    return [each + (leader in ways[spare]) for leader in leaders]

"""Which κ acts on which outcome in each bodily state, and which states change liking."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np

from conation.core.errors import InputError, listing, unknown
from conation.core.model import Values
from conation.core.parameters import LOG, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import Trials

MOST_KAPPAS = 24

_KAPPA = Parameter(
    "kappa",
    LOG,
    1.0,
    Prior(0.0, 1.0),
    Prior(0.0, 0.7),
    typical=Truth(1.0, 0.0),
    symbol="κ",
    about="how the state rescales the outcome's pull; 1 is no change",
)


@dataclass(frozen=True)
class States:
    """The bodily states of a table, the reference first.

    Attributes:
        kappa_names: For each state but the reference, the name of each outcome's κ.
        hedonic: The states declared hedonic by an option.
        worths: Each outcome's worth in the reference state; empty if no row is hedonic.
    """

    names: tuple[str, ...] = ("",)
    kappa_names: tuple[tuple[str, ...], ...] = ()
    hedonic: tuple[str, ...] = ()
    worths: tuple[float, ...] = ()

    @property
    def outcomes(self) -> int:
        return len(self.kappa_names[0]) if self.kappa_names else 1

    def parameters(self) -> list[Parameter]:
        if len(self.names) == 1:
            why = (
                "the table has only one state, so κ cannot be told from the gain. Add a `state` "
                "column (or name it with --column state=HEADER), or fix κ with --set kappa=1"
            )
            return [replace(_KAPPA, refusal=why)]
        return [
            replace(_KAPPA, name=name, state=state)
            for state, names in zip(self.names[1:], self.kappa_names, strict=True)
            for name in dict.fromkeys(names)
        ]

    def kappas(self, values: Values) -> list[Array]:
        """(outcomes, lanes) for each state. With several states, κ is 1 in the reference."""
        if len(self.names) == 1:
            return [values["kappa"][None]]
        others = [
            jnp.stack(jnp.broadcast_arrays(*(values[name] for name in names)))
            for names in self.kappa_names
        ]
        return [jnp.ones((self.outcomes, 1)), *others]

    def hedonic_rows(self, trials: Trials) -> np.ndarray:
        if not self.hedonic:
            return trials.hedonic
        return trials.hedonic | np.isin(self.names, self.hedonic)[trials.state]

    @staticmethod
    def chosen(
        trials: Trials, option: str, given: Collection[str], family: str, named: Collection[str]
    ) -> tuple[str, ...]:
        """The states given in an option, and those that the user named as `family[STATE]`."""
        others = trials.layout.states[1:]
        for state in given:
            if state not in others:
                raise unknown("non-reference state", state, others, f"--option {option}")
        return tuple(state for state in others if state in given or f"{family}[{state}]" in named)


def read_states(
    trials: Trials, named: Collection[str], hedonic: tuple[str, ...] | None, drugs: tuple[str, ...]
) -> States:
    names, outcomes = trials.layout.states, trials.layout.outcomes[1:]
    drugs = States.chosen(trials, "drugs", drugs, "kappa", named)
    if len(drugs) == len(names) - 1:
        outcomes = ("",)
    elif not outcomes:
        raise InputError(
            f"{trials.source}: no outcome ever follows a cue, so there is nothing for κ to "
            "rescale. Include the training trials."
        )
    kappa_names = tuple(
        tuple(f"kappa[{state}]" if state in drugs else f"kappa[{state}:{u}]" for u in outcomes)
        for state in names[1:]
    )
    states = States(names, kappa_names, States.chosen(trials, "hedonic", hedonic or (), "", ()))
    count = len({name for names in kappa_names for name in names})
    if count > MOST_KAPPAS:
        raise InputError(
            f"{trials.source}: the states ({listing(names[1:])}) and outcomes "
            f"({listing(outcomes)}) need {count:,} values of κ; the limit is {MOST_KAPPAS}. Name "
            "each kind of outcome in an `outcome` column, or give a state one κ with "
            "--option drugs=STATE."
        )
    if hedonic is None and "hedonic" not in trials.columns and len(names) > 1:
        _refuse_undeclared(trials)
    if not states.hedonic_rows(trials).any():
        return states
    return replace(states, worths=tuple(np.nan_to_num(np.fmax.reduce(trials.layout.worths))))


def _refuse_undeclared(trials: Trials) -> None:
    """An outcome with a new worth in a new state might be modulated twice, or might be larger."""
    reference = trials.state == 0
    lowest, highest = np.full((2, len(trials.layout.outcomes)), np.nan)
    outcome, reward = trials.outcome[reference], trials.reward[reference]
    lowest[outcome] = highest[outcome] = reward
    np.minimum.at(lowest, outcome, reward)
    np.maximum.at(highest, outcome, reward)
    changed = (lowest == highest)[trials.outcome] & (trials.reward != lowest[trials.outcome])
    if changed.any():
        row = int(changed.argmax())
        state = trials.layout.states[trials.state[row]]
        raise InputError(
            f"{trials.place(row)}: {trials.layout.outcomes[trials.outcome[row]]!r} is worth "
            f"{trials.reward[row]:g} in the state {state!r}, but {lowest[trials.outcome[row]]:g} "
            f"in the reference state. If the state changed how it is liked, add --option "
            f"hedonic={state}. If the amount itself changed, add --option hedonic=none."
        )

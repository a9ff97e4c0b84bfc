"""Which κ acts on which outcome in each bodily state, and which states change liking."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import jax.numpy as jnp
import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing, unknown
from conation.core.lanes import rooms
from conation.core.model import Values
from conation.core.parameters import LOG, Array, Parameter, Prior
from conation.core.schedule import Truth
from conation.core.trials import NOTHING, Trials

MOST_KAPPAS = 24
_SURELY = 4.0
"""By how many standard errors a varying reward must shift for the shift to count."""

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
        worths: Each outcome's mean reward in the reference state, over all subjects, if rewards
            vary. Compiled code does not depend on them.
        felt: The codes of outcomes that were met in a hedonic state, and never in the reference.
            Their recorded rewards are already modulated.
        anchored: False if responses were measured, but never in the reference state.
    """

    names: tuple[str, ...] = ("",)
    kappa_names: tuple[tuple[str, ...], ...] = ()
    hedonic: tuple[str, ...] = ()
    felt: tuple[int, ...] = ()
    anchored: bool = True
    worths: tuple[float | None, ...] = field(default=(), compare=False)

    @property
    def outcomes(self) -> int:
        return len(self.kappa_names[0]) if self.kappa_names else 1

    @property
    def felt_kappas(self) -> set[str]:
        """The κ that act on nothing but outcomes in `felt`."""
        by_outcome = [
            (name, u in self.felt) for own in self.kappa_names for u, name in enumerate(own, 1)
        ]
        others = {name for name, felt in by_outcome if not felt}
        return {name for name, _ in by_outcome if ":" in name} - others

    def parameters(self) -> list[Parameter]:
        if len(self.names) == 1:
            why = (
                "the table has only one state, so κ cannot be told from the gain. Add a `state` "
                "column (or name it with --column state=HEADER), or fix κ with --set kappa=1"
            )
            return [replace(_KAPPA, refusal=why)]
        states = zip(self.names[1:], self.kappa_names, strict=True)
        kappas = {name: state for state, names in states for name in names}
        why = (
            "no response was measured in the reference state, so κ cannot be told from the gain. "
            "Fix the gain, or one κ, with --set"
        )
        refusal = None if self.anchored else why
        anchors = ("gain", *kappas)
        return [
            replace(_KAPPA, name=name, state=state, refusal=refusal, anchors=anchors)
            for name, state in kappas.items()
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

    def notes(self, trials: Trials) -> dict[str, np.ndarray]:
        """Whether each row is hedonic, and what must be added to its reward to undo the state."""
        hedonic = self.hedonic_rows(trials)
        tasted = hedonic & (trials.outcome != NOTHING)
        undo = np.broadcast_to(0.0, len(trials))
        if tasted.any() and (self.worths or _worths_vary(trials)):
            rewards = _reference_rewards(trials, self.worths)
            undo = np.zeros(len(trials))
            undo[rewards.index] = (rewards["mean"] - rewards["reward"]).fillna(0)
            undo *= tasted
        felt = {"felt": tasted & np.isin(trials.outcome, self.felt)} if self.felt else {}
        return {"hedonic": hedonic, "undo": undo, **felt}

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
    names = trials.layout.states
    outcomes = trials.layout.outcomes[1:]
    drugs = States.chosen(trials, "drugs", drugs, "kappa", named)
    if len(drugs) == len(names) - 1:
        outcomes = ("",)
    elif not outcomes:
        raise InputError(
            f"{trials.source}: no outcome ever follows a cue, so there is nothing for κ to "
            "rescale. Include the training trials. If they were not recorded, start each subject "
            "with one row for each paired cue, which has its outcome and reward but no response."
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
    if _worths_vary(trials):
        if hedonic is None and "hedonic" not in trials.columns:
            _refuse_undeclared(trials)
        rewards = pd.Series(trials.reward).where(trials.state == 0).groupby(trials.outcome).mean()
        worths = rewards.reindex(range(len(trials.layout.outcomes))).tolist()
        states = replace(states, worths=tuple(None if np.isnan(w) else w for w in worths))
    if len(names) > 1 and (tasted := states.hedonic_rows(trials)).any():
        met = [np.bincount(trials.outcome, rows) > 0 for rows in (tasted, trials.state == 0)]
        felt = np.flatnonzero(met[0] & ~met[1])
        states = replace(states, felt=tuple(felt[felt != NOTHING].tolist()))
    measured = ~np.isnan(trials.response) if "response" in trials.columns else np.zeros(0, bool)
    return replace(states, anchored=not measured.any() or bool((trials.state[measured] == 0).any()))


def _worths_vary(trials: Trials) -> bool:
    """Whether there are several states, and some outcome has more than one reward."""
    if len(trials.layout.states) == 1:
        return False
    last = np.zeros(len(trials.layout.outcomes))
    last[trials.outcome] = trials.reward
    return bool((last[trials.outcome] != trials.reward).any())


def _reference_rewards(trials: Trials, worths: tuple[float | None, ...] = ()) -> pd.DataFrame:
    """For the rows with an outcome, the `mean` and `std` of its reward in the reference state.

    They are the subject's own, after that cue in that environment, or else the nearest there are:
    last of all the `worths` of the cohort that the model was made for.
    """
    rows = np.flatnonzero(trials.outcome != NOTHING)
    columns = {
        name: getattr(trials, name)[rows] for name in ("subject", "state", "outcome", "reward")
    }
    table = pd.DataFrame(columns | {"room": rooms(trials)[rows]}, index=rows)
    reference = table["reward"].where(table["state"] == 0)
    found = pd.DataFrame(np.nan, rows, ["mean", "std"])
    for keys in ["room", "outcome"], ["subject", "outcome"], ["outcome"]:
        if worths and keys == ["outcome"]:
            cohort = pd.Series(np.array(worths, float)[table["outcome"]], rows)
            found = found.fillna({"mean": cohort})
        grouped = reference.groupby([table[key] for key in keys])
        found = found.fillna({name: grouped.transform(name) for name in found})
    return table.join(found)


def _refuse_undeclared(trials: Trials) -> None:
    """An outcome with a new worth in a new state might be modulated twice, or might be larger."""
    rewards = _reference_rewards(trials).query("state != 0").dropna(subset="mean")
    change = rewards["reward"] - rewards["mean"]
    grouped = change.groupby([rewards["state"], rewards["outcome"]])
    steady = ~(rewards["std"] > 1e-9 * rewards["mean"].abs())
    shifted = grouped.transform("mean").abs() > _SURELY * grouped.transform("sem")
    changed = (steady | shifted) & ~np.isclose(rewards["reward"], rewards["mean"], atol=0)
    if changed.any():
        row = changed.idxmax()
        state = trials.layout.states[trials.state[row]]
        raise InputError(
            f"{trials.place(row)}: {trials.layout.outcomes[trials.outcome[row]]!r} is worth "
            f"{trials.reward[row]:g} in the state {state!r}, but {rewards['mean'][row]:g} "
            f"in the reference state. If the state changed how it is liked, add --option "
            f"hedonic={state}. If the amount itself changed, add --option hedonic=none."
        )

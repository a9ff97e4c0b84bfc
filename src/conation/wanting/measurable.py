"""Whether an experiment can measure κ, judged from which cues were tested in which states.

A response is baseline + shift + gain · κ · R. So κ can be told from the shift only where cues in
one state differ in R, and its size needs the gain, which cues that differ in the reference state
give. Learning curves do not count: nobody knows that they start from no wanting.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from conation.core.trials import Trials
from conation.wanting.asymptote import asymptote, training
from conation.wanting.states import States

_LEAST_CONTRAST = 0.3
"""A cue that is always paired and one that never is have a contrast of 0.71. Two that are paired
on 100% and 50% of trials have 0.35."""

_ANCHOR = "an unpaired cue, or periods with no cue"


def unmeasured_kappas(
    trials: Trials, states: States, worth: np.ndarray, fixed: Collection[str], searches: bool
) -> dict[str, str]:
    """The reason for each κ, and each shift, that is not measured.

    With `searches`, κ reaches a cue from later steps of its trial too.
    """
    learned = asymptote(trials, training(trials, False), worth, states.outcomes)
    reward = learned.reward
    later = np.zeros_like(reward)
    if learned.follows.size:
        for _ in range(learned.ahead.shape[1]):
            later = learned.follows @ (reward + later)
    room = trials.environment
    cells = pd.DataFrame(
        {"state": trials.state, "subject": trials.subject, "room": room, "cue": trials.stimulus}
    )[~np.isnan(trials.response)].drop_duplicates()
    soon, late = (
        (trials.layout.stimuli @ table)[cells["room"], cells["cue"]] for table in (reward, later)
    )
    subject = cells["subject"].to_numpy()
    usual = (cells["state"] == 0).to_numpy()
    totals = pd.DataFrame({"soon": soon.sum(axis=1), "late": late.sum(axis=1)})
    has_gain = "gain" in fixed or _stands_out(
        totals[usual], "soon", subject[usual], "baseline" not in fixed
    )
    has_zero = "baseline" in fixed or (has_gain and usual.any())
    apart = {}
    reasons = {}
    for code, (state, names) in enumerate(
        zip(states.names[1:], states.kappa_names, strict=True), 1
    ):
        here = (cells["state"] == code).to_numpy()
        pulls = pd.DataFrame((soon + searches * late)[here].T).groupby(np.array(names)).sum().T
        general = not (has_zero and f"shift[{state}]" in fixed)
        for name in pulls:
            free = [other for other in pulls if other == name or other not in fixed]
            apart[name] = _stands_out(pulls[free], name, subject[here], general)
            if name in fixed:
                continue
            if name in states.felt_kappas:
                reasons[name] = (
                    "its outcome was met only in a hedonic state, so the recorded reward already "
                    f"holds the change. Give that outcome some trials in “{states.names[0]}”"
                )
            elif not pulls[name].any():
                reasons[name] = f"no cue for its outcome was tested in “{state}”. Test one there"
            elif not apart[name]:
                spared = " If an outcome is known to be spared, --set its κ to 1" * (len(free) > 1)
                reasons[name] = reasons[f"shift[{state}]"] = (
                    f"every cue that was tested in “{state}” could have changed by κ, so κ cannot "
                    f"be told from a general shift in responding. Test {_ANCHOR}, in that state "
                    f"and in “{states.names[0]}”.{spared}".removesuffix(".")
                )
    if not (has_gain or any(apart[name] for name in apart if name in fixed)):
        arbitrary = (
            f"nothing in “{states.names[0]}” shows what the response is with no wanting, so the "
            f"size of κ hangs on an arbitrary zero. Test {_ANCHOR}, in that state too"
        )
        reasons = dict.fromkeys([name for name in apart if name not in fixed], arbitrary) | reasons
    return reasons


def _stands_out(pulls: pd.DataFrame, name: str, subject: np.ndarray, has_level: bool) -> bool:
    """Whether enough of one column is left once the others, and each subject's own level if they
    have one, account for all that they can."""
    size = (pulls[name].abs().groupby(subject).max() ** 2).sum()
    if not size:
        return False
    if has_level:
        pulls = pulls - pulls.groupby(subject).transform("mean")
    own = pulls[name].to_numpy()
    others = pulls.drop(columns=name).to_numpy()
    left = own - others @ np.linalg.lstsq(others, own)[0]
    return bool((left**2).sum() > _LEAST_CONTRAST**2 * size)

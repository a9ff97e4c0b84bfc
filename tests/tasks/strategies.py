"""Hypothesis strategies for the text of valid designs."""

from hypothesis import strategies as st

CUES = ["tone", "light", "click", "buzz"]
OUTCOMES = ["food", "salt", "shock"]
STATES = ["hungry", "drugged"]

_worths = st.sampled_from([-2.0, -1.0, -0.5, 0.5, 1.0, 1.3, 3.0])
_kappas = st.sampled_from([0.1, 0.5, 1.0, 2.0, 5.0])


def _some(names, least=1, most=None):
    return st.lists(st.sampled_from(names), min_size=least, max_size=most, unique=True)


@st.composite
def _trials(draw, outcomes, most_steps, compounds):
    stimuli = _some(CUES, least=0, most=2 if compounds else 1).map(lambda c: "+".join(c) or "-")
    parts = draw(st.lists(stimuli, min_size=1, max_size=most_steps))
    first, *others = draw(_some(outcomes, most=2))
    endings = [None, first, f"50% {first}", *(f"75% {first} | {other}" for other in others)]
    parts += filter(None, [draw(st.sampled_from(endings))])
    probe = draw(st.sampled_from(["", "", "", "probe "]))
    return f"{draw(st.integers(1, 5))} {probe}{' > '.join(parts)}"


@st.composite
def _states(draw, outcomes):
    """The lines of one state: a drug, or an appetite that may spill over and change worths."""
    if draw(st.booleans()):
        lines = [f"kappa = {draw(_kappas)}"]
    else:
        named = draw(_some(outcomes))
        lines = [f"kappa.{outcome} = {draw(_kappas)}" for outcome in named]
        if draw(st.booleans()):
            lines.append("spillover = 0.25")
        if draw(st.booleans()):
            lines += ["hedonic = true", f"worths.{named[0]} = {draw(_worths)}"]
    return lines + (["discount = 0.5"] if draw(st.booleans()) else [])


@st.composite
def pavlovian_designs(draw, most_steps=3, compounds=True, responses=("normal",)):
    """A `training` phase in the reference state, then up to two phases in any state.

    Any phase may have probes, partial reward, and periods with no cue. There are at most two
    groups, and at most 90 trials a subject.
    """
    outcomes = draw(_some(OUTCOMES))
    lines = [
        "format = 1",
        f"cues = {CUES}",
        f"options.response = '{draw(st.sampled_from(responses))}'",
    ]
    lines += [f"outcomes.{outcome} = {draw(_worths)}" for outcome in outcomes]
    if draw(st.booleans()):
        lines.append(f"counterbalance = [{draw(_some(CUES, least=2))}]")
    later = draw(st.lists(st.sampled_from([*STATES, "normal"]), max_size=2))
    grouped = bool(later) and draw(st.booleans())
    for state in STATES:
        if state in later or (grouped and state == "drugged"):
            lines += [f"[states.{state}]", *draw(_states(outcomes))]
    for phase, state in zip(["training", "test", "retest"], ["normal", *later], strict=False):
        trials = draw(st.lists(_trials(outcomes, most_steps, compounds), min_size=1, max_size=3))
        lines += [
            f"[phases.{phase}]",
            f"state = '{state}'",
            f"trials = {trials}",
            f"repeats = {draw(st.integers(1, 2))}",
            f"shuffle = {draw(st.sampled_from(['true', 'false']))}",
        ]
    if grouped:
        lines += ["[groups.control]", "[groups.treated]", "states.test = 'drugged'"]
    return "\n".join(lines) + "\n"

"""Whatever the text, a design is either refused with a message or can be laid out."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conation import InputError
from conation.tasks import builtin_designs, parse_design

TEXTS = {name: path.read_text(encoding="utf-8") for name, path in builtin_designs().items()}
TOKENS = re.compile(r'"[^"\n]*"|[\w.-]+|\s+|.')
ODD = [
    *["0", "-1", "1", "3", "0.5", "1e308", "9" * 400, "nan", "inf", "true", "false", "1979-05-27"],
    *['""', "[]", "{}", "[[]]", '[""]', "[1]", '{ "" = 1 }', '"nothing"', '"-"', '"\\u0000"'],
    *['"a > > b"', '"%"', '"|"', '"probe"', '"5 probe -"', '"0% win"', '"normal"', '"é"'],
]
KEYS = [
    *["actions", "outcomes", "cues", "chances", "control", "achievable", "permute", "shown"],
    *["state", "states", "stay", "forced", "horizon", "probe", "repeats", "worths", "yoked"],
    *["kappa", "spillover", "discount", "counterbalance", "factors.x", "phases", "reference_state"],
]


@st.composite
def damaged(draw):
    """A built-in design with a few tokens replaced or lines added; most are still TOML."""
    tokens = TOKENS.findall(re.sub(r"#.*", "", draw(st.sampled_from(list(TEXTS.values())))))
    words = [i for i, token in enumerate(tokens) if re.match(r'["\w-]', token)]
    breaks = [i for i, token in enumerate(tokens) if "\n" in token]
    own = st.sampled_from([tokens[i] for i in words])
    values = st.sampled_from(ODD) | own | own.map("[{}]".format) | st.text(max_size=8).map(repr)
    for _ in range(draw(st.integers(1, 2))):
        if draw(st.booleans()):
            tokens[draw(st.sampled_from(words))] = draw(values)
        else:
            line = f"{draw(st.sampled_from(KEYS))} = {draw(values)}\n"
            tokens[draw(st.sampled_from(breaks))] += line
    return "".join(tokens)


def refused_or_usable(text):
    try:
        design = parse_design(text)
    except InputError as error:
        assert str(error).startswith("design: ")
        return
    made = design.resized(20).schedule(2 * len(design.groups), np.random.default_rng(0))
    assert made.table["subject"].nunique() == len(made.groups)
    if made.world:
        check_world(made.table, made.world)


def check_world(table, world):
    assert np.allclose(world.chances.sum(axis=2), 1)
    for row, (offer, worths) in enumerate(zip(table["available"], table["worths"], strict=True)):
        known = {part.split("=")[0].replace("nothing", "") for part in worths.split("|")}
        source = row if world.master[row] < 0 else world.master[row]
        assert world.master[source] == -1
        chances = world.chances[world.contingency[source]]
        possible = chances[np.isin(world.actions, offer.split("+"))].any(axis=0)
        assert set(np.array(world.outcomes)[possible]) <= known


@settings(max_examples=600)
@given(damaged())
def test_a_damaged_design_is_refused_or_usable(text):
    refused_or_usable(text)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"05.>+|%()*- s", "square", "eaten", "nothing", "probe "])))
def test_any_trial_is_refused_or_usable(parts):
    refused_or_usable(TEXTS["satiety"].replace("5 cross", "".join(parts)))


# Lines that are each well typed, so that their combinations reach the checks between keys.
ROOMS = [
    "control = 0.5",
    "chances = { a = 'food', b = '30% shock', c = 'food | drink' }",
    "actions = ['a', 'c']\ncues.x = { a = 'food', c = 'shock' }\n"
    "cues.y = { a = 'nothing', c = 'drink' }",
]
ROOM_LINES = [
    *["permute = ['actions', 'outcomes']", "outcomes = ['nothing', 'food', 'drink', 'shock']"],
    *["shown = 1", "achievable = 'food'"],
]
PHASE_LINES = [
    *["repeats = 2", "shuffle = false", "horizon = true", "forced = 1", "probe = true"],
    *["stay = true", "worths.shock = -3"],
]
GROUP_LINES = ["yoked = { to = 'first', phases = 'two' }", "phases = 'two'", "states.two = 'full'"]


@st.composite
def combined(draw):
    def some(lines):
        return draw(st.lists(st.sampled_from(lines), unique=True, max_size=2))

    lines = ["format = 1", "actions = ['a', 'b', 'c']", "outcomes = {food=2, drink=1, shock=-1}"]
    lines += some(["counterbalance = [['normal', 'full']]", "options.depth = 2"])
    lines += ["[states.full]", "hedonic = true", "worths.food = 0"]
    for name in "pq":
        lines += [f"[environments.{name}]", draw(st.sampled_from(ROOMS)), *some(ROOM_LINES)]
    for name, state in [("one", "normal"), ("two", "full")]:
        rooms = draw(st.sampled_from([["p"], ["q"], ["p", "q"]]))
        lines += [f"[phases.{name}]", f"environment = {rooms}", "choices = 4", f"state = '{state}'"]
        lines += some(PHASE_LINES)
    return "\n".join([*lines, "[groups.second]", *some(GROUP_LINES), "[groups.first]"])


@settings(max_examples=300)
@given(combined())
@pytest.mark.slow
def test_any_combination_of_keys_is_refused_or_usable(text):
    refused_or_usable(text)

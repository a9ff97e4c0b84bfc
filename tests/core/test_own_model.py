from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import conation
from conation import InputError
from conation.api.simulate import true_parameters
from conation.tasks import load_design

EXAMPLE = Path(__file__).parents[2] / "examples" / "optimism.py"
NAME = f"{EXAMPLE}:optimism"
ROWS = pd.DataFrame({"subject": [1, 1, 2, 3], "action": list("abab"), "reward": [1, 0, 0, 1]})


def edited(folder, *changes):
    text = EXAMPLE.read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (folder / "mine.py").write_text(text)
    return f"{folder / 'mine.py'}:optimism"


@pytest.fixture(scope="module")
def study():
    return conation.simulate("gonogo", NAME, 16, seed=1)


def test_the_example_keeps_the_contract():
    conation.check_model(NAME, "gonogo")


def test_the_example_replays(study):
    replayed = conation.replay(study, NAME, true_parameters(study))
    np.testing.assert_allclose(replayed["probability[go]"], study["probability[go]"], atol=1e-12)


def test_the_example_is_recovered_and_wins(study):
    fit = conation.fit(study, [NAME, "gonogo"], method="laplace")
    assert fit.comparison["model"][0] == "optimism"
    group = fit.group.query("model == 'optimism' and term == 'location'").set_index("parameter")
    for name, truth in ("good_news_rate", 0.3), ("bad_news_rate", 0.1):
        assert abs(group["mean"][name] - truth) < 3 * group["sd"][name] < 0.2


def test_scattering_and_sorting_work(tmp_path):
    """The same model, written the long way round."""
    name = edited(
        tmp_path,
        'return {"q": memory}',
        "order = jnp.argsort(memory, axis=0)\n"
        "        lanes, ranked = jnp.arange(memory.shape[1]), jnp.sort(memory, axis=0)\n"
        '        return {"q": jnp.zeros_like(memory).at[order, lanes].set(ranked)}',
    )
    study = conation.simulate(load_design("gonogo").resized(16), name, 4)
    fixed = {"set": {"lapse": 0.05, "perseveration": 0}, "method": "laplace"}
    plain, roundabout = (conation.fit(study, each, **fixed) for each in (NAME, name))
    np.testing.assert_allclose(roundabout.group["mean"], plain.group["mean"], rtol=1e-4)


def test_an_edited_file_is_read_again_and_names_may_have_capitals(tmp_path):
    before = conation.replay(ROWS, edited(tmp_path))
    stated = pd.DataFrame({"subject": [1, 2, 3], "Alpha": 0.9})
    after = conation.replay(ROWS, edited(tmp_path, "good_news_rate", "Alpha"), stated)
    assert (before["q[a]"][1], after["q[a]"][1]) == (0.3, 0.9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Optimism(Learner):", "class Optimism(Learner)", r"mine.py: SyntaxError.*line 12"),
        ("import jax.numpy as jnp", "import jaxx", r"mine.py, line 7: ModuleNotFoundError"),
        ("jnp.where(error > 0, ", "max(error > 0, ", r"line 29: .*use jnp.where in place of `if`"),
        ("import jax.numpy as", "import numpy as", r"line 28: .*Use jax.numpy in place of numpy"),
        ('values["bad_news_rate"]', 'values["bad"]', r"line 29: KeyError: 'bad'.*`parameters`"),
        ('{"q": memory}', '{"Q": memory}', "Softmax.distribution: KeyError.*needs the signal q"),
        ('{"q": memory}', "memory", "Optimism.evaluate must return a dict"),
        ('{"q": memory}', '{"q": memory[None]}', r"q is \(1, 2, lanes\)"),
        ("def evaluate", "def evalute", "Optimism.evaluate: NotImplementedError. Write that"),
        (', {"prediction_error": error.sum(axis=0)}', "", "the new memory and a dict of signals"),
        ("memory + rate * error,", "(memory, rate),", "a memory shaped as `init` made it"),
        ("situation.available.shape", "2", r"last axis of lanes, such as \(2, 1\), not \(2,\)"),
        ('Parameter("bad_news_rate"', 'Parameter("lapse"', "two parameters called lapse"),
        ("LOGIT, 0.3", "LOGIT, 3", "good_news_rate is 3, but must be from 0 to 1"),
        ('scope = "cue"', "def __init__(self): self.decay = 1", "sets decay in `__init__`"),
        ('scope = "cue"', 'scope = "cues"', "unknown scope 'cues'. Did you mean 'cue'"),
        ("Optimism(), Softmax()", "Optimism, Softmax()", "where a Learner belongs"),
        ("Optimism(), Softmax()", "Softmax(), Optimism()", "where a Learner belongs"),
        ("optimism = Model(", "optimist = Model(", "unknown model 'optimism'. Did you mean"),
        ("optimism = Model(", "optimism = (", "defines no model"),
    ],
)
def test_a_faulty_file_gets_a_useful_message(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        conation.replay(ROWS, edited(tmp_path, old, new))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.py:mine", "There is no file absent.py"),
        ("absent.py", "as absent.py:NAME"),
        ("gonogoo", "Did you mean 'gonogo'"),
        (conation.Softmax(), "is not a model"),
    ],
)
def test_a_model_that_cannot_be_found(name, message):
    with pytest.raises(InputError, match=message):
        conation.replay(ROWS, name)


def test_a_model_may_have_options(tmp_path):
    name = edited(
        tmp_path,
        "class Optimism(Learner):",
        "import dataclasses, conation\n@dataclasses.dataclass(frozen=True)\n"
        "class Optimism(Learner):\n"
        '    start: float = conation.option(0.0, "the first Q value")',
        "jnp.zeros(situation.available.shape)",
        "jnp.full(situation.available.shape, self.start)",
    )
    starts = [
        conation.replay(ROWS, name, option=given)["q[a]"][0] for given in ({}, {"start": "2"})
    ]
    assert starts == [0, 2]

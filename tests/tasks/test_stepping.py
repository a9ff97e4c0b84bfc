"""Tasks that step: reversals in design files, and tasks written in Python."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import conation
from conation import Feedback, InputError, Task, Trial
from conation.tasks import load_design, parse_design

EXAMPLE = f"{Path(__file__).parents[2] / 'examples/serial_reversal.py'}:task"


def test_the_reversal_swaps_each_subjects_own_levers():
    schedule = load_design("reversal").schedule(40, np.random.default_rng(0))
    food = schedule.world.chances[schedule.world.contingency][:, :, 1].reshape(40, 3, 40, 2)
    assert set(food[:, 0, 0, 0]) == {0.2, 0.8}
    np.testing.assert_array_equal(food[:, 1], food[:, 0, :, ::-1])
    np.testing.assert_array_equal(food[:, 2], food[:, 0])
    assert set(schedule.table["environment"]) == {1}


def test_values_carry_across_the_reversal():
    table = conation.simulate("reversal", "q-learning", 3, set={"learning_rate": 0.25})
    for _, rows in table.groupby("subject"):
        q = {"left": 0.5, "right": 0.5}
        for row in rows.to_dict("records"):
            assert (row["q[left]"], row["q[right]"]) == pytest.approx(tuple(q.values()))
            q[row["action"]] += 0.25 * (row["reward"] - q[row["action"]])


def test_a_room_cannot_change_its_looks_unsignalled():
    text = load_design("reversal").text.replace(', permute = ["actions"] }\n\n', " }\n\n")
    with pytest.raises(InputError, match="the same actions, cues, `shown` and `permute`"):
        parse_design(text)


def test_the_example_reverses_after_a_run_of_good_choices():
    table = conation.simulate(EXAMPLE, "q-learning", 60, set={"sensitivity": 8})
    paid = {True: [], False: []}
    for _, rows in table.groupby("subject"):
        # Which lever started well is hidden, so take the one that explains the pellets better.
        stories = []
        for good in "left", "right":
            run, story = 0, []
            for action in rows["action"]:
                story.append(action == good)
                run = run + 1 if action == good else 0
                if run == 8:
                    good, run = {"left": "right", "right": "left"}[good], 0
            stories.append(np.array(story))
        best = max(stories, key=lambda story: (story == (rows["reward"] > 0)).sum())
        for correct in paid:
            paid[correct] += list(rows["reward"][best == correct])
    assert (np.mean(paid[True]), np.mean(paid[False])) == pytest.approx((0.8, 0.2), abs=0.02)


class Everything(Task):
    """Uses every field of a trial, and each depends on the last action."""

    actions = ("nogo", "go")
    outcomes = {"win": 1.0, "nothing": 0.0, "loss": -1.0}  # noqa: RUF012
    cues = ("tone", "light", "click+tone")
    states = ("rested", "drugged")
    length = 48

    def init(self, subjects, rng):
        return 0, Trial(remaining=4)

    def step(self, memory, action, rng):
        time = memory + 1
        size = len(action)
        trial = Trial(
            cue=(action + rng.integers(2, size=size)) % 3,
            state=(time > 24) * action,
            new_environment=time % 4 == 0,
            remaining=4 - time % 4,
            forced=np.where(time % 11 == 0, 1 - action, -1),
            probe=(time % 7 == 0) & (action == 1),
        )
        return time, Feedback(rng.integers(2, size=size) + action), trial


@pytest.mark.parametrize(
    "model", ["q-learning", "gonogo", "control-dirichlet", "motivated-control"]
)
def test_a_replay_of_the_written_table_reproduces_the_simulation(model):
    table = conation.simulate(Everything(), model, 5)
    truth = table.groupby("subject").first().filter(like="true_")
    rows = conation.replay(table, model, truth.rename(columns=lambda name: name[5:]))
    signals = table.filter(regex=r"^(probability|prediction_error|control_belief)").columns
    np.testing.assert_allclose(rows[signals], table[signals], atol=1e-9)
    assert set(table["cue"]) == set(Everything.cues)
    later = table[table["forced"]]
    assert (later["action"].to_numpy() != table["action"][later.index - 1].to_numpy()).all()
    assert set(table.query("action == 'go'")["reward"]) == {0, -1}


def test_a_model_that_a_written_task_does_not_suit_refuses_it():
    with pytest.raises(InputError, match="brings both wins and losses"):
        conation.simulate(Everything(), "arbitration", 5)


class Shrinking(Task):
    actions = ("c", "b", "a")
    outcomes = {"point": 1.0}  # noqa: RUF012
    length = 6

    def init(self, subjects, rng):
        return None, Trial()

    def step(self, memory, action, rng):
        return None, Feedback(0, reward=action), Trial(available=np.arange(3) != action[:, None])


def test_what_is_on_offer_and_what_it_pays_can_follow_the_choices():
    table = conation.simulate(Shrinking(), "q-learning", 20)
    repeats = table["action"] == table.groupby("subject")["action"].shift()
    assert not repeats.any()
    assert list(table["reward"]) == [Shrinking.actions.index(name) for name in table["action"]]


def test_a_written_task_serves_every_command(tmp_path):
    conation.check_model("q-learning", EXAMPLE)
    conation.simulate(EXAMPLE, "q-learning", 4, out=tmp_path)
    assert "Simulation of SerialReversal" in (tmp_path / "report.html").read_text()
    plan = conation.recover(EXAMPLE, "q-learning", subjects=8, trials=60, repeats=2)
    assert "learning_rate" in repr(plan)


@dataclass
class Broken(Shrinking):
    fault: str

    def step(self, memory, action, rng):
        return {
            "shape": lambda: (None, Feedback([0, 0]), Trial()),
            "index": lambda: (None, Feedback(1), Trial()),
            "result": lambda: (None, 0, Trial()),
            "offer": lambda: (None, Feedback(0), Trial(available=False)),
            "error": lambda: memory[0],
        }[self.fault]()


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (Broken("shape"), r"outcome has the shape \(2,\), not \(3,\)"),
        (Broken("index"), "outcome must be a whole number from 0 to 0"),
        (Broken("result"), "must return its memory, a Feedback and the next Trial"),
        (Broken("offer"), "some action must be available"),
        (Broken("error"), r"test_stepping\.py, line \d+: TypeError"),
        (Task(), "list two or more `actions`"),
        (Shrinking, "add the brackets"),
    ],
)
def test_mistakes_in_a_task(task, message):
    with pytest.raises(InputError, match=message):
        conation.simulate(task, "q-learning", 3)


def test_a_true_model_is_not_said_to_miss_a_reversal():
    """Running freely, it must meet the contingencies of the moment, and not the room's average."""
    table = conation.simulate("reversal", "q-learning", 30)
    assert not conation.fit(table, "q-learning", method="laplace").checks["missed"].any()

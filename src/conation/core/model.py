"""The model contract: a learner and a response rule, both pure.

Every array that a model sees has one last axis of *lanes*: subjects, or independent stretches of
a subject's trials, run side by side. Write the code for one lane, and let broadcasting do the rest.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from conation.core.family import Family
from conation.core.parameters import Array, Parameter
from conation.core.trials import MISSED, Trials

Values = Mapping[str, Any]
"""Each parameter on its natural scale, with shape (lanes,), and whatever `prepare` added."""

Signals = dict[str, Array]
"""Each is shaped (lanes,), or (actions, lanes) if it has a value for each action."""


class Situation(NamedTuple):
    """What is known before responding.

    Attributes:
        cue: (cues, lanes), true for each element of the stimulus.
        stimulus: An index into the table's stimuli, for learners that treat a compound as a whole.
        state: An index into the table's states; 0 is the reference.
        available: (actions, lanes).
        previous: (actions, lanes), true for the last action within the learner's scope and the
            present environment.
        notes: What the model's `annotate` methods gave for this row.
        entry: For a learner that plans by "table" or has a `past`, this row's index into `tables`.
        tables: What `plan` or `past` returned: all of it, or by "row" this row's share, with lanes
            last.
    """

    cue: Array
    stimulus: Array
    state: Array
    available: Array
    previous: Array
    notes: dict[str, Array]
    entry: Array = None
    tables: Any = None

    def shows(self, stimuli: tuple[int, ...]) -> Array:
        """Which of `Trials.stimuli` is present: (stimuli, lanes)."""
        if len(stimuli) == 1:
            return np.ones((1, 1), bool)
        return self.stimulus == np.array(stimuli)[:, None]


class Event(NamedTuple):
    """What then happened.

    Attributes:
        action: (actions, lanes), one-hot; all false after a missed response.
        outcome: An index into the table's outcomes; 0 is nothing.
        next_cue: (cues, lanes), the next stimulus within the trial.
        tables: For a learner that plans by "row", this row's share of what `review` returned.
    """

    action: Array
    outcome: Array
    reward: Array
    next_cue: Array
    tables: Any = None


class History(NamedTuple):
    """The states that a planner is asked about. They follow from the data, not from parameters.

    Attributes:
        counts: (states, actions, outcomes), so far with this cue in this environment.
        available: (states, actions).
        remaining: The choices left in the environment, or 0 without a horizon.
        worths: (states, outcomes); NaN where an outcome is not possible.
    """

    counts: np.ndarray
    available: np.ndarray
    remaining: np.ndarray
    worths: np.ndarray

    def leading_to(self, counts: np.ndarray) -> "History":
        """The states after one more choice. At the horizon, one choice is still said to be left."""
        return self._replace(counts=counts, remaining=self.remaining - (self.remaining > 1))


def option(default: Any, about: str, name: str = "") -> Any:
    """A field that users can set with `--option`, under `name` or else the field's own.

    Args:
        default: Its value if they do not.
        about: What it means, for `conation models`.
        name: What they call it, if not by the field's name.
    """
    return field(default=default, metadata={"option": about, "name": name})


@dataclass(frozen=True)
class Part:
    """What learners and response rules share. Fields fix the structure, so they are hashable."""

    def for_fitting(self, trials: Trials, named: Collection[str]) -> Self:
        """Before `configure`, in a fit alone: allow for what real data may hold, such as wild
        values, and ask about anything that a wrong guess would turn into a wrong estimate."""
        return self

    def configure(self, trials: Trials, named: Collection[str]) -> Self:
        """Check that the table suits the model, and settle any structure that depends on it.

        `named` holds the names of the parameters that the user has mentioned.
        """
        return self

    def parameters(self, trials: Trials) -> list[Parameter]:
        return []

    def unmeasured(self, trials: Trials, fixed: Collection[str]) -> dict[str, str]:
        """The parameters that this experiment cannot measure while those in `fixed` are held, each
        with the reason and what it would take."""
        return {}

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        """Further columns, one value a row, that arrive as `situation.notes`."""
        return {}

    def prepare(self, values: Values) -> Values:
        """Add what follows from the parameters alone, so that no trial works it out again."""
        return values


@dataclass(frozen=True)
class Learner(Part):
    """How memory forms, and the signals that it gives rise to."""

    scope: ClassVar[Literal["subject", "environment", "cue"]] = "environment"
    """What one memory spans. With "cue", the learner is written for a single cue, and each cue
    of each environment gets its own copy. With "subject", `enter` says what carries over."""

    plans: ClassVar[Literal["table", "row"] | None] = None
    """How a learner with a `plan` gets the results: as one table to look a little up in, or laid
    out by row, which is quicker for a learner that reads all of each entry."""

    def init(self, values: Values, situation: Situation) -> Any:
        """The memory before any trial: arrays or numbers, in any nesting of tuples and dicts."""
        return ()

    def enter(self, values: Values, memory: Any, situation: Situation) -> Any:
        """The memory on coming into a new environment."""
        return self.init(values, situation)

    def evaluate(self, values: Values, memory: Any, situation: Situation) -> Signals:
        """The signals before responding."""
        raise NotImplementedError

    def update(
        self, values: Values, memory: Any, situation: Situation, event: Event
    ) -> tuple[Any, Signals]:
        """The new memory, and the signals that follow the outcome."""
        return memory, {}

    def past(self, trials: Trials) -> Any:
        """If memory does not start empty: NumPy arrays with one entry for each environment of each
        subject, for `init` to look up. Only for a learner that neither plans nor chooses."""
        return None

    def plan(self, history: History) -> Any:
        """NumPy arrays with one entry for each state. A fit asks once, outside the sampler."""
        raise NotImplementedError

    def review(self, history: History) -> Any:
        """The same for the states that outcomes lead to, if the learner plans by "row"."""
        return None


@dataclass(frozen=True)
class Response(Part):
    """How signals become one column of behaviour.

    Attributes:
        observes: The column: `"action"` for a choice, or that of a measurement.
    """

    observes = "action"

    @property
    def family(self) -> Family:
        """What a measurement's values are like. By default, they are numbers with a density."""
        return Family()

    def scored(self, trials: Trials) -> np.ndarray:
        """The rows on which this response has a term in the likelihood."""
        if self.observes == "action":
            return (trials.action != MISSED) & ~trials.forced
        return ~np.isnan(trials.measured(self.observes))

    def unfittable(self, trials: Trials) -> dict[str, str]:
        """The subjects whose responses a fit must set aside, each with the reason."""
        return {}

    def distribution(self, values: Values, signals: Signals, situation: Situation) -> Any:
        """The response's distribution, such as a `Choice` or a `Normal`.

        A choice is given the signals from before the outcome, and a measurement those after it too.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Model:
    """A learner and its response rules, under a name.

    Attributes:
        name: What results call it.
        learner: How memory forms, and the signals that follow from it.
        response: One rule, or a tuple of them, each for a column of its own. They share the
            learner, and are independent given its signals.
        about: One sentence, for listings and for the report's methods.
        sources: Full references to cite.
    """

    name: str = field(compare=False)
    learner: Learner
    response: Response | tuple[Response, ...]
    about: str = field(default="", compare=False)
    sources: tuple[str, ...] = field(default=(), compare=False)

    @property
    def responses(self) -> tuple[Response, ...]:
        return tuple(self.response) if isinstance(self.response, tuple | list) else (self.response,)

    @property
    def choice(self) -> Response | None:
        """The rule for the `action` column, if the model makes choices."""
        return next((rule for rule in self.responses if rule.observes == "action"), None)

    @property
    def measurements(self) -> tuple[Response, ...]:
        """The rules for the other columns."""
        return tuple(rule for rule in self.responses if rule.observes != "action")

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self.learner, *self.responses)

    def with_parts(self, change: Callable[[Any], Any]) -> Self:
        """The model with each response rule changed, and then its learner."""
        responses = tuple(map(change, self.responses))
        response = responses if len(responses) > 1 else responses[0]
        return replace(self, response=response, learner=change(self.learner))

    def for_fitting(self, trials: Trials, named: Collection[str] = ()) -> Self:
        """Configured, with all that a fit allows for."""
        return self.with_parts(lambda part: part.for_fitting(trials, named)).configure(
            trials, named
        )

    def configure(self, trials: Trials, named: Collection[str] = ()) -> Self:
        return self.with_parts(lambda part: part.configure(trials, named))

    def parameters(self, trials: Trials) -> list[Parameter]:
        return [parameter for part in self.parts for parameter in part.parameters(trials)]

    def unmeasured(self, trials: Trials, fixed: Collection[str]) -> dict[str, str]:
        return {k: why for part in self.parts for k, why in part.unmeasured(trials, fixed).items()}

    def annotate(self, trials: Trials) -> dict[str, np.ndarray]:
        return {name: note for part in self.parts for name, note in part.annotate(trials).items()}

    def prepare(self, values: Values) -> Values:
        for part in self.parts:
            values = part.prepare(values)
        return values

    def scored(self, trials: Trials) -> np.ndarray:
        """The rows that have a term in the likelihood."""
        return np.any([rule.scored(trials) for rule in self.responses], axis=0)

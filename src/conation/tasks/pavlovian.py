"""Phases in which cues and outcomes come whatever the subject does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from conation.tasks.notation import TrialType, parse_trial
from conation.tasks.rows import Row, arranged
from conation.tasks.schema import PavlovianFile, PavlovianPhase


@dataclass(frozen=True, eq=False)
class Conditioning:
    """A Pavlovian phase: some types of trial, in one or more blocks."""

    section: PavlovianPhase
    types: tuple[TrialType, ...]
    repeats: int

    @classmethod
    def from_file(cls, file: PavlovianFile, name: str) -> "Conditioning":
        section = file.phases[name]
        types = [
            parse_trial(text, file.cues, file.outcomes, f"phases.{name}.trials[{number}]")
            for number, text in enumerate(section.trials, 1)
        ]
        return cls(section, tuple(types), section.repeats)

    @property
    def trials(self) -> int:
        return self.repeats * sum(kind.count for kind in self.types)

    @property
    def length(self) -> int:
        """The rows that one subject gets."""
        return self.repeats * sum(kind.count * len(kind.steps) for kind in self.types)

    def scaled(self, factor: float) -> "Conditioning":
        """About `factor` times as long, with more blocks if it has several, and no type lost."""
        repeats = max(1, round(self.repeats * factor)) if self.repeats > 1 else 1
        rest = factor * self.repeats / repeats
        types = [replace(kind, count=max(1, round(kind.count * rest))) for kind in self.types]
        return replace(self, types=tuple(types), repeats=repeats)

    def rows(self) -> Iterator[Row]:
        """One for each outcome of each step of each type."""
        for kind in self.types:
            starts = [0.0, *accumulate(step.duration or 1.0 for step in kind.steps)]
            onset = next((i for i, step in enumerate(kind.steps) if step.cues), 0)
            for i, step in enumerate(kind.steps):
                for outcome, _ in step.chances:
                    yield Row(
                        cues=step.cues,
                        probe=kind.probe or self.section.probe,
                        step=i + 1,
                        outcome=outcome,
                        duration=step.duration,
                        time=round(starts[i] - starts[onset], 9),
                        trial_cues=kind.steps[onset].cues,
                    )

    def draw(self, subjects: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Indices into `rows()`, and trial numbers from 0; both broadcast to (subjects, length)."""
        block = np.repeat(np.arange(len(self.types)), [kind.count for kind in self.types])
        order = arranged(block, (subjects, self.repeats), self.section.shuffle, rng)
        steps, trial = self._steps(order.reshape(subjects, -1))
        return self._outcomes(steps, rng), trial

    def _steps(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each trial of `order` spread over its steps, numbered through all the types."""
        sizes = np.array([len(kind.steps) for kind in self.types])
        trial = np.arange(self.trials, dtype=np.int32)
        if sizes.max() == 1:
            return order, trial
        lengths = sizes[order].ravel()
        # Within a trial, the step's number and the row's rise together, a fixed distance apart.
        distance = sizes.cumsum()[order].ravel() - lengths.cumsum()
        steps = np.repeat(distance, lengths)
        steps += np.arange(len(steps))
        trial = np.repeat(np.tile(trial, len(order)), lengths)
        return steps.reshape(len(order), -1), trial.reshape(len(order), -1)

    def _outcomes(self, steps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The row that chance picks for each step."""
        chances = [[p for _, p in step.chances] for kind in self.types for step in kind.steps]
        sizes = np.array([len(each) for each in chances])
        if sizes.max() == 1:
            return steps
        edges = np.ones((sizes.max() - 1, len(chances)))
        for step, each in enumerate(chances):
            edges[: len(each) - 1, step] = np.cumsum(each[:-1])
        rows = (sizes.cumsum() - sizes)[steps]
        luck = rng.random(steps.shape)
        for edge in edges:
            rows += luck >= edge[steps]
        return rows

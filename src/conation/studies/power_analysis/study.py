"""One simulated study: who takes part, what they do, and how it is analysed.

Every random number comes from the seed, the replicate's index and a purpose. So a replicate is the
same wherever and whenever it runs, and designs are compared on the same simulated people.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conation.api.arguments import generator
from conation.api.simulator import Simulator
from conation.api.specify import populations
from conation.core.model import Model
from conation.core.schedule import Truth
from conation.core.trials import Trials
from conation.files.trial_table import read_trials
from conation.inference.estimate import Estimate, estimate
from conation.population.building import Hierarchy
from conation.population.population import Population
from conation.tasks import Design


@dataclass(frozen=True)
class Analysis:
    """The arguments that `conation.fit` would be given. `prior` is by parameter and then part."""

    formulas: tuple[str, ...]
    prior: Mapping[str, Mapping[str, str]]
    fixed: Mapping[str, float]
    careless: bool
    method: str
    min_ess: int
    max_draws: int | None


@dataclass(frozen=True, eq=False)
class Study:
    """`model` generates the data, and each of `fitted` is fitted to them.

    Attributes:
        truths: Populations that replace the design's and the model's, by parameter.
        code: Digests that change when a user's own model does.
    """

    design: Design
    subjects: int
    model: Model
    fitted: tuple[Model, ...]
    truths: Mapping[str, Truth]
    analysis: Analysis
    seed: int
    code: tuple[str, ...] = ()

    @property
    def labels(self) -> dict[str, Any]:
        return {"design": self.design.name, "subjects": self.subjects, "trials": self.design.trials}

    @property
    def settings(self) -> list[Any]:
        """All that bears on a replicate, each part with a `repr` that holds across processes."""
        models = [self.model, self.fitted, self.code]
        return [self.design.text, self.subjects, *models, self.truths, self.analysis, self.seed]

    def rng(self, index: int, *purpose: str) -> np.random.Generator:
        return generator([self.seed, index], *purpose)

    def simulator(self, index: int, session: str = "") -> Simulator:
        schedule = self.design.schedule(self.subjects, self.rng(index, "schedule", session))
        return Simulator(self.model, schedule, self.truths)

    def people(self, simulator: Simulator, index: int) -> dict[str, np.ndarray]:
        return simulator.draw(self.rng(index, "people"), self.truths)

    def prepare(
        self, simulator: Simulator, table: pd.DataFrame, formulas: Iterable[str] = ()
    ) -> tuple[Trials, list[tuple[Model, Population]]]:
        """Read a simulated table as a real one is read, and set each model up for it."""
        trials = read_trials(table, reference_state=simulator.schedule.reference_state)
        how = self.analysis
        formulas = [*how.formulas, *formulas]
        hierarchy = Hierarchy(how.careless)
        return trials, populations(self.fitted, trials, formulas, how.prior, how.fixed, hierarchy)

    def fit(
        self,
        simulator: Simulator,
        table: pd.DataFrame,
        index: int,
        formulas: Iterable[str] = (),
        session: str = "",
    ) -> dict[str, Estimate]:
        trials, prepared = self.prepare(simulator, table, formulas)
        how = self.analysis.method, self.analysis.min_ess, self.analysis.max_draws
        return {
            model.name: estimate(
                model, trials, population, self.rng(index, "fit", model.name, session), *how
            )
            for model, population in prepared
        }

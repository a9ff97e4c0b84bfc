"""What a family of distributions must say, for a measured response to follow it."""

from collections.abc import Mapping
from typing import ClassVar, Protocol

import numpy as np

from conation.core.parameters import Array, Parameter
from conation.core.trials import Trials


class Distribution(Protocol):
    """One response's distribution in every lane. Write it as a `NamedTuple` of arrays.

    The same object scores a response inside compiled code, and draws one with NumPy. If it also
    has `usual_and_wild(response)`, its density and a far wider one, a fit allows that a few
    responses come from the second.
    """

    @property
    def mean(self) -> Array:
        """The expected response."""

    def log_probability(self, response: Array) -> Array:
        """The log density, or log probability, of a response."""

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """One response for each entry."""


class Family:
    """How a measured response scatters around its *drive*, which is baseline + gain · signal.

    In each method `measured` has one response a row, in time order, and NaN where there is none.
    It is all NaN for a design, in which nobody has responded yet.
    """

    support: ClassVar[str] = "a number"
    """The values that a response may take, as a message words them."""

    discrete: ClassVar[bool] = False
    """Whether it gives probabilities, whose evidence cannot be compared with that of densities."""

    per_duration: ClassVar[bool] = False
    """Whether the drive sets a rate, so that responses are compared for each unit of `duration`."""

    logarithmic: ClassVar[bool] = False
    """Whether the drive is the log of the response, so that adding to it multiplies that."""

    falls: ClassVar[bool] = False
    """Whether the response is one that falls as wanting rises."""

    censors: ClassVar[bool] = False
    """Whether `distribution` heeds a `floor`, a `ceiling` and a `rounding`, if given."""

    def allows(self, measured: np.ndarray) -> np.ndarray:
        """Which responses are in the support."""
        return np.ones(len(measured), dtype=bool)

    def exposure(self, trials: Trials) -> np.ndarray | float:
        """What each response is divided by before rows are compared: a count's duration."""
        return trials.duration if self.per_duration else 1.0

    def scale(self, measured: np.ndarray, trials: Trials) -> tuple[float, float]:
        """Where the drive lies and how far it ranges, so that its priors suit any units."""
        return 0.0, 1.5

    def parameters(self, measured: np.ndarray, trials: Trials) -> list[Parameter]:
        """The family's own parameters, such as the noise."""
        return []

    def unfittable(self, measured: np.ndarray, trials: Trials) -> dict[str, str]:
        """The subjects whose likelihood is unbounded, each with the reason."""
        return {}

    def annotate(self, measured: np.ndarray, trials: Trials) -> dict[str, np.ndarray]:
        """What follows from the data alone, one value a row, so that no draw repeats the work."""
        return {}

    def prepare(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """What follows from the family's parameters alone, so that no trial repeats the work."""
        return {}

    def distribution(self, drive: Array, given: Mapping[str, Array]) -> Distribution:
        """`given` has the family's parameters, and what `annotate` and `prepare` returned."""
        raise NotImplementedError


def tamed(measured: np.ndarray) -> np.ndarray:
    """With any wild value pulled in, to five times the range of the middle 90% beyond that."""
    low, high = np.nanquantile(measured, [0.05, 0.95])
    reach = 5 * (high - low) or np.inf
    return measured.clip(low - reach, high + reach)

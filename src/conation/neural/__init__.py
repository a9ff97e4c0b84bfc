"""Profile analysis of neural firing (Zhang et al. 2009, Eqs 6 to 9)."""

from conation.neural.counting import count_spikes
from conation.neural.geometry import angle_of, order_of, profile_vector, sector_of
from conation.neural.result import Profile
from conation.neural.simulate import SimulatedRecording, simulate_spikes

__all__ = [
    "Profile",
    "SimulatedRecording",
    "angle_of",
    "count_spikes",
    "order_of",
    "profile_vector",
    "sector_of",
    "simulate_spikes",
]

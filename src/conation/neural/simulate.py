"""Simulated spikes from a model's trial-wise signals. The encoding is ours, not the paper's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing, unknown

CODES = ("prediction", "incentive", "value")
_SIGNALS = ["value", "wanting", "prediction_error", "liking"]
# A trial is cut into stretches of steady firing. The odd ones are the three responses.
_EDGES = np.array([0, 2, 2.5, 3, 3.5, 4, 4.5, 6])
_WINDOWS = {"baseline": "cs1:-1.5:0", "cs1": "cs1:0:0.5", "cs2": "cs2:0:0.5", "ucs": "ucs:0:0.5"}
_BASELINE_SPREAD = 0.4


@dataclass(frozen=True)
class SimulatedRecording:
    """Arguments for `conation.profile(spikes=..., events=..., **windows)`."""

    spikes: pd.DataFrame
    events: pd.DataFrame
    windows: Mapping[str, Any]
    wanting_share: float
    """Wanting's expected share of the response to CS2, once learning is complete and at κ = 1."""


def simulate_spikes(
    signals: pd.DataFrame,
    *,
    units: int = 12,
    mix: Mapping[str, float] | None = None,
    baseline: float = 8.0,
    gain: float = 2.0,
    anticipation: float = 0.7,
    animal_spread: float = 0.2,
    seed: int = 0,
) -> SimulatedRecording:
    """Poisson units for each subject of a CS1 → CS2 → reward table, with two rows a trial.

    A unit fires at its own baseline (about `baseline` Hz), times 1 + `gain` · Σ weight · code
    for half a second after each event:

        code        CS1                    CS2                    reward
        prediction  value at step 1        error at step 1        error at step 2
        incentive   wanting at step 1      wanting at step 2      0
        value       anticipation · value   anticipation · value   liking

    Args:
        signals: A table from `simulate` or `replay`, for one model.
        units: How many for each subject.
        mix: The mean weight of each code; by default prediction 0.5, incentive 0.3 and value 0.2.
            A unit's weights are exponential about its animal's, in every group and state alike.
        baseline: The mean rate at baseline, in Hz.
        gain: How strongly the codes change the rate.
        anticipation: Below 1, it gives the paper's order for value, reward > CS2 > CS1.
        animal_spread: The SD between animals of the log of each weight.
        seed: The same seed repeats a result.
    """
    means = _mean_weights(
        {"prediction": 0.5, "incentive": 0.3, "value": 0.2} if mix is None else mix
    )
    if units < 1 or baseline <= 0 or animal_spread < 0:
        raise InputError("units and baseline must be positive, and animal_spread at least 0.")
    first, second = _steps(signals)
    codes = _codes(first, second, anticipation)
    events = _events(first)
    rng = np.random.default_rng(seed)
    frames = []
    for animal, rows in events.groupby("animal", sort=False).indices.items():
        own = means * _lognormal(rng, animal_spread, len(CODES))
        drive = np.einsum(
            "uc,cet->ute", rng.exponential(own, (units, len(CODES))), codes[..., rows]
        )
        rates = np.ones((units, len(rows), len(_EDGES) - 1))
        rates[..., 1::2] = (1 + gain * drive).clip(0)
        rates *= baseline * _lognormal(rng, _BASELINE_SPREAD, units)[:, None, None]
        frames.append(pd.DataFrame({"animal": animal, "session": "1"} | _spikes(rates, rng)))
    at_cs2 = means[1] + anticipation * means[2]
    share = float(means[1] / at_cs2) if at_cs2 else 0.0
    return SimulatedRecording(pd.concat(frames, ignore_index=True), events, dict(_WINDOWS), share)


def _mean_weights(mix: Mapping[str, float]) -> np.ndarray:
    for code in mix.keys() - set(CODES):
        raise unknown("code", code, CODES)
    weights = np.array([mix.get(code, 0.0) for code in CODES], dtype=float)
    if not (weights >= 0).all():
        raise InputError(f"The weights in mix must be at least 0, not {listing(weights)}.")
    return weights


def _steps(signals: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The CS1 rows and the CS2 rows, in step. Trials of one cue, such as a CS−, are left out."""
    if missing := [c for c in ["subject", "trial", "step", *_SIGNALS] if c not in signals]:
        raise InputError(f"The signals lack {listing(missing)}; they have {listing(signals)}.")
    keys = [key for key in ("subject", "session", "phase", "trial") if key in signals]
    step = pd.to_numeric(signals["step"])
    first, second = (signals[step == number].set_index(keys, drop=False) for number in (1, 2))
    serial = first[first.index.isin(second.index)]
    if serial.empty or not first.index.is_unique or len(serial) != len(second) or step.max() > 2:
        raise InputError(
            "A serial trial needs two rows of signals, from one model: step 1 for CS1 and step 2 "
            f"for CS2. Of {len(signals)} rows, {len(first)} are step 1 and {len(second)} step 2."
        )
    return serial.reset_index(drop=True), second.loc[serial.index].reset_index(drop=True)


def _codes(first: pd.DataFrame, second: pd.DataFrame, anticipation: float) -> np.ndarray:
    """Shaped (codes, events, trials)."""
    codes = np.array(
        [
            [first["value"], first["prediction_error"], second["prediction_error"]],
            [first["wanting"], second["wanting"], np.zeros(len(first))],
            [
                anticipation * first["value"],
                anticipation * second["value"],
                second["liking"].fillna(0),
            ],
        ],
        dtype=float,
    )
    if not np.isfinite(codes).all():
        raise InputError("value, wanting and prediction_error must be numbers on every row.")
    return codes


def _events(first: pd.DataFrame) -> pd.DataFrame:
    number = first.groupby("subject").cumcount()
    labels = first.filter(["group", "phase", "state"]).astype(str)
    varying = [name for name in labels.filter(["group", "state"]) if labels[name].nunique() > 1]
    if len(varying) == 2 and (labels.groupby("group")["state"].nunique() == 1).all():
        varying = ["group"]
    onsets = dict(zip(("cs1", "cs2", "ucs"), _EDGES[1:-1:2], strict=True))
    return pd.DataFrame(
        {
            "animal": first["subject"].astype(str),
            "session": "1",
            "trial": number + 1,
            **labels,
            "condition": labels[varying].agg(" + ".join, axis=1) if varying else "all",
            **{event: number * _EDGES[-1] + onset for event, onset in onsets.items()},
            "simulated": True,
        }
    )


def _lognormal(rng: np.random.Generator, spread: float, size: int) -> np.ndarray:
    """With mean 1."""
    return rng.lognormal(-(spread**2) / 2, spread, size)


def _spikes(rates: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """From rates shaped (units, trials, stretches)."""
    lengths = np.diff(_EDGES)
    counts = rng.poisson(rates * lengths).ravel()
    unit, trial, stretch = np.unravel_index(np.repeat(np.arange(counts.size), counts), rates.shape)
    time = trial * _EDGES[-1] + _EDGES[stretch] + rng.random(len(unit)) * lengths[stretch]
    return {"unit": unit + 1, "time": time}

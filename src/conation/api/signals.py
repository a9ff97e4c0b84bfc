"""A table's rows with a model's signals beside them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from conation.core.model import Model
from conation.core.trials import Trials
from conation.files.roles import ROLES
from conation.files.sheets import folded

SIMULATED = "simulated"
"""The column that labels a simulated table."""

TIME_ORDER = "time_order"
"""The column that gives each row's place in its subject's time, counting from 1."""

OPTIONS = "simulated_options"
"""The column that holds the options it was made with, if there were any, as JSON."""


def signal_columns(
    signals: Mapping[str, np.ndarray], actions: Sequence[str]
) -> dict[str, np.ndarray]:
    """One column a signal, or one for each action, such as `q[left]`; the likelihood comes last."""
    columns = {}
    for name in sorted(signals, key=lambda name: name.startswith("log_likelihood")):
        if signals[name].ndim == 1:
            columns[f"{name}_signal" if name in ROLES else name] = signals[name]
        else:
            columns |= {
                f"{name}[{a}]": values for a, values in zip(actions, signals[name].T, strict=True)
            }
    return columns


def constant_label(label: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), [label], validate=False)


def with_signals(
    trials: Trials, signals: Mapping[str, Mapping[str, np.ndarray]], models: Sequence[Model]
) -> pd.DataFrame:
    """The input rows in their input order, once for each model. An input column with the name of
    a signal is kept as NAME_input."""
    added = {
        model: signal_columns(found, trials.layout.actions) for model, found in signals.items()
    }
    names = {name.casefold() for name in {"model", TIME_ORDER}.union(*added.values())}
    frame = trials.frame.reset_index(drop=True)
    for column in {rule.observes for model in models for rule in model.measurements} - {"response"}:
        # It is written as the numbers that were read from it.
        frame = frame.rename(columns={h: column for h in frame if folded(h) == folded(column)})
        frame[column] = trials.in_input_order(trials.measured(column))
    for header in frame.columns:
        if header.casefold() in names:
            free = f"{header}_input"
            while free in frame:
                free += "_input"
            frame = frame.rename(columns={header: free})
    first = np.searchsorted(trials.subject, trials.subject)
    frame[TIME_ORDER] = trials.in_input_order(np.arange(len(trials)) - first + 1)
    parts = []
    for model, columns in added.items():
        ordered = {name: trials.in_input_order(values) for name, values in columns.items()}
        parts.append(pd.DataFrame({**frame, "model": model, **ordered}, copy=False))
    return pd.concat(parts, ignore_index=True)


def is_simulated(trials: Trials) -> bool:
    return SIMULATED in trials.frame and str(trials.frame[SIMULATED].iloc[0]).casefold() == "true"

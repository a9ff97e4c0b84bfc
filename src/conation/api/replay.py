"""`conation.replay`: signals and likelihood at given parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from conation.api.arguments import (
    FilePath,
    Models,
    find_models,
    input_files,
    read_given_table,
    run_record,
)
from conation.api.signals import is_simulated, with_signals
from conation.core import loop
from conation.core.lanes import lay_out
from conation.core.parameters import by_parameter, check_names
from conation.core.progress import log
from conation.core.record import pack_record
from conation.files.parameter_table import ParameterTable
from conation.files.results import check_destination, write_results
from conation.files.settings import accepts_settings
from conation.files.tables import TableSource


@accepts_settings
def replay(
    table: TableSource,
    model: Models,
    parameters: TableSource | None = None,
    *,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    recode: Mapping[str, Mapping[str, Any]] | None = None,
    derive: Mapping[str, str] | None = None,
    drop: str | Sequence[str] | None = None,
    reference_state: str | None = None,
    outcomes: TableSource | None = None,
    out: FilePath | None = None,
) -> pd.DataFrame:
    """The table's rows in their input order, with each signal and `log_likelihood`.

    Args:
        parameters: A table with a `subject` column and one for each parameter, or a fit's
            subjects.csv. A parameter that is left out takes its default.
        set: Values for every subject. They win over `parameters`.

    The other arguments are those of `conation.fit`.
    """
    given = dict(locals())
    models, inputs, fixed = find_models(model, option), input_files(given).values(), dict(set or {})
    if out is not None:
        check_destination(out, inputs, ["trials.csv"])
    trials = read_given_table(given)
    stated = ParameterTable(parameters, trials.subjects)
    models = [each.configure(trials, [*fixed, *stated.names(each.name)]) for each in models]
    everything = [parameter for each in models for parameter in each.parameters(trials)]
    check_names(fixed, everything, "--set")
    check_names(
        [name for each in models for name in stated.names(each.name)], everything, stated.source
    )
    signals = {}
    for each in models:
        own = each.parameters(trials)
        values = stated.values(each.name, own)
        values |= {
            p.name: np.full(len(trials.subjects), p.checked(value, "--set"))
            for p in own
            if (value := by_parameter(fixed, own).get(p.name)) is not None
        }
        defaults = {p.name: p.default for p in own if p.name not in values}
        if defaults:
            log.info(
                f"{each.name} takes the defaults "
                + ", ".join(f"{k} = {v:g}" for k, v in defaults.items())
                + "."
            )
        lanes = lay_out(trials, each.learner.scope)
        cells = loop.replay(
            each, loop.Setting(defaults | values, {}), pack_record(each, trials, lanes)
        )
        signals[each.name] = {name: lanes.unpack(signal) for name, signal in cells.items()}
    result = with_signals(trials, signals)
    if out is not None:
        run = run_record("replay", given, models) | {"simulated": is_simulated(trials)}
        write_results(out, {"trials": result}, run, inputs=inputs)
    return result

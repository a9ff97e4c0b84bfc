"""`conation.replay`: signals and likelihood at given parameters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from conation.api.models import Models, find_models, stated_options
from conation.api.provenance import input_files, run_record
from conation.api.reading import read_trials
from conation.api.signals import is_simulated, with_signals
from conation.api.specify import Specified, bound_as_specified
from conation.api.suitability import refuse_unused_columns
from conation.catalogue.options import with_options
from conation.catalogue.specification import Bound
from conation.core import loop
from conation.core.errors import InputError
from conation.core.lanes import lay_out
from conation.core.model import Model
from conation.core.numerics import quiet_numpy
from conation.core.parameters import by_parameter, check_names
from conation.core.progress import log
from conation.core.record import pack_record
from conation.core.trials import Trials
from conation.files.parameter_table import ParameterTable
from conation.files.reading import Reading
from conation.files.results import check_destination, write_results
from conation.files.settings import REQUIRED, accepts_settings, call_arguments
from conation.files.sources import FilePath, TableSource


@accepts_settings
@quiet_numpy()
def replay(
    table: TableSource | Trials = REQUIRED,
    model: Models = (),
    parameters: TableSource | None = None,
    *,
    set: Mapping[str, float] | None = None,
    option: Mapping[str, Any] | None = None,
    specification: Specified | None = None,
    out: FilePath | None = None,
    settings: FilePath | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """The table's rows in their input order, with each signal and `log_likelihood`.

    Args:
        table: A data frame, a file, a folder of files, or the result of `read_trials`.
        model: One or several: a built-in name, `path/to/file.py:name`, or a `Model`.
        parameters: A table with a `subject` column and one for each parameter, or a fit's
            subjects.csv. A parameter that is left out takes its default.
        set: Values for every subject. They win over `parameters`.
        option: The models' structure, such as `{"depth": 2}`.
        specification: A fit, its folder or a `Specification`. The models are then as they were made
            there, with the values that it fixed; `model` may give its labels, or be left out.
        out: A folder for the results. By default nothing is written.
        settings: A TOML file of any of these arguments. Those given here win over it.
        reading: The keywords of `read_trials`.
    """
    if specification is None:
        models = find_models(model, option)
    elif option:
        raise InputError("The specification holds the models' options. Leave out --option.")
    trials = read_trials(table, **reading)
    given = {**call_arguments(), **trials.origin}
    inputs = input_files(given).values()
    fixed = dict(set or {})
    if out is not None:
        check_destination(out, [*inputs, specification], ["trials.csv"])
    log.info(trials)
    stated = ParameterTable(parameters, trials.subjects)
    bound = []
    if specification is None:
        options = stated_options(trials, option)
        for each in models:
            each = with_options(each, options).configure(trials, [*fixed, *stated.names(each.name)])
            bound.append(Bound(each, trials, each.parameters(trials)))
    else:
        for frozen, source in bound_as_specified(model, specification, trials):
            held = [
                replace(p, default=source.fixed.get(p.name, p.default)) for p in frozen.parameters
            ]
            bound.append(frozen._replace(parameters=held))
    models = [each.model for each in bound]
    refuse_unused_columns(models, bound[0].trials)
    everything = [parameter for each in bound for parameter in each.parameters]
    check_names(fixed, everything, "--set")
    for each in models:
        check_names(stated.names(each.name, everything), everything, stated.source)
    signals = {
        one.model.name: Replayer(one.model, one.trials).signals(_values(one, stated, fixed))
        for one in bound
    }
    for each in models:
        undefined = np.isnan(signals[each.name]["log_likelihood"]) & each.scored(trials)
        if undefined.any():
            raise InputError(
                f"{trials.place(int(undefined.argmax()))}: {each.name} gives no number here at "
                "these parameters. Move any that is at the end of its range a little way inside."
            )
    result = with_signals(bound[0].trials, signals, models)
    if out is not None:
        run = run_record("replay", given, models) | {"simulated": is_simulated(trials)}
        write_results(out, {"trials": result}, run, inputs=inputs)
    return result


class Replayer:
    """A model bound to a table, with any planning done once."""

    def __init__(self, model: Model, trials: Trials) -> None:
        self.model = model
        self.lanes = lay_out(trials, model.learner.scope)
        self.record = pack_record(model, trials, self.lanes)

    def signals(self, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """From (subjects,) for each parameter to one entry a row, in time order."""
        cells = loop.replay(self.model, loop.Setting(dict(values), {}), self.record)
        return {name: self.lanes.unpack(signal) for name, signal in cells.items()}


def _values(bound: Bound, stated: ParameterTable, fixed: dict[str, float]) -> dict[str, np.ndarray]:
    """All are (subjects,), so that which of them the user gave does not change compiled code."""
    model, trials, parameters = bound
    given = by_parameter(fixed, parameters)
    values: dict[str, Any] = stated.values(
        model.name, [p for p in parameters if p.name not in given]
    )
    values |= {p.name: p.checked(given[p.name], "--set") for p in parameters if p.name in given}
    defaults = {p.name: p.default for p in parameters if p.name not in values}
    if defaults:
        listed = ", ".join(f"{name} = {value:g}" for name, value in defaults.items())
        log.info(f"{model.name} takes the defaults {listed}.")
    return {
        name: np.full(len(trials.subjects), value, float)
        for name, value in (defaults | values).items()
    }

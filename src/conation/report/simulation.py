"""The page for a simulation: what each model predicts, side by side."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import counted
from conation.plots.curves import Stretches, side_by_side
from conation.report.page import Page, PageTable, Part, Plot, Section
from conation.report.wording import Run, Tables, joined, number

# Choices are noisy, so each of their points averages more trials.
_CHOICE_POINTS = 20
_RESPONSE_POINTS = 100
_LEAST_POINTS = 6
_MOST_ROWS = 6
_MOST_SERIES = 8
_MOST_LABELS = 16
_MOST_TOLD = 12
_ROLES = ("model", "subject", "group", "counterbalance", "phase", "state", "cue", "trial_cue")
_ORDER = ("environment", "trial", "step", "time", "duration", "forced", "action", "reward")
_SIGNALS = ("expected_response", "wanting", "value", "liking", "control_belief")


def simulation_page(tables: Tables, run: Run) -> Page:
    trials = tables["trials"]
    # Of several measured responses, the first is drawn.
    if first := [header for header in trials if header.startswith("expected_")][:1]:
        trials = trials.assign(expected_response=trials.get("expected_response", trials[first[0]]))
    trials = trials.filter([*_ROLES, *_ORDER, *_SIGNALS])
    models = list(trials["model"].unique())
    order = {"model": models, "phase": run["design"]["phases"]}
    trials = trials.assign(**{n: trials[n].cat.set_categories(v) for n, v in order.items()})
    chooses = "action" in trials
    trials, phases = _placed(trials, _CHOICE_POINTS if chooses else _RESPONSE_POINTS)
    trials = _choices(trials) if chooses else _rates(trials)
    parts = list(_choice_parts(trials, phases) if chooses else _response_parts(trials, phases))
    subjects = counted(len(tables["parameters"]) // len(models), "subject")
    lead = f"This is what {joined(models)} predict{'s' * (len(models) == 1)}, in {subjects}"
    each = " each, who met the same trials." if len(models) > 1 else "."
    return Page(
        f"Simulation of {run['settings']['design']}",
        [f"{run['design']['description']} {lead}{each}".strip(), *_last_phase(trials, chooses)],
        run.get("doubts", []),
        sections=[
            Section("Predictions", parts),
            Section("Means", [_means_table(trials, chooses)]),
            Section("Simulated subjects", _population(tables["parameters"], run)),
        ],
        simulated=True,
    )


def _placed(trials: pd.DataFrame, points: int) -> tuple[pd.DataFrame, Stretches]:
    """Rows with `x`, one of about `points` places on an axis where each phase has its stretch, so
    that groups which skip a phase still line up.

    A cue's presentations are spaced evenly through the phase. Every subject then counts at every
    place, whatever their order of trials, and a cue's first presentations are averaged together.
    """
    starts = trials["step"] == 1 if "step" in trials else pd.Series(True, trials.index)
    counts = starts.groupby([trials["phase"], trials["subject"]]).sum().unstack()
    lengths = counts.max(axis=1)
    stretches = {}
    end = 0.5
    begins = pd.Series(end, lengths.index)
    for phases in _alternatives(counts.notna()):
        begins[phases], stop = end, end + lengths[phases].max()
        stretches[" or ".join(phases)] = (end, stop)
        end = stop
    begin, length = (v.reindex(trials["phase"]).to_numpy() for v in (begins, lengths))
    runs = trials.groupby(_present(trials, ["subject", "phase", "cue"]), dropna=False)
    units = size = runs["phase"].transform("size")
    if "environment" in trials:
        # Places that cut across short rooms would rise and fall with their share of first choices.
        rooms = runs["environment"].transform("nunique")
        units = rooms.where(rooms >= _LEAST_POINTS, size)
    places = np.minimum(units, np.maximum(_LEAST_POINTS, points * length // int(end)))
    place = runs.cumcount() * units // size * places // units
    x = begin + length * (place + 0.5) / places
    return trials.assign(x=x, first=begin < 1), stretches if len(stretches) > 1 else {}


def _alternatives(met: pd.DataFrame) -> list[list[str]]:
    """Phases in order, with neighbours together if no subject (a column) meets two of them."""
    stretches: list[list[str]] = []
    for phase in met.index:
        if not stretches or met.loc[[*stretches[-1], phase]].sum().max() > 1:
            stretches.append([])
        stretches[-1].append(phase)
    return stretches


def _rates(trials: pd.DataFrame) -> pd.DataFrame:
    named = {
        name: trials[name].cat.add_categories("(no cue)").fillna("(no cue)")
        for name in ("cue", "trial_cue")
        if name in trials
    }
    return trials.assign(y=trials["expected_response"] / trials.get("duration", 1), **named)


def _choices(trials: pd.DataFrame) -> pd.DataFrame:
    rooms = trials.groupby(_present(trials, ["subject", "environment", "cue"]), dropna=False)
    last = rooms["action"].shift()
    return trials.assign(repeating=(trials["action"] == last).where(last.notna()).astype(float))


def _present(trials: pd.DataFrame, names: Sequence[str]) -> list[str]:
    return [name for name in names if name in trials]


def _means(
    trials: pd.DataFrame, row: Sequence[str], series: Sequence[str], x: str, y: str = "y"
) -> pd.DataFrame:
    """The table that `side_by_side` draws, from those of the named columns that the design has."""
    row = _present(trials, row)
    series = _present(trials, series)
    keys = list(dict.fromkeys(["model", *row, *series, "phase", x]))
    means = trials.groupby(keys)[y].mean().dropna().reset_index()
    numeric = pd.api.types.is_numeric_dtype(means[x])
    return means[["model"]].assign(
        row=_labels(means, row),
        series=_labels(means, series),
        piece=means["phase"],
        x=means[x] if numeric else means[x].astype(str),
        y=means[y],
    )


def _labels(means: pd.DataFrame, names: Sequence[str], between: str = ", ") -> list[str]:
    prefixes = ["version " * (name == "counterbalance") for name in names]
    return [
        between.join(f"{prefix}{value}" for prefix, value in zip(prefixes, values, strict=True))
        for values in means[list(names)].to_numpy()
    ]


def _plot(name: str, means: pd.DataFrame, caption: str, *labels: str, **more: Any) -> Plot:
    limits = {"row": _MOST_ROWS, "series": _MOST_SERIES}
    if not pd.api.types.is_numeric_dtype(means["x"]):
        limits["x"] = _MOST_LABELS
    shown = means
    for column, most in limits.items():
        shown = shown[pd.factorize(shown[column])[0] < most]
    if len(shown) < len(means):
        caption += " The design has more conditions than fit here; trials.csv has them all."
    if phases := more.get("stretches"):
        caption += f" Phases: {', '.join(f'({n}) {p}' for n, p in enumerate(phases, 1))}."
    return Plot(name, side_by_side(shown, *labels, **more), caption)


def _response_parts(trials: pd.DataFrame, phases: Stretches) -> Iterator[Part]:
    measure = "Responses per unit of time" if "duration" in trials else "Expected response"
    who = ["group", "counterbalance"]
    curves = _means(trials, who, ["cue"], "x")
    caption = "The mean response that each model expects to each cue, over the experiment."
    yield _plot("learning", curves, caption, "Trial", measure, stretches=phases)
    tests = _tests(trials)
    by_group = "group" in trials
    rows, series = (["phase"], ["group"]) if by_group else ([], ["phase", "state"])
    points = _means(tests, [*rows, "counterbalance"], series, "cue")
    caption = "The mean over each phase, with the first phase taken from its second half."
    yield _plot("tests", points, caption, "", measure)
    if "time" in trials:
        timed = trials[trials.groupby("phase")["time"].transform("nunique") > 1]
        timed = timed.assign(time=timed["time"] + timed["duration"] / 2)
        course = _means(timed, who, ["trial_cue", "phase"], "time")
        caption = "The rate of responding through a trial; each point is the middle of a period."
        yield _plot("time-course", course, caption, "Time from the cue's onset", measure)


def _tests(trials: pd.DataFrame) -> pd.DataFrame:
    """All but early learning, which would drag down the level that tests are compared with."""
    late = trials["x"] >= trials.groupby("phase")["x"].transform("max") / 2
    return trials[late | ~trials["first"]]


def _choice_parts(trials: pd.DataFrame, phases: Stretches) -> Iterator[Part]:
    measures = {
        "reward": "Reward",
        "repeating": "Share repeating the last choice",
        "control_belief": "Belief in control",
    }

    shares = [measures["repeating"], measures["control_belief"]]

    def stacked(x: str) -> pd.DataFrame:
        return pd.concat(
            _means(trials, [], ["group"], x, name).assign(row=measures[name])
            for name in _present(trials, list(measures))
        )

    caption = "Means over subjects, each point over a stretch of choices."
    yield _plot("learning", stacked("x"), caption, "Choice", stretches=phases, shares=shares)
    if "cue" in trials and len(actions := trials["action"].cat.categories) == 2:
        by_cue = _means(trials.assign(y=trials["action"] == actions[0]), ["group"], ["cue"], "x")
        labels = "Choices by cue.", "Choice", f"Share choosing {actions[0]}"
        yield _plot("choices", by_cue, *labels, stretches=phases, shares=set(by_cue["row"]))
    if not phases and "environment" in trials and trials["environment"].nunique() > 1:
        trials = trials.assign(within=trials.groupby(["subject", "environment"]).cumcount() + 1)
        caption = "The same means, through the course of one environment."
        yield _plot(
            "within", stacked("within"), caption, "Choice in the environment", shares=shares
        )


def _last_phase(trials: pd.DataFrame, chooses: bool) -> Iterator[str]:
    """A sentence for each model, where the conditions are few enough to read."""
    last = trials[trials["phase"] == trials.groupby("subject")["phase"].transform("last")]
    names = " or ".join(f"“{name}”" for name in last["phase"].unique())
    when = f"In the last phase ({names})" if len(last) < len(trials) else "Over all trials"
    keys = _present(trials, ["group"] if chooses else ["cue", "group", "counterbalance"])
    means = last.groupby(["model", *keys])["reward" if chooses else "y"].mean().reset_index()
    measure = "mean reward" if chooses else "rate" if "duration" in trials else "mean response"
    for model, rows in means.groupby("model"):
        if len(rows) <= _MOST_TOLD:
            values = [
                f"{number(value)} for {label}".removesuffix(" for ")
                for value, label in zip(rows.iloc[:, -1], _labels(rows, keys, " in "), strict=True)
            ]
            yield f"{when}, {model} gives a {measure} of {joined(values)}."


def _means_table(trials: pd.DataFrame, chooses: bool) -> PageTable:
    keys = _present(trials, ["model", "group", "counterbalance", "phase", "state", "cue"])
    shown = ["reward", "repeating", "control_belief"] if chooses else _SIGNALS
    means = trials.groupby(keys, dropna=False)[_present(trials, shown)].mean().round(4)
    return PageTable(means.reset_index(), "Means over subjects and all the trials of each phase")


def _population(parameters: pd.DataFrame, run: Run) -> list[Part]:
    keys = _present(parameters, ["model", "group"])
    long = parameters.drop(columns="subject").melt(keys, var_name="parameter").dropna()
    described = long.groupby([*keys, "parameter"], sort=False)["value"].agg(
        ["median", "min", "max"]
    )
    return [
        f"The seed was {run['seed']}. Each subject's values are in parameters.csv, and the design "
        "is in run.json.",
        PageTable(described.reset_index().sort_values(keys, kind="stable"), "Their parameters"),
    ]

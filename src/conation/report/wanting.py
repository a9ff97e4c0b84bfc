"""What a fit says of κ and of a state's general effect, and what it cannot say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conation.report.wording import Run, Tables, estimate, joined, number


def unmeasured(tables: Tables) -> dict[tuple[str, str], str]:
    """The reason, by model and parameter. A folder written by 0.1.0 has none."""
    table = tables["identifiability"]
    rows = table[~table["measured"]] if "measured" in table else table.iloc[:0]
    return {(row.model, row.parameter): row.reason for row in rows.itertuples()}


def _typical(tables: Tables, family: str) -> tuple[str, pd.DataFrame, dict[str, str]]:
    """The best model with such parameters, their typical values, and why any is not measured."""
    group = tables["group"]
    rows = group[group["parameter"].str.startswith(f"{family}[") & (group["term"] == "location")]
    model = next(iter(rows["model"]), "")
    reasons = {name: why for (owner, name), why in unmeasured(tables).items() if owner == model}
    return model, rows[rows["model"] == model], reasons


def kappas(tables: Tables, run: Run) -> Iterator[str]:
    """Each κ that is measured; why any other is not; and which of those lie below another."""
    model, rows, reasons = _typical(tables, "kappa")
    if rows.empty:
        return
    facts = run["models"][model]
    under = "" if model == next(iter(run["models"])) else f"Under {model}, "
    yield f"{under}κ rescales wanting, and 1 is no change."
    for row in rows[~rows["parameter"].isin(list(reasons))].itertuples():
        state, outcome = _parts(row.parameter)
        name = f"In the state “{state}”, the typical κ" + f" for “{outcome}”" * bool(outcome)
        if row.lower <= 1 <= row.upper:
            yield f"{name} is {estimate(row)}, with no clear change."
        else:
            yield f"{name} {'falls' if row.upper < 1 else 'rises'} to {estimate(row)}."
    for reason, names in rows["parameter"].groupby(rows["parameter"].map(reasons), sort=False):
        verb = "are" if len(names) > 1 else "is"
        yield f"{joined(map(_called, names))} {verb} not measured: {reason}."
    for order in facts.get("orders", []):
        pair = order["lower"], order["higher"]
        # An order of two that fail for different reasons may rest on one's prior alone.
        why = {reasons.get(name) for name in pair if name not in facts["fixed"]}
        if len(why) == 1 and None not in why:
            sure = min(order["probability"], 0.999)
            yield (
                f"The data do show that {_called(pair[0])} is below {_called(pair[1])}, with a "
                f"probability of {'over ' * (sure == 0.999)}{sure:.3f}."
            )


def shifts(tables: Tables, run: Run) -> Iterator[str]:
    """Each state's general effect on the `response`, unless κ may be standing in for it."""
    model, rows, _ = _typical(tables, "shift")
    anywhere = {name for _, name in unmeasured(tables)}
    for row in rows[~rows["parameter"].isin(anywhere)].itertuples():
        facts = run["models"][model]
        if facts["observes"] != "response":
            return
        values = np.array([row.mean, row.lower, row.upper])
        mean, lower, upper = map(number, np.exp(values) if facts["shift_multiplies"] else values)
        verb = "falls" if row.upper < 0 else "rises" if row.lower > 0 else "does not clearly change"
        state = row.parameter.removeprefix("shift[").removesuffix("]")
        how = "it is multiplied by" if facts["shift_multiplies"] else "the shift is"
        yield (
            f"In the state “{state}”, the response in general, cue or no cue, {verb}: {how} {mean} "
            f"(95% interval {lower} to {upper})."
        )


def _parts(name: str) -> tuple[str, str]:
    """A κ's state and outcome. With a colon within a label they cannot be told apart."""
    inside = name.removeprefix("kappa[").removesuffix("]")
    state, _, outcome = inside.partition(":")
    return (inside, "") if ":" in outcome else (state, outcome)


def _called(name: str) -> str:
    state, outcome = _parts(name)
    return "κ" + f" for “{outcome}”" * bool(outcome) + f" in “{state}”"

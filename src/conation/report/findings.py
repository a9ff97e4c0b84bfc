"""A fit's answer, in plain words. The terminal shows it too, so nothing here draws."""

from collections.abc import Iterator, Sequence

import pandas as pd

from conation.core.errors import counted
from conation.report import effects, wanting
from conation.report.doubts import doubts, failure, rivals
from conation.report.wording import Run, Tables, estimate, joined, number, span

__all__ = ["answer", "doubts", "estimates", "failure", "plain_text", "summary"]

# The parameters, besides κ, that a study is run to measure.
_HEADLINES = ("chi", "zeta", "c", "control", "pavlovian_weight")


def answer(tables: Tables, run: Run) -> list[str]:
    """Paragraphs: any effects, then the best model, what it measured, and who was careless."""
    best = tables["comparison"]["model"].iloc[0]
    group = tables["group"]
    typical = group[(group["model"] == best) & (group["term"] == "location")]
    facts = run["models"][best]
    headlines = _headlines(typical, facts["parameters"])
    paragraphs = [
        *effects.paragraphs(tables, run),
        _ranking(tables),
        " ".join([*wanting.kappas(tables, run), *headlines]) or _everything(typical),
        " ".join(wanting.shifts(tables, run)),
        _at_first_level(group[group["model"] == best], run),
        effects.carelessness(tables, run),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def estimates(tables: Tables) -> pd.DataFrame:
    """The group table with each spread beside the mean that it surrounds, and with no value for
    what is not measured."""
    group = tables["group"]
    spreads = group["term"].str.fullmatch(r"spread(:.*)?")
    spread = group[spreads].set_index(["model", "parameter", "term"])["mean"].to_dict()
    means = group[~spreads]
    keys = [
        (row.model, row.parameter, f"spread:{row.term}".removesuffix(":location"))
        for row in means.itertuples()
    ]
    table = pd.DataFrame(
        {
            "model": means["model"],
            "parameter": means["parameter"],
            "term": means["term"].replace("location", "typical"),
            "estimate": means["mean"],
            "95% interval": [span(row) for row in means.itertuples()],
            "spread": [spread.get(key, float("nan")) for key in keys],
        }
    )
    reasons = wanting.unmeasured(tables)
    hidden = [key[:2] in reasons for key in keys]
    table.loc[hidden, ["estimate", "spread"]] = float("nan")
    table.loc[hidden, "95% interval"] = "not measured"
    return table


def summary(tables: Tables, run: Run) -> str:
    found = answer(tables, run), tables, *doubts(tables, run)
    return plain_text(failure(run), run["simulated"], *found)


def plain_text(
    alarm: str,
    simulated: bool,
    paragraphs: list[str],
    tables: Tables,
    cautions: list[str],
    notes: Sequence[str] = (),
) -> str:
    """Findings as the terminal shows them."""
    blocks = [
        alarm,
        "Simulated data." if simulated else "",
        "\n".join(paragraphs),
        "\n".join(f"Caution: {caution}" for caution in cautions),
        _aligned(estimates(tables)),
        "\n".join(f"Note: {note}" for note in notes),
    ]
    return "\n\n".join(block for block in blocks if block)


def _aligned(table: pd.DataFrame) -> str:
    texts = table.assign(
        model=table["model"].mask(table["model"].duplicated(), ""),
        estimate=table["estimate"].map(number).mask(table["estimate"].isna(), ""),
        spread=table["spread"].map(number).mask(table["spread"].isna(), ""),
    )
    rows = [list(texts.columns), *texts.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _ranking(tables: Tables) -> str:
    best, *others = tables["comparison"].itertuples()
    subjects = counted(tables["evidence"]["subject"].nunique(), "subject")
    if not others:
        return f"The model {best.model} was fitted to {subjects}."
    gaps = joined(
        f"{number(-row.difference)}"
        + (f" (SE {number(row.difference_se)})" if pd.notna(row.difference_se) else "")
        + f" above that of {row.model}"
        for row in others
    )
    verdict = (
        "ranks first, though not clearly, on"
        if rivals(tables["comparison"])
        else "best explains the data of"
    )
    return f"The model {best.model} {verdict} {subjects}: its log evidence is {gaps}."


def _headlines(typical: pd.DataFrame, parameters: Run) -> Iterator[str]:
    for row in typical[typical["parameter"].isin(_HEADLINES)].itertuples():
        known = parameters[row.parameter]
        meaning = f": {known['about']}" if known["about"] else ""
        name = known["symbol"] if row.parameter in ("chi", "zeta") else ""
        yield f"The typical subject's {name or row.parameter} is {estimate(row)}{meaning}."


def _everything(typical: pd.DataFrame) -> str:
    values = joined(f"{row.parameter} {number(row.mean)}" for row in typical.itertuples())
    return f"The typical subject has {values}."


def _at_first_level(group: pd.DataFrame, run: Run) -> str:
    names = group.loc[group["term"].str.startswith("spread:"), "parameter"].unique()
    if not len(names):
        return ""
    if run["settings"].get("retest"):
        return "Typical values are those of the first sitting."
    return (
        f"The typical value of {joined(names)} is that at the first level of what varies within "
        "subjects, or at the mean of a number that takes more than two values."
    )

"""What the demo found, in plain words. The terminal shows it too, so nothing here draws."""

from collections.abc import Iterator
from itertools import chain

from conation.report import findings
from conation.report.wording import Run, Tables, number

_MEASURES = {
    "kappa[sated:eaten]": "Wanting. Subjects ate one of two snacks to satiety. Their κ for it",
    "chi": "Control. Subjects with firm beliefs about control used vending machines. Their χ",
}


def studies(tables: Tables, run: Run) -> Iterator[tuple[str, Tables, Run]]:
    """Each study's name, with the tables and the record of its fit."""
    for name, own in run["studies"].items():
        stacked = {key: table for key, table in tables.items() if "study" in table}
        yield name, {key: table[table["study"] == name] for key, table in stacked.items()}, own


def answer(tables: Tables) -> list[str]:
    recovery = tables["recovery"].set_index("parameter")
    subjects = tables["subjects"]
    paragraphs = ["Two studies were simulated and then fitted, so the right answers are known."]
    for name, opening in _MEASURES.items():
        found = recovery.loc[name]
        rows = subjects[subjects["parameter"] == name]
        paragraphs.append(
            f"{opening} was estimated at {number(rows['mean'].mean())} on average, against a true "
            f"{number(rows['truth'].mean())}. Estimates and truth correlate at "
            f"{found['correlation']:.2f}, and {found['coverage'] * len(rows):.0f} of the "
            f"{len(rows)} subjects' 95% intervals hold the truth."
        )
    return paragraphs


def failure(run: Run) -> str:
    return " ".join(filter(None, map(findings.failure, run["studies"].values())))


def doubts(tables: Tables, run: Run) -> list[str]:
    """One that both studies share is given once."""
    where: dict[str, list[str]] = {}
    for name, own, record in studies(tables, run):
        for doubt in chain(*findings.doubts(own, record)):
            where.setdefault(doubt, []).append(name)
    own_first = sorted(where.items(), key=lambda item: len(item[1]))
    return [doubt if len(names) > 1 else f"({names[0]}) {doubt}" for doubt, names in own_first]


def summary(tables: Tables, run: Run) -> str:
    return findings.plain_text(failure(run), True, answer(tables), tables, doubts(tables, run))

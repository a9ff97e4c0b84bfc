"""The page for the demo."""

from conation.plots.fit import against_truth
from conation.report import demo, findings
from conation.report.methods import methods
from conation.report.page import Page, PageTable, Part, Plot, Section
from conation.report.trajectories import trajectories
from conation.report.wording import Run, Tables

_TITLES = {"satiety": "Wanting, after satiety", "vending": "Control, at vending machines"}


def demo_page(tables: Tables, run: Run) -> Page:
    sections = [
        Section(_TITLES[name], _study(name, own, record, tables))
        for name, own, record in demo.studies(tables, run)
    ]
    advice = [
        "The simulated tables are beside this page, as satiety.csv and vending.csv. For the full "
        "report of one, run in this folder:",
        "conation fit satiety.csv --model salience --model cached",
        "Your own table needs only some of their columns: subject, trial, cue, state, outcome, "
        "reward and response for wanting; subject, environment, trial, action, reward and "
        "horizon for control.",
    ]
    return Page(
        "Wanting and control, measured against the truth",
        demo.answer(tables),
        demo.doubts(tables, run),
        [*sections, Section("Next", advice)],
        simulated=True,
        alarm=demo.failure(run),
    )


def _study(name: str, own: Tables, run: Run, tables: Tables) -> list[Part]:
    best, facts = next(iter(run["models"].items()))
    known = own["subjects"].dropna(subset="truth")
    recovery = tables["recovery"][tables["recovery"]["model"].isin(run["models"])]
    caption = (
        "Each simulated subject's estimate and 95% interval, over their true value. Perfect "
        "estimates would lie on the dashed line."
    )
    return [
        *findings.answer(own, run),
        Plot(name, against_truth(known), caption),
        PageTable(recovery, "Estimates against the truth; coverage is that of the 95% intervals"),
        PageTable(findings.estimates(own), "The group"),
        *trajectories(
            own["trials"][own["trials"]["model"] == best].dropna(axis=1, how="all"), best, facts
        ),
        *methods(own, run),
    ]

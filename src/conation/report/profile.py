"""The report of a profile analysis."""

import pandas as pd

from conation.neural.counting import Window
from conation.neural.geometry import LABELS, SECTORS
from conation.neural.result import Profile
from conation.neural.rotation import PERMUTATIONS
from conation.plots import profile as plots
from conation.report.page import Page, PageTable, Plot, Section

_SHOWN = ["condition", "weighting", "angle", "lower", "upper", "sector", "length"]
_SHOWN += ["animals", "units", "left_out"]


def profile_page(result: Profile) -> Page:
    conditions = list(result.population["condition"].unique())
    sections = [
        _population(result),
        _rotation(result),
        _responses(result, conditions),
        _gain(result),
        _units(result, conditions),
        _methods(result),
    ]
    return Page("Profile analysis", result.answer, result.doubts, sections, result.run["simulated"])


def _population(result: Profile) -> Section:
    population = result.population
    return Section(
        "Population",
        [
            Plot(
                "population",
                plots.population_figure(population),
                "Mean profile vectors, with rates divided by baseline. An ellipse is a 95% region "
                "for an arrow's tip; it needs three animals, and is unshaded if it outgrows the "
                "disc. An arc on the rim is a 95% interval for the angle, and needs two.",
            ),
            Plot(
                "weightings",
                plots.population_figure(population, ("hertz", "unit")),
                "The same under the other two weightings. Dividing by baseline favours quiet "
                "units, hertz favours fast ones, and unit vectors count every unit alike.",
            ),
            PageTable(
                population[_SHOWN],
                "Angles and their 95% intervals, in degrees. A span of 360 rules out no direction.",
            ),
        ],
    )


def _rotation(result: Profile) -> Section:
    caption = (
        "Rotations in degrees, anticlockwise; from prediction towards incentive is negative. "
        "p_holm allows for the other tests, and smallest_p is the least that these animals allow."
    )
    tests = result.tests.drop(columns="kind")
    parts = [
        PageTable(
            rows.drop(columns="weighting"), f"By {weighting} weighting. " + caption * (place == 0)
        )
        for place, (weighting, rows) in enumerate(tests.groupby("weighting"))
    ]
    return Section("Rotation", parts)


def _responses(result: Profile, conditions: list[str]) -> Section:
    parts: list[str | Plot | PageTable] = [
        "An angle gives only the order of the three responses. A rise at CS2 turns it, but so "
        "does a fall at CS1, so read it beside their sizes and signs.",
        Plot(
            "responses",
            plots.responses_figure(result.responses),
            "Mean responses, with 95% intervals if there are several animals. Below zero is "
            "inhibition.",
        ),
    ]
    if len(result.histograms):
        figure = plots.histograms_figure(result.histograms, conditions)
        caption = "Peri-event histograms, averaged over units. The counting window is shaded."
        parts.append(Plot("histograms", figure, caption))
    caption = (
        "Responses over baseline, less 1; mean rates in Hz; and units on each side of baseline."
    )
    return Section("Responses", [*parts, PageTable(result.responses, caption)])


def _gain(result: Profile) -> Section:
    parts: list[str | PageTable] = [
        "Incentive salience multiplies the response to CS2 by κ, and leaves CS1 and the reward "
        "alone. If only a share s of the reference response is wanting, the gain is "
        "1 + s (κ − 1). Firing does not reveal s, so it is an assumption (--wanting-share).",
        PageTable(result.kappa.drop(columns="condition"), "κ, with its 95% interval."),
        PageTable(
            result.gains.drop(columns="condition"),
            "Each response above baseline, as a multiple of the reference's (gain) and as a "
            "difference from it (change).",
        ),
    ]
    return Section("Gain and κ", parts if len(result.gains) else [])


def _units(result: Profile, conditions: list[str]) -> Section:
    units = result.units
    tally = pd.crosstab(units["condition"], units["coding"])
    tally = tally.reindex(index=conditions, columns=[*SECTORS, "none"], fill_value=0)
    strict = units.groupby("condition")["strict"].sum()
    return Section(
        "Units",
        [
            Plot(
                "units",
                plots.units_figure(units, conditions),
                "Each unit's vector, with rates divided by baseline. Hollow units have no reliable "
                "preference. The few that are longer than the radius are drawn on the rim.",
            ),
            PageTable(
                tally.assign(strict=strict).rename_axis("condition").reset_index(),
                "Units by coding. Strict ones also have the full order that their theory predicts. "
                "Up to 5% of unresponsive units get a coding by chance.",
            ),
            PageTable(units.drop(columns=["u", "v"]), "Every unit, with rates in Hz"),
        ],
    )


def _span(window: Window) -> str:
    return f"{window.start:g} to {window.stop:g} s".replace("-", "−") + f" from “{window.event}”"


def _methods(result: Profile) -> Section:
    settings = result.run["settings"]
    windows = "; ".join(
        f"{LABELS.get(name, name)}, "
        + (_span(Window.parse(name, settings[name])) if name in settings else f"{seconds:g} s")
        for name, seconds in result.run["durations"].items()
    )
    first = (
        f" Only the first {settings['first']} trials of each condition in a session were used."
        if "first" in settings
        else ""
    )
    unrecorded = ""
    if "durations" not in settings and settings.get("silences") != "real":
        unrecorded = (
            " Trials were left out if a window fell where nothing was recorded: in time marked as "
            "such, or in a silence of all units that outlasted the session's ten longest ordinary "
            "silences together."
        )
    paragraphs = [
        f"Spikes were counted in four windows: {windows}.{first}{unrecorded} Each unit's mean "
        "rates to CS1, CS2 and the reward were divided by its baseline rate, and projected onto a "
        "plane (Zhang et al. 2009, Eqs 7 to 9). A unit was given the coding of its sector if its "
        "three rates differed at p ≤ 0.05 by both Hotelling's test over trials and a Poisson χ² "
        "test. Population vectors are means over units. Where there are several animals, intervals "
        "come from a jackknife over them, by Fieller's method for angles and ratios."
    ]
    if result.tests["p"].notna().any():
        paragraphs.append(
            "Rotations were tested by relabelling whole animals, with the rotation over its "
            "jackknife error as the statistic, after scaling conditions to one length. "
            "Every relabelling was used, or "
            f"{PERMUTATIONS:,} at random (seed {result.run['seed']}) where there were more. "
            "For separate groups of unequal size, p is the larger of that test's and Welch's."
        )
    paragraphs.append(
        "The paper gives the projection and the sectors. The normalisation, pooling, intervals, "
        "tests and estimate of κ are conation's. Zhang J, Berridge KC, Tindell AJ, Smith KS, "
        "Aldridge JW (2009). A neural computational model of incentive salience. PLoS "
        "Computational Biology 5(7): e1000437."
    )
    return Section("Methods", paragraphs)

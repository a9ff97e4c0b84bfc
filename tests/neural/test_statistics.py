"""Error rates and coverage, on populations whose truth is known."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from neural.synthetic import SECONDS, nested_units
from scipy import stats

from conation.neural import rotation
from conation.neural.gain import kappa_from, response_gains
from conation.neural.intervals import direction_interval, ratio_interval
from conation.neural.population import population_vectors
from conation.neural.units import unit_profiles

pytestmark = pytest.mark.slow

TRUTH = np.array([1.3, 0.9, 0.4])
ANGLE = np.degrees(np.arctan2(np.sqrt(3) * 0.9 / 2, 0.05))
SOME, OTHERS, EIGHT = range(6), range(6, 12), range(8)
PAIR = pd.DataFrame({"condition": ["a", "b"]}, index=["a", "b"])
GRID = pd.DataFrame(product(["no", "yes"], repeat=2), list("abcd"), ["group", "drug"])


def turned(degrees):
    return 1 + 0.6 * np.cos(np.radians(ANGLE + degrees - np.array([120, 0, -120])))


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(rotation, "WEIGHTINGS", ("baseline",))
    monkeypatch.setattr(rotation, "PERMUTATIONS", 199)


def rejections(cells, levels, repeats):
    rng = np.random.default_rng(1)
    runs = [rotation.rotation_tests(nested_units(rng, cells), levels, n) for n in range(repeats)]
    return np.mean([run["p"] <= 0.05 for run in runs], axis=0), runs[0]


@pytest.mark.parametrize(
    ("design", "first", "second", "growth"),
    [
        ("between", SOME, OTHERS, 1),
        ("within", EIGHT, EIGHT, 1),
        ("mixed", EIGHT, range(4, 11), 1),
        ("within", EIGHT, EIGHT, 3),
        ("between", range(4), range(4, 14), 3),
    ],
)
def test_false_positives_stay_near_5_percent(quick, design, first, second, growth):
    rate, tests = rejections({"a": (first, TRUTH), "b": (second, growth * TRUTH)}, PAIR, 250)
    assert tests["design"].tolist() == [design]
    assert 0.015 <= rate[0] <= 0.085


def test_that_null_would_fool_a_test_that_pools_neurons():
    rng = np.random.default_rng(1)
    runs = [nested_units(rng, {"a": (SOME, TRUTH), "b": (OTHERS, TRUTH)}) for _ in range(60)]
    p = [stats.ttest_ind(*(own for _, own in run.groupby("condition")["u"])).pvalue for run in runs]
    assert np.mean(np.array(p) <= 0.05) > 0.3


def test_two_main_effects_are_not_an_interaction(quick):
    cells = dict(
        zip(
            "abcd",
            [(SOME, turned(0)), (SOME, turned(-60)), (OTHERS, turned(-60)), (OTHERS, turned(-120))],
            strict=True,
        )
    )
    rate, tests = rejections(cells, GRID, 100)
    assert tests["contrast"][:3].tolist() == ["group: yes vs no", "drug: yes vs no", "group × drug"]
    assert tests["design"][:3].tolist() == ["between", "within", "mixed"]
    assert min(rate[:2]) > 0.7
    assert rate[2] <= 0.1


def test_an_interaction_is_found_with_its_size_across_zero_degrees():
    angles = {"a": -60, "b": -100, "c": -70, "d": -180}
    cells = {c: (SOME if c in "ab" else OTHERS, 4 * turned(angles[c])) for c in angles}
    units = nested_units(np.random.default_rng(0), cells, spread=0.1)
    tests = rotation.rotation_tests(units, GRID, 0).query("weighting == 'baseline'")[:3]
    assert tests["rotation"].tolist() == pytest.approx([-45, -75, -70], abs=6)
    assert (tests["p"] < 0.01).all()


def test_a_between_test_equals_a_loop_over_every_split():
    cells = {"a": (range(4), TRUTH), "b": (range(4, 8), turned(-25))}
    units = nested_units(np.random.default_rng(3), cells)
    units["w"] = units["u"] + 1j * units["v"]
    units["w"] /= units.groupby("condition")["w"].transform(lambda w: abs(w.to_numpy().mean()))
    sums = units.groupby("animal")["w"].sum().to_numpy()

    def statistic(chosen):
        groups = sums[list(chosen)], np.delete(sums, chosen)
        moves = [np.angle((g.sum() - g) / g.sum()) for g in groups]
        variance = sum((move**2).sum() * (len(move) - 1) / len(move) for move in moves)
        return abs(np.angle(groups[1].sum() / groups[0].sum())) / np.sqrt(variance)

    every = np.array([statistic(chosen) for chosen in combinations(range(8), 4)])
    found = rotation.rotation_tests(units, PAIR, 0).iloc[0]
    assert (found["p"], found["smallest_p"]) == pytest.approx(
        (np.mean(every >= every[0] - 1e-9), 2 / 70)
    )


def test_intervals_cover_the_angle_and_kappa_when_animals_differ():
    rng, covered = np.random.default_rng(2), []
    for _ in range(120):
        units = nested_units(rng, {"a": (EIGHT, TRUTH), "b": (EIGHT, TRUTH * [1, 2, 1])})
        angle = population_vectors(units, ["a"]).iloc[0]
        kappa = kappa_from(response_gains(units, ["a", "b"]), 1).iloc[0]
        covered.append([angle.lower < ANGLE < angle.upper, kappa.lower < 2 < kappa.upper])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.045)


def test_fiellers_interval_is_where_a_t_test_stops_rejecting():
    points = np.random.default_rng(0).normal(size=(6, 2)) @ [[1, 0.6], [0, 0.5]] + [3, 1]
    mean, covariance = complex(*points.mean(axis=0)), np.cov(points.T) / 6
    for end in np.radians(direction_interval(mean, covariance, 6)):
        sideways = points @ [-np.sin(end), np.cos(end)]
        assert stats.ttest_1samp(sideways, 0).pvalue == pytest.approx(0.05)
    for ratio in ratio_interval(mean, covariance, 6):
        assert stats.ttest_1samp(points @ [-ratio, 1], 0).pvalue == pytest.approx(0.05)
    lower, upper = direction_interval(mean / 1000, covariance, 6)
    assert upper - lower == pytest.approx(360)
    assert ratio_interval(0.01 + 5j, covariance, 6) == (-np.inf, np.inf)


def noisy_units(rates, burstiness=0.0, units=1500, trials=10):
    rng = np.random.default_rng(0)
    bursts = rng.lognormal(0, burstiness, (units * trials, 4))
    counts = pd.DataFrame(rng.poisson(bursts * rates), columns=list(SECONDS))
    labels = {"animal": "a", "session": "1", "condition": "all", "unit": counts.index // trials}
    return unit_profiles(counts.assign(**labels), SECONDS)


@pytest.mark.parametrize(("rate", "burstiness"), [(0.2, 0), (1, 0), (20, 0), (20, 0.6)])
def test_noise_gives_a_vector_but_no_coding(rate, burstiness):
    units = noisy_units(rate, burstiness)
    assert units["length"].median() > 0.05
    assert (units["coding"] != "none").mean() <= 0.06


def test_a_responsive_unit_gets_its_coding_and_an_interval_that_covers():
    units = noisy_units([5, 15, 25, 5], trials=20)
    assert (units["coding"] == "incentive").all()
    assert units["strict"].all()
    assert ((units["lower"] < 30) & (units["upper"] > 30)).mean() == pytest.approx(0.95, abs=0.02)

"""Recordings with a known fault, each of which gives its clean twin's result or is refused."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import conation
from conation import InputError

WINDOWS = {"cs1": "cs1:0:0.5", "cs2": "cs2:0:0.5", "ucs": "ucs:0:0.5", "baseline": "cs1:-1.5:0"}


@pytest.fixture
def cases(external):
    pytest.importorskip("pynwb")
    return external / "cases/recordings"


def test_invalid_times_beside_milliseconds_equal_the_clean_twin(cases):
    found = conation.profile(nwb=cases / "ms-invalid-times.nwb", spike_time_unit="ms", **WINDOWS)
    twin = conation.profile(nwb=cases / "ms-invalid-times-clean.nwb", **WINDOWS)
    assert_frame_equal(found.units, twin.units)
    assert found.units["trials"].tolist() == [20, 20]
    assert found.units["baseline"][0] == pytest.approx(4.7, abs=0.05)


@pytest.mark.parametrize(
    ("name", "options", "trials", "said"),
    [
        ("ms-obs-intervals", {"spike_time_unit": "ms"}, 40, []),
        ("obs-open-end", {}, 40, []),
        ("bytes-label", {}, 40, []),
        ("paused", {}, 20, ["20 of 40 trials fall in a pause"]),
        ("event-zero", {}, 30, ["10 of 40 trials lack an event", "'ucs' on 10 of 40"]),
    ],
)
def test_both_units_keep_their_recorded_trials_and_true_rate(cases, name, options, trials, said):
    result = conation.profile(nwb=cases / f"{name}.nwb", **WINDOWS, **options)
    assert result.units.groupby("unit")["trials"].sum().tolist() == [trials, trials]
    assert result.units["baseline"].mean() == pytest.approx(5, abs=0.1)
    assert set(result.population["sector"]) == {"incentive"}
    for words, note in zip(said, result.run["notes"], strict=True):
        assert words in note


def test_an_offset_between_clocks_is_refused(cases):
    with pytest.raises(InputError, match=r"15 of 40 trials.*clocks differ"):
        conation.profile(nwb=cases / "clock-offset-300s.nwb", **WINDOWS)


def test_a_unit_is_counted_within_its_own_support(cases):
    nap = pytest.importorskip("pynapple")
    spikes = pd.read_csv(cases / "unit-support-spikes.csv.gz")
    trials = pd.read_csv(cases / "unit-support-events.csv")
    units = {}
    for unit, end in enumerate([405, 900]):
        times = spikes["time"][(spikes["unit"] == unit) & (spikes["time"] < end)]
        units[unit] = nap.Ts(times.to_numpy(), time_support=nap.IntervalSet(0, end))
    events = nap.IntervalSet(
        trials[["start_time", "stop_time"]].to_numpy(), metadata=trials[["cs1", "cs2", "ucs"]]
    )
    found = conation.profile(spikes=nap.TsGroup(units, bypass_check=True), events=events, **WINDOWS)
    assert found.units["trials"].tolist() == [20, 40]
    assert found.units["baseline"][0] == pytest.approx(5)

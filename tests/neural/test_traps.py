"""What goes wrong with real recordings, through the public function."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from neural.synthetic import SECONDS, WINDOWS, loop_rates, recording, steady_counts
from pandas.testing import assert_frame_equal

import conation
from conation import InputError
from conation.neural import count_spikes

SPIKES, EVENTS = recording()
TIMES = ["start", "cue", "click", "reward"]


def from_spikes(spikes=SPIKES, events=EVENTS, **options):
    return conation.profile(spikes=spikes, events=events, **WINDOWS | options)


def from_counts(counts, **options):
    return conation.profile(counts=counts, **{"durations": SECONDS} | options)


def doubts(result):
    return " ".join(result.doubts)


def by_animal(animals, **conditions):
    return pd.concat(
        steady_counts(np.add(own, [0, animal, 0, 0])).assign(animal=animal, condition=name)
        for name, own in conditions.items()
        for animal in range(animals)
    )


@pytest.fixture(scope="module")
def clean():
    return from_spikes()


ticks = st.integers(0, 30)


@given(st.lists(ticks), st.lists(st.tuples(ticks, ticks).map(sorted), min_size=1))
def test_windows_are_half_open_and_may_overlap(times, windows):
    expected = [sum(start <= time < stop for time in times) for start, stop in windows]
    assert count_spikes([np.array(times, float)], *np.array(windows).T).tolist() == [expected]


def test_rates_equal_a_loop_and_ids_stay_as_typed(clean):
    assert clean.units["animal"].tolist() == ["007", "007", "7", "7"]
    for unit in clean.units.itertuples():
        own = SPIKES[(SPIKES["animal"] == unit.animal) & (SPIKES["unit"] == unit.unit)]
        trials = EVENTS[EVENTS["animal"] == unit.animal].to_dict("records")
        for window, rate in loop_rates(own["time"].to_numpy(), trials, WINDOWS).items():
            assert getattr(unit, window) == pytest.approx(rate)


def test_histograms_average_to_the_windows_rates(clean):
    inside = clean.histograms.query("counted").groupby("window")["rate"].mean()
    assert inside.tolist() == pytest.approx(clean.units[inside.index].mean().tolist())


def test_units_on_the_left_are_not_turned_half_a_circle():
    units = from_counts(steady_counts((10, 30, 10, 10), (10, 10, 10, 30))).units
    assert units["angle"].tolist() == pytest.approx([120, 240])
    assert units["coding"].tolist() == ["prediction", "value"]


def test_one_animal_or_too_few_is_said_and_never_significant():
    conditions = {"saline": (10, 30, 20, 10), "drug": (10, 30, 90, 10)}
    one, five, six = (from_counts(by_animal(n, **conditions)) for n in (1, 5, 6))
    assert one.tests["p"].isna().all()
    assert one.population["lower"].isna().all()
    assert "only one animal" in doubts(one)
    assert (five.tests["p"] == 2 / 32).all()
    assert "too few animals" in doubts(five)
    assert (six.tests["p"] == 2 / 64).all()
    assert "too few animals" not in doubts(six)


def test_weightings_that_disagree_are_all_reported_and_flagged(clean):
    fast, quiet, weak = (100, 200, 100, 100), (1, 1, 1, 9), (10, 10, 11, 10)
    result = from_counts(steady_counts(fast, quiet, weak, weak, weak))
    sectors = result.population.set_index("weighting")["sector"].to_dict()
    assert sectors == {"baseline": "value", "hertz": "prediction", "unit": "incentive"}
    assert "weightings disagree" in doubts(result)
    assert "weightings disagree" not in doubts(clean)


def test_zero_baselines_ties_and_flat_units_keep_their_rows_without_invented_angles():
    result = from_counts(steady_counts((0, 1, 9, 1), (5, 7, 7, 7), (5, 20, 20, 5), (0, 0, 0, 0)))
    assert result.units["angle"].tolist() == pytest.approx(
        [np.nan, np.nan, 60, np.nan], nan_ok=True
    )
    assert set(result.units["coding"]) == {"none"}
    assert result.population["left_out"].tolist() == [2, 0, 3]
    assert "2 with no baseline spikes, and 1 with three equal" in doubts(result)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("profile", [(0, 0, 0, 0), (5, 5, 5, 5)])
def test_a_population_without_direction_gets_none(profile, tmp_path):
    counts = pd.concat(
        steady_counts(profile).assign(animal=a, condition=c) for a in "abc" for c in "xy"
    )
    result = from_counts(counts, out=tmp_path / "out")
    assert result.population["angle"].isna().all()
    assert result.tests[["rotation", "p"]].isna().all(axis=None)
    assert result.kappa["kappa"].isna().all()


def test_unequal_windows_are_compared_as_rates():
    counts = steady_counts((20, 10, 30, 40))
    unit = from_counts(counts, durations="baseline=2,cs1=0.5,cs2=0.5,ucs=4").units.iloc[0]
    assert unit[["baseline", "cs1", "cs2", "ucs", "coding"]].tolist() == [
        10,
        20,
        60,
        10,
        "incentive",
    ]


def test_unsorted_spikes_and_events_change_nothing(clean):
    shuffled = from_spikes(*(table.sample(frac=1, random_state=0) for table in (SPIKES, EVENTS)))
    assert_frame_equal(shuffled.units, clean.units)


@pytest.mark.parametrize(
    ("spike_ticks", "event_ticks", "stated"),
    [
        (1000, 1, {"spike_time_unit": "ms"}),
        (1, 1000, {"event_time_unit": "ms"}),
        (1000, 1000, {"spike_time_unit": "ms", "event_time_unit": "ms"}),
        (30000, 1, {"spike_time_unit": "30000Hz"}),
    ],
)
def test_other_time_units_are_refused_until_stated(clean, spike_ticks, event_ticks, stated):
    spikes = SPIKES.assign(time=SPIKES["time"] * spike_ticks)
    events = EVENTS.assign(**EVENTS[TIMES] * event_ticks)
    with pytest.raises(InputError, match=r"cannot be on the spikes' clock.*--spike-time-unit"):
        from_spikes(spikes, events)
    assert_frame_equal(from_spikes(spikes, events, **stated).units, clean.units)


@pytest.mark.parametrize(
    ("relative", "origin"), [(TIMES[1:], "start"), (["click"], ["click=start"])]
)
def test_times_from_trial_start_are_refused_even_inside_the_recording(clean, relative, origin):
    events = EVENTS.assign(**EVENTS[relative].sub(EVENTS["start"], axis=0))
    with pytest.raises(InputError, match=r"cannot be on the spikes' clock.*--origin"):
        from_spikes(events=events)
    assert_frame_equal(from_spikes(events=events, origin=origin).units, clean.units)


def test_trials_after_the_recording_ends_are_not_counted_as_silence(clean):
    late = EVENTS[:3].assign(trial=[90, 91, 92], **EVENTS[TIMES][:3] + 1000)
    result = from_spikes(events=pd.concat([EVENTS, late]), silences="unrecorded")
    assert_frame_equal(result.units, clean.units)
    assert "3 of 43 trials fall outside the recording" in doubts(result)


def test_a_trial_that_lacks_an_event_is_left_out_and_counted():
    result = from_spikes(events=EVENTS.assign(click=EVENTS["click"].mask(EVENTS["trial"] == 4)))
    assert_frame_equal(result.units, from_spikes(events=EVENTS.query("trial != 4")).units)
    assert "2 of 40 trials lack an event" in doubts(result)


def test_sessions_without_events_are_named():
    assert "animal '7' session 'd1'" in doubts(from_spikes(events=EVENTS[:20]))


def test_windows_that_overlap_or_are_out_of_order_are_flagged(clean):
    assert "cs1 and cs2 windows overlap" in doubts(from_spikes(cs1="cue:0:1.5"))
    assert "cs2 window usually comes before" in doubts(from_spikes(cs1="click:0:1", cs2="cue:0:1"))
    assert "window" not in doubts(clean)


def test_a_rotation_from_a_fall_at_cs1_is_not_called_a_gain():
    result = from_counts(by_animal(6, saline=(10, 40, 20, 5), drug=(10, 12, 20, 5)))
    assert result.tests["rotation"][0] < -45
    assert result.kappa["kappa"].tolist() == pytest.approx([1])
    assert result.responses["response"][:3].tolist() == pytest.approx([3.25, 1, -0.5])
    assert "falls at CS1" in doubts(result)


def test_inhibition_is_not_passed_off_as_firing():
    assert "inhibits least" in doubts(from_counts(steady_counts((50, 10, 30, 10))))


def test_first_trials_are_taken_in_order_within_each_condition():
    events = EVENTS.assign(condition=np.where(EVENTS["trial"] < 8, "before", "after"))
    expected = from_spikes(events=events.query("trial in (0, 1, 2, 8, 9, 10)"))
    assert_frame_equal(from_spikes(events=events[::-1], first=3).units, expected.units)
    counts = steady_counts((1, 1, 1, 1), trials=12).assign(cs2=range(12))[2:][::-1]
    assert from_counts(counts, first=2).units["cs2"].tolist() == [2.5]
    assert "fewer than 3 trials" in doubts(from_counts(counts, first=1))


def test_the_reference_does_not_depend_on_row_order():
    counts = by_animal(2, amphetamine=(10, 30, 50, 10), saline=(10, 30, 20, 10))
    for rows in (counts, counts[::-1]):
        kappa = from_counts(rows).kappa.iloc[0]
        assert (kappa["contrast"], kappa["kappa"]) == ("amphetamine vs saline", pytest.approx(4))
    assert from_counts(counts, reference="amphetamine").kappa["kappa"][0] == pytest.approx(0.25)

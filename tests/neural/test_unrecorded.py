"""Time in which nothing was recorded is never counted as silence, and real silence always is."""

import logging

import numpy as np
import pandas as pd
import pytest
from neural.synthetic import WINDOWS, loop_rates
from pandas.testing import assert_frame_equal

import conation
from conation import InputError

RATES = ["baseline", "cs1", "cs2", "ucs"]
TIMES = ["cue", "click", "reward"]
SECONDS = 1000
CUES = 10 + 20.0 * np.arange(50)
EVENTS = pd.DataFrame({"animal": "a", "trial": range(50), "cue": CUES})
EVENTS = EVENTS.assign(click=CUES + 2, reward=CUES + 4)


def poisson(rng, hertz, start=0, stop=SECONDS):
    return np.sort(rng.uniform(start, stop, rng.poisson(hertz * (stop - start))))


def bursts(rng, onsets, seconds=0.3):
    return np.sort((onsets[:, None] + rng.uniform(0, seconds, (len(onsets), 15))).ravel())


def steady(units=3, hertz=5):
    rng = np.random.default_rng(0)
    return [poisson(rng, hertz) for _ in range(units)]


def without(trains, *pauses):
    for start, stop in pauses:
        trains = [train[(train < start) | (train > stop)] for train in trains]
    return trains


def analyse(trains, events=EVENTS, **options):
    units = np.repeat(np.arange(len(trains)), list(map(len, trains)))
    spikes = pd.DataFrame({"animal": "a", "unit": units, "time": np.concatenate(trains)})
    return conation.profile(spikes=spikes, events=events, **WINDOWS | options)


def assert_counts(result, trains, events):
    """The result is that of a plain loop over these trials, and no others."""
    units = result.units.sort_values("unit", key=pd.to_numeric)
    assert units["trials"].tolist() == [len(events)] * len(trains)
    for found, train in zip(units[RATES].to_dict("records"), trains, strict=True):
        assert found == pytest.approx(loop_rates(train, events.to_dict("records"), WINDOWS))


@pytest.mark.parametrize(
    ("pauses", "lost"),
    [
        ([(200, 600)], range(10, 30)),
        ([(100, 900)], range(5, 45)),
        ([(202, 218)], [10]),
        ([(214.5, 248)], [10, 11]),
        ([(100, 120), (300, 360), (500, 900)], [5, 15, 16, 17, *range(25, 45)]),
    ],
)
def test_trials_in_a_pause_are_left_out_and_counted(pauses, lost, caplog):
    with caplog.at_level(logging.INFO, "conation"):
        result = analyse(without(steady(), *pauses))
    assert_counts(result, steady(), EVENTS.drop(lost))
    assert f"{len(lost)} of 50 trials fall in a pause" in " ".join(result.doubts)
    assert f"50 trials. Trials left out: {len(lost)} in a pause" in caplog.text


def test_the_report_and_histograms_allow_for_a_pause(tmp_path):
    result = analyse(without(steady(), (200, 600)), out=tmp_path)
    twin = analyse(steady(), EVENTS.drop(range(10, 30)))
    assert_frame_equal(result.histograms, twin.histograms)
    assert "20 of 50 trials fall in a pause" in (tmp_path / "report.html").read_text("utf-8")


def test_a_silence_is_no_pause_while_another_unit_fires():
    trains = [*without(steady(2), (200, 600)), poisson(np.random.default_rng(1), 0.5)]
    assert_counts(analyse(trains), trains, EVENTS)


def test_one_unit_cannot_tell_a_pause_from_its_own_silence():
    trains = without(steady(1), (200, 600))
    with pytest.raises(InputError, match=r"session '1'.*20 of 50 trials.*--silences unrecorded"):
        analyse(trains)
    assert_counts(analyse(trains, silences="unrecorded"), trains, EVENTS.drop(range(10, 30)))
    assert_counts(analyse(trains, silences="real"), trains, EVENTS)
    assert_counts(analyse(trains, EVENTS.drop(range(10, 30))), trains, EVENTS.drop(range(10, 30)))


QUIET = {
    "a few spikes": lambda rng: [poisson(rng, 0.01)],
    "slow": lambda rng: [poisson(rng, 0.1)],
    "bursty": lambda rng: [bursts(rng, poisson(rng, 1 / 30))],
    "long bursts": lambda rng: [bursts(rng, poisson(rng, 1 / 30), seconds=5)],
    "only to some cues": lambda rng: [bursts(rng, CUES[rng.random(50) < 0.8])],
    "all but stops": lambda rng: [np.append(poisson(rng, 10, 0, 500), poisson(rng, 0.03, 500))],
    "bursts shared by many": lambda rng: [bursts(rng, poisson(rng, 1 / 40))] * 20,
    "inhibited by reward": lambda rng: without(
        steady(4, 20), *zip(CUES + 4, CUES + 9, strict=True)
    ),
}


@pytest.mark.parametrize("kind", QUIET)
@pytest.mark.parametrize("seed", range(3))
def test_real_silence_is_counted(kind, seed):
    trains = QUIET[kind](np.random.default_rng(seed))
    assert_counts(analyse(trains), trains, EVENTS)


def test_a_recording_that_stops_between_trials_loses_none():
    between = list(zip(CUES[:-1] + 5, CUES[1:] - 1, strict=True))
    trains = without(steady(8), *between)
    assert_counts(analyse(trains), trains, EVENTS)
    assert_counts(analyse(without(trains, (400, 420))), trains, EVENTS.drop([19, 20, 21]))


@pytest.mark.parametrize(
    ("off", "lost"), [((900, SECONDS), range(45, 50)), ((0, 100), range(5)), ((985, SECONDS), [49])]
)
def test_up_to_a_tenth_of_trials_may_lie_outside_the_recording(off, lost):
    result = analyse(without(steady(), off))
    assert_counts(result, steady(), EVENTS.drop(lost))
    assert f"{len(lost)} of 50 trials fall outside the recording" in " ".join(result.doubts)


@pytest.mark.parametrize(("offset", "kept"), [(120, slice(0, 44)), (-120, slice(6, 50))])
def test_more_than_a_tenth_is_blamed_on_the_clocks(offset, kept):
    events = EVENTS.assign(**EVENTS[TIMES] + offset)
    with pytest.raises(InputError, match=r"6 of 50 trials \(12%\).*clocks.*--silences unrecorded"):
        analyse(steady(), events)
    assert_counts(analyse(steady(), events, silences="unrecorded"), steady(), events[kept])


def test_nothing_is_recorded_before_the_clock_starts_unless_spikes_say_so():
    events = EVENTS.assign(**EVENTS[TIMES] - 10)
    assert_counts(analyse(steady(), events), steady(), events[1:])
    trains = [train - 10 for train in steady()]
    assert_counts(analyse(trains, events), trains, events)


@pytest.mark.parametrize("placeholder", [0, -1, -999])
@pytest.mark.parametrize("columns", [["reward"], ["click", "reward"], ["cue"], TIMES])
def test_a_placeholder_for_a_missing_event_makes_the_trial_incomplete(columns, placeholder):
    events = EVENTS.copy()
    events.loc[3::4, columns] = placeholder
    result = analyse(steady(), events)
    assert_counts(result, steady(), EVENTS.drop(range(3, 50, 4)))
    assert "12 of 50 trials lack an event" in " ".join(result.doubts)
    assert f"read as missing: {columns[0]!r} on 12 of 50" in " ".join(result.doubts)


def test_a_placeholder_is_known_on_the_first_trial_and_from_an_origin():
    events = EVENTS.assign(reward=EVENTS["reward"].mask(EVENTS["trial"] == 0, 0))
    assert_counts(analyse(steady(), events), steady(), EVENTS[1:])
    relative = EVENTS.assign(start=CUES - 3, cue=3.0, click=5.0, reward=7.0)
    relative.loc[7, "reward"] = 0
    relative.loc[9, "start"] = 0
    relative.loc[11, "cue"] = -1
    assert_counts(analyse(steady(), relative, origin="start"), steady(), EVENTS.drop([7, 9, 11]))


def test_times_of_zero_or_less_that_fit_are_kept():
    trains = [train - 110 for train in steady()]
    events = EVENTS.assign(**EVENTS[TIMES] - 110)
    assert_counts(analyse(trains, events), trains, events)
    delays = np.tile([0.0, 2.0], 25)
    relative = EVENTS.assign(start=CUES, cue=0.0, click=2.0, reward=delays)
    relative["second"] = EVENTS["click"]
    result = analyse(steady(), relative, origin=["start", "reward=second"])
    assert_counts(result, steady(), EVENTS.assign(reward=EVENTS["click"] + delays))

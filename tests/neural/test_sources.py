"""NWB files, pynapple objects and public recordings."""

from datetime import UTC, datetime

import h5py
import numpy as np
import pandas as pd
import pytest
from neural.synthetic import WINDOWS, loop_rates, recording
from pandas.testing import assert_frame_equal

import conation
from conation import InputError

SPIKES, EVENTS = recording()
RATES = ["baseline", "cs1", "cs2", "ucs"]
POLE = {
    "baseline": "pole_in_time:-1:0",
    "cs1": "pole_in_time:0:0.5",
    "cs2": "pole_out_time:0:0.5",
    "ucs": "cue_start_time:0:0.5",
}


def rates(spikes=SPIKES, events=EVENTS):
    return conation.profile(spikes=spikes, events=events, **WINDOWS).units[RATES]


def write_nwb(path, animal, observed=None, invalid=None, trials=True, named=True, ticks=1):
    pynwb = pytest.importorskip("pynwb")
    subject = pynwb.file.Subject(subject_id=animal) if named else None
    file = pynwb.NWBFile("made up", "d1", datetime(2020, 1, 1, tzinfo=UTC), subject=subject)
    if trials:
        for name in ("cue", "click", "reward"):
            file.add_trial_column(name, name)
        file.add_trial_column("licks", "several a trial", index=True)
        for row in EVENTS[EVENTS["animal"] == animal].itertuples():
            times = {"cue": row.cue, "click": row.click, "reward": row.reward}
            file.add_trial(row.start, np.nan, licks=[1.0, 2.0], **times)
    for _, times in SPIKES[SPIKES["animal"] == animal].groupby("unit")["time"]:
        file.add_unit(spike_times=times.to_numpy()[::-1] * ticks, obs_intervals=observed)
    if invalid:
        file.add_invalid_time_interval(*invalid)
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)
    return path


def test_nwb_with_unsorted_spikes_and_no_stop_times_equals_the_tables(tmp_path):
    paths = [write_nwb(tmp_path / f"{animal}.nwb", animal) for animal in ("007", "7")]
    groups = pd.DataFrame({"animal": ["7", "007"], "condition": ["sensitised", "control"]})
    result = conation.profile(nwb=paths, sessions=groups, **WINDOWS)
    assert_frame_equal(result.units[RATES], rates())
    assert result.units["condition"].tolist() == ["control"] * 2 + ["sensitised"] * 2


def test_unobserved_and_invalid_times_are_left_out(tmp_path):
    # The first two intervals meet inside a window, which is no gap.
    seam = EVENTS["cue"][20] + 0.2
    observed = [[0.0, seam], [seam, 70.0], [130.0, 300.0]]
    path = write_nwb(tmp_path / "a.nwb", "7", observed, invalid=(190.0, 202.0))
    result = conation.profile(nwb=path, **WINDOWS)
    kept = EVENTS.query("animal == '7' and not 5 <= trial <= 9 and trial != 15")
    assert_frame_equal(result.units[RATES], rates(events=kept))
    assert "12 of 40 pairs" in " ".join(result.doubts)


def test_intervals_are_in_seconds_unless_stated_whatever_the_spikes_are_in(tmp_path):
    observed = np.array([[0.0, 70.0], [130.0, 300.0]])
    invalid = np.array([190.0, 202.0])
    expected = rates(events=EVENTS.query("animal == '7' and not 5 <= trial <= 9 and trial != 15"))
    options = WINDOWS | {"spike_time_unit": "ms"}
    path = write_nwb(tmp_path / "a.nwb", "7", observed, tuple(invalid), ticks=1000)
    assert_frame_equal(conation.profile(nwb=path, **options).units[RATES], expected)
    path = write_nwb(tmp_path / "b.nwb", "7", observed * 1000, tuple(invalid * 1000), ticks=1000)
    with pytest.raises(InputError, match=r"b\.nwb.*may not be in seconds.*--interval-time-unit"):
        conation.profile(nwb=path, **options)
    found = conation.profile(nwb=path, interval_time_unit="ms", **options)
    assert_frame_equal(found.units[RATES], expected)


@pytest.mark.parametrize(
    ("observed", "kept"),
    [
        ([[np.nan, np.nan]], "trial >= 0"),
        ([[70.0, np.nan]], "trial >= 5"),
        ([[np.nan, 70.0]], "trial < 5"),
        ([[0.0, np.nan], [40.0, 70.0], [130.0, np.nan]], "not 5 <= trial <= 9"),
        ([[0.0, 70.0], [130.0, 150.0], [np.nan, 300.0]], "not 5 <= trial <= 9"),
    ],
)
def test_an_unknown_end_of_an_observation_is_open(tmp_path, observed, kept):
    found = conation.profile(nwb=write_nwb(tmp_path / "a.nwb", "7", observed), **WINDOWS)
    assert_frame_equal(found.units[RATES], rates(events=EVENTS[20:].query(kept)))


def test_labels_saved_as_bytes_are_read_as_text(tmp_path):
    def write(conditions):
        path = write_nwb(tmp_path / "a.nwb", "7")
        with h5py.File(path, "r+") as file:
            trials = file["intervals/trials"]
            column = trials.create_dataset("condition", data=np.array(conditions * 10))
            column.attrs.update({**trials["cue"].attrs, "object_id": "condition"})
            trials.attrs["colnames"] = [*trials.attrs["colnames"], "condition"]
            del file["general/subject/subject_id"]
            file["general/subject/subject_id"] = np.bytes_("Jörg".encode())
            file["general/session_id"] = np.bytes_("día 1".encode())
        return path

    units = conation.profile(nwb=write([b"saline", "5 µg".encode()]), **WINDOWS).units
    assert units["condition"].tolist() == ["5 µg", "saline"] * 2
    assert set(units["animal"] + " " + units["session"]) == {"Jörg día 1"}
    with pytest.raises(InputError, match=r"condition holds .* not UTF-8"):
        conation.profile(nwb=write([b"saline", "5 µg".encode("latin-1")]), **WINDOWS)


def test_nwb_without_trials_says_what_it_holds_and_takes_an_events_table(tmp_path):
    path = write_nwb(tmp_path / "a.nwb", "7", trials=False)
    with pytest.raises(InputError, match=r"no trials table\. It holds 2 units"):
        conation.profile(nwb=path, **WINDOWS)
    found = conation.profile(nwb=path, events=EVENTS[20:], **WINDOWS)
    assert_frame_equal(found.units[RATES], rates(events=EVENTS[20:]))


def test_nwb_files_that_cannot_be_used_are_refused(tmp_path):
    path = write_nwb(tmp_path / "a.nwb", "7")
    unnamed = write_nwb(tmp_path / "b.nwb", "007", named=False)
    (tmp_path / "text.nwb").write_text("animal,unit\n")
    h5py.File(tmp_path / "empty.nwb", "w").close()
    for files, message in [
        ([path, path], "both session 'd1'"),
        ([path, unnamed], "no subject_id"),
        (tmp_path / "text.nwb", "not an NWB file"),
        (tmp_path / "empty.nwb", "not a valid NWB"),
        (tmp_path / "absent.nwb", "no such file"),
    ]:
        with pytest.raises(InputError, match=message):
            conation.profile(nwb=files, **WINDOWS)
    with pytest.raises(InputError, match=r"unknown event 'tone'.*cue, click, reward"):
        conation.profile(nwb=path, **WINDOWS | {"cs1": "tone:0:1"})


def test_pynapple_objects_equal_the_tables_and_keep_their_support():
    nap = pytest.importorskip("pynapple")

    def group(animal, **options):
        trains = SPIKES[SPIKES["animal"] == animal].groupby("unit")["time"]
        return nap.TsGroup({n: nap.Ts(t.to_numpy()) for n, (_, t) in enumerate(trains)}, **options)

    def trials(animal):
        own = EVENTS[EVENTS["animal"] == animal].reset_index(drop=True)
        start = own["start"].to_numpy()
        return nap.IntervalSet(start, start + 11, metadata=own[["cue", "click", "reward"]])

    spikes, events = ({(a, "d1"): make(a) for a in ("007", "7")} for make in (group, trials))
    assert_frame_equal(rates(spikes, events), rates())
    early = rates(group("7", time_support=nap.IntervalSet(0, 238)), trials("7"))
    assert_frame_equal(early, rates(events=EVENTS[20:39]))
    with pytest.raises(InputError, match="must be a TsGroup"):
        rates(trials("7"), trials("7"))


def test_a_pynapple_unit_keeps_its_own_support_only_if_that_was_stated():
    nap = pytest.importorskip("pynapple")
    events = EVENTS[20:].assign(animal="1", session="1")
    first, second = (t.to_numpy() for _, t in SPIKES.query("animal == '7'").groupby("unit")["time"])
    units = {
        0: nap.Ts(first[first < 130], time_support=nap.IntervalSet(0, 130)),
        1: nap.Ts(second),
        2: nap.Ts(second[second < 130]),
    }
    found = conation.profile(spikes=nap.TsGroup(units, bypass_check=True), events=events, **WINDOWS)
    assert found.units["trials"].tolist() == [10, 20, 20]
    expected = loop_rates(first, events[:10].to_dict("records"), WINDOWS)
    assert found.units.loc[0, RATES].to_dict() == pytest.approx(expected)


def test_known_answers_for_the_ventral_pallidum(external):
    result = conation.profile(
        counts=external / "data/pallidum-ottenheimer2020/counts.csv",
        durations="baseline=2,cs1=0.75,cs2=0.75,ucs=1.2",
    )
    population = result.population
    expected = [315.1, 320.4, 308.9, 306.7, 318.6, 325.1]
    assert population["angle"].tolist() == pytest.approx(expected, abs=0.05)
    assert population["length"][[0, 3]].tolist() == pytest.approx([0.324, 0.214], abs=0.0005)
    assert population["units"][[0, 3]].tolist() == [164, 210]
    sectors = result.units.query("condition == 'cued'")["sector"].value_counts()
    # Ties, which get no sector here, may move one or two.
    assert sectors[["prediction", "incentive", "value"]].tolist() == pytest.approx(
        [15, 87, 62], abs=2
    )


def test_accumbens_counts_equal_a_loop(external):
    folder = external / "data/accumbens-gmaz2018"
    windows = WINDOWS | {"cs2": "poke:0:0.5"}
    files = {"spikes": folder / "spikes.csv.gz", "events": folder / "events.csv"}
    units = conation.profile(**files, **windows).units.set_index(["session", "unit"])
    spikes, events = (pd.read_csv(path) for path in files.values())
    assert len(units) == 70
    for key, times in spikes.groupby(["session", "unit"])["time"]:
        trials = events[events["session"] == key[0]].dropna().to_dict("records")
        expected = loop_rates(times.to_numpy(), trials, windows)
        assert units.loc[key, RATES].to_dict() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "trials"), [("anm369962_ses-20170309", 274), ("anm372795_ses-20170716", 273)]
)
def test_published_nwb_counts_equal_a_loop_with_every_trial_kept(external, name, trials):
    path = external / f"data/nwb/sub-{name}.nwb"
    with pytest.raises(InputError, match="cannot be on the spikes' clock"):
        conation.profile(nwb=path, **POLE)
    units = conation.profile(nwb=path, origin="start_time", **POLE).units
    with h5py.File(path) as file:
        table = file["intervals/trials"]
        names = {window.split(":")[0] for window in POLE.values()}
        events = pd.DataFrame({n: table[n][:] + table["start_time"][:] for n in names})
        trains = np.split(file["units/spike_times"][:], file["units/spike_times_index"][:-1])
    assert units["trials"].tolist() == [trials] * len(trains)
    for found, times in zip(units[RATES].to_dict("records"), trains, strict=True):
        assert found == pytest.approx(loop_rates(times, events.to_dict("records"), POLE), rel=1e-12)


def test_the_published_nwb_without_trials_names_its_epochs(external):
    with pytest.raises(InputError, match="3 units; interval tables: epochs"):
        conation.profile(nwb=external / "data/nwb/no-trials.nwb", **POLE)

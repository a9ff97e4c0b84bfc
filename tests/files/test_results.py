import csv
import errno
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conation.core.errors import InputError
from conation.files.results import check_destination, read_results, write_results
from conation.files.sources import read_table

IDS = ["=1+1", "'=1", "@a", "-x", "+1", "007", "NA", "<b>x</b>", 'a,"b"', "'tis"]
OLD, NEW = ({"trials": pd.DataFrame({"x": [n]}), "group": pd.DataFrame({"y": [n]})} for n in (1, 2))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write_posterior(file):
    file.write(b"draws")


def full(descriptor):
    raise OSError(errno.ENOSPC, "No space left on device")


@given(st.lists(st.tuples(st.none() | st.text("a'=-1,\"\n\r é"), st.floats()), max_size=6))
def test_tables_come_back_whole(tmp_path_factory, rows):
    out = tmp_path_factory.mktemp("out")
    frame = pd.DataFrame(rows, columns=["=text", "x"]).astype({"=text": "str", "x": float})
    frame = frame.assign(n=np.int32(3), holds=True, maybe=pd.array([None] * len(rows), "Int64"))
    write_results(out, {"all": frame, "one": frame[["x"]], "none": pd.DataFrame()}, {})
    tables = read_results(out).tables
    pd.testing.assert_frame_equal(tables["all"], frame, check_exact=True)
    pd.testing.assert_frame_equal(tables["one"], frame[["x"]], check_exact=True)


def test_ids_stay_text_and_come_back_as_typed(tmp_path):
    write_results(tmp_path, {"trials": pd.DataFrame({"subject": pd.Categorical(IDS), "x": 1})}, {})
    with (tmp_path / "trials.csv").open() as file:
        assert [row[0] for row in csv.reader(file)][1:5] == ["'=1+1", "''=1", "'@a", "'-x"]
    assert list(read_results(tmp_path).tables["trials"]["subject"]) == IDS
    assert list(read_table(tmp_path / "trials.csv").labels("subject")) == IDS


def test_a_new_run_replaces_ours_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    write_results(".", OLD, {"seed": np.int64(3)}, {"figures/a.svg": b"a"}, write_posterior)
    results = read_results(".")
    assert (results.run["seed"], results.posterior_path) == (3, Path("posterior.nc"))
    write_results(".", {"subjects": NEW["group"]}, {}, inputs=["trials.csv", None])
    left = {path.name for path in contents(tmp_path)}
    assert left == {"notes.txt", "run.json", "subjects.csv", "trials.csv"}


def test_inputs_and_other_files_are_never_replaced(tmp_path):
    write_results(tmp_path, OLD, {})
    with pytest.raises(InputError, match="is an input"):
        check_destination(tmp_path, [tmp_path / "trials.csv"])
    with pytest.raises(InputError, match="is a file"):
        check_destination(tmp_path / "trials.csv" / "out")
    (tmp_path / "group.csv").write_text("annotated")
    with pytest.raises(InputError, match="has been edited"):
        write_results(tmp_path, NEW, {})
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(InputError, match="is not from conation"):
        write_results(tmp_path, {}, {})
    assert (tmp_path / "group.csv").read_text() == "annotated"


def test_a_full_disk_leaves_everything_as_it_was(tmp_path, monkeypatch):
    write_results(tmp_path, OLD, {})
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    for out in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(OSError, match="No space"):
            write_results(out, NEW, {}, posterior=write_posterior)
        with pytest.raises(OSError, match=r"No space.*make room"):
            check_destination(out)
        assert contents(tmp_path) == before


def test_the_check_makes_the_folder_for_real_and_leaves_no_trace(tmp_path):
    check_destination(tmp_path / "new" / "deeper")
    with pytest.raises(InputError, match=r"Cannot write in .*Choose another"):
        check_destination(tmp_path / "new" / ("long" * 100))
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("moves", range(1, 7))
def test_an_interrupt_at_any_move_leaves_earlier_results_whole(tmp_path, monkeypatch, moves):
    write_results(tmp_path, OLD, {})
    before, move, done = contents(tmp_path), Path.replace, []

    def interrupted(source, target):
        done.append(move(source, target))
        if len(done) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_results(tmp_path, NEW, {})
    assert contents(tmp_path) == before


def test_run_json_is_not_trusted(tmp_path):
    write_results(tmp_path / "a", OLD, {})
    write_results(tmp_path / "b", OLD, {})
    run = read_results(tmp_path / "a").run
    run["files"]["../b/trials.csv"] = run["files"]["trials.csv"]
    (tmp_path / "a/run.json").write_text(json.dumps(run))
    write_results(tmp_path / "a", NEW, {})
    assert (tmp_path / "b/trials.csv").exists()
    (tmp_path / "a/run.json").write_text(json.dumps(run | {"format_version": 2}))
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        read_results(tmp_path / "a")

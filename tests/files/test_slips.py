"""Slips at random places in good tables give the clean likelihood, or a refusal."""

import contextlib
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files.tables import bandit, changed, conditioning
from hypothesis import given, settings
from hypothesis import strategies as st

import conation
from conation import InputError

CLEAN = {"control-dirichlet": bandit(6), "salience": conditioning(6)}
OPTIONS = {"control-dirichlet": {"depth": 2}, "salience": {}}
WORDS = ["NA", "null", "None", ".", "NaN", "N/A"]
CODES = ["999", "-999", "9999", "-99"]


def some(random, rows):
    """One to three of the rows where a condition holds."""
    return random.sample(list(np.flatnonzero(rows)), random.randint(1, 3))


def column(random, table, *headers):
    return random.choice([header for header in headers if header in table])


def spelled_gap(random, table):
    header = column(random, table, "action", "outcome")
    return changed(table, some(random, table[header] == ""), **{header: random.choice(WORDS)})


def coded_gap(random, table):
    header = column(random, table, "action", "outcome", "reward", "response", "duration", "horizon")
    rows = table[header] == "" if header in ("action", "outcome") else table[header] != ""
    return changed(table, some(random, rows), **{header: random.choice(CODES)})


def lost_cell(random, table):
    """An empty action or response is no slip, since nothing tells it from one that was missed."""
    header = random.choice([name for name in table if name not in ("action", "response")])
    rows = some(random, table[header] != "")
    return changed(table, rows, **{header: random.choice(["", *WORDS])})


def typo(random, table):
    header = column(random, table, "subject", "session", "cue", "state", "action", "outcome")
    row = some(random, table[header] != "")[0]
    label = table.loc[row, header]
    at = random.randrange(len(label))
    slips = [f"{label}.", f" {label} ", label.upper(), label[:at] + "x" + label[at:]]
    return changed(table, [row], **{header: random.choice(slips)})


def mistyped_reward(random, table):
    row = some(random, table["reward"] != "0")[0]
    reward = table.loc[row, "reward"]
    return changed(table, [row], reward=random.choice([reward * 2, f"-{reward}", f".{reward}"]))


def inserted(random, table, row):
    at = random.choice([0, len(table), random.randrange(len(table))])
    return pd.concat([table[:at], pd.DataFrame([row]), table[at:]], ignore_index=True).fillna("")


def summary_row(random, table):
    means = table.apply(pd.to_numeric, errors="coerce").mean().dropna().round(2).astype("str")
    return inserted(random, table, {**means, "subject": random.choice(["Mean", "Gesamt", ""])})


def second_header(random, table):
    spell = random.choice([str, str.upper, lambda name: f"the {name}"])
    return inserted(random, table, {name: spell(name) for name in table})


def repeated_row(random, table):
    return inserted(random, table, dict(table.iloc[random.randrange(len(table))]))


def typed_once(random, table):
    header = column(random, table, "subject", "session", "environment", "state", "horizon")
    return changed(table, table[header] == table[header].shift(), **{header: ""})


def sorted_by(random, table):
    return table.sort_values(random.choice(list(table)), ascending=random.random() < 0.5)


def shuffled_under_another_header(random, table):
    shuffled = table.sample(frac=1, random_state=random.randrange(2**32))
    return shuffled.rename(columns={"trial": random.choice(["trial", "Trial No", "trial_index"])})


def answer_key(random, table):
    header = column(random, table, "action", "subject")
    rival = {"action": "choice", "subject": "subjID"}[header]
    return table.assign(
        **{rival: table[header], header: random.sample(list(table[header]), len(table))}
    )


SLIPS = [
    *(spelled_gap, coded_gap, lost_cell, typo, mistyped_reward, summary_row, second_header),
    *(repeated_row, typed_once, sorted_by, shuffled_under_another_header, answer_key),
]


def likelihoods(model, table):
    """Each subject's, once the table has been through a file."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "t.csv", index=False)
        rows = conation.replay(Path(folder) / "t.csv", model, option=OPTIONS[model])
    return rows.groupby(rows["subject"].astype("str"))["log_likelihood"].sum().to_dict()


@cache
def clean_likelihoods(model):
    return likelihoods(model, CLEAN[model])


@pytest.mark.parametrize("slip", SLIPS)
@settings(max_examples=30)
@given(st.sampled_from(list(CLEAN)), st.randoms(use_true_random=True))
def test_a_slip_never_changes_the_likelihood(slip, model, random):
    clean = clean_likelihoods(model)
    with contextlib.suppress(InputError):
        assert likelihoods(model, slip(random, CLEAN[model])) == pytest.approx(clean, rel=1e-12)


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_damaged_text_is_read_or_refused(random):
    """Whatever is done to a file's bytes, the only error is one that is meant for the user."""
    data = bytearray(conditioning(2)[::8].to_csv(index=False).encode())
    for _ in range(random.randint(1, 6)):
        at = random.randrange(len(data))
        junk = random.choice([*(bytes([c]) for c in b",;\t \"'\n\r\0\xff.-9/"), b"NA", b"1e999"])
        data[at : at + random.choice([0, 1, 40])] = junk
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        (Path(folder) / "t.csv").write_bytes(data)
        assert 0 < len(conation.read_trials(Path(folder) / "t.csv")) <= 24

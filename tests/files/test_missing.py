"""A value that was not recorded never becomes a number or a label."""

import numpy as np
import pandas as pd
import pytest
from files.tables import advised, assert_same, bandit, changed, conditioning, refusal

from conation import read_trials

SPELLINGS = ["NA", "NaN", "n/a", "null", "NULL", "None", "none", ".", "#N/A", "undefined", "[]"]


@pytest.mark.parametrize("word", SPELLINGS)
def test_every_spelling_is_an_empty_cell(word):
    pavlovian = changed(conditioning(), slice(0, None, 8), cue="", response="", duration="")
    for clean in bandit(), pavlovian:
        spelled = read_trials(clean.replace("", word))
        assert_same(spelled, read_trials(clean))
        assert f"outcome {word!r}" in repr(spelled)


def test_subjects_and_sodium_are_not_missing():
    table = conditioning(3).replace({"r00": "NA", "r01": "None", "food": "Na"})
    trials = read_trials(table)
    assert trials.subjects == ("NA", "None", "r02")
    assert trials.layout.outcomes == ("", "Na")


def test_a_label_that_is_really_called_none():
    table = conditioning().replace("light", "None")
    assert read_trials(table).layout.cues == ("tone",)
    assert read_trials(table, accept="cue=None").layout.cues == ("None", "tone")
    offered = bandit(actions=("go", "None")).assign(available="go+None")
    assert read_trials(offered).layout.actions == ("None", "go")
    listed = bandit().replace("small", "none").assign(worths="none=1|large=3|nothing=0")
    assert read_trials(listed).layout.outcomes == ("", "large", "none")
    withheld = read_trials(bandit(actions=("go", "None")), recode={"action": {"None": "nogo"}})
    assert withheld.layout.actions == ("go", "nogo")


@pytest.mark.parametrize("code", ["999", "-999", "99", "9", "-1", "-9", "9999.0", "888", "0"])
def test_a_code_for_a_missed_response(code):
    clean = bandit(actions=("1", "2"))
    coded = clean.assign(action=clean["action"].replace("", code))
    message = refusal(coded, rf"line \d+: action is '{code}'")
    assert_same(read_trials(coded, missing=advised(message, "missing")), read_trials(clean))
    assert len(read_trials(coded, accept=advised(message, "accept")).layout.actions) == 3


@pytest.mark.parametrize("word", ["timeout", "-", "no response", "Too slow", "999"])
def test_a_word_for_a_missed_response(word):
    coded = bandit().assign(action=bandit()["action"].replace("", word))
    message = refusal(coded, f"action is '{word}'")
    assert_same(read_trials(coded, missing=advised(message, "missing")), read_trials(bandit()))


@pytest.mark.parametrize(
    "codes", [["999"], ["-999"], ["99"], ["-1"], ["998", "999"], ["-1", "999"]]
)
def test_a_code_for_a_response(codes):
    coded = conditioning()
    for start, code in enumerate(codes):
        coded = changed(coded, slice(start, None, 50), response=code)
    clean = changed(coded, coded["response"].isin(codes), response="")
    message = refusal(coded, "line 2: response is .* looks like a code")
    assert_same(read_trials(coded, missing=advised(message, "missing")), read_trials(clean))


@pytest.mark.parametrize(
    "actions",
    [("-1", "1"), ("-1", "0", "1"), ("1", "9"), ("0", "1", "2"), ("z", "/"), ("97", "98")],
)
def test_ordinary_codes_for_actions_just_read(actions):
    assert set(read_trials(bandit(actions=actions)).layout.actions) == set(actions)


def test_scales_that_reach_a_code_just_read():
    rng = np.random.default_rng(0)
    for scale in range(100), range(1, 10), range(-9, 10), range(-1, 2), range(200, 1000):
        responses = [*scale, *rng.choice(scale, 960 - len(scale))]
        assert list(read_trials(conditioning().assign(response=responses)).response) == responses
    losses = bandit().drop(columns="outcome").replace({"reward": {"1": "-1", "3": "10"}})
    assert set(read_trials(losses).reward) == {-1, 0, 10}


def test_a_code_for_all_columns_spares_the_keys():
    table = pd.DataFrame({"subject": 999, "trial": range(1, 1001), "reward": 0, "response": 1.5})
    trials = read_trials(changed(table, [0], response=999), missing=999, drop="trial > 999")
    assert trials.subjects == ("999",)
    assert (len(trials), np.isnan(trials.response).sum()) == (999, 1)


def test_an_empty_reward_is_0_only_where_nothing_can_have_followed():
    clean = bandit()
    assert_same(read_trials(clean.replace({"reward": {"0": ""}})), read_trials(clean))
    row = int((clean["outcome"] == "large").argmax())
    refusal(changed(clean, [row], reward=""), f"line {row + 2}: reward is empty")

    unnamed = clean.drop(columns="outcome")
    missed = changed(unnamed, unnamed["action"] == "", reward="NA")
    assert_same(read_trials(missed), read_trials(unnamed))
    blank = unnamed.replace({"reward": {"0": ""}})
    assert "--fill reward=0" in refusal(blank, "reward is empty")
    assert_same(read_trials(blank, fill={"reward": 0}), read_trials(unnamed))


def test_a_probe_with_no_reward_does_not_make_nothing_possible(read):
    trials = read("subject,action,reward,probe 1,a,1,no 1,b,2,no 1,a,,yes")
    np.testing.assert_array_equal(trials.layout.worths, [[np.nan, 1, 2]])


def test_a_response_needs_its_duration():
    table = changed(conditioning(), [7], duration="")
    refusal(table, "line 9: duration is empty.*--fill duration=")
    assert_same(read_trials(table, fill={"duration": 10}), read_trials(conditioning()))


@pytest.mark.parametrize("header", ["state", "session", "subject", "horizon", "environment"])
def test_a_label_typed_once_a_block(header):
    clean = conditioning() if header in conditioning() else bandit()
    repeated = (clean[header] == clean[header].shift()) & (clean["trial"] != "1")
    table = changed(clean, repeated, **{header: ""})
    message = refusal(table, f"line 3: {header} is empty")
    assert_same(read_trials(table, fill_down=advised(message, "fill-down")), read_trials(clean))


def test_filling_down_stops_at_the_next_subject(read):
    with pytest.raises(ValueError, match="line 4: state is empty"):
        read("subject,state,reward 1,sated,0 1,,0 2,,0", fill_down="state")


def test_empty_states_can_be_named():
    table = conditioning().replace("hungry", "")
    for setting in {"fill": {"state": "hungry"}}, {"reference_state": "hungry"}:
        assert_same(read_trials(table, **setting), read_trials(conditioning()))
    refusal(table, "state is empty", reference_state="sated")


def test_what_is_derived_from_a_gap_is_a_gap(read):
    text = "subject,key,pellets 1,1,2 1,2,0 1,,"
    sides = {"action": "'left' if key == 1 else 'right'", "reward": "pellets > 0"}
    trials = read(text, derive=sides)
    assert (list(trials.action), list(trials.reward)) == ([0, 1, -1], [1, 0, 0])
    with pytest.raises(ValueError, match="line 4: reward is empty"):
        read(text, derive={"reward": "pellets > 0"})
    for guarded in "not missing(pellets) and pellets > 0", "0 if missing(pellets) else pellets > 0":
        assert list(read(text, derive={"reward": guarded}).reward) == [1, 0, 0]
    assert len(read(text, derive={"reward": "1"}, drop="key != 1")) == 1


def test_a_code_does_not_hide_in_a_derived_column(read):
    text = "subject,ms,reward 1,20,0 1,35,0 1,-999,0"
    with pytest.raises(ValueError, match="ms is '-999'"):
        read(text, derive={"response": "ms / 10"})
    handled = read(text, derive={"response": "'' if ms == -999 else ms / 10"})
    np.testing.assert_array_equal(handled.response, [2, 3.5, np.nan])


def covariates(**columns):
    return pd.DataFrame({"subject": [f"p{number:02}" for number in range(12)], **columns})


def test_covariates_that_are_missing_and_can_be_dropped(tmp_path):
    path = tmp_path / "people.csv"
    people = covariates(group=["NA", "null", *["well", "ill"] * 5], age=[*range(20, 31), 999])
    people.to_csv(path, index=False)
    trials = read_trials(bandit(), covariates=path)
    assert set(trials.covariate("group")) == {"", "well", "ill"}
    with pytest.raises(ValueError, match=r"people\.csv, line 13: age is '999'"):
        trials.covariate("age")
    kept = read_trials(
        bandit(), covariates=path, missing=999, drop="missing(group) or missing(age)"
    )
    assert kept.subjects == tuple(people["subject"][2:11])
    assert set(kept.covariate("age")) == set(range(22, 31))


def test_a_dropped_subject_needs_no_covariates():
    people = covariates(age=range(12)).iloc[1:]
    refusal(bandit(), "no row for these subjects: p00", covariates=people)
    assert len(read_trials(bandit(), covariates=people, drop="subject == 'p00'").subjects) == 11


def test_ids_that_excel_shortened(read):
    with pytest.raises(ValueError, match="Excel turns 007 into 7"):
        read("subject,reward 007,0", covariates="subject,age 7,1")


@pytest.mark.parametrize("gap", [" ", "\u00a0", "\u202f", "'"])
def test_spaces_between_thousands(gap):
    people = covariates(income=[f"53{gap}501", "900", f"1{gap}200{gap}000"] * 4)
    found = read_trials(bandit(), covariates=people).covariate("income")
    assert set(found) == {53_501, 900, 1_200_000}


@pytest.mark.parametrize("amounts", [["$5", "$12"], ["1,200.50", "3,100.25"]])
def test_dressed_numbers_are_not_a_factor(amounts):
    with pytest.raises(ValueError, match=r"line 2: income is .*plain number"):
        read_trials(bandit(), covariates=covariates(income=amounts * 6)).covariate("income")


def test_filling_the_reward_fills_what_stands_for_it(read):
    assert list(read("subject,outcome 1,5 1, 1,2", fill={"reward": 0}).reward) == [5, 0, 2]
    text = "subject,choice,gain,loss 1,a,5, 1,b,,-2 1,,,"
    with pytest.raises(ValueError, match=r"line 3: gain is empty.*--fill gain=0 --fill loss=0"):
        read(text)
    for fill in {"reward": 0}, {"gain": 0, "loss": 0}:
        assert list(read(text, fill=fill).reward) == [5, -2, 0]


def test_a_rare_net_gain_can_be_accepted():
    table = bandit().drop(columns="outcome").rename(columns={"reward": "gain"}).assign(loss="0")
    table = changed(table, [5], gain="50")
    message = refusal(table, "reward is '50'")
    assert read_trials(table, accept=advised(message, "accept")).reward.max() == 50


def test_one_part_of_a_state_typed_once():
    clean = conditioning().assign(drug="saline")
    table = changed(clean, clean["trial"] != "1", state="")
    column = {"state": "state,drug"}
    refusal(table, "line 3: state is empty.*--fill-down state", column=column)
    found = read_trials(table, column=column, fill_down="state")
    assert_same(found, read_trials(clean, column=column))


def test_worths_typed_once_a_room():
    clean = bandit().assign(worths="nothing=0|small=1|large=3|unseen=9")
    table = changed(clean, clean["trial"] != "1", worths="")
    message = refusal(table, "line 3: worths is empty")
    assert_same(read_trials(table, fill_down=advised(message, "fill-down")), read_trials(clean))


def test_a_covariate_plays_no_role_unless_it_is_given_one():
    people = covariates(duration=range(1, 13), state=["Ohio", "Utah"] * 6, horizon=25)
    table = bandit().drop(columns="horizon")
    trials = read_trials(table, covariates=people)
    assert_same(trials, read_trials(table))
    assert set(trials.covariate("duration_original")) == set(range(1, 13))
    assert read_trials(table, covariates=people, column={"horizon": "horizon"}).remaining[0] == 25


@pytest.mark.parametrize(
    ("scale", "code"), [(range(200, 3000), -999), (range(900), -99), (range(1, 8), 9)]
)
def test_a_code_beside_a_scale_that_could_almost_hold_it(scale, code):
    responses = np.random.default_rng(0).choice(scale, 960)
    responses[::50] = code
    table = conditioning().assign(response=responses)
    message = refusal(table, f"line 2: response is '{code}'")
    assert np.isnan(read_trials(table, missing=advised(message, "missing")).response).sum() == 20


def test_a_loss_that_mirrors_the_gain_is_no_code():
    table = bandit().drop(columns="outcome").replace({"reward": {"1": "-1000", "3": "1000"}})
    assert set(read_trials(table).reward) == {-1000, 0, 1000}


@pytest.mark.parametrize(("actions", "code"), [(("left", "right"), "-1"), (("1", "2"), "0")])
def test_a_code_for_a_missed_response_that_is_fined(actions, code):
    clean = bandit(actions=actions).drop(columns="outcome")
    clean = changed(clean, clean["action"] == "", reward="-2")
    coded = clean.replace({"action": {"": code}})
    message = refusal(coded, f"action is '{code}'")
    assert_same(read_trials(coded, missing=advised(message, "missing")), read_trials(clean))


@pytest.mark.parametrize("word", ["?", "-", "Unknown", "999"])
def test_a_placeholder_is_not_a_level(word):
    clean = changed(conditioning(), slice(0, None, 8), cue="")
    coded = clean.replace({"cue": {"": word}})
    message = refusal(coded, "line 2: cue is")
    assert_same(read_trials(coded, missing=advised(message, "missing")), read_trials(clean))
    people = covariates(group=["well", "ill", word] * 4)
    with pytest.raises(ValueError, match="covariates table, line 4: group is"):
        read_trials(bandit(), covariates=people).covariate("group")


def test_plus_and_minus_are_labels():
    table = conditioning().replace({"tone": "+", "light": "-"})
    assert read_trials(table).layout.cues == ("+", "-")


def test_sodium_can_be_declared_missing():
    table = bandit().replace({"action": {"": "Na"}})
    assert_same(read_trials(table, missing="Na"), read_trials(bandit()))

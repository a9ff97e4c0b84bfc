import numpy as np
import pandas as pd
import pytest

from conation.core.errors import InputError
from conation.files.trial_table import read_trials


def test_every_role_is_coded(read):
    trials = read(
        "subject,trial,step,cue,state,action,outcome,reward,response,probe,duration,note "
        "007,2,1,CS++tone,sated,,,,NA,yes,,01 "
        "007,1,2,CS-,hungry,go,salt,-1,2.5,,2,x "
        "007,1,1,tone+CS+,hungry,nogo,,0,1,0,1, "
        "7,1,1,,hungry,go,salt,-3,,false,1,NA",
        reference_state="Hungry",
    )
    layout = trials.layout
    assert trials.subjects == ("007", "7")
    assert list(trials.lines) == [4, 3, 2, 5]
    assert (layout.cues, layout.states) == (("CS+", "CS-", "tone"), ("hungry", "sated"))
    assert layout.stimuli[trials.stimulus].tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 1], [0, 0, 0]]
    assert list(trials.state) == [0, 0, 1, 0]
    assert list(trials.action) == [1, 0, -1, 0]
    assert list(trials.outcome) == [0, 1, 0, 1]
    assert layout.worths.tolist() == [[0, -2]]
    assert list(trials.continues) == [True, False, False, False]
    assert list(trials.new_environment) == [True, False, False, True]
    assert list(trials.probe) == [False, False, True, False]
    assert list(trials.duration) == [1, 2, 1, 1]
    np.testing.assert_array_equal(trials.response, [1, 2.5, np.nan, np.nan])
    assert list(trials.frame["note"]) == ["01", "x", "", "NA"]
    assert "2 subjects, 3 trials (1 to 2 each)" in trials.describe()[0]
    assert "Actions: go, nogo; 1 missed response." in trials.describe()


def test_returning_to_an_environment_and_the_horizon(read):
    trials = read("subject,environment,horizon,reward 1,b,2,0 1,b,2,0 1,a,,0 1,b,5,0")
    assert list(trials.new_environment) == [True, False, True, True]
    assert list(trials.remaining) == [2, 1, 0, 5]
    assert "Order of environments for subject 1: b, a, b." in trials.describe()


def test_keys_and_outcomes_of_several_columns(read):
    trials = read(
        "site,id,run,trial,food,size,reward a,1,10,1,pie,big,2 a,1,9,2,,,0 b,1,9,1,pie,small,1",
        column={"subject": ["site", "ID"], "trial": "run,trial", "outcome": "food,size"},
    )
    assert (trials.subjects, list(trials.order)) == (("a/1", "b/1"), [1, 0, 2])
    assert trials.layout.outcomes == ("", "pie/big", "pie/small")
    assert list(trials.frame["trial_original"]) == ["1", "2", "1"]
    again = read_trials(trials.frame)
    assert (again.subjects, list(again.order)) == (trials.subjects, [1, 0, 2])
    assert list(again.outcome) == list(trials.outcome)


def test_hbayesdm_bandits(read):
    two = read("subjID,trial,choice,outcome 1,1,2.0,-1 1,2,1,1 1,3,NaN,")
    assert (two.layout.actions, list(two.action)) == (("1", "2"), [1, 0, -1])
    assert list(two.reward) == [-1, 1, 0]
    np.testing.assert_array_equal(two.layout.worths, [[np.nan, -1, 1]])
    four = read("subjID,choice,gain,loss 1,4,50,-20 1,1,0,20")
    assert list(four.reward) == [30, -20]


def test_trailing_spaces_do_not_make_a_cue():
    frame = pd.DataFrame({"subject": 1, "cue": ["tone", "tone ", "a + tone"], "reward": 0})
    assert read_trials(frame).layout.cues == ("a", "tone")


def test_editing_a_frame_afterwards_changes_nothing():
    frame = pd.DataFrame({"subject": 1, "reward": [1.0, 2.0]})
    trials = read_trials(frame)
    frame.loc[0, "reward"] = 9
    assert list(trials.reward) == list(trials.frame["reward"]) == [1, 2]


def test_a_schedule_has_offers_and_worths_but_no_outcomes(read):
    trials = read("subject,available,outcome,worths 1,l+r,,shock=-1|safe=0 1,r,,nothing=0|pie=2")
    layout = trials.layout
    assert layout.outcomes == ("", "pie", "safe", "shock")
    assert layout.offers[trials.offer].tolist() == [[True, True], [False, True]]
    expected = [[np.nan, np.nan, 0, -1], [0, 2, np.nan, np.nan]]
    np.testing.assert_array_equal(layout.worths[trials.menu], expected)


def test_an_outcomes_table_adds_unseen_outcomes(read):
    trials = read(
        "subject,environment,action,reward 1,1,a,0 1,2,a,-1",
        outcomes="environment,outcome,reward 1,miss,0 1,win,5 2,shock,-1",
    )
    assert trials.layout.outcomes == ("", "-1", "5")
    expected = [[0, np.nan, 5], [np.nan, -1, np.nan]]
    np.testing.assert_array_equal(trials.layout.worths[trials.menu], expected)


def test_worths_come_from_the_reference_state_if_they_can(read):
    trials = read("subject,state,outcome,reward 1,a,x,0.1 1,a,x,0.1 1,a,x,0.1 1,b,x,9 1,b,y,4")
    np.testing.assert_array_equal(trials.layout.worths, [[np.nan, 0.1, 4]])


def test_continuous_rewards():
    rewards = np.random.default_rng(0).normal(size=50_000)
    trials = read_trials(pd.DataFrame({"subject": 1, "reward": rewards}))
    np.testing.assert_array_equal(trials.layout.worths[0, trials.outcome], rewards)


def test_covariates(read):
    trials = read(
        "subject,trial,reward 007,2,0 7,1,0 007,1,0",
        covariates="Subject;age;site 7;1,234;01 8;2;02 007;;x",
    )
    np.testing.assert_array_equal(trials.covariate("AGE"), [np.nan, np.nan, 1.234])
    assert list(trials.covariate("site")) == ["x", "x", "01"]
    assert list(trials.covariate("subject")) == ["007", "007", "7"]


def test_one_word_among_scores_is_not_a_factor(read):
    trials = read("subject,reward,age 1,0,21 2,0,22 3,0,23 4,0,24 5,0,25 6,0,2o")
    with pytest.raises(InputError, match="line 7: age is '2o'"):
        trials.covariate("age")


def test_one_word_on_a_short_scale_is_not_a_factor_and_its_own_file_is_named(read):
    trials = read(
        "subject,reward a,0 b,0 c,0 d,0 e,0 f,0",
        covariates="subject,mood,dose f,?,saline a,1,saline b,2,1 c,1,1 d,2,3 e,3,3",
    )
    with pytest.raises(InputError, match=r"covariates\.csv, line 2: mood is '\?'"):
        trials.covariate("mood")
    assert list(trials.covariate("dose")) == ["saline", "1", "1", "3", "3", "saline"]


def test_recode_drop_and_derive(read):
    trials = read(
        "subject,phase,key,pay.off 1,practice,9,x 1,a,1,2 1,b,2,-4 2,a,1,0",
        column={"action": "key"},
        recode={"action": {1: "go", "2": "nogo"}, "cue": {"a": "tone"}},
        drop=["phase == 'practice'", "subject in [2, 3] and not `pay.off` > 0"],
        derive={"reward": "abs(`pay.off`) / 2 if key == 'nogo' else -1", "cue": "phase"},
    )
    assert list(trials.lines) == [3, 4]
    assert (trials.layout.actions, trials.layout.cues) == (("go", "nogo"), ("b", "tone"))
    assert list(trials.reward) == [-1, 2]


@pytest.mark.parametrize(
    "expression",
    ["__import__('os')", "reward.real", "reward[0]", "lambda: 1", "1 +", "\0", "-" * 9000 + "1"],
    ids=range(7),
)
def test_expressions_are_not_python(read, expression):
    with pytest.raises(InputError, match="Cannot read the expression"):
        read("subject,reward 1,0", derive={"x": expression})


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("id,reward 1,0", {}, "--column subject=HEADER"),
        ("subject,cue 1,a", {}, "no reward column"),
        ("subject,reward 1,0", {"column": {"cues": "x"}}, "Did you mean 'cue'"),
        ("subject,reward 1,0 ,1", {}, "line 3: subject is empty"),
        ("subject,trial,reward 1,1,0 1,2,0 1,1,1", {}, "lines 2 and 4"),
        ("subject,trial,reward 1,1,0 1,1,1", {}, "lines 2 and 3"),
        ("subject,trial,reward 1,1,0 1,,1", {}, "line 3: trial is empty"),
        ("subject,step,reward 1,1,0", {}, "no trial column"),
        ("subject,cue,reward 1,Tone,0 1,a+tone,0", {}, "line 3.*only by case"),
        ("subject,reward p1,0 P1,0", {}, "only by case"),
        ("subject,state,reward 1,a,0 2,b,0", {}, "--reference-state"),
        ("subject,state,reward 1,sated,0", {"reference_state": "sate"}, "Did you mean 'sated'"),
        ("subject,outcome 1,1 1,pie", {}, "line 3: outcome is 'pie'"),
        ("subject,outcome,reward 1,pie,1 1,,1", {}, "line 3.*outcome is empty"),
        ("subject,action,available,reward 1,c,a+b,0", {}, "line 2: action is 'c'"),
        ("subject,horizon,reward 1,1,0 1,1,0", {}, "line 3: horizon"),
        ("subject,horizon,reward 1,1.5,0", {}, "whole number"),
        ("subject,duration,reward 1,0,0", {}, "above zero"),
        ("subject,forced,reward 1,maybe,0", {}, "true or false"),
        ("subject,outcome,reward,worths 1,a,1,a:1", {}, "safe=0"),
        ("subject,outcome,reward,worths 1,a,1,b=1", {}, "'a' is not among"),
        ("subject,reward 007,0", {"covariates": "subject,age 7,1"}, "subjects: 007.*nobody: 7"),
        ("subject,reward 1,0", {"covariates": "subject,age 1,1 1,2"}, "earlier row"),
        ("subject,reward,age 1,0,3", {"covariates": "subject,age 1,4"}, "says otherwise"),
        ("subject,reward,x 1,0,test", {"drop": "x == 'tset'"}, "Did you mean 'test'"),
        ("subject,reward 1,0", {"drop": "reward < 1"}, "no rows are left"),
        ("subject,x 1,0", {"derive": {"reward": "9 ** 9 ** 9"}}, "finite"),
    ],
)
def test_bad_tables(read, text, keywords, message):
    with pytest.raises(InputError, match=message):
        read(text, **keywords)


@pytest.mark.parametrize("role", ["subject", "cue", "state", "action", "outcome", "available"])
def test_limits(role):
    frame = pd.DataFrame({"subject": 1, "reward": 0, role: np.arange(100_001)})
    with pytest.raises(InputError, match="the limit is"):
        read_trials(frame)

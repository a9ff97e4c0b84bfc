import numpy as np
import pytest

from conation import InputError
from conation.tasks import builtin_designs, load_design, parse_design

TEXTS = {name: path.read_text(encoding="utf-8") for name, path in builtin_designs().items()}

# The design to start from, what to replace, with what, and what the message must say.
MISTAKES = [
    ("satiety", "format = 1", "", "format: missing"),
    ("satiety", "format = 1", "format = 2", "format: found 2"),
    ("satiety", "hedonic = true", "hedonic = yes", "not valid TOML.*line 8"),
    ("satiety", "hedonic = true", "hedonic = 'yes'", "states.sated.hedonic: found 'yes'"),
    ("satiety", "repeats = 6", "repeat = 6", "phases.training: .*'repeat'. Did you mean 'repeats'"),
    ("satiety", "repeats = 6", "repeats = 0", "phases.training.repeats: found 0"),
    ("satiety", "repeats = 6", "repeats = 900000", "rows a subject is past the limit"),
    ("satiety", "> eaten", "> eatn", r"training.trials\[1\]: .*'eatn'. Did you mean 'eaten'"),
    ("satiety", "5 square >", "5square >", "cannot read the step '5square'"),
    ("satiety", "5 square >", "5 square+ >", r"cannot read the step 'square\+'"),
    ("satiety", "5 square >", "5 square+square >", "repeats a cue"),
    ("satiety", "5 square >", "0 square >", "count of 0"),
    ("satiety", "5 square >", "5 square(0) >", "takes no time"),
    ("satiety", "5 square >", "5 square*999999999 >", "steps is past the limit"),
    ("satiety", "5 square > eaten", "5 eaten", "follows no cue"),
    ("satiety", "> eaten", "> eaten(3)", "'eaten' is an outcome"),
    ("satiety", "> eaten", "> 70% eaten | 40% spared", "add up to 110"),
    ("satiety", "> eaten", "> 70% eaten | 10% nothing", "add up to 80"),
    ("satiety", "> eaten", "> 0.5 eaten", "cannot read the step '0.5 eaten'.*50% food"),
    ("satiety", 'state = "sated"', 'state = "Sated"', "test.state: .*Did you mean 'sated'"),
    ("satiety", '"cross"]', '"CS+"]', r"cues\[3\]: 'CS\+' cannot be a name.*CSplus"),
    ("satiety", '"cross"]', '"cross", "Cross"]', "'Cross' repeats 'cross'"),
    ("satiety", '"cross"]', '"cross", "eaten"]', "'eaten' is an outcome too"),
    ("satiety", "eaten = 1,", "eaten = nan,", "outcomes.eaten: found nan"),
    ("satiety", "kappa.eaten", "kappa.eten", "sated.kappa: .*Did you mean 'eaten'"),
    ("satiety", "location = 0.4,", "location = -1,", "sated.kappa: found -1"),
    ("satiety", "location = 0.4,", "mean = 0.4,", "Unknown key 'mean'"),
    ("satiety", '= "hungry"', '= "sated"', "κ is 1 in the reference state"),
    ("satiety", "[phases.training]", "[phases.training]\nstate = 'sated'", "reference_state: no"),
    ("satiety", "\ngain =", "\n'kappa[sate:eaten]' =", "Did you mean 'sated'"),
    ("satiety", "\ngain =", "\n'the gain' =", "'the gain' cannot be a parameter"),
    ("satiety", "\ncues", "\ncounterbalance = [['square', 'eaten']]\ncues", "just one kind"),
    ("satiety", "\ncues", "\ncounterbalance = ['square', 'circle']\ncues", r'\[\["tone"'),
    ("satiety", "[parameters]", "[parameters]\nshuffle = false", "parameters.shuffle: found False"),
    ("satiety", 'state = "sated"', "", "states.sated: no phase is in this state"),
    ("chronic-stress", '["same_stress",', '["varied_stress",', "same_stress: no group has"),
    ("salt-appetite", "hedonic = true", "", "only a hedonic state"),
    ("transfer", '"count"', '"counts"', "Did you mean 'count'"),
    ("transfer", "\ngain =", "\n'kappa[amphetamine:sucrose]' =", "share one κ"),
    ("transfer", "\nkappa", "\nspillover = 0.5\nkappa", "needs κ for named outcomes"),
    ("serial-cues", "true, drug = true", "true", "groups.both.factors.drug: missing"),
    ("serial-cues", "true, drug = true", "true, drug = 'yes'", "Give true or false"),
    ("serial-cues", "drug =", "State =", "its own column 'State'"),
    ("serial-cues", '{ test = "both', '{ tset = "both', "Did you mean 'test'"),
    ("gonogo", "choices = 240", "choices = 241", "multiple of 4"),
    ("gonogo", "choices = 240", "", "phases.learning.choices: missing"),
    ("gonogo", "choices = 240", "choices = 4\nforced = 5", "more than its 4 choices"),
    ("gonogo", "choices = 240", "choices = 4\nstay = true", "the phase before"),
    ("gonogo", 'nogo = "20% win"', 'no_go = "20% win"', "go_to_win: .*Did you mean 'nogo'"),
    ("gonogo", ', nogo = "20% win"', "", "go_to_win.nogo: missing"),
    ("vending", "control = 0.8", "control = 80", "reliable.control: found 80"),
    ("vending", "control = 0.8", "shown = 1", "exactly one of"),
    ("vending", '"erratic"]', '"eratic"]', "Did you mean 'erratic'"),
    ("vending-unveiled", "horizon = true", "forced = true", "cannot be forced"),
    ("helplessness", 'to = "master"', 'to = "yoked"', "yoked itself"),
    ("helplessness", 'to = "master"', 'to = "naive"', "phase of both groups 'training'"),
]


@pytest.mark.parametrize(("name", "old", "new", "message"), MISTAKES)
def test_a_mistake_is_named_with_its_place(name, old, new, message):
    assert old in TEXTS[name]
    with pytest.raises(InputError, match=f"^mine.toml: .*{message}"):
        parse_design(TEXTS[name].replace(old, new), source="mine.toml")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(TEXTS["satiety"], encoding="utf-8-sig", newline="\r\n")
    design = load_design(path)
    assert (design.name, design.text) == ("mine", TEXTS["satiety"])


def test_a_file_that_cannot_be_read_is_explained(tmp_path):
    wide = tmp_path / "wide.toml"
    wide.write_text(TEXTS["satiety"], encoding="utf-16")
    for given_as, message in [
        ("satiaty", "Did you mean 'satiety'"),
        (tmp_path / "absent.toml", "absent.toml: cannot read"),
        (tmp_path, "cannot read"),
        (wide, "Save it as UTF-8"),
    ]:
        with pytest.raises(InputError, match=message):
            load_design(given_as)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# long\n" * 20_000, "longer than the limit"),
        ("a." * 40_000 + "a = 1", "line 1: .*past the limit"),
        ("a = " + "[\n" * 20_000, "not valid TOML"),
    ],
    ids=["long file", "long key", "deep nesting"],
)
def test_outsized_text_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_design(text)


def test_impossible_studies_are_refused():
    rng, design = np.random.default_rng(0), load_design("serial-cues")
    with pytest.raises(InputError, match="at least 4"):
        design.schedule(3, rng)
    with pytest.raises(InputError, match=r"rows is past the limit"):
        design.schedule(10**5, rng)
    with pytest.raises(InputError, match=r"subjects is past the limit"):
        design.schedule(10**12, rng)
    with pytest.raises(InputError, match="cannot have 0 trials"):
        design.resized(0)

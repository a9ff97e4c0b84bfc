"""Design matrices against ones built by hand, and formulas that must be refused."""

import builtins
import shlex
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from inference.gaussian import GAUSSIAN

import conation
from conation import InputError
from conation.files.trial_table import read_trials
from conation.population.formula_matrix import DesignMatrix
from conation.population.formula_rows import FormulaRows

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CODE = "open('ran', 'w')"
AGE = np.array([21.0, 23, 24, 28, 31, 35, 38, 44, 47, 55, 62, 70])
GROUP = np.array(["a", "b", "c"] * 4)
SEX = np.array(["f"] * 5 + ["m"] * 7)
SCORE = np.array([3.0, 0, 4, 1, 5, 9, 2, 6, 5, 3, 8, 7])
ODD_NAMES = ["scale", "class", "age.years", "2back", "C", "np", "Intercept", "âge"]

# Older subjects have far more rows, so a summary over rows is not one over subjects.
PERSON = np.repeat(np.arange(12), 2 * np.arange(1, 13))
TABLE = pd.DataFrame(
    {
        "subject": [f"s{number:02}" for number in PERSON],
        "reward": 0,
        "response": np.sin(np.arange(len(PERSON))),
        "age": AGE[PERSON],
        "group": GROUP[PERSON],
        "sex": SEX[PERSON],
        "center": SEX[PERSON],
        "score": SCORE[PERSON],
        "drug": np.arange(len(PERSON)) % 2,
        "dose": np.cos(np.arange(len(PERSON))) + PERSON / 6,
        "same": 4,
        "coded": np.where(SEX == "f", "plain", CODE)[PERSON],
        "patchy": np.where(np.isin(PERSON, [2, 7]), np.nan, AGE[PERSON]),
        "patchy.too": np.where(PERSON == 3, "", GROUP[PERSON]),
        "gappy": np.where((PERSON == 0) | (np.arange(len(PERSON)) == 4), np.nan, AGE[PERSON]),
        "marked": np.where(SEX == "f", "A", "__m")[PERSON],
        "partner": GROUP[::-1][PERSON],
        "spread": SCORE[PERSON],
    }
    | dict.fromkeys([*ODD_NAMES, "in years", "a|b~c", "1", "2", "log(age)", CODE], SCORE[PERSON])
)
TRIALS = read_trials(TABLE)
EVERYWHERE = np.ones(len(TABLE), bool)


def matrix(text, acts=EVERYWHERE):
    return DesignMatrix(text, FormulaRows(TRIALS, acts)).columns


def assert_columns(text, expected):
    """`expected` has one value a subject."""
    found = matrix(text)
    assert list(found) == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], 1.0 * values[PERSON], atol=1e-9)


def centred(values):
    return values - values.mean()


def z(values):
    return centred(values) / values.std(ddof=1)


A = GROUP == "a"
B = GROUP == "b"
C = GROUP == "c"
MALE = SEX == "m"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1", {}),
        ("+age", {"age": centred(AGE)}),
        ("age - score", {"age": centred(AGE)}),
        ("2:age", {"age": 2 * AGE}),
        ("{age**2}", {"age ** 2": centred(AGE**2)}),
        ("marked", {"marked[T.__m]": MALE}),
        ("I(age^(1/2))", {"I(age ** (1 / 2))": centred(AGE**0.5)}),
        ("I(group == partner)", {"I(group == partner)": B}),
        ("I((age>30)+(age>40))", {"I((age > 30) + (age > 40))":
                                  centred(np.digitize(AGE, [30, 40]))}),
        ("np.where(age>40,score,0)", {"np.where(age > 40, score, 0)": centred(SCORE * (AGE > 40))}),
        ("group + age", {"group[T.b]": B, "group[T.c]": C, "age": centred(AGE)}),
        ("sex*age", {"sex[T.m]": MALE, "age": centred(AGE), "sex[T.m]:age": MALE * centred(AGE)}),
        ("sex:age", {"sex[f]:age": ~MALE * AGE, "sex[m]:age": MALE * AGE}),
        ("sex * group - sex:group", {"sex[T.m]": MALE, "group[T.b]": B, "group[T.c]": C}),
        *[
            (
                nested,
                {
                    "sex[T.m]": MALE,
                    "sex[f]:group[T.b]": ~MALE * B,
                    "sex[m]:group[T.b]": MALE * B,
                    "sex[f]:group[T.c]": ~MALE * C,
                    "sex[m]:group[T.c]": MALE * C,
                },
            )
            for nested in ("sex / group", "group %in% sex")
        ],
        (
            "(age + sex + score)^2 - age:score",
            {
                "age": centred(AGE),
                "sex[T.m]": MALE,
                "score": centred(SCORE),
                "age:sex[T.m]": centred(AGE) * MALE,
                "sex[T.m]:score": MALE * centred(SCORE),
            },
        ),
        ("center + center(age)", {"center[T.m]": MALE, "center(age)": centred(AGE)}),
        ("sex:center(age)", {"sex[f]:center(age)": ~MALE * centred(AGE)}
         | {"sex[m]:center(age)": MALE * centred(AGE)}),
        ("scale(scale)", {"scale(scale)": z(SCORE)}),
        ("scale(log(age))", {"scale(log(age))": z(np.log(AGE))}),
        ("scale(age > 40)", {"scale(age > 40)": z(AGE > 40)}),
        ("np.log(score+1)", {"np.log(score + 1)": centred(np.log1p(SCORE))}),
        ("sqrt(`in years`)", {"sqrt(`in years`)": centred(SCORE**0.5)}),
        ("Q('in years')", {"Q('in years')": centred(SCORE)}),
        ("I(-age**2/4 - 2^-1^2*score)", {"I(-age ** 2 / 4 - 2 ^ -1 ^ 2 * score)":
                                         centred(-AGE * AGE / 4 - SCORE / 2)}),
        ("I(age-score-age//10)", {"I(age - score - age // 10)": centred(AGE - SCORE - AGE // 10)}),
        ("I(age*2) + I(age*`2`)", {"I(age * 2)": centred(AGE * 2)}
         | {"I(age * `2`)": centred(AGE * SCORE)}),
        ('I(age>30 & group!="a")', {"I(age > 30 & group != 'a')": (AGE > 30) & ~A}),
        ("C(age>40)", {"C(age > 40)[T.True]": AGE > 40}),
        ("poly(age,2,raw=True)", {"poly(age, 2, raw=True)[1]": centred(AGE)}
         | {"poly(age, 2, raw=True)[2]": centred(AGE**2)}),
    ],
)  # fmt: skip
def test_against_columns_built_by_hand(text, expected):
    assert_columns(text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C(group, contr.treatment('c'))", {"T.a": A, "T.b": B}),
        ("C(group, contr.treatment(base='b'))", {"T.a": A, "T.c": C}),
        ("C(group, Treatment(reference='b'))", {"T.a": A, "T.c": C}),
        ("C(group, levels=['c', 'a', 'b'])", {"T.a": A, "T.b": B}),
        ("C(group, contr.sum)", {"S.a": 1.0 * A - C, "S.b": 1.0 * B - C}),
        ("C(group, contr.helmert)", {"H.b": 1.0 * B - A, "H.c": 2.0 * C - A - B}),
        ("C(group, contr.diff(backward=False))", {"D.a": A - 1 / 3, "D.b": 1 / 3 - C}),
        ("C(group, {'trend': [-1, 0, 1]})", {"trend": 1.0 * C - A}),
        ("C(score % 2, levels=[1, 0])", {"T.0": SCORE % 2 == 0}),
        ("C(score % 2, contr.treatment(1))", {"T.0.0": SCORE % 2 == 0}),
    ],
)
def test_contrasts(text, expected):
    assert_columns(text, {f"{text}[{level}]": values for level, values in expected.items()})


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_word_names_a_column(name):
    assert_columns(f"{name} + log(age)", {name: centred(SCORE), "log(age)": centred(np.log(AGE))})
    assert_columns(f"scale({name})", {f"scale({name})": z(SCORE)})


@pytest.mark.parametrize("name", ["in years", "a|b~c", "1", "2", "log(age)"])
def test_backticks_hold_any_other_name(name):
    assert_columns(f"`{name}`", {name: centred(SCORE)})


def test_polynomials_are_orthogonal_over_subjects():
    q, r = np.linalg.qr(np.vander(centred(AGE), 4, increasing=True))
    expected = q * np.sign(np.diag(r)) * np.sqrt(len(AGE) - 1)
    assert_columns("poly(age, 3)", {f"poly(age, 3)[{k}]": expected[:, k] for k in (1, 2, 3)})


def de_boor(knots, index, degree):
    if degree == 0:
        # Just short of the last knot, where the intervals are open.
        x = np.minimum(AGE, knots[-1] - 1e-9)
        return 1.0 * ((knots[index] <= x) & (x < knots[index + 1]))
    total = np.zeros(len(AGE))
    if rise := knots[index + degree] - knots[index]:
        total += (AGE - knots[index]) / rise * de_boor(knots, index, degree - 1)
    if fall := knots[index + degree + 1] - knots[index + 1]:
        total += (knots[index + degree + 1] - AGE) / fall * de_boor(knots, index + 1, degree - 1)
    return total


@pytest.mark.parametrize(
    ("text", "degree", "inner"),
    [
        ("bs(age)", 3, []),
        ("bs(age, df=5)", 3, np.quantile(AGE, [1 / 3, 2 / 3])),
        ("bs(age, knots=[45, 30], degree=1)", 1, [30, 45]),
        ("bs(age, knots=c(30, 45), degree=2)", 2, [30, 45]),
    ],
)
def test_splines_have_knots_at_the_subjects_quantiles(text, degree, inner):
    knots = [AGE.min()] * (degree + 1) + list(inner) + [AGE.max()] * (degree + 1)
    kept = range(1, degree + len(inner) + 1)
    assert_columns(text, {f"{text}[{k}]": centred(de_boor(knots, k, degree)) for k in kept})


def test_subjects_weigh_equally_in_a_column_that_varies_within_them():
    dose = TABLE["dose"].to_numpy()
    weights = 1 / np.bincount(PERSON)[PERSON]
    expected = (dose - np.average(dose, weights=weights)) / np.cov(dose, aweights=weights) ** 0.5
    np.testing.assert_allclose(matrix("scale(dose)")["scale(dose)"], expected)
    curve = list(matrix("poly(dose, 2)").values())
    np.testing.assert_allclose(curve[0], expected)
    np.testing.assert_allclose(np.array([weights, weights * expected]) @ curve[1], 0, atol=1e-9)
    np.testing.assert_allclose(matrix("center(drug)")["center(drug)"], TABLE["drug"] - 0.5)


def test_only_the_rows_where_the_parameter_acts_count():
    found = matrix("scale(patchy)", PERSON > 7)["scale(patchy)"]
    np.testing.assert_allclose(found, z(AGE[8:])[PERSON[PERSON > 7] - 8])


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        f"I(age + 0 * len([{CODE}]))",
        "I(age + 0 * len([np.savetxt('ran', [1])]))",
        "{" + CODE + "}",
        f"Q({CODE})",
        f'Q("age", {CODE})',
        f"I(x={CODE})",
        f"log(age, out={CODE})",
        f"poly(age, degree={CODE})",
        f"bs(age, knots=[{CODE}])",
        f"C(group, {CODE})",
        f"C(group, levels={CODE})",
        f"C(group, contr.treatment({CODE}))",
        f"I(`age` + {CODE} + `age`)",
        "age.to_csv('ran')",
        "I(age).to_csv('ran')",
        "I(age.__class__)",
        "__import__('pathlib').Path('ran').touch()",
        f"I([{CODE} for x in age])",
        f"I((lambda: {CODE})())",
        f'I(f"{{{CODE}}}")',
        f"age\n{CODE}",
        f"Q({CODE}) ~ age",
        f"C(group, contr.helmert(scale={CODE}))",
        f"C(group, [[{CODE}], [0], [1]])",
        "C(group, contr.mro())",
    ],
)
def test_code_is_refused_and_not_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="--formula"):
        conation.fit(TABLE, GAUSSIAN, formula=f"level ~ {text}")
    assert not list(tmp_path.iterdir())


def test_nothing_reaches_eval(monkeypatch):
    """formulaic swallows the errors of some of what it runs, so the calls are counted."""
    text = "C(group, contr.sum) + log(age):sex + poly(score, 2) + bs(dose) + Q('drug')"
    expected = list(matrix(text))
    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(builtins, "eval", lambda *arguments: calls.append(arguments))
        found = list(matrix(text))
        with pytest.raises(InputError, match="a second ~"):
            matrix("Q('age') ~ score")
    assert found == expected
    assert not calls


def test_code_in_a_name_or_a_level_is_only_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_columns(f"`{CODE}` + coded", {CODE: centred(SCORE), "coded[T.plain]": ~MALE})
    assert_columns(f"scale(`{CODE}`)", {f"scale(`{CODE}`)": z(SCORE)})
    chosen = f'C(coded, contr.treatment("{CODE}"))'
    assert_columns(chosen, {f"{chosen}[T.plain]": ~MALE})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("len(age)", r"len\(\) is not allowed.*never run as Python.*center, scale, poly, bs"),
        ("log(score)", r"line 4: log\(score\) is not finite"),
        ("I(log(score - 1) > 0)", r"log\(score - 1\) is not finite"),
        ("I(age / score)", "age / score is not finite"),
        ("exp(5 * age)", "too large or too small"),
        ("I(age * 1e-200)", "too large or too small"),
        ("scale(same)", "same is 4.0 in every row"),
        ("scale(0.1 * age / age)", "is 0.1 in every row"),
        ("C(age > 0)", "is True in every row"),
        ("scale(group)", r"group holds labels \(a, b, c\) where numbers are needed"),
        ("I(age + 'a')", "'a' stands where a column or a number is needed"),
        ("I(group == 'd')", "level 'd'.*a, b, c"),
        ("I(30 < age < 50)", "join two comparisons"),
        ("C(group, contr.treatment('d'))", "level 'd'"),
        ("C(group, levels=['a', 'b'])", "each of these once"),
        ("C(group, contr.other)", "contr.other is not allowed.*helmert"),
        ("I((age > 30) ^ (score > 3))", "is a power"),
        ("I(group == 1)", "only one of group and 1 holds numbers"),
        ("log(age, 2)", "takes a column and nothing else"),
        ("poly(age, 2, degree=3)", "optionally degree, raw"),
        ("poly(age, 2, raw=maybe)", "True or False"),
        ("poly(drug, 2)", "needs 3 different values of drug, which has 2"),
        ("scale(poly(age, 2))", "cannot be inside a transform"),
        ("bs(age, df=2)", "df must be a whole number from 3"),
        ("bs(age, knots=[90])", "between 21 and 70"),
        ("bs(age, df=4, knots=[30])", "df or knots"),
        ("[age + sex)", "brackets do not match"),
        ("age + age^2", r"write I\(age\*\*2\)"),
        ("log(age) + `log(age)`", "two terms would be called"),
        ("spread:age", "Rename that column"),
    ],
)
def test_a_refusal_says_why(text, message):
    with pytest.raises(InputError, match=message):
        matrix(text)


@pytest.mark.parametrize(
    "text",
    [
        "poly(age, 10**9)",
        "poly(age, 1000000000)",
        "bs(age, df=1e9)",
        "bs(age, degree=" + "9" * 5000 + ")",
        "I(age ** 9 ** 9 ** 9 ** 9)",
        "(age + sex + score)**99",
        "(" + " + ".join(f"x{k}" for k in range(60)) + ")**4",
        " * ".join(f"x{k}" for k in range(90)),
        ":".join(f"C(age > {k})" for k in range(30, 58)),
        "(" * 199 + "age",
        "I(" + "[" * 198,
        "I(" + "-" * 190 + "group)",
        "I(" + "-" * 1990 + "age)",
        "(age + sex)**9**9**9",
        "((((age + sex)**4)**4)**4)**4",
        ":".join(f"C(age > {k}, {[[1] * 60, [0] * 60]})" for k in range(30, 35)),
        "(" * 100_000,
        "1" * 100_000 + "x",
    ],
    ids=lambda text: text[:25],
)
def test_huge_formulas_are_refused_at_once(text):
    start = time.process_time()
    with pytest.raises(InputError):
        matrix(text)
    assert time.process_time() - start < 2


def test_a_missing_covariate_names_the_subjects_and_the_remedy():
    with pytest.raises(InputError, match=r'patchy is .* s02, s07\..*--drop "missing\(patchy\)"\.$'):
        matrix("scale(patchy)")
    with pytest.raises(InputError, match=r"lack it: s02\..*Other subjects lack it"):
        matrix("patchy", PERSON != 7)
    with pytest.raises(InputError, match=r"lack it: s03\.") as refusal:
        matrix("patchy.too")
    remedy = str(refusal.value).partition("--drop ")[2].removesuffix(".")
    assert remedy == shlex.quote("missing(`patchy.too`)")


def test_a_line_is_named_only_if_the_subject_has_the_value_in_other_rows():
    with pytest.raises(InputError, match=r"^patchy is empty"):
        matrix("patchy")
    with pytest.raises(InputError, match=r"line 6: gappy is empty.* s00, s01\."):
        matrix("gappy")


def written(parts, *forms):
    return st.builds(str.format, st.sampled_from(forms), parts, parts)


COLUMNS = st.sampled_from(["age", "score", "dose", "drug", "group", "sex", "scale", "`in years`"])
ARGUMENTS = st.recursive(
    COLUMNS | st.sampled_from(["0", "2", "-1", "0.5", "1e99", "1e-200", "1e308", "'a'", "[30]"]),
    lambda inner: written(
        inner,
        *[f"({{}} {sign} {{}})" for sign in ["+", "-", "*", "/", "**", "%", "//", "==", ">", "&"]],
        *[f"{name}({{}})" for name in ["-", "log", "exp", "sqrt", "scale", "center", "I"]],
    ),
    max_leaves=3,
)
FACTORS = written(
    ARGUMENTS,
    *["I({})", "scale({})", "C({})", "poly({}, 3)", "poly({}, 2, raw=True)", "bs({}, df=5)"],
    *["poly({}, {})", "bs({}, knots={})", "C({}, Treatment({}))", "C({}, levels={})"],
)
FORMULAS = st.recursive(
    COLUMNS | FACTORS,
    lambda inner: written(inner, "{} + {}", "{} * {}", "{}:{}", "{}/{}", "({} + {})**2", "{} - {}"),
    max_leaves=3,
)
SCRAPS = st.lists(FACTORS | COLUMNS | st.sampled_from(list("()[]{}+-*/:^,=|~`'\"01. \n\0")))


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(FORMULAS | SCRAPS.map("".join) | st.text(max_size=20))
@example("bs(age * 1e-320)")
@example("bs((age - 45) * 7e306, df=5)")
def test_any_text_gives_a_matrix_or_an_input_error(text):
    try:
        found = matrix(text)
    except InputError:
        return
    values = np.column_stack([np.ones(len(TABLE)), *found.values()])
    assert np.isfinite(values).all()
    assert np.linalg.matrix_rank(values / abs(values).max(axis=0)) == len(found) + 1

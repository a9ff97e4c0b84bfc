"""The values of a formula's factors. The transforms here are all that a formula can do."""

import ast
from collections import UserString
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import C, ContrastsRegistry, basis_spline, poly

from conation.core.errors import InputError, listing, unknown
from conation.population.formula_rows import FormulaRows
from conation.population.formula_terms import MOST_TERMS, name_of, not_allowed

# NumPy's functions, and how many arguments each takes.
_FUNCTIONS = {
    "log": 1, "log2": 1, "log10": 1, "log1p": 1, "exp": 1, "exp2": 1, "sqrt": 1, "square": 1,
    "abs": 1, "sign": 1, "floor": 1, "ceil": 1, "sin": 1, "cos": 1, "tanh": 1,
    "power": 2, "minimum": 2, "maximum": 2, "clip": 3, "where": 3,
}  # fmt: skip
_SIGNS: dict[type, np.ufunc] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.Pow: np.power,
    ast.UAdd: np.positive, ast.USub: np.negative, ast.And: np.logical_and, ast.Or: np.logical_or,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
}  # fmt: skip
_CONTRASTS = ["treatment", "SAS", "sum", "helmert", "diff", "poly", "custom"]
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Variable:
    """One factor of a formula, on each row where the parameter acts.

    Attributes:
        name: What effects call it.
        values: Labels, or numbers shaped (rows, columns).
        contrasts: formulaic's coding of the labels.
        numbered: Whether its columns have numbers after their name, as those of a curve do.
        origin: What was taken from a single column of numbers.
    """

    name: str
    values: pd.Categorical | np.ndarray
    contrasts: Any = None
    numbered: bool = False
    origin: float = 0.0

    @property
    def width(self) -> int:
        """How many columns it spans."""
        return self._coding.shape[1] + 1 if self.contrasts else self.values.shape[1]

    def looked_up(self, values: pd.Categorical | np.ndarray) -> Any:
        """Values like its own, ready for formulaic."""
        if isinstance(values, pd.Categorical):
            # formulaic silently omits a level that is a str and starts with two underscores.
            return C(values.rename_categories(UserString), self.contrasts)
        return dict(enumerate(values.T, 1)) if self.numbered else values[:, 0]

    def label(self, level: str) -> str:
        """A level as users would write it: whole numbers have no ".0"."""
        levels: Any = self.values.categories  # type: ignore[union-attr]
        return level.removesuffix(".0") if levels.str.fullmatch(r"-?\d+\.\d+").all() else level

    def level_at(self, row: int) -> str:
        if isinstance(self.values, pd.Categorical):
            return self.label(self.values[row])
        return f"{self.values[row, 0] + self.origin:g}"

    def reference_first(self) -> list[str]:
        """The levels, starting with any that the coding compares the others with."""
        coded = self._coding.to_numpy().any(axis=1)
        return list(self._coding.index[np.argsort(coded, kind="stable")])

    @property
    def _coding(self) -> pd.DataFrame:
        levels = list(self.values.categories)  # type: ignore[union-attr]
        return self.contrasts.get_coding_matrix(levels)


def variable_of(node: ast.expr, name: str, rows: FormulaRows, from_origin: bool) -> Variable:
    """With `from_origin`, numbers are measured from an origin, unless a transform centred them."""

    def origin(values: np.ndarray, part: str = "") -> float:
        return rows.origin(_key(node) + part, values) if from_origin else 0.0

    match node:
        case ast.Call(ast.Name("C")):
            given = _arguments(node, "x", "contrasts", "levels")
            return _labels(rows, **given)
        case ast.Call(ast.Name("poly")):
            given = _arguments(node, "x", "degree", "raw")
            degree = _whole(given, "degree", default=1)
            values = _for_curve(given["x"], degree, rows)
            raw = name_of(given["raw"]).casefold() if "raw" in given else "false"
            if raw not in ("true", "false"):
                raise InputError("raw must be True or False.")
            if raw == "false":
                columns = np.column_stack(_polynomials(node, values, degree, rows))
                return Variable(name, columns, numbered=True)
            basis = list(poly(values, degree, raw=True).T)
        case ast.Call(ast.Name("bs")):
            basis = _spline(node, rows)
        case ast.Call(ast.Name("center" | "scale")):
            return Variable(name, _numbers(node, rows)[:, None])
        case _:
            column = _value(node, rows)
            if isinstance(column, pd.Categorical):
                return _labels(rows, node)
            values = _varying(node, column.astype(float), rows)
            zero = origin(values)
            return Variable(name, (values - zero)[:, None], origin=zero)
    measured = [column - origin(column, f"[{k}]") for k, column in enumerate(basis, 1)]
    return Variable(name, np.column_stack(measured), numbered=True)


def _key(node: ast.expr) -> str:
    """What an expression's constants are kept under. A column may be called `log(age)`."""
    return f"`{name_of(node)}`" if isinstance(node, ast.Name) else ast.unparse(node)


def _value(node: ast.expr, rows: FormulaRows) -> np.ndarray | pd.Categorical:
    """Finite numbers, true and false, or labels: one a row."""
    match node:
        case ast.Name(name):
            values = rows.read(name.strip("`"))
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            values = rows.read(name)
        case ast.Constant(int(number) | float(number)):
            values = np.full(len(rows.subject), float(number))
        case ast.Compare(ops=[_, _, *_]):
            raise InputError("join two comparisons with &, as in I(age > 30 & age < 50).")
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as sign], [right]):
            values = _equal(left, right, rows) == isinstance(sign, ast.Eq)
        case ast.BinOp(ast.Compare(), ast.Pow(), ast.Compare()):
            raise InputError("^ is a power. For one or the other, write I((a > 0) != (b > 0)).")
        case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _SIGNS:
            values = _SIGNS[type(op)](_numbers(a, rows), _numbers(b, rows))
        case ast.UnaryOp(ast.UAdd() | ast.USub() as unary, operand):
            values = _SIGNS[type(unary)](_numbers(operand, rows))
        case ast.BoolOp(joining, operands):
            values = reduce(_SIGNS[type(joining)], [_numbers(each, rows) for each in operands])
        case ast.Call(ast.Name(name)):
            values = _transform(name, node, rows)
        case _:
            raise not_allowed(f"{name_of(node)} stands where a column or a number is needed")
    if not isinstance(values, pd.Categorical) and not np.isfinite(values).all():
        raise InputError(
            f"{rows.place(int(np.isfinite(values).argmin()))}: {name_of(node)} is not finite. Look "
            "for a log of 0 or less, a root of less than 0, a division by 0 or a huge power."
        )
    return values


def _equal(left: ast.expr, right: ast.expr, rows: FormulaRows) -> np.ndarray:
    for column, other in (left, right), (right, left):
        if isinstance(other, ast.Constant) and isinstance(other.value, str):
            labels = _as_labels(_value(column, rows))
            key = f"level {other.value!r} of {_key(column)}"
            return np.asarray(labels) == rows.constant(key, partial(_level, other.value, labels))
    first = _value(left, rows)
    second = _value(right, rows)
    if isinstance(first, pd.Categorical) != isinstance(second, pd.Categorical):
        raise InputError(f"only one of {name_of(left)} and {name_of(right)} holds numbers.")
    return np.asarray(first) == np.asarray(second)


def _transform(name: str, call: ast.Call, rows: FormulaRows) -> np.ndarray | pd.Categorical:
    if count := _FUNCTIONS.get(name.removeprefix("np.")):
        function = getattr(np, name.removeprefix("np."))
        given = _arguments(call, *["x", "y", "z"][:count], required=count)
        return function(*(_numbers(given[key], rows) for key in sorted(given)))
    if name == "I":
        return _value(_arguments(call, "x")["x"], rows)
    if name in ("center", "scale"):
        argument = _arguments(call, "x")["x"]
        values = _varying(argument, _numbers(argument, rows), rows)
        transform = rows.standardised if name == "scale" else rows.centred
        return transform(_key(argument), values)
    if name in ("C", "poly", "bs"):
        raise InputError(f"{name}() makes terms of its own, so it cannot be inside a transform.")
    raise not_allowed(f"{name}() is not allowed")


def _numbers(node: ast.expr, rows: FormulaRows) -> np.ndarray:
    values = _value(node, rows)
    if isinstance(values, pd.Categorical):
        raise InputError(
            f"{name_of(node)} holds labels ({listing(values.categories)}) where numbers are "
            "needed. Use it as it is, or correct the cells that are not numbers."
        )
    return values.astype(float)


def _varying(node: ast.expr, values: np.ndarray, rows: FormulaRows) -> np.ndarray:
    if not rows.frozen and np.ptp(values) <= _ROUNDING * abs(values).max():
        raise InputError(f"{name_of(node)} is {values[0]:g} in every row, so it has no effect.")
    return values


def _polynomials(
    call: ast.Call, values: np.ndarray, degree: int, rows: FormulaRows
) -> list[np.ndarray]:
    """Polynomials that are uncorrelated over the cohort's subjects, each with an SD of 1."""
    scores = rows.standardised(f"x in {_key(call)}", values)

    def recurrence() -> dict[str, list[float]]:
        state: dict[str, dict[int, float]] = {}
        poly(scores, degree, _state=state)
        return {name: [float(terms[k]) for k in sorted(terms)] for name, terms in state.items()}

    basis = poly(scores, degree, _state=rows.constant(f"recurrence of {_key(call)}", recurrence))
    return rows.uncorrelated(_key(call), np.asarray(basis))


def _spline(call: ast.Call, rows: FormulaRows) -> list[np.ndarray]:
    """B-splines with knots at the subjects' quantiles, unless the knots are given.

    Beyond the cohort's range the outermost polynomials continue, as in R.
    """
    given = _arguments(call, "x", "df", "knots", "degree")
    degree = _whole(given, "degree", default=3)
    if "knots" not in given:
        stated = None
        df = _whole(given, "df", default=degree, least=degree)
    elif "df" in given:
        raise InputError("give df or knots, as in bs(age, df=4) or bs(age, knots=[30, 45]).")
    else:
        stated = np.sort(np.array(_literal(given["knots"]), float), axis=None)
        df = degree + len(stated)
    values = _for_curve(given["x"], df, rows)

    def place_knots() -> list[float]:
        shares = np.linspace(0, 1, df - degree + 2)[1:-1]
        inner = rows.quantiles(values, shares) if stated is None else stated
        return [float(knot) for knot in (values.min(), *inner, values.max())]

    lowest, *knots, highest = rows.constant(f"knots of {_key(call)}", place_knots)
    if not (np.diff([lowest, *knots, highest]) > 0).all():
        raise InputError(
            f"{name_of(call)} has knots at {listing(f'{knot:g}' for knot in knots)}. They must "
            f"differ, and lie between {lowest:g} and {highest:g}. Lower df, or give other knots."
        )
    basis = basis_spline(
        values,
        knots=knots,
        degree=degree,
        lower_bound=lowest,
        upper_bound=highest,
        extrapolation="extend",
    )
    return list(basis.values())


def _for_curve(node: ast.expr, terms: int, rows: FormulaRows) -> np.ndarray:
    values = _varying(node, _numbers(node, rows), rows)
    distinct = len(np.unique(values))
    if not rows.frozen and distinct <= terms:
        raise InputError(
            f"the curve needs {terms + 1} different values of {name_of(node)}, which has "
            f"{distinct}. Ask for fewer terms, or write C({ast.unparse(node)})."
        )
    return values


def _labels(
    rows: FormulaRows,
    x: ast.expr,
    contrasts: ast.expr | None = None,
    levels: ast.expr | None = None,
) -> Variable:
    labels = _as_labels(_value(x, rows))
    order = rows.constant(f"levels of {_key(x)}", partial(_in_order, name_of(x), labels, rows))
    if name_of(x).casefold() in rows.reference and (contrasts or levels):
        raise InputError(f"C() codes {name_of(x)} itself, so leave it out of --reference.")
    if len(order) == 1:
        raise InputError(f"{name_of(x)} is {order[0]} in every row, so it has no effect.")
    if len(order) > MOST_TERMS + 1:
        raise InputError(
            f"{name_of(x)} is taken as labels, with {len(order):,} different values; the limit is "
            f"{MOST_TERMS + 1}. If it should hold numbers, correct the cells that do not, and use "
            "it without C()."
        )
    labels = rows.with_levels(name_of(x), labels, order)
    if levels is not None:
        written = _literal(levels)
        chosen = [_level(level, labels) for level in written]
        if sorted(chosen) != sorted(order):
            raise InputError(f"levels must list each of these once: {listing(order)}.")
        labels = labels.reorder_categories(chosen).rename_categories(list(map(str, written)))
    return Variable(name_of(x), labels, _contrasts(contrasts, labels))


def _in_order(name: str, labels: pd.Categorical, rows: FormulaRows) -> list[str]:
    """The levels in sorted order, after any reference."""
    levels = labels.categories.tolist()
    if (written := rows.reference.get(name.casefold())) is None:
        return levels
    first = _level(written, labels)
    return [first, *(level for level in levels if level != first)]


def _contrasts(node: ast.expr | None, labels: pd.Categorical) -> Any:
    """One of formulaic's contrasts, as in `contr.sum`, `Treatment('manic')` or a matrix."""
    if node is None:
        return ContrastsRegistry.treatment()
    if isinstance(node, ast.List | ast.Dict):
        return ContrastsRegistry.custom(_literal(node))
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = name_of(call.func)
    kind = name.removeprefix("contr.") if name.startswith("contr.") else name.lower()
    if kind not in _CONTRASTS:
        raise InputError(f"{name} is not allowed. After contr. write one of {listing(_CONTRASTS)}.")
    unnamed = [_literal(argument) for argument in call.args]
    named = {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
    if kind in ("treatment", "SAS"):
        unnamed += [named.pop(key) for key in ("base", "reference") if key in named]
        unnamed = [_level(level, labels) for level in unnamed]
    return getattr(ContrastsRegistry, kind)(*unnamed, **named)


def _as_labels(values: np.ndarray | pd.Categorical) -> pd.Categorical:
    return pd.Categorical(values).rename_categories(str)


def _level(written: object, labels: pd.Categorical) -> str:
    """The level that is meant. The levels of numbers are written as in 1.0."""
    numbers = [str(float(written))] if isinstance(written, int | float) else []
    for spelling in str(written), f"{written}.0", *numbers:
        if spelling in labels.categories:
            return spelling
    raise unknown("level", str(written), labels.categories)


def _literal(node: ast.expr) -> Any:
    """A number, quoted text or a list of them, which may be R's `c(a, b)`."""
    match node:
        case ast.Call(ast.Name("c"), items, []):
            return [_literal(item) for item in items]
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise not_allowed(
            f"{name_of(node)} must be a number, a level in quotes or a list"
        ) from None


def _arguments(call: ast.Call, *names: str, required: int = 1) -> dict[str, ast.expr]:
    """A call's arguments by name. The first `required` of them must be given."""
    given = dict(zip(names, call.args, strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    surplus = len(call.args) + len(call.keywords) > len(given)
    if surplus or not set(names[:required]) <= given.keys() <= set(names):
        needed = "a column" if required == 1 else f"{required} columns or numbers"
        rest = f"optionally {listing(names[required:])}" if names[required:] else "nothing else"
        raise InputError(f"{name_of(call.func)}() takes {needed} and {rest}.")
    return given


def _whole(given: dict[str, ast.expr], name: str, default: int, least: int = 1) -> int:
    written = ast.unparse(given[name]) if name in given else str(default)
    if written not in map(str, range(least, MOST_TERMS + 1)):
        raise InputError(f"{name} must be a whole number from {least} to {MOST_TERMS}.")
    return int(written)

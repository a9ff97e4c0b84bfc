"""The small language of `derive` and `drop`. It is interpreted here, and never run as Python."""

import ast
import keyword
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray

from conation.core.errors import InputError, listing, unknown
from conation.files import cells
from conation.files.missing_codes import amounts
from conation.files.tables import Table

_ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "abs": np.abs,
    "log": np.log,
    "round": np.round,
    "sign": np.sign,
    "sqrt": np.sqrt,
}
_NAMES = listing(sorted([*_FUNCTIONS, "missing"]))


def derived(expression: str, table: Table) -> cells.Column:
    """An expression's value on each row: numbers, true and false, or labels.

    What depends on a missing number is missing, a comparison included.
    """
    values = _evaluated(expression, table, _Deriving)
    return cells.as_labels(pd.Series(values)) if values.dtype == object else values.copy()


def meets(condition: str, table: Table) -> np.ndarray:
    """Which rows meet a condition. A missing number is unequal to everything."""
    values = _evaluated(condition, table, _Reader)
    return table.with_column("drop", values).flags("drop")


def mentioned(expression: str) -> list[str]:
    """The words of an expression that may be headers."""
    found = re.findall(r"""'[^']*'|"[^"]*"|`([^`]*)`|([^\W\d]\w*)""", expression)
    words = [quoted or plain for quoted, plain in found]
    return [word for word in words if word and not keyword.iskeyword(word)]


def _evaluated(expression: str, table: Table, kind: type["_Reader"]) -> cells.Column:
    headers: dict[str, str] = {}

    def stand_in(header: re.Match[str]) -> str:
        name = f"_column{len(headers)}"
        headers[name] = header[1]
        return name

    reader = kind(table, expression, headers)
    try:
        tree = ast.parse(re.sub("`([^`]*)`", stand_in, expression.strip()), mode="eval")
        with np.errstate(all="ignore"):
            values = reader.value(tree.body)
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise reader.unreadable() from error
    if isinstance(values, BooleanArray):
        return values if values.isna().any() else values.to_numpy(bool)
    return np.broadcast_to(values, len(table))


@dataclass(frozen=True)
class _Reader:
    table: Table
    expression: str
    headers: dict[str, str]

    def unreadable(self) -> InputError:
        return InputError(
            f"Cannot read the expression {self.expression[:200]!r}. It may hold columns (in "
            "backticks if their names are not plain words), numbers, 'text', + - * / // % **, "
            f"comparisons, in [...], and, or, not, A if TEST else B, and {_NAMES}."
        )

    def header(self, node: ast.Name) -> str:
        return self.table.require(self.headers.get(node.id, node.id))

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(str() as text):
                return np.array(text, dtype=object)
            case ast.Constant(int() | float() as number):
                return np.array(number if isinstance(number, bool) else float(number))
            case ast.Name():
                return self.text(node)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self.number(left), self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.number(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.truth(operand)
            case ast.BoolOp(op, operands):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, map(self.truth, operands))
            case ast.Compare(left, ops, rights):
                pairs = map(self.compare, [left, *rights], ops, rights)
                return reduce(operator.and_, pairs)
            case ast.IfExp(test, body, other):
                holds = self.truth(test)
                first = holds.to_numpy(bool, na_value=False)
                chosen = np.where(first, self.text(body), self.text(other))
                return np.where(holds.isna(), "", chosen)
            case ast.Call(ast.Name("missing"), [ast.Name() as column], []):
                return self.known(self.table.recorded(self.header(column)) == "")
            case ast.Call(ast.Name("missing"), [argument], []):
                return self.known(np.isnan(self.number(argument)))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self.number(argument))
        raise self.unreadable()

    def text(self, node: ast.expr) -> np.ndarray:
        if isinstance(node, ast.Name):
            return np.asarray(self.table.labels(self.header(node)), dtype=object)
        values = self.value(node)
        column = pd.Series(values if isinstance(values, BooleanArray) else np.atleast_1d(values))
        return cells.trimmed(column).to_numpy(zero_copy_only=False)

    def column(self, header: str) -> np.ndarray:
        return self.table.numbers(header)

    def known(self, holds: Any, *numbers: np.ndarray) -> BooleanArray:
        """The result of a test on some numbers: true, false or unknown on each row."""
        return BooleanArray(np.full(len(self.table), holds), np.zeros(len(self.table), dtype=bool))

    def number(self, node: ast.expr) -> np.ndarray:
        if isinstance(node, ast.Name):
            return self.column(self.header(node))
        values = self.value(node)
        if isinstance(values, BooleanArray):
            return values.to_numpy(float, na_value=np.nan)
        if values.dtype != object:
            return values.astype(float)
        name = ast.unparse(node)
        return self.table.with_column(name, np.broadcast_to(values, len(self.table))).numbers(name)

    def truth(self, node: ast.expr) -> BooleanArray:
        if isinstance(node, ast.Name):
            header = self.header(node)
            gaps = np.where(self.table.recorded(header) == "", np.nan, 0)
            return self.known(self.table.flags(header), gaps)
        values = self.value(node)
        if isinstance(values, BooleanArray):
            return values
        if values.dtype != bool:
            raise self.unreadable()
        return self.known(values)

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> BooleanArray:
        match op, right:
            case ast.Eq() | ast.NotEq(), _:
                same = self.among(left, [right])
            case ast.In() | ast.NotIn(), ast.List(options) | ast.Tuple(options):
                same = self.among(left, options)
            case _ if type(op) in _ORDERS:
                sides = self.number(left), self.number(right)
                return self.known(_ORDERS[type(op)](*sides), *sides)
            case _:
                raise self.unreadable()
        return ~same if isinstance(op, ast.NotEq | ast.NotIn) else same

    def among(self, left: ast.expr, options: list[ast.expr]) -> BooleanArray:
        textual = any(map(self.is_text, [left, *options]))
        read = self.text if textual else self.number
        values = read(left)
        same = self.known(False)
        for option in options:
            other = read(option)
            found = values == other
            # A misspelt label would otherwise match nothing, and say nothing.
            match left, option:
                case ast.Name(), ast.Constant(str() as label) if label and not found.any():
                    raise unknown(self.header(left), label, pd.unique(values), self.table.source)
            same |= self.known(found) if textual else self.known(found, values, other)
        return same

    def is_text(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Name):
            return not self.table.is_numeric(self.header(node))
        return isinstance(node, ast.Constant) and isinstance(node.value, str)


class _Deriving(_Reader):
    """A derived cell becomes data, so neither a gap nor a code for one may turn into a value."""

    def column(self, header: str) -> np.ndarray:
        # An expression that mentions a code is dealing with it.
        codes = re.findall(r"\d+(?:\.\d+)?", self.expression)
        marks = self.table.marks.accepting([header], [*codes, *(f"-{code}" for code in codes)])
        return amounts(replace(self.table, marks=marks), header)

    def known(self, holds: Any, *numbers: np.ndarray) -> BooleanArray:
        gaps = reduce(np.logical_or, map(np.isnan, numbers), np.zeros(len(self.table), dtype=bool))
        return BooleanArray(np.full(len(self.table), holds), gaps)

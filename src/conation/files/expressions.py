"""The small language of `derive` and `drop`. It is interpreted here, and never run as Python."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from conation.core.errors import InputError, listing, unknown
from conation.files import cells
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
    "missing": np.isnan,
    "round": np.round,
    "sign": np.sign,
    "sqrt": np.sqrt,
}


def evaluate(expression: str, table: Table) -> np.ndarray | pd.Categorical:
    """An expression's value on each row: numbers, true and false, or labels."""
    headers: dict[str, str] = {}

    def stand_in(quoted: re.Match[str]) -> str:
        name = f"_column{len(headers)}"
        headers[name] = quoted[1]
        return name

    reader = _Reader(table, expression, headers)
    try:
        tree = ast.parse(re.sub("`([^`]*)`", stand_in, expression.strip()), mode="eval")
        with np.errstate(all="ignore"):
            values = np.broadcast_to(reader.value(tree.body), len(table))
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise reader.unreadable() from error
    return cells.as_labels(pd.Series(values)) if values.dtype == object else values.copy()


@dataclass(frozen=True)
class _Reader:
    table: Table
    expression: str
    headers: dict[str, str]

    def unreadable(self) -> InputError:
        return InputError(
            f"Cannot read the expression {self.expression[:200]!r}. It may hold columns (in "
            "backticks if their names are not plain words), numbers, 'text', + - * / // % **, "
            f"comparisons, in [...], and, or, not, A if TEST else B, and {listing(_FUNCTIONS)}."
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
                join = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return reduce(join, map(self.truth, operands))
            case ast.Compare(left, ops, rights):
                pairs = map(self.compare, [left, *rights], ops, rights)
                return reduce(np.logical_and, pairs)
            case ast.IfExp(test, body, other):
                return np.where(self.truth(test), self.text(body), self.text(other))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self.number(argument))
        raise self.unreadable()

    def text(self, node: ast.expr) -> np.ndarray:
        if isinstance(node, ast.Name):
            return np.asarray(self.table.labels(self.header(node)), dtype=object)
        values = pd.Series(np.atleast_1d(self.value(node)))
        return cells.trimmed(values).to_numpy(zero_copy_only=False)

    def number(self, node: ast.expr) -> np.ndarray:
        if isinstance(node, ast.Name):
            return self.table.numbers(self.header(node))
        values = np.asarray(self.value(node))
        if values.dtype != object:
            return values.astype(float)
        name = ast.unparse(node)
        return self.table.with_column(name, np.broadcast_to(values, len(self.table))).numbers(name)

    def truth(self, node: ast.expr) -> np.ndarray:
        if isinstance(node, ast.Name):
            return self.table.flags(self.header(node))
        values = np.asarray(self.value(node))
        if values.dtype != bool:
            raise self.unreadable()
        return values

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> np.ndarray:
        match op, right:
            case ast.Eq() | ast.NotEq(), _:
                same = self.among(left, [right])
            case ast.In() | ast.NotIn(), ast.List(options) | ast.Tuple(options):
                same = self.among(left, options)
            case _ if type(op) in _ORDERS:
                return _ORDERS[type(op)](self.number(left), self.number(right))
            case _:
                raise self.unreadable()
        return ~same if isinstance(op, ast.NotEq | ast.NotIn) else same

    def among(self, left: ast.expr, options: list[ast.expr]) -> np.ndarray:
        textual = any(map(self.is_text, [left, *options]))
        read = self.text if textual else self.number
        values, same = read(left), np.zeros(len(self.table), dtype=bool)
        for option in options:
            found = values == read(option)
            # A misspelt label would otherwise match nothing, and say nothing.
            match left, option:
                case ast.Name(), ast.Constant(str() as label) if label and not found.any():
                    raise unknown(self.header(left), label, pd.unique(values), self.table.source)
            same |= found
        return same

    def is_text(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Name):
            return not self.table.is_numeric(self.header(node))
        return isinstance(node, ast.Constant) and isinstance(node.value, str)

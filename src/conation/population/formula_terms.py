"""The text of a formula, read into terms by formulaic without any of it being run."""

import ast
import re
from math import prod
from typing import Any

from formulaic import Formula
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Token

from conation.core.errors import InputError

MOST_TERMS = 16
TOO_MANY_TERMS = f"it has more than {MOST_TERMS} terms, which is the limit. Remove some."

# These two bound the work of reading.
_MOST_CHARACTERS = 2000
_MOST_PRODUCTS = 5000

_PIECE = re.compile(
    r"""
    '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*"
    | (?: (?:[0-9][0-9_]*(?:\.[0-9]*)? | \.[0-9]+) (?:[eE][+-]?[0-9]+)? | True | False ) (?![\w.])
    | (?P<name> `[^`]+` | [\w.]+ )
    | [\^&|]
    """,
    re.VERBOSE,
)
# As in R, ^ is a power, and & and | bind less tightly than comparisons.
_R_SIGNS = {"^": "**", "&": " and ", "|": " or "}


def read_terms(text: str) -> tuple[Any, dict[str, tuple[str, ast.expr]]]:
    """A formulaic `Formula` of placeholders, and the name and expression of each placeholder.

    formulaic runs the calls in a formula, some even while parsing. So only its tokeniser sees the
    text, and its parser sees only signs, numbers and placeholders.
    """
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"it has more than {_MOST_CHARACTERS:,} characters. Shorten it.")
    factors: dict[str, tuple[str, ast.expr]] = {}
    placeholders: dict[tuple[object, str], str] = {}
    words = []
    for token in tokenize(text):
        word = token.token
        if token.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
            name, node = (word, ast.Name(word)) if token.kind is Token.Kind.NAME else _call(word)
            word = placeholders.setdefault((type(node), name), f"x{len(placeholders)}")
            factors[word] = (name, node)
        elif token.kind is Token.Kind.OPERATOR and {"|", "~"} & set(word):
            raise InputError(
                "| and a second ~ are not needed. Every subject already has their own level, and "
                "their own slope on each column that varies within subjects."
            )
        elif not re.fullmatch(r"[-+*/:^]+|in|[][()]|[0-9.]*[0-9][0-9.]*", word):
            raise not_allowed(f"{word!r} is out of place")
        words.append("%in%" if word == "in" else word)
    try:
        tree = DefaultFormulaParser().get_ast(" ".join(words))
    except AttributeError:  # How formulaic fails on [a + b).
        raise not_allowed("its brackets do not match") from None
    _products(tree)
    formula: Any = Formula(" ".join(words))
    if list(formula)[:1] != ["1"]:
        raise InputError("the intercept is the typical subject, so it cannot be removed.")
    if len(formula) > MOST_TERMS + 1:
        raise InputError(TOO_MANY_TERMS)
    return formula, factors


def name_of(node: ast.expr) -> str:
    """What messages call an expression."""
    return node.id.strip("`") if isinstance(node, ast.Name) else ast.unparse(node)


def not_allowed(cause: str) -> InputError:
    """The error for anything outside the language, which says what is in it."""
    return InputError(
        f"{cause}. A formula is never run as Python. Join columns with +, * or :, and put "
        "backticks around a name with spaces. The transforms include C, center, scale, poly, bs, "
        "log, exp, sqrt, abs, and I for arithmetic."
    )


def _products(node: Any) -> int:
    """At most how many terms a part of formulaic's tree expands to. Too many are refused."""
    if isinstance(node, Token):
        return 1
    counts = [_products(argument) for argument in node.args]
    if node.operator.symbol in ("**", "^"):
        power = str(node.args[1])
        if counts[0] == 1 or not re.fullmatch("[1-9][0-9]?", power):
            raise InputError(
                "outside I(), a power crosses several terms, as in (a + b + c)**2. For a number's "
                "square, write I(age**2) or poly(age, 2)."
            )
        count = counts[0] ** int(power)
    elif node.operator.symbol == "*":
        count = sum(counts) + prod(counts)
    else:
        count = prod(counts) if node.operator.symbol == ":" else sum(counts)
    if count > _MOST_PRODUCTS:
        raise InputError(TOO_MANY_TERMS)
    return count


def _call(text: str) -> tuple[str, ast.expr]:
    """The name and the expression of a transform, or of what is between braces."""
    node = _parsed(text, _R_SIGNS)
    name = ast.unparse(_parsed(text, {}))
    # Tidying drops brackets that Python does not need but R does, as in age^(1/2).
    if ast.dump(_parsed(name, _R_SIGNS)) != ast.dump(node):
        name = ast.unparse(_parsed(text, {"^": "**"}))
    return name, node


def _parsed(text: str, signs: dict[str, str]) -> ast.expr:
    """Python's syntax tree, in which any word is one name, even `class` or `age.years`."""
    names: dict[str, str] = {}

    def hidden(piece: re.Match[str]) -> str:
        if not piece["name"]:
            return signs.get(piece[0], piece[0])
        placeholder = f"x{len(names)}"
        names[placeholder] = piece[0]
        return f" {placeholder} "

    tree = ast.parse(_PIECE.sub(hidden, text).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.keyword):
            node.arg = names.get(str(node.arg))
    return tree

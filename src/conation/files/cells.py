"""What the text of a cell means: a label, a number, or something a spreadsheet would run."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray

MISSING = frozenset(
    {"", "na", "nan", "n/a", "n.a.", "#n/a", "<na>", "nat", "null", "#null!", "\\n", "none", "nil"}
    | {".", "[]", "undefined", "<undefined>", "<missing>"}
)
"""How R, Python, JavaScript, MATLAB, SPSS, SQL and spreadsheets write "no value", in lower case."""

_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_SPACED = r"^[+-]?\d{1,3}([ \x{a0}\x{202f}'’]\d{3})+([.,]\d+)?$"
# Apostrophes count, so that text which already starts with one comes back unchanged.
_FORMULA = r"'*[=+\-@\t\r]"


def as_text(values: pd.Series | pd.Index | np.ndarray) -> pa.Array:
    """Any column as text: whole numbers have no decimal point, and missing values are null."""
    try:
        text = pc.cast(pa.array(values, from_pandas=True), pa.large_string())
    except (pa.ArrowException, OverflowError):  # Python objects of several types.
        text = pa.array(pd.Series(values).astype("str"), pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def trimmed(values: pd.Series | pd.Index) -> pa.Array:
    """A column as text without surrounding spaces; missing values are empty."""
    return pc.utf8_trim_whitespace(as_text(values).fill_null(""))


def as_labels(column: pd.Series) -> pd.Categorical:
    """A column as labels, every one of which occurs. An empty cell is the label ""."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        values = column.array.categories
    else:
        try:
            codes, values = pd.factorize(column)
        except (TypeError, pa.ArrowException):  # Cells that hold lists.
            codes, values = pd.factorize(column.astype("str"))
    # Missing values have the code -1, which picks the last name.
    typed = [*trimmed(values).to_pylist(), ""]
    # macOS and Windows encode one accented letter differently.
    names = np.array([unicodedata.normalize("NFC", name) for name in typed], dtype=object)
    used = np.zeros(len(names), dtype=bool)
    used[pc.unique(codes).to_numpy()] = True
    mapping = np.zeros(len(names), dtype=np.int32)
    mapping[used], kept = pd.factorize(names[used])
    return _categorical(codes, mapping, kept, unchanged=not used[-1] and len(kept) == len(values))


def code_counts(codes: np.ndarray, size: int) -> np.ndarray:
    """How many times each of the codes from 0 to `size` − 1 occurs."""
    if size > 16:
        return np.bincount(codes, minlength=size)
    # A few passes over bytes are ten times quicker.
    return np.array([np.count_nonzero(codes == code) for code in range(size)])


def renamed(labels: pd.Categorical, names: Sequence[str]) -> pd.Categorical:
    """Labels with a new name for each category. Those given one name become one."""
    if list(names) == labels.categories.tolist():
        return labels
    mapping, kept = pd.factorize(np.array(names, dtype=object))
    return _categorical(labels.codes, mapping, kept, unchanged=len(kept) == len(names))


def _categorical(
    codes: np.ndarray, mapping: np.ndarray, names: np.ndarray, unchanged: bool
) -> pd.Categorical:
    codes = codes if unchanged else mapping.astype(np.min_scalar_type(-len(mapping)))[codes]
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"), validate=False)


def run_starts(codes: np.ndarray) -> np.ndarray:
    """True on the first entry, and wherever an entry differs from the one before."""
    starts = np.ones(len(codes), dtype=bool)
    np.not_equal(codes[1:], codes[:-1], out=starts[1:])
    return starts


def any_starts(keys: Sequence[np.ndarray]) -> np.ndarray:
    """True on the first entry, and wherever any of the keys changes."""
    starts = run_starts(keys[0])
    for key in keys[1:]:
        starts |= run_starts(key)
    return starts


def combined(keys: Sequence[np.ndarray]) -> np.ndarray:
    """A code for each combination of the keys' values, in order of first appearance."""
    codes = pd.factorize(keys[0])[0]
    for key in keys[1:]:
        own, values = pd.factorize(key)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match a regular expression."""
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def is_missing(label: str, spellings: Collection[str] = MISSING) -> bool:
    """Whether a label is one of the spellings of "no value"."""
    return spelling(label) in spellings


def spelling(label: str) -> str:
    """A label as it is compared with missing values: in lower case, but for Na, which is sodium."""
    label = label.strip()
    return label if label == "Na" else plain(label.replace("−", "-")).lower()


def spelled_numbers(
    text: pa.Array, missing: Collection[str] = MISSING
) -> tuple[pa.Array, np.ndarray]:
    """The cells that spell numbers (null elsewhere), and which of the rest are not missing.

    Spaces and apostrophes between thousands are removed, since they can mean nothing else.
    """
    # Each distinct cell is looked at once.
    distinct = text.dictionary_encode()
    words = pc.replace_substring(pc.utf8_lower(distinct.dictionary), "−", "-")
    absent = pc.is_in(words, pa.array(list(missing), pa.large_string()))
    for word, digit in (("true", "1"), ("false", "0")):
        words = pc.if_else(pc.equal(words, word), digit, words)
    spaced = matches(words, _SPACED)
    if spaced.any():
        words = pc.if_else(spaced, pc.replace_substring_regex(words, r"[^\d.,+-]", ""), words)
    number = matches(words, _NUMBER)
    wrong = ~(number | absent.to_numpy(zero_copy_only=False))
    numbers = pc.if_else(number, words, None)
    return numbers.take(distinct.indices), wrong[distinct.indices.to_numpy()]


def guarded(text: pa.Array) -> pa.Array:
    """Text with an apostrophe before whatever a spreadsheet would take for a formula."""
    risky = matches(text, "^" + _FORMULA)
    if not risky.any():
        return text
    risky = risky & ~matches(text, _NUMBER)
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguarded(text: pa.Array) -> pa.Array:
    """The inverse of `guarded`."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")


def plain(label: str) -> str:
    """A label without the traces of how a number was saved: `1.0` is `1`, and `0,5` is `0.5`."""
    match = re.fullmatch(r"(-?\d+)[.,](\d+)", label)
    if match is None:
        return label
    return f"{match[1]}.{match[2]}" if match[2].strip("0") else match[1]

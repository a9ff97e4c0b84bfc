"""From a design's text to its typed keys, with errors that point to the place."""

import tomllib
from collections.abc import Collection, Iterable
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from conation.core.errors import InputError, unknown
from conation.tasks import limits
from conation.tasks.schema import EVERY_OUTCOME, ChoiceFile, DesignFile, PavlovianFile

FORMAT = 1


def read(text: str) -> DesignFile:
    """The keys of a design. Messages start with a line or a key path; the caller adds the file."""
    document = _toml(text)
    if "format" not in document:
        raise InputError(f"format: missing. Start the file with the line `format = {FORMAT}`.")
    if document["format"] != FORMAT:
        raise InputError(f"format: found {_shown(document['format'])}, and only {FORMAT} is known.")
    has_choices = "actions" in document or "environments" in document
    try:
        return (ChoiceFile if has_choices else PavlovianFile).model_validate(document)
    except ValidationError as error:
        raise InputError(_explained(error.errors()[0])) from None


def check_known(kind: str, names: Iterable[str], valid: Collection[str], place: str) -> None:
    """Refuse the first of `names` that is not valid."""
    for name in names:
        if name not in valid:
            raise unknown(kind, name[:60], valid, place)


def _toml(text: str) -> dict[str, Any]:
    if len(text) > limits.FILE_LENGTH:
        raise InputError(f"longer than the limit of {limits.FILE_LENGTH:,} characters. Shorten it.")
    for number, line in enumerate(text.split("\n"), 1):
        # tomllib takes quadratic time and memory on one long dotted key.
        limits.check_size(
            len(line), limits.LINE_LENGTH, "characters", f"line {number}", "Split the line."
        )
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError("not valid TOML: brackets are nested too deeply.") from None


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return f"{value!r:.60}"


def _explained(error: ErrorDetails) -> str:
    keys = [key for key in error["loc"] if key not in ("[key]", EVERY_OUTCOME)]
    if keys[-1:] == ["location"] and error["type"] != "missing":
        keys.pop()  # It may have been written as a bare number.
    path = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key:.60}" for key in keys)
    place = path.removeprefix(".") or "top level"
    if error["type"] == "value_error":
        return f"{place}: {error['ctx']['error']}"
    if error["type"] == "missing":
        return f"{place}: missing. Add this key."
    is_table = error["type"] in ("model_type", "dict_type")
    rule = "Input should be a table" if is_table else error["msg"]
    return f"{place}: found {_shown(error['input'])}. {rule.replace(' after validation', '')}."

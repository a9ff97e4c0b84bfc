"""Text for a console whose encoding lacks some characters, as cp1252 lacks κ."""

import codecs
import sys
import unicodedata

SPELLED_OUT = "conation.spelled_out"
"""The name of a handler of encoding errors, to use as `errors=`."""

_PLAIN = {
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("“”", '"'),
    **dict.fromkeys("·×", "*"),
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "±": "+/-",
    "→": "->",
    "…": "...",
    "²": "^2",
    "√": "sqrt",
    "°": " degrees",
    "λ": "lambda",  # Unicode's name has no b.
}


def printable(text: str) -> str:
    """The text, with whatever standard output cannot encode spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELLED_OUT).decode(encoding)


def _spelled(character: str) -> str:
    """A sign in plain characters, a Greek letter by its name, and anything else by its number."""
    if character in _PLAIN:
        return _PLAIN[character]
    match unicodedata.name(character, "").lower().split():
        case ["greek", "small", "letter", name]:
            return name
        case ["greek", "capital", "letter", name]:
            return name.capitalize()
    return character.encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


codecs.register_error(SPELLED_OUT, _spell_out)

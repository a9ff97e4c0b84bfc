"""The error that carries finished results which could not be written."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from conation.core.errors import InputError


class SaveError(OSError):
    """The work is done, but its results could not be written. The command exits 1.

    Attributes:
        result: What the call would have returned, or None if the caller gave none to keep.
        save: Writes the same files to the folder that it is given.
    """

    result: Any
    save: Callable[[str | PathLike[str]], None]

    def __str__(self) -> str:
        return f"Could not write the results to {self.filename}: {self.strerror}."


class RefusedSaveError(SaveError, InputError):
    """The same, because the folder was refused, as when a file of the user's is in the way. The
    command exits 2."""


def save_error(
    cause: OSError | InputError,
    out: str | PathLike[str],
    result: object,
    save: Callable[[str | PathLike[str]], None],
) -> SaveError:
    error: SaveError
    if isinstance(cause, OSError):
        error = SaveError(cause.errno, cause.strerror or str(cause), str(out))
    else:
        error = RefusedSaveError(None, str(cause).removesuffix("."), str(out))
    error.result = result
    error.save = save
    error.add_note("The results are not lost: call this error's save() with another folder.")
    return error

"""What a command does with finished results that it could not write to `--out`."""

import shutil
import tempfile
from contextlib import suppress

from conation.files.unsaved import SaveError


def rescue(error: SaveError) -> str:
    """Save the results in a temporary folder and print the answer. Returns what became of them."""
    try:
        folder = _saved_in_temporary_folder(error)
    except OSError as second:
        outcome = f"Nor could they be saved in a temporary folder: {second.strerror}."
    else:
        outcome = f"They are in {folder} instead. Move them soon, since that folder is temporary."
    if error.result is not None:
        # Standard output may be a file on the same full disk.
        with suppress(OSError):
            print(error.result, flush=True)
    return outcome


def _saved_in_temporary_folder(error: SaveError) -> str:
    """The folder is new, and only its owner can read it, since results hold subjects' data."""
    folder = tempfile.mkdtemp(prefix="conation-results-")
    try:
        error.save(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder

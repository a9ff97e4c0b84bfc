"""The command line."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from conation.cli.rescue import rescue
from conation.core.console import SPELLED_OUT
from conation.core.errors import InputError
from conation.files.unsaved import SaveError


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 done, 1 the system failed, 2 bad input, 3 results written but not
    converged, 130 interrupted."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELLED_OUT)
    # Set before NumPy loads, this also spares starting threads that our small matrices never use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing and tracing make many objects and little garbage: collect seldom, and not at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        from conation.cli.app import app

        app(arguments, prog_name="conation")
    except SaveError as error:
        _stop(f"{error} {rescue(error)}", 2 if isinstance(error, InputError) else 1)
    except InputError as error:
        _stop(str(error), 2)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _stop(f"{error.strerror or error}{where}.", 1)
    except MemoryError:
        _stop("Out of memory. Try fewer rows, subjects or draws.", 1)
    except KeyboardInterrupt:
        sys.exit(130)


def _stop(message: str, code: int) -> None:
    # Printed plainly, because messages quote users' text, which may look like markup.
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)

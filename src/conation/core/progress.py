"""What a long job tells the person waiting for it."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

log = logging.getLogger("conation")
"""Notes on what was read and done, at the level INFO. A higher level silences them."""


class _Notes(logging.Handler):
    """Shows the notes on standard error, unless the user's own logging already shows them."""

    def emit(self, record: logging.LogRecord) -> None:
        streams = [getattr(handler, "stream", None) for handler in logging.root.handlers]
        if sys.stderr not in streams and sys.stdout not in streams:
            print(self.format(record), file=sys.stderr)


log.addHandler(_Notes())
log.setLevel(log.level or logging.INFO)

Update = Callable[[str, float, float], None]
"""Takes the stage, the work done and the work expected."""


def silent(stage: str, done: float, total: float) -> None:
    """An `Update` that shows nothing."""


@contextmanager
def progress_bar(title: str) -> Iterator[Update]:
    """A bar on standard error, if that is a terminal or a notebook."""
    console = Console(stderr=True)
    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(
        *columns, console=console, transient=True, disable=hidden, refresh_per_second=4
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda stage, done, total: bar.update(
            task, description=f"{title}: {stage}", completed=done, total=total
        )

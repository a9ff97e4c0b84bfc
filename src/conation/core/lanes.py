"""Where each row of a table goes in the (steps, lanes) arrays that the loop runs over."""

from dataclasses import dataclass

import numpy as np

from conation.core.compiling import padded_size
from conation.core.errors import InputError
from conation.core.trials import Trials

MOST_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class Lanes:
    """Lane `k * subjects + s` holds the `k`th stream of subject `s`.

    A stream is one or more stretches of rows that share a memory, one after another. No
    stream spans two sittings.

    Attributes:
        row: (steps, lanes), the row in each cell. Padding repeats row 0, so it holds valid values.
        filled: (steps, lanes), false on padding.
        starts: (rows,), true where a row follows another stretch, or another environment.
        even: The rows in each lane, if each subject is one stretch and all are equally long;
            otherwise 0. Packing is then a transposition, several times quicker than a gather.
    """

    subjects: int
    row: np.ndarray
    filled: np.ndarray
    starts: np.ndarray
    even: int

    def pack(self, values: np.ndarray) -> np.ndarray:
        """(rows,) to (steps, lanes); or to (steps, 1), which broadcasts, if all rows agree."""
        if values.strides == (0,):
            return np.full((len(self.row), 1), values[0])
        if not self.even:
            return values.take(self.row)
        cells = np.empty(self.row.shape, values.dtype)
        cells[: self.even] = values.reshape(-1, self.even).T
        cells[self.even :] = values[0]
        return cells

    def unpack(self, cells: np.ndarray) -> np.ndarray:
        """(steps, ..., lanes) to (rows, ...)."""
        column = self.column_for(cells)
        self.put(column, cells, 0)
        return column

    def column_for(self, cells: np.ndarray) -> np.ndarray:
        """An empty (rows, ...) array to `put` such cells in."""
        return np.empty((len(self.starts), *cells.shape[1:-1]), cells.dtype)

    def put(self, column: np.ndarray, cells: np.ndarray, first: int) -> None:
        """Copy the cells of some lanes, from the `first` on, to their rows of `column`."""
        lanes = slice(first, first + cells.shape[-1])
        cells = np.moveaxis(cells, -1, 0)
        if self.even:
            by_lane = column.reshape(self.subjects, self.even, *column.shape[1:])
            by_lane[lanes] = cells[:, : self.even]
        else:
            filled = self.filled.T[lanes]
            column[self.row.T[lanes][filled]] = cells[filled]


def rooms(trials: Trials) -> np.ndarray:
    """A number for each row, shared by the rows with one cue in one subject's environment."""
    return trials.environment * len(trials.layout.stimuli) + trials.stimulus


def lay_out(trials: Trials, scope: str) -> Lanes:
    """Put rows in lanes, side by side wherever `scope` makes their memories independent."""
    count = len(trials)
    subjects = len(trials.subjects)
    order = None
    starts = np.array(trials.new_environment)
    sittings = int(trials.sitting.max()) + 1 if trials.retest else 1
    if scope == "cue":
        room = rooms(trials)
        order = np.argsort(room, kind="stable")
        first = np.flatnonzero(np.diff(room[order], prepend=-1))
        starts[order[first]] = True
    elif scope == "environment":
        first = np.flatnonzero(starts)
    elif trials.retest:
        first = np.flatnonzero(np.diff(trials.subject * sittings + trials.sitting, prepend=-1))
    else:
        first = np.searchsorted(trials.subject, np.arange(subjects, dtype=trials.subject.dtype))
    length = np.diff(first, append=count)
    heads = first if order is None else order[first]
    owner = trials.subject[heads].astype(np.int64)
    steps = padded_size(int(length.max()))
    sitting = trials.sitting[heads] if trials.retest else 0
    stream, offset = _fill_streams(owner * sittings + sitting, length, steps)
    stream = stream * sittings + sitting
    width = (int(stream.max()) + 1) * subjects
    if steps * width > MOST_CELLS:
        raise InputError(
            f"{trials.source}: {subjects:,} subjects, each padded to the longest one's length, "
            f"make {steps * width:,} rows; the limit is {MOST_CELLS:,}. Use fewer subjects, or "
            "leave out those with far more trials than the rest."
        )
    starts[heads[offset == 0]] = False
    row = np.zeros((steps, width), np.intp)
    filled = np.zeros((steps, width), bool)
    if len(first) == width == subjects and length.min() == length.max():
        even = int(length[0])
        np.add(np.arange(even)[:, None], first, out=row[:even])
        filled[:even] = True
        return Lanes(subjects, row, filled, starts, even)
    cell = np.repeat((offset - first) * width + stream * subjects + owner, length)
    cell += np.arange(0, count * width, width)
    row.ravel()[cell] = np.arange(count) if order is None else order
    filled.ravel()[cell] = True
    return Lanes(subjects, row, filled, starts, 0)


def _fill_streams(owner: np.ndarray, length: np.ndarray, steps: int) -> tuple[np.ndarray, ...]:
    """Each stretch's stream and first step: longest first, moving on when a stream is full."""
    stream, offset = np.zeros((2, len(owner)), np.int64)
    if (np.diff(owner) > 0).all():
        return stream, offset
    order = np.lexsort((-length, owner))
    subject = current = used = -1
    for index, who, size in zip(
        *(a.tolist() for a in (order, owner[order], length[order])), strict=True
    ):
        if who != subject:
            subject = who
            current = 0
            used = 0
        elif used + size > steps:
            current = current + 1
            used = 0
        stream[index] = current
        offset[index] = used
        used += size
    return stream, offset

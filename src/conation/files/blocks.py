"""The order in time of a subject's sessions, environments or runs: here all called blocks.

Three things can tell it: the blocks' labels, a trial number that runs on across them, and the order
of the file. Where none does, or they leave it in doubt, the user is asked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from conation.core.errors import InputError, flag, listing
from conation.files import cells
from conation.files.label_order import DATE_ORDERS, label_orders, natural_ranks
from conation.files.tables import Table

_ROWS_AN_INTERLOPER = 100
_TWO_READINGS = "are dates that can be read in more than one order"
_ONLY_NAMES = "are the names of files that share a subject, and do not tell which came first"


@dataclass(frozen=True, eq=False)
class Blocks:
    """The rows that share a label in one key column.

    Attributes:
        value: Each row's label, as a number if the column is numeric, and otherwise as a code.
        names: The label of each code, or None if the column is numeric.
        within: The keys that blocks are ordered within: the subject, and any between.
        trial: Each row's trial number, or None if the table has none.
        returnable: Whether a block can be left and returned to, as an environment can.
    """

    table: Table
    header: str
    value: np.ndarray
    names: pd.Index | None
    within: Sequence[np.ndarray]
    trial: np.ndarray | None
    returnable: bool

    def ranks(self, given: Sequence[str]) -> np.ndarray:
        """For each row, a number that orders its block. `given` is what `--order` said.

        Blocks that can be returned to share a number where their rows order themselves.
        """
        if not given and self._plainly_numbered():
            return self.value
        if not given:
            self._refuse_interlopers()
        blocks = self._blocks
        several = blocks[blocks["group"].duplicated(keep=False)]
        rank = np.zeros(len(blocks), dtype=np.int64)
        if len(several):
            rank[several.index] = self._given(several, given) if given else self._evident(several)
        return np.repeat(rank[self._stretches["block"]], self._stretches["size"])

    @cached_property
    def _starts(self) -> np.ndarray:
        """The first row of each stretch: rows of one block, in order, one after the other."""
        starts = cells.any_starts([*self.within, self.value])
        if self.trial is not None:
            starts[1:] |= self.trial[1:] < self.trial[:-1]
        return np.flatnonzero(starts)

    def _plainly_numbered(self) -> bool:
        """The usual table, in which the file, the numbers and the trials all agree. It is quick."""
        if self.names is not None or self.value.max() >= 10_000:  # That may be a date.
            return False
        after = self._starts[1:]
        after = after[np.all([key[after] == key[after - 1] for key in self.within], axis=0)]
        agrees = self.value[after] > self.value[after - 1]
        if self.trial is not None:
            before = self._starts[np.searchsorted(self._starts, after) - 1]
            restarts = self.trial[after] == self.trial[before]
            agrees &= restarts | (self.trial[after] > self.trial[after - 1])
        if not agrees.all():
            return False
        # Only neighbours were compared, which tells nothing if a subject's rows lie apart.
        groups = [key[self._starts] for key in self.within]
        firsts = cells.any_starts(groups)
        return bool(cells.combined([key[firsts] for key in groups])[-1] == firsts.sum() - 1)

    def _refuse_interlopers(self) -> None:
        """Ask about a few rows that break into other blocks, in a file that is otherwise tidy."""
        if _ROWS_AN_INTERLOPER * (len(self._stretches) - len(self._blocks)) > 2 * len(self.value):
            return
        block, group, first, size, low, high = (
            self._stretches[name] for name in ("block", "group", "first", "size", "low", "high")
        )
        odd = (size == 1) & (block.shift() == block.shift(-1)) & (group == group.shift())
        odd &= (high.shift() <= low) & (low <= low.shift(-1))
        if odd.any() and not self.table.marks.accepts(self.header, ""):
            doubt = (
                "The rows before and after it share another label, and it lies between them in "
                "time. Correct it in the file."
            )
            rows = np.isin(np.arange(len(self.value)), first[odd])
            self.table.question(rows, self.header, doubt, "")

    @cached_property
    def _stretches(self) -> pd.DataFrame:
        first = self._starts
        size = np.diff(first, append=len(self.value))
        group = cells.combined([key[first] for key in self.within])
        frame = pd.DataFrame({"group": group, "value": self.value[first], "size": size})
        frame["block"] = cells.combined([group, self.value[first]])
        frame["first"] = first
        frame["low"] = first if self.trial is None else self.trial[first]
        frame["high"] = first + size - 1 if self.trial is None else self.trial[first + size - 1]
        return frame

    @cached_property
    def _blocks(self) -> pd.DataFrame:
        """One row a block, in the order of the file."""
        return self._stretches.groupby("block").agg(
            group=("group", "first"),
            value=("value", "first"),
            first=("first", "first"),
            low=("low", "min"),
            high=("high", "max"),
        )

    def _labels(self, blocks: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        """Each block's label as a code, and the labels."""
        codes, values = pd.factorize(blocks["value"].to_numpy())
        names = cells.as_text(values).to_pylist() if self.names is None else self.names[values]
        return codes, list(names)

    def _given(self, blocks: pd.DataFrame, given: Sequence[str]) -> np.ndarray:
        codes, names = self._labels(blocks)
        word = given[0].casefold() if len(given) == 1 else ""
        if word == "file":
            return self._by_file(blocks)
        if word == "labels":
            return natural_ranks(names)[codes]
        if word in DATE_ORDERS:
            ways = label_orders(names)
            if word not in ways:
                self._ask(blocks, f"are not all dates in the order {word}")
            return ways[word].rank[codes]
        listed = pd.Index([cells.plain(name).casefold() for name in given])
        if listed.has_duplicates:
            raise InputError(f"--order {self.header} names a label twice. Give each once.")
        rank = listed.get_indexer([cells.plain(name).casefold() for name in names])
        if (rank < 0).any():
            raise InputError(
                f"{self.table.source}: --order {self.header} leaves out "
                f"{listing(np.array(names)[rank < 0])}. List every label, earliest first."
            )
        return rank[codes]

    def _evident(self, blocks: pd.DataFrame) -> np.ndarray:
        by_label, cause = self._by_label(blocks)
        if self.trial is None:
            return self._without_trials(blocks, by_label, cause)
        runs_on = self._runs_on(blocks)
        by_trial = _places(blocks, blocks["low"])
        if by_label is not None and (overruled := runs_on & (by_label != by_trial)).any():
            if not self.returnable:
                self._ask(blocks[overruled], "are in another order by their trial numbers", True)
            by_label = None
            cause = "are not always visited in the order of their labels"
        rank = by_trial * (not self.returnable)
        rest = blocks[~runs_on]
        if by_label is None and len(rest):
            if not (self.returnable and self._tidy() and _counterbalanced(rest)):
                self._ask(rest, cause)
            self._refuse_scattered(rest, cause)
            rank[~runs_on] = self._by_file(rest)
        elif by_label is not None:
            rank[~runs_on] = by_label[~runs_on]
            if self.returnable and self._tidy():
                self._refuse_unsorted(rest, by_label[~runs_on])
        return rank

    def _without_trials(
        self, blocks: pd.DataFrame, by_label: np.ndarray | None, cause: str
    ) -> np.ndarray:
        """The order of a file's rows stands in for trial numbers, unless sorting would give it."""
        if by_label is not None:
            if self.returnable:
                self._refuse_unsorted(blocks, by_label)
            return by_label
        self._refuse_scattered(blocks, cause)
        alphabetical = (self._as_text(blocks) == _places(blocks, blocks["first"])).all()
        if not self.returnable and (alphabetical or cause == _TWO_READINGS):
            self._ask(blocks, cause)
        return self._by_file(blocks)

    def _refuse_scattered(self, blocks: pd.DataFrame, cause: str) -> None:
        """The order of a folder's files is that of their names, and tells nothing of time."""
        if self.table.files is not None:
            files = pd.Series(self.table.files[blocks["first"]], blocks.index)
            apart = files.groupby(blocks["group"]).transform("nunique") > 1
            if apart.any():
                self._ask(blocks[apart], cause)

    def _as_text(self, blocks: pd.DataFrame) -> np.ndarray:
        """Each block's place if the file is sorted by the alphabet."""
        codes, names = self._labels(blocks)
        return _places(blocks, pd.Series(np.strings.lower(names)[codes], blocks.index))

    def _by_file(self, blocks: pd.DataFrame) -> np.ndarray:
        orders_itself = self.returnable and self.trial is None
        return _places(blocks, blocks["first"]) * (not orders_itself)

    def _by_label(self, blocks: pd.DataFrame) -> tuple[np.ndarray | None, str]:
        """Each block's place by its label, or else None and the reason."""
        if self.header == self.table.file_names:
            return None, _ONLY_NAMES
        codes, names = self._labels(blocks)
        dates = self.names is not None or not self.returnable
        places = []
        for series, rank in label_orders(names, dates).values():
            keys = blocks.assign(series=series[codes], rank=rank[codes])
            mixed = keys["series"] != keys.groupby("group")["series"].transform("first")
            if mixed.any() or keys.duplicated(["group", "rank"]).any():
                return None, "do not tell which came first"
            places.append(_places(blocks, keys["rank"]))
        if any((other != places[0]).any() for other in places[1:]):
            return None, _TWO_READINGS
        return places[0], ""

    def _runs_on(self, blocks: pd.DataFrame) -> np.ndarray:
        """For each block, whether no trial number occurs in two blocks of its group."""
        group = blocks["group"]
        restarts = group.isin(group[blocks.duplicated(["group", "low"])])
        ranked = blocks[~restarts].sort_values(["group", "low"])
        overlaps = ranked["low"] <= ranked.groupby("group")["high"].shift()
        unsure = self._stretches["group"].isin(ranked["group"][overlaps]).to_numpy()
        if unsure.any():
            assert self.trial is not None
            stretches = self._stretches[unsure]
            rows = stretches.loc[stretches.index.repeat(stretches["size"]), ["group", "block"]]
            rows["trial"] = self.trial[np.repeat(unsure, self._stretches["size"])]
            rows = rows.drop_duplicates()
            restarts |= group.isin(rows["group"][rows.duplicated(["group", "trial"])])
        return ~restarts.to_numpy()

    def _tidy(self) -> bool:
        """Whether each block's rows are together and in order, so that they were not shuffled."""
        return len(self._blocks) == len(self._stretches) < len(self.value)

    def _refuse_unsorted(self, blocks: pd.DataFrame, by_label: np.ndarray) -> None:
        """A room's number may be its name and not its turn, which an unshuffled file would show.

        The order 1, 10, 2 shows only that the file was sorted as text.
        """
        by_file = _places(blocks, blocks["first"])
        unsorted = by_file != by_label
        if self.trial is None:
            unsorted |= blocks.index.isin(self._stretches["block"][self._returns()])
        if unsorted.any() and ((by_file != self._as_text(blocks)).any() or self._returns().any()):
            self._ask(blocks[unsorted], "are in another order in the file", True)

    def _returns(self) -> pd.Series:
        return self._stretches["block"].duplicated()

    def _ask(self, blocks: pd.DataFrame, cause: str, sortable: bool = False) -> NoReturn:
        own = self._blocks[self._blocks["group"] == blocks["group"].iloc[0]]
        names = self._labels(own)[1]
        ways = [word for word in label_orders(names) if word in DATE_ORDERS]
        if len(ways) > 1:
            options = " or ".join(flag("order", f"{self.header}={word}") for word in ways)
            remedy = f"Say where the day, month and year stand, with {options}."
        elif sortable:
            remedy = f"If the labels give the order, say {flag('order', f'{self.header}=labels')}."
        else:
            setting = flag("order", f"{self.header}=FIRST,SECOND")
            remedy = f"List them, earliest first, with {setting}."
        if cause == _ONLY_NAMES:
            remedy += (
                " If they hold different people under the same ids, give "
                f"{flag('column', f'subject={self.header},HEADER')}, with the header of the ids."
            )
        elif sortable or self.table.files is None:
            setting = flag("order", f"{self.header}=file")
            remedy += f" If the rows are in the order that they happened, say {setting}."
        raise InputError(
            f"{self.table.place(blocks['first'].iloc[0])}: the labels of {self.header} "
            f"({listing(names)}) {cause}. {remedy}"
        )


def _places(blocks: pd.DataFrame, key: pd.Series) -> np.ndarray:
    """Each block's place in its group when sorted by a key, counting from 0."""
    return key.groupby(blocks["group"]).rank(method="first").to_numpy(np.int64) - 1


def _counterbalanced(blocks: pd.DataFrame) -> bool:
    """Whether two labels come in one order for some subjects and the other order for others.

    No sorting of the file would do that, so its order is the real one.
    """
    following = blocks.groupby("group")["value"].shift(-1)
    pairs = set(zip(blocks["value"][following.notna()], following.dropna(), strict=True))
    return any((second, first) in pairs for first, second in pairs)

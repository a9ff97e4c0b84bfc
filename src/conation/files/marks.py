"""Which cells mean "not recorded", and which odd-looking ones the user has vouched for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from conation.files import cells
from conation.files.sheets import folded


@dataclass(frozen=True)
class Marks:
    """What `--missing` and `--accept` said. Columns go by their folded headers.

    Attributes:
        codes: Cells that are missing in every column but `keys`.
        keys: The columns that count subjects or time, where trial 999 is a trial like any other.
        own_codes: Cells that are missing in one column.
        accepted: Cells that are what they say. "" stands for all the rare or far ones.
    """

    codes: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    own_codes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    accepted: Mapping[str, frozenset[str]] = field(default_factory=dict)

    def declared(self, header: str) -> frozenset[str]:
        """The codes that the user said are missing in a column, in lower case."""
        codes = self.own_codes.get(folded(header), frozenset())
        if folded(header) not in self.keys:
            codes |= self.codes
        return frozenset(map(cells.spelling, codes))

    def missing(self, header: str) -> frozenset[str]:
        """Every spelling of "not recorded" in a column, in lower case."""
        return (cells.MISSING | self.declared(header)) - (self._accepted(header) - {""})

    def accepts(self, header: str, value: str) -> bool:
        """Whether a rare or far value is known to be real."""
        return not self._accepted(header).isdisjoint({"", cells.spelling(value)})

    def accepting(self, headers: Iterable[str], values: Iterable[str]) -> "Marks":
        """These marks, with more cells accepted in some columns."""
        more = frozenset(values)
        added = {name: self.accepted.get(name, more) | more for name in map(folded, headers)}
        return replace(self, accepted={**self.accepted, **added})

    def _accepted(self, header: str) -> frozenset[str]:
        return frozenset(map(cells.spelling, self.accepted.get(folded(header), ())))

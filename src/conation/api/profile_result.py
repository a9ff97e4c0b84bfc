"""The result of `conation.profile`."""

from typing import TYPE_CHECKING, ClassVar

from conation.api.base_result import Result
from conation.neural.result import Profile

if TYPE_CHECKING:
    from conation.report.page import Page


class ProfileResult(Profile, Result):
    """What `profile` returns: the tables of the analysis, with its figures and report."""

    _TITLE: ClassVar = "Profile analysis"
    _MAIN_TABLE: ClassVar = "population"

    def _page(self) -> "Page":
        from conation.report.profile import profile_page

        return profile_page(self)

    def _summary(self) -> str:
        label = "Simulated data.\n" if self.run["simulated"] else ""
        return label + super()._summary()

    def _inputs(self) -> list[str]:
        return [source["name"] for group in self.run["inputs"].values() for source in group]

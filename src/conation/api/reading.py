"""`conation.read_trials`: the checked table that every command works on."""

from dataclasses import replace
from typing import Unpack

from conation.api.provenance import origin_of
from conation.core.errors import InputError, listing
from conation.core.trials import Trials
from conation.files import trial_table
from conation.files.reading import Reading
from conation.files.settings import REQUIRED, accepts_settings
from conation.files.sittings import in_sittings
from conation.files.sources import FilePath, TableSource


@accepts_settings
def read_trials(
    table: TableSource | Trials = REQUIRED,
    *,
    settings: FilePath | None = None,
    **reading: Unpack[Reading],
) -> Trials:
    """Read and check a table with one row a trial. Print the result to see what was read.

    Wherever a setting names a column, a role's name does as well as the header.

    Args:
        table: A data frame, a file, or a folder of files.
        column: The header, or headers, for a role; "" for none.
        recode: For a column, the new value of each old one.
        derive: For a new column, an expression over the others.
        drop: Conditions; a row that meets any is left out.
        missing: Cells that mean "not recorded": `999` in every column, or `"action=-1"` in one.
        accept: Odd cells that are real: `"cue=None"` for one, or `"reward"` for all the rare and
            far values of a column.
        fill: For a column, what its empty cells stand for.
        fill_down: Columns in which an empty cell repeats the one above.
        order: For a column of sessions or environments, its labels, earliest first. Or `"file"`,
            `"labels"`, or the order within a date, such as `"dmy"`.
        retest: A column whose levels are separate sittings of the same people. Nothing learned
            carries over, and a fit gives each parameter a value in each, and its reliability.
        reference_state: Where κ is 1. By default, the state that all subjects start in.
        outcomes: A table of the possible outcomes and their rewards.
        covariates: A table with one row a subject, for formulas and for `drop`.
        encoding: Of text files, where the guess is wrong.
        sheet: The sheets of a workbook to read, or `"all"`.
        file_name: The columns that files' names give, such as `"{subject}_{session}"`.
        settings: A TOML file of any of these arguments. Those given here win over it.

    Raises:
        InputError: The table is wrong or ambiguous. The message has the place and the remedy.
    """
    retest = reading.get("retest")
    if not isinstance(table, Trials):
        trials = trial_table.read_trials(table, **reading)
        trials = replace(trials, origin=origin_of(table, reading))
    elif given := [
        name for name, value in reading.items() if value is not None and name != "retest"
    ]:
        raise InputError(f"The table has been read already. Give {listing(given)} to read_trials.")
    else:
        trials = table
    return in_sittings(trials, retest) if retest else trials

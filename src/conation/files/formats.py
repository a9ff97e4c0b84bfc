"""Which reader a file's bytes go to, and the formats that a library reads whole."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import PurePath

import pyarrow as pa

from conation.core.errors import InputError
from conation.files import sheets
from conation.files.delimited import read_delimited
from conation.files.sheets import Sheet, check_size, numbered
from conation.files.workbooks import read_workbook

SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".gz", ".xlsx", ".xls", ".ods", ".parquet"),
    *(".sav", ".zsav", ".dta"),
)
"""The endings of the files that are read from a folder."""

_FROM_R = "an R data file. In R, save the data frame with write.csv(trials, 'trials.csv')"
_FROM_EPRIME = "an E-Prime data file. In E-DataAid, export it as tab-delimited text"
FOREIGN = {
    ".mat": "a MATLAB file. In MATLAB, put the trials in a table with one row each, and save it "
    "with writetable(trials, 'trials.csv')",
    **dict.fromkeys((".rds", ".rda", ".rdata"), _FROM_R),
    **dict.fromkeys((".edat", ".edat2", ".edat3"), _FROM_EPRIME),
}
"""Formats that hold data but not a table that we can read, each with the way to get one."""


def parse(
    data: bytes,
    name: str,
    expect: Collection[str],
    encoding: str | None = None,
    sheet: Sequence[str] | None = None,
) -> list[Sheet]:
    """Read a file by what it holds. `expect` is folded header names."""
    suffix = ".mat" if data.startswith(b"MATLAB ") else PurePath(name).suffix.lower()
    if suffix in FOREIGN:
        raise InputError(f"{name} is {FOREIGN[suffix]}.")
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(sheets.MOST_BYTES + 1)
            check_size(name, size=len(data))
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return read_workbook(data, name, expect, sheet)
        if sheet:
            raise InputError(f"{name} is not a workbook, so --sheet has no effect. Leave it out.")
        if data.startswith(b"PAR1"):
            return [_parquet(data, name)]
        if data.startswith((b"$FL2", b"$FL3")):
            return [_with_value_labels("read_sav", data, name, encoding)]
        if suffix == ".dta":  # Stata's older files start with no signature.
            return [_with_value_labels("read_dta", data, name, encoding)]
        return [read_delimited(data, name, expect, encoding)]
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise _damaged(name, error) from error


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is damaged or is not a table ({error}). Save it again.")


def _parquet(data: bytes, name: str) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    facts = file.metadata
    size = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    check_size(name, size=size, rows=facts.num_rows, columns=facts.num_columns)
    return numbered(file.read().to_pandas())


def _with_value_labels(reader: str, data: bytes, name: str, encoding: str | None) -> Sheet:
    """An SPSS or Stata file. A column whose values all have labels shows them, so that a coded
    group is not taken for an amount. Its numbers move to a column called NAME_code."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    try:
        _, facts = read(io.BytesIO(data), encoding=encoding, metadataonly=True)
        check_size(name, rows=facts.number_rows or 0, columns=facts.number_columns)
        frame, facts = read(io.BytesIO(data), encoding=encoding)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeError,
        OverflowError,
    ) as error:
        raise _damaged(name, error) from error
    codes = {}
    for header, labels in facts.variable_value_labels.items():
        coded = f"{header}_code"
        if header in frame and coded not in frame and frame[header].dropna().isin(labels).all():
            frame[coded] = frame[header]
            frame[header] = frame[header].map(labels)
            codes[header] = coded
    return numbered(frame)._replace(codes=tuple(codes.items()))

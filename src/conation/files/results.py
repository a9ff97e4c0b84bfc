"""A folder of results: tables as CSV, other files, and run.json, which lists them."""

import io
import json
import platform
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from conation.core.errors import InputError
from conation.files import cells
from conation.files.destination import (
    FORMAT,
    FORMAT_VERSION,
    RUN,
    check_destination,
    read_run,
    staged,
)
from conation.files.sources import FilePath, source_digest
from conation.files.unsaved import save_error

__all__ = ["Results", "check_destination", "read_results", "write_results"]

_POSTERIOR = "posterior.nc"
_PACKAGES = ("conation", "arviz-stats", "blackjax", "jax", "numpy", "pandas", "scipy", "xarray")


@dataclass(frozen=True, eq=False)
class Results:
    """A results folder, reopened. `posterior_path` is None if it has no posterior."""

    tables: dict[str, pd.DataFrame]
    run: dict[str, Any]
    posterior_path: Path | None


def write_results(
    out: FilePath,
    tables: Mapping[str, pd.DataFrame],
    run: Mapping[str, Any],
    files: Mapping[str, bytes] = MappingProxyType({}),
    posterior: Callable[[io.BytesIO], object] | None = None,
    *,
    inputs: Iterable[object] = (),
    result: object = None,
) -> None:
    """Replace the earlier results in a folder, all at once or not at all.

    Args:
        out: The folder. Files in it that we did not write are left alone.
        tables: Each becomes NAME.csv, without its index.
        run: What run.json says of the run, besides versions and the list of files.
        files: Contents by relative path, such as "figures/x.svg".
        posterior: Writes posterior.nc to the binary file that it is given.
        inputs: What the run read, which is never replaced. All but paths are ignored.
        result: What the caller will return, for the error to carry.

    Raises:
        SaveError: Nothing was written. The error can write the same files elsewhere.
    """
    files = dict(files)
    if posterior:
        # In memory, since HDF5 can crash the process when a write to disk fails.
        memory = io.BytesIO()
        posterior(memory)
        files[_POSTERIOR] = memory.getvalue()
    inputs = [source for source in inputs if isinstance(source, str | PathLike)]
    try:
        _write(out, tables, run, files, inputs)
    except (OSError, InputError) as error:
        again = partial(
            write_results, tables=tables, run=run, files=files, inputs=inputs, result=result
        )
        raise save_error(error, out, result, again) from error


def _write(
    out: FilePath,
    tables: Mapping[str, pd.DataFrame],
    run: Mapping[str, Any],
    files: Mapping[str, bytes],
    inputs: Iterable[object],
) -> None:
    names = [*(f"{name}.csv" for name in tables), *files]
    with staged(out, names, inputs) as stage:
        types = {name: _write_csv(frame, stage / f"{name}.csv") for name, frame in tables.items()}
        for name, content in files.items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(content)
        record = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            # Results that were reopened keep the versions that computed them.
            "versions": run.get("versions") or _versions(),
            "files": {name: source_digest(stage / name) for name in names},
            "column_types": types,
        }
        text = json.dumps({**record, **run} | record, indent=2, default=_jsonable)
        (stage / RUN).write_text(text + "\n", encoding="utf-8")


def read_results(out: FilePath) -> Results:
    """Reopen a folder that `write_results` wrote, with every column as it was."""
    folder = Path(out).expanduser()
    run = read_run(folder)
    if run is None:
        raise InputError(f"{folder} is not a folder of results: it has no {RUN} from conation.")
    tables = {
        name: _read_csv(folder / f"{name}.csv", types)
        for name, types in run["column_types"].items()
    }
    return Results(tables, run, folder / _POSTERIOR if _POSTERIOR in run["files"] else None)


def _versions() -> dict[str, str]:
    packages = {name: p.version for name in _PACKAGES for p in metadata.distributions(name=name)}
    return {"python": platform.python_version()} | packages


def _jsonable(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, pd.DataFrame):
        return f"a data frame of {len(value)} rows"
    return dict(value) if isinstance(value, Mapping) else str(value)


def _write_csv(frame: pd.DataFrame, path: Path) -> dict[str, str]:
    """Write a table, and return the type of each column."""
    columns = []
    types = {}
    for header, column in frame.items():
        column = column.infer_objects() if column.dtype == object else column
        if pd.api.types.is_numeric_dtype(column):
            columns.append(pa.array(column, from_pandas=True))
            types[str(header)] = str(column.dtype)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            names = cells.guarded(cells.as_text(column.array.categories))
            columns.append(names.take(pa.array(column.array.codes, mask=column.array.codes < 0)))
            types[str(header)] = "category"
        else:
            columns.append(cells.guarded(cells.as_text(column)))
            types[str(header)] = "str"
    headers = cells.guarded(pa.array(list(types), pa.string())).to_pylist()
    with path.open("wb") as file:
        options = pyarrow.csv.WriteOptions(batch_size=16384)
        pyarrow.csv.write_csv(pa.table(columns, names=headers), file, options)
    return types


def _read_csv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    texts = [header for header, kind in types.items() if kind in ("str", "category")]
    stored = {
        header: pa.large_string()
        if header in texts
        else pa.type_for_alias(kind.lower().replace("boolean", "bool").removesuffix("[pyarrow]"))
        for header, kind in types.items()
    }
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows_after_names=1),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=stored,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{path} is missing or has been changed ({error}). Restore it, or repeat the run."
        ) from error
    columns = [cells.unguarded(table[h]) if h in texts else table[h] for h in types]
    return pa.table(columns, names=list(types)).to_pandas().astype(types)

"""`conation models`."""

from typing import Annotated, Any

import typer

import conation

Name = Annotated[
    str | None,
    typer.Argument(metavar="[NAME]", help="Show this model alone; path/to/file.py:name works too."),
]

_FOOTNOTE = (
    "Priors are for the typical subject and the spread between subjects, on the scale named.\n"
    "They are shown for rewards of 1 and standardised responses, and scale with your table.\n"
    "The least value of c is 1 over the number of possible outcomes."
)


def models(name: Name = None) -> None:
    """List the models, with their parameters and options."""
    table = conation.models(name)
    for (model, explains, about), rows in table.groupby(["model", "explains", "about"], sort=False):
        typer.echo(f"{model} (explains {explains}){': ' * bool(about)}{about}")
        for row in rows.itertuples():
            typer.echo(_parameter(row) if row.kind == "parameter" else _option(row))
        typer.echo()
    typer.echo(_FOOTNOTE)


def _parameter(row: Any) -> str:
    name = row.name + (f" ({row.symbol})" if row.symbol not in ("", row.name) else "")
    prior = f"{row.location} and {row.spread}, {row.link} scale"
    return f"  {name:<26}  {row.meaning}\n{'':<30}{row.range}; default {row.default:g}; {prior}"


def _option(row: Any) -> str:
    default = "" if row.default in (None, ()) else f" (default {str(row.default).lower()})"
    return f"  {'--option ' + row.name:<26}  {row.meaning}{default}"

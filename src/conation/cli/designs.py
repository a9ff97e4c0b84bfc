"""`conation designs`."""

from typing import Annotated

import typer

import conation

Name = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="Print this design, to copy and edit.")
]


def designs(name: Name = None) -> None:
    """List the built-in designs, or print one."""
    if name is not None:
        typer.echo(conation.designs(name), nl=False)
        return
    for row in conation.designs().itertuples():
        groups = "" if row.groups == "all" else f"; groups: {row.groups}"
        typer.echo(f"{row.design:<24} {row.description}")
        typer.echo(f"{'':<24} Measures {row.measures}; {row.trials} trials{groups}.")
    typer.echo("\nTo start your own from one: conation designs NAME > mine.toml")

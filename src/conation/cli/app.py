"""The list of commands. Each is a function in the module of its name, and imports little."""

from importlib import import_module
from typing import Annotated

import typer

COMMANDS: list[str] = [
    # In the order that --help shows them.
    "demo",
    "fit",
    "score",
    "replay",
    "simulate",
    "recover",
    "power",
    "profile",
    "reproduce",
    "models",
    "designs",
]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Parameter names such as kappa[STATE:OUTCOME] would be read as markup.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"conation {version('conation')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_show_version, is_eager=True, help="Show the version."
)


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Measure wanting (kappa) and perceived control (chi) from behaviour and neural recordings."""


for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"conation.cli.{_name}"), _name))

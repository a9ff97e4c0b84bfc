"""The flags that commands share, and their passage to a public function.

A command names each parameter as the function's keyword, and gives it the default None:

    def fit(context: typer.Context, table: flags.Table = None, out: flags.Out = None) -> None:
        conation.fit(**flags.arguments(context))
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

import typer

from conation.core.errors import InputError


def _option(flag: str, metavar: str | None, description: str, **limits: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, show_default=False, **limits)


_Text = str | None
_Texts = list[str] | None

Table = Annotated[
    _Text, typer.Argument(metavar="TABLE", help="A file, or a folder with one file a subject.")
]
Design = Annotated[_Text, typer.Argument(metavar="DESIGN", help="A built-in name or a TOML file.")]
Model = Annotated[
    _Texts, _option("--model", "NAME", "A built-in name or path/to/file.py:name. Repeatable.")
]
Method = Annotated[_Text, _option("--method", "nuts|laplace", "The default is nuts.")]
Formula = Annotated[_Texts, _option("--formula", "TEXT", 'Such as "chi ~ group". Repeatable.')]
Prior = Annotated[_Texts, _option("--prior", "PARAMETER=PRIOR", "Set a prior. Repeatable.")]
Set = Annotated[_Texts, _option("--set", "PARAMETER=VALUE", "Fix a parameter. Repeatable.")]
Option = Annotated[
    _Texts, _option("--option", "NAME=VALUE", "A model's structure, such as depth=3. Repeatable.")
]
Column = Annotated[
    _Texts, _option("--column", "ROLE=HEADER", "Such as subject=ID or trial=run,trial. Repeatable.")
]
Outcomes = Annotated[
    _Text, _option("--outcomes", "FILE", "A table of the possible outcomes and their rewards.")
]
Covariates = Annotated[
    _Text, _option("--covariates", "FILE", "A table with one row a subject, for formulas.")
]
ReferenceState = Annotated[
    _Text,
    _option(
        "--reference-state", "STATE", "Where kappa is 1; by default, where all subjects start."
    ),
]
MinEss = Annotated[
    int | None, _option("--min-ess", "N", "Sample until every bulk ESS is N (default 400).", min=1)
]
MaxDraws = Annotated[int | None, _option("--max-draws", "N", "The cap on draws.", min=1)]
Seed = Annotated[int | None, _option("--seed", "N", "The same seed repeats a result.", min=0)]
Out = Annotated[_Text, _option("--out", "DIR", "Where results go (default conation-COMMAND).")]
Report = Annotated[bool | None, _option("--report/--no-report", None, "Write report.html, or not.")]
Settings = Annotated[
    _Text, _option("--settings", "FILE", "A TOML file of any of these flags. Flags win over it.")
]


def scalar(text: str) -> bool | int | float | str:
    """A value typed on the command line, as a truth value or a number if it is one."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def pairs(flag: str, items: Iterable[str], read: Callable[[str], Any] = scalar) -> dict[str, Any]:
    """The NAME=VALUE items of a repeated flag."""
    found = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise InputError(f"{flag} {item!r}: write NAME=VALUE, with no spaces around the =.")
        if name in found:
            raise InputError(f"{flag} gives {name} twice. Keep one.")
        found[name] = read(value)
    return found


_PAIRS: dict[str, Callable[[str], Any]] = {
    "set": scalar,
    "option": scalar,
    "prior": str,
    "column": str,
}


def arguments(context: typer.Context) -> dict[str, Any]:
    """The flags that were given, as keyword arguments, with the default for `out`."""
    given: dict[str, Any] = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in context.params.items()
        if value not in (None, (), [])
    }
    for name in _PAIRS.keys() & given.keys():
        given[name] = pairs(f"--{name}", given[name], _PAIRS[name])
    if "out" in context.params and "out" not in given:
        from conation.files.settings import read_settings

        if "settings" not in given or "out" not in read_settings(given["settings"]):
            given["out"] = f"conation-{context.info_name}"
    return given


def show_destination(arguments: dict[str, Any]) -> None:
    """Say where a command that was given these arguments left its results."""
    from conation.files.settings import read_settings

    out = arguments.get("out") or read_settings(arguments["settings"])["out"]
    typer.echo(f"\nResults are in {out}")

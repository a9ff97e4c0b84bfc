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

Text = str | None
Texts = list[str] | None

Table = Annotated[Text, typer.Argument(metavar="TABLE", help="A file, or a folder of files.")]
Design = Annotated[
    Text, typer.Argument(metavar="DESIGN", help="A built-in name, a TOML file or task.py:name.")
]
Model = Annotated[
    Texts, typer.Option(metavar="NAME", help="A built-in name or path/to/file.py:name. Repeatable.")
]
Method = Annotated[Text, typer.Option(metavar="nuts|laplace", help="The default is nuts.")]
Formula = Annotated[Texts, typer.Option(metavar="TEXT", help='Such as "chi ~ group". Repeatable.')]
Prior = Annotated[Texts, typer.Option(metavar="PARAMETER=PRIOR", help="Set a prior. Repeatable.")]
Set = Annotated[Texts, typer.Option(metavar="PARAMETER=VALUE", help="Fix a parameter. Repeatable.")]
Option = Annotated[
    Texts,
    typer.Option(metavar="NAME=VALUE", help="A model's structure, such as depth=3. Repeatable."),
]
Column = Annotated[
    Texts,
    typer.Option(metavar="ROLE=HEADER", help="Such as subject=ID or trial=run,trial. Repeatable."),
]
Drop = Annotated[
    Texts, typer.Option(metavar="TEST", help="""Leave out rows, as "id == 'pilot'". Repeatable.""")
]
Missing = Annotated[
    Texts,
    typer.Option(metavar="[COLUMN=]CODE", help="A cell that means not recorded. Repeatable."),
]
Accept = Annotated[
    Texts,
    typer.Option(metavar="COLUMN[=VALUE]", help="An odd or rare cell that is real. Repeatable."),
]
Fill = Annotated[
    Texts, typer.Option(metavar="COLUMN=VALUE", help="What empty cells stand for. Repeatable.")
]
FillDown = Annotated[
    Texts, typer.Option(metavar="COLUMN", help="Empty cells repeat the one above. Repeatable.")
]
Order = Annotated[
    Texts,
    typer.Option(metavar="COLUMN=A,B,C", help="The order in time of sessions or environments."),
]
Encoding = Annotated[
    Text, typer.Option(metavar="NAME", help="Of text files, such as cp1250, if the guess is wrong.")
]
Sheet = Annotated[
    Texts, typer.Option(metavar="NAME", help="A workbook's sheet to read, or all. Repeatable.")
]
FileName = Annotated[
    Text, typer.Option(metavar="PATTERN", help='What names give, as "{subject}_{session}".')
]
Outcomes = Annotated[
    Text, typer.Option(metavar="FILE", help="A table of the possible outcomes and their rewards.")
]
Covariates = Annotated[
    Text, typer.Option(metavar="FILE", help="A table with one row a subject, for formulas.")
]
ReferenceState = Annotated[
    Text,
    typer.Option(metavar="STATE", help="Where kappa is 1; by default, where all subjects start."),
]
Reference = Annotated[
    Texts,
    typer.Option(
        metavar="COLUMN=LEVEL", help="The level that a formula compares with. Repeatable."
    ),
]
Careless = Annotated[
    bool | None, typer.Option(help="Allow that a subject ignored the task (the default), or not.")
]
Correlated = Annotated[
    bool | None, typer.Option(help="Estimate the correlations between parameters across people.")
]
Retest = Annotated[
    Text, typer.Option(metavar="COLUMN", help="Its levels are sittings; estimates reliability.")
]
Variant = Annotated[
    Texts,
    typer.Option(
        metavar="LABEL.KEY=VALUE",
        help='A varied model to compare, as a.set.lapse=0 or b.formula="chi ~ age". Repeatable.',
    ),
]
Specification = Annotated[
    Text, typer.Option(metavar="DIR", help="An earlier fit, whose models are used as made there.")
]
Device = Annotated[Text, typer.Option(metavar="cpu|gpu", help="The default is cpu.")]
MinEss = Annotated[
    int | None,
    typer.Option(metavar="N", help="Sample until every bulk ESS is N (default 400).", min=1),
]
MaxDraws = Annotated[int | None, typer.Option(metavar="N", help="The cap on draws.", min=1)]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="The same seed repeats a result.", min=0)
]
Out = Annotated[
    Text, typer.Option(metavar="DIR", help="Where results go (default conation-COMMAND).")
]
Report = Annotated[bool | None, typer.Option(help="Write report.html, or not.")]
Settings = Annotated[
    Text, typer.Option(metavar="FILE", help="A TOML file of any of these flags. Flags win over it.")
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
    "fill": str,
    "order": str,
}


def variants(items: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each label's settings, from items such as `LABEL.model=NAME` and `LABEL.set.lapse=0`."""
    found: dict[str, dict[str, Any]] = {}
    for item in items:
        label, _, rest = item.partition(".")
        key, equals, value = rest.partition("=")
        key, _, name = (part.strip() for part in key.partition("."))
        own = found.setdefault(label.strip(), {})
        if equals and key == "formula" and not name:
            own.setdefault(key, []).append(value)
        elif equals and key == "model" and not name:
            own[key] = value.strip()
        elif equals and key in ("set", "option", "prior") and name:
            own.setdefault(key, {})[name] = _PAIRS[key](value.strip())
        else:
            raise InputError(
                f"--variant {item!r}: write LABEL.model=NAME, LABEL.formula=TEXT, or "
                "LABEL.set.NAME=VALUE; option and prior go as set does."
            )
    return found


def arguments(context: typer.Context) -> dict[str, Any]:
    """The flags that were given, as keyword arguments, with the default for `out`."""
    given: dict[str, Any] = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in context.params.items()
        if value not in (None, (), [])
    }
    for name in _PAIRS.keys() & given.keys():
        given[name] = pairs(f"--{name}", given[name], _PAIRS[name])
    if "variant" in given:
        given["variant"] = variants(given["variant"])
    if "out" in context.params and "out" not in given:
        from conation.files.settings import read_settings

        if "settings" not in given or "out" not in read_settings(given["settings"]):
            given["out"] = f"conation-{context.info_name}"
    return given

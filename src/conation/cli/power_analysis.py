"""The flags that `recover` and `power` share."""

from typing import Annotated

import typer
from typer import Option

Designs = Annotated[
    list[str] | None,
    typer.Argument(metavar="DESIGN ...", help="Built-in names or TOML files. Several are ranked."),
]
Population = Annotated[
    str | None, Option(metavar="DIR", help="An earlier fit, to simulate people like those in it.")
]
Method = Annotated[str | None, Option(metavar="laplace|nuts", help="The default is laplace.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the replicates on this Dask scheduler.")
]

"""`conation profile`."""

from typing import Annotated

import typer
from typer import Option

import conation
from conation.cli import flags
from conation.cli.flags import Text, Texts
from conation.cli.showing import show_destination
from conation.core.errors import InputError

_WINDOW = "EVENT:START:STOP"
_UNITS = "s (the default), ms, us, or a sampling rate such as 30000Hz."

Spikes = Annotated[Text, Option(metavar="FILE", help="A table of animal, session, unit, time.")]
Events = Annotated[
    Text, Option(metavar="FILE", help="A table of animal, session, trial and each event's time.")
]
Counts = Annotated[
    Text, Option(metavar="FILE", help="A table of animal, unit, trial, baseline, cs1, cs2, ucs.")
]
Nwb = Annotated[Texts, Option(metavar="FILE [FILE ...]", help="NWB files, one a session.")]
MoreNwb = Annotated[Texts, typer.Argument(hidden=True, metavar="MORE_NWB_FILES")]
Cs1 = Annotated[Text, Option(metavar=_WINDOW, help="The first cue, in seconds, such as cue:0:0.5.")]
Cs2 = Annotated[Text, Option(metavar=_WINDOW, help="The cue just before the reward.")]
Ucs = Annotated[Text, Option(metavar=_WINDOW, help="The reward.")]
Baseline = Annotated[Text, Option(metavar=_WINDOW, help="Such as cue:-1:0.")]
Durations = Annotated[
    Text, Option(metavar="TEXT", help="For --counts, such as baseline=2,cs1=1,cs2=1,ucs=1.")
]
Origin = Annotated[
    Texts, Option(metavar="[EVENT=]COLUMN", help="The column that events count from. Repeatable.")
]
SpikeTimeUnit = Annotated[Text, Option(metavar="UNIT", help=_UNITS)]
EventTimeUnit = Annotated[Text, Option(metavar="UNIT", help=_UNITS)]
IntervalTimeUnit = Annotated[
    Text, Option(metavar="UNIT", help="The same, for NWB's obs_intervals and invalid_times.")
]
Silences = Annotated[
    Text,
    Option(
        metavar="unrecorded|real",
        help="Whether long silences of every unit are left out or counted, where that is in doubt.",
    ),
]
Factor = Annotated[
    Texts, Option(metavar="COLUMN", help="What to compare (default condition). Twice for 2 x 2.")
]
Reference = Annotated[
    Texts, Option(metavar="LEVEL", help="The level to compare with; one for each factor.")
]
Sessions = Annotated[
    Text, Option(metavar="FILE", help="A table of the factors, by animal or animal and session.")
]
Column = Annotated[Texts, Option(metavar="ROLE=HEADER", help="Such as animal=rat. Repeatable.")]
Missing = Annotated[
    Texts, Option(metavar="CODE", help="A cell that means no event or no count. Repeatable.")
]
First = Annotated[
    int | None, Option(metavar="N", help="Keep the first N trials of each condition in a session.")
]
WantingShare = Annotated[
    float | None,
    Option(metavar="X", help="Wanting's share of the reference CS2 response (default 1)."),
]


def profile(
    context: typer.Context,
    more_nwb: MoreNwb = None,
    spikes: Spikes = None,
    events: Events = None,
    counts: Counts = None,
    nwb: Nwb = None,
    cs1: Cs1 = None,
    cs2: Cs2 = None,
    ucs: Ucs = None,
    baseline: Baseline = None,
    durations: Durations = None,
    origin: Origin = None,
    spike_time_unit: SpikeTimeUnit = None,
    event_time_unit: EventTimeUnit = None,
    interval_time_unit: IntervalTimeUnit = None,
    silences: Silences = None,
    factor: Factor = None,
    reference: Reference = None,
    sessions: Sessions = None,
    column: Column = None,
    missing: Missing = None,
    accept: flags.Accept = None,
    encoding: flags.Encoding = None,
    first: First = None,
    wanting_share: WantingShare = None,
    out: flags.Out = None,
    seed: flags.Seed = None,
    report: flags.Report = None,
    settings: flags.Settings = None,
) -> None:
    """Find whether neurons code prediction, wanting or value."""
    arguments = flags.arguments(context)
    # An option takes one value, so the rest of `--nwb *.nwb` arrives as arguments.
    if rest := arguments.pop("more_nwb", None):
        if not nwb:
            raise InputError(f"Put --spikes, --events, --counts or --nwb before {rest[0]!r}.")
        arguments["nwb"] += rest
    typer.echo(conation.profile(**arguments))
    show_destination(arguments, gap="")

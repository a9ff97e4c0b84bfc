"""What a trial table holds, in words."""

import numpy as np

from conation.core.errors import listing
from conation.core.trials import MISSED, Trials
from conation.files.cells import as_labels, run_starts
from conation.files.formats import folded


def describe(trials: Trials) -> list[str]:
    """Plain lines that say what was read."""
    layout, ends = trials.layout, ~trials.continues
    each = np.bincount(trials.subject[ends])
    span = f"{each.min():,}" + (f" to {each.max():,}" if each.max() > each.min() else "")
    lines = [
        f"Read {trials.source}: {counted(len(trials.subjects), 'subject')}, "
        f"{counted(int(ends.sum()), 'trial')} ({span} each)."
    ]
    first = trials.frame.iloc[trials.order[trials.subject == 0]]
    for role in ("session", "environment"):
        labels = np.asarray(as_labels(first[role])) if role in trials.columns else np.array([""])
        if len(visited := labels[run_starts(labels)]) > 1:
            lines.append(f"Order of {role}s for subject {trials.subjects[0]}: {listing(visited)}.")
    if "action" in trials.columns:
        missed = counted(int((trials.action == MISSED).sum()), "missed response")
        lines.append(f"Actions: {listing(layout.actions)}; {missed}.")
    if "response" in trials.columns:
        measured = int((~np.isnan(trials.response)).sum())
        lines.append(f"Responses: {measured:,} measured, {len(trials) - measured:,} missing.")
    if layout.cues:
        lines.append(f"Cues: {listing(layout.cues)}.")
    if layout.states != ("",):
        reference = f"{layout.states[0] or 'the empty cells'} (reference)"
        lines.append(f"States: {listing([reference, *layout.states[1:]])}.")
    lines.append(f"Outcomes: {listing(layout.outcomes[1:])}.")
    used = (r if folded(h) == r else f"{r} (from {h})" for r, h in trials.columns.items())
    return [*lines, f"Columns used: {', '.join(used)}."]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

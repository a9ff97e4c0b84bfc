"""What the article says of helplessness in words, and what our own simulations add ("ours")."""

import pandas as pd

from conation.studies.claims import Claims, direction

# A gap between groups of 40 has a standard error of about 0.04.
_CLEAR = 0.1
_LUCK = (
    "The article trains with random actions. A truly yoked subject shares its master's safety, "
    "which the article's prior reads as control. The spectator hypothesis, which is ours, mends it."
)


def _success(table: pd.DataFrame, *by: str) -> pd.Series:
    """Over the designs' own test, of 30 choices."""
    return table.query("choice <= 30").groupby([*by, "group"])["success"].mean()


def figure_7(table: pd.DataFrame) -> Claims:
    escape = _success(table, "spectator")
    for spectator, known in {0.5: "", 0.0: _LUCK}.items():
        for group in ("master", "naive"):
            claim = f"Fig. 7, spectator = {spectator:g}: the rate of escape, {group} less yoked"
            gap = escape[spectator, group] - escape[spectator, "yoked"]
            yield direction(claim, "only the yoked fail", gap, above=_CLEAR, known=known)
    belief = table.groupby(["spectator", "group"])["belief"].first()
    claim = "Fig. 7, spectator = {:g}: the χ that the {} group infers"
    for spectator, group, level in [
        (0.5, "master", "high"),
        (0.5, "yoked", "low"),
        (0.0, "master", "high"),
        (0.0, "yoked", "high"),
    ]:
        # Subjects come to the study expecting about 0.5.
        above, below = (0.6, 1.0) if level == "high" else (0.0, 0.4)
        found = belief[spectator, group]
        yield direction(
            claim.format(spectator, group), f"ours: {level}", found, above=above, below=below
        )
    late = table.query("spectator > 0 and choice > 60").groupby("group")["success"].mean()
    narrowing = (late["master"] - late["yoked"]) - (escape[0.5, "master"] - escape[0.5, "yoked"])
    claim = "Long exposure: the master-yoked gap in choices 61 to 90, less that in 1 to 30"
    yield direction(claim, "ours: narrows", narrowing, below=-0.05)


def shock_size(table: pd.DataFrame) -> Claims:
    escape = _success(table, "shock")
    gap = escape[:, "master"] - escape[:, "yoked"]
    claim = "Shock size: the master-yoked gap at a shock of {}, less that at {}"
    yield direction(claim.format(1, 0.2), "widens, as in Fig. 8", gap[1] - gap[0.2], above=0.05)
    yield direction(claim.format(5, 1), "ours: narrows at ceiling", gap[5] - gap[1], below=-0.05)


def valence(table: pd.DataFrame) -> Claims:
    success = _success(table, "test")
    for group in ("master", "naive"):
        claim = f"Valence: the rate of food after training with shock, {group} less yoked"
        gap = success["food", group] - success["food", "yoked"]
        yield direction(claim, "the deficit crosses over", gap, above=_CLEAR)
    gap = success[:, "intact"] - success[:, "blunted"]
    claim = "Valence: the rate of {} in q-learning, intact less blunted to punishment"
    yield direction(claim.format("escape"), "a deficit", gap["shock"], above=_CLEAR)
    yield direction(claim.format("food"), "no deficit", gap["food"], above=-0.05, below=0.05)


def chronic_stress(table: pd.DataFrame) -> Claims:
    belief = table.groupby("group")["belief"].mean()
    claim = "Chronic stress: the χ expected of the test after six environments, less that after {}"
    for group, label in {"unstressed": "none", "same": "as much stress in one"}.items():
        yield direction(claim.format(label), "lower", belief["varied"] - belief[group], below=-0.03)
    escape = _success(table, "update")["between"]
    claim = "Chronic stress, update=between: escape after six environments, less that after {}"
    for group, label in {"unstressed": "none", "same": "as much stress in one"}.items():
        yield direction(claim.format(label), "lower", escape["varied"] - escape[group], below=-0.03)


def unveiling(table: pd.DataFrame) -> Claims:
    explore = table.pivot(index="paid", columns="chi", values="explore")
    gap = explore[0.9] - explore[0.1]
    claim = "Unveiled machines: the chance of trying a new one after {}, χ = 0.9 less χ = 0.1"
    yield direction(claim.format("an average reward"), "explores more", gap[3], above=_CLEAR)
    yield direction(claim.format("the best reward"), "exploits more", gap[5], below=-_CLEAR)

"""A user's script, which .ci/run gives to mypy against the installed wheel. It is never run.

Each mistake has an ignore comment, and `mypy --strict` fails on one that silences nothing.
"""

from typing import assert_type

from matplotlib.figure import Figure

import conation
from conation.control import SetSizePrior
from conation.tasks import load_design

assert_type(conation.__version__, str)
trials = conation.read_trials("trials.csv", missing=999)
fit = conation.fit(trials, ["salience", "cached"], prior={"gain.spread": conation.Prior(0, 1)})
assert_type(fit, conation.Fit)
assert_type(fit.plot("estimates"), Figure)
assert_type(conation.fit(settings="fit.toml", seed=1), conation.Fit)
assert_type(conation.recover(load_design("satiety"), "salience"), conation.Recovery)
assert_type(conation.power(settings="power.toml"), conation.Power)
assert_type(conation.profile(settings="profile.toml"), conation.ProfileResult)

conation.fit("trials.csv", "salience", methd="laplace")  # type: ignore[call-arg]
conation.fit("trials.csv", "salience", colum={"subject": "id"})  # type: ignore[call-arg]
conation.fit(settings="fit.toml", sead=1)  # type: ignore[call-arg]
conation.fit("trials.csv", "salience", min_ess="many")  # type: ignore[arg-type]
conation.read_trials("trials.csv", mising=999)  # type: ignore[call-arg]
conation.simulate("satiety", "salience", subject=8)  # type: ignore[call-arg]
conation.replay("trials.csv", "salience", parameter="subjects.csv")  # type: ignore[call-arg]
conation.profile(count="counts.csv")  # type: ignore[call-arg]
conation.recover("satiety", "salience", repeat=5)  # type: ignore[call-arg]
conation.power("satiety", "salience", sise=0.5)  # type: ignore[call-arg]
conation.simulat("satiety", "salience")  # type: ignore[attr-defined]
print(fit.subject)  # type: ignore[attr-defined]
SetSizePrior(zetta=0.1)  # type: ignore[call-arg]

"""The built-in models by name, and users' own by `path/to/file.py:name`."""

from pathlib import Path

from conation.catalogue.own import model_from_file
from conation.catalogue.own_errors import with_plain_errors
from conation.control.belief import RewardsLearner
from conation.control.learner import DirichletLearner, EntropyLearner, OutcomesLearner
from conation.core.errors import InputError, unknown
from conation.core.model import Model
from conation.responses.measurement import Vigour
from conation.responses.softmax import Sensitive, Softmax
from conation.rivals.gonogo import Arbitration, GoNogo, GoOrNot
from conation.rivals.motivated import MotivatedControl
from conation.rivals.q_learning import QLearning
from conation.wanting.learner import AdditiveSalience, Cached, Lookahead, Salience

_ZHANG = (
    "Zhang J, Berridge KC, Tindell AJ, Smith KS, Aldridge JW (2009). A neural computational model "
    "of incentive salience. PLoS Computational Biology 5(7): e1000437. "
    "doi:10.1371/journal.pcbi.1000437."
)
_MCCLURE = (
    "McClure SM, Daw ND, Montague PR (2003). A computational substrate for incentive salience. "
    "Trends in Neurosciences 26: 423–428."
)
_HUYS = (
    "Huys QJM, Dayan P (2009). A Bayesian formulation of behavioral control. "
    "Cognition 113(3): 314–328. doi:10.1016/j.cognition.2009.01.008."
)
_VOGELSTEIN = (
    "Huys QJM, Vogelstein J, Dayan P (2009). Psychiatry: insights into depression through "
    "normative decision-making models. Advances in Neural Information Processing Systems 21."
)
_GUITART = (
    "Guitart-Masip M, Huys QJM, Fuentemilla L, Dayan P, Duzel E, Dolan RJ (2012). Go and no-go "
    "learning in reward and punishment: interactions between affect and effect. "
    "NeuroImage 62: 154–166."
)
_DORFMAN = (
    "Dorfman HM, Gershman SJ (2019). Controllability governs the balance between Pavlovian and "
    "instrumental action selection. Nature Communications 10: 5826."
)

_BUILT_IN = (
    Model(
        "salience",
        Salience(),
        Vigour(),
        "incentive salience: κ multiplies a cue's learned reward",
        (_ZHANG,),
    ),
    Model(
        "salience-additive",
        AdditiveSalience(),
        Vigour(),
        "incentive salience: log κ is added to a cue's learned reward",
        (_ZHANG,),
    ),
    Model(
        "cached", Cached(), Vigour(), "wanting is the cached temporal-difference value", (_MCCLURE,)
    ),
    Model(
        "lookahead",
        Lookahead(),
        Vigour(),
        "learned transitions, searched with revalued rewards",
        (_ZHANG,),
    ),
    Model(
        "control-entropy",
        EntropyLearner(),
        Softmax(),
        "control as few outcomes for each action",
        (_HUYS,),
    ),
    Model(
        "control-outcomes", OutcomesLearner(), Softmax(), "control as achievable outcomes", (_HUYS,)
    ),
    Model(
        "control-rewards",
        RewardsLearner(),
        Softmax(),
        "control as achievable rewards, with a belief about χ that is learned and carried over",
        (_HUYS,),
    ),
    Model(
        "control-dirichlet",
        DirichletLearner(),
        Softmax(),
        "control as the concentration of a Dirichlet process",
        (_VOGELSTEIN,),
    ),
    Model(
        "q-learning", QLearning(), Sensitive(), "habitual action values learned by the delta rule"
    ),
    Model(
        "gonogo",
        GoNogo(),
        GoOrNot(),
        "action values with a go bias and a Pavlovian bias",
        (_GUITART,),
    ),
    Model(
        "arbitration",
        Arbitration(),
        GoOrNot(lapses=False),
        "Pavlovian and instrumental values, weighed by inferred control",
        (_DORFMAN,),
    ),
    Model(
        "motivated-control",
        MotivatedControl(),
        Softmax(),
        "conation's own hypothesis that a cue's pull grows as the belief in control falls",
        (_ZHANG, _HUYS),
    ),
)
MODELS = {model.name: model for model in _BUILT_IN}


def find_model(name: str | Model) -> Model:
    """A built-in model, or the `Model` called `name` in `path/to/file.py:name`."""
    if isinstance(name, Model):
        return with_plain_errors(name)
    if not isinstance(name, str):
        raise InputError(f"{name!r} is not a model. Give a name, path/to/file.py:NAME, or a Model.")
    file, _, variable = name.rpartition(":")
    if file.endswith(".py"):
        return with_plain_errors(model_from_file(Path(file), variable))
    if name.endswith(".py"):
        raise InputError(f"Say which model in {name} to use, as {name}:NAME.")
    if name.strip().casefold() not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name.strip().casefold()]

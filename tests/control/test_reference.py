import json

import pytest
from numpy.testing import assert_allclose

from conation.control import OutcomesPrior, RewardsPrior, SetSizePrior, q_values

PRIORS = {"set_size": SetSizePrior, "outcomes": OutcomesPrior, "rewards": RewardsPrior}


@pytest.mark.parametrize(
    ("name", "tolerance"), [("set_size", 1e-8), ("outcomes", 1e-6), ("rewards", 1e-6)]
)
def test_reference_values(external, name, tolerance):
    cases = json.loads((external / "reference" / "control.json").read_text())
    assert {case["prior"] for case in cases} == set(PRIORS)
    close = {"rtol": 0, "atol": tolerance}
    for case in (case for case in cases if case["prior"] == name):
        prior, counts = PRIORS[name](**case["parameters"]), case["counts"]
        assert_allclose(prior.log_evidence(counts), case["log_evidence"], **close)
        assert_allclose(prior.predictive(counts), case["predictive"], **close)
        for depth, expected in case["q_values"].items():
            assert_allclose(q_values(prior, counts, case["rewards"], int(depth)), expected, **close)

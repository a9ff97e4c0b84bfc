"""Spikes simulated from Eq. 3a's signals, through the same analysis as real ones."""

import numpy as np
import pandas as pd
import pytest
from neural.synthetic import DISCOUNT, serial_signals

import conation
from conation import InputError
from conation.neural import simulate_spikes

DRUG = {("rats", "saline"): 1.0, ("rats", "amphetamine"): 2.5}


def analysed(signals, factor=(), share=None, **options):
    made = simulate_spikes(signals, **options)
    share = share or made.wanting_share or 1
    return conation.profile(
        spikes=made.spikes, events=made.events, **made.windows, factor=factor, wanting_share=share
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("prediction", [DISCOUNT, 0, 0]),
        ("incentive", [DISCOUNT, 1, 0]),
        ("value", [0.7 * DISCOUNT, 0.7, 1]),
    ],
)
def test_each_pure_code_has_its_shape_and_sector(code, expected):
    result = analysed(serial_signals({("rats", "saline"): 1}, 4, 60), mix={code: 1})
    responses = result.responses["response"].to_numpy()
    assert responses / responses.max() == pytest.approx(
        np.divide(expected, max(expected)), abs=0.04
    )
    assert set(result.population["sector"]) == {code}
    assert result.run["simulated"]


def test_a_gain_at_cs2_is_found_and_its_kappa_recovered():
    result = analysed(serial_signals(DRUG), mix={"incentive": 1})
    assert (result.tests["rotation"] < 0).all()
    assert (result.tests["p"] < 0.05).all()
    assert result.kappa["kappa"][0] == pytest.approx(2.5, rel=0.04)
    assert result.gains.query("window == 'cs1'")["gain"].tolist() == pytest.approx([1, 1], abs=0.06)


def test_with_mixed_codes_the_gain_understates_kappa_by_wantings_share():
    signals = serial_signals(DRUG, animals=24)
    naive, informed = analysed(signals, share=1).kappa.iloc[0], analysed(signals).kappa.iloc[0]
    assert naive["kappa"] == pytest.approx(1 + 1.5 * 0.3 / (0.3 + 0.7 * 0.2), rel=0.06)
    assert naive["upper"] < 2.5
    assert informed["lower"] < 2.5 < informed["upper"]


def test_without_a_wanting_code_nothing_turns():
    result = analysed(serial_signals(DRUG), mix={"prediction": 1, "value": 0.5})
    assert result.tests["rotation"].abs().max() < 5
    assert result.kappa["lower"][0] < 1 < result.kappa["upper"][0]


def test_the_profile_turns_from_prediction_to_incentive_most_with_both_treatments():
    kappas = {
        ("control", "saline"): 1,
        ("control", "amphetamine"): 2,
        ("sensitised", "saline"): 2,
        ("sensitised", "amphetamine"): 4,
    }
    result = analysed(serial_signals(kappas), factor=["group", "state"])
    population = result.population.query("weighting == 'baseline'")
    control, drug, sensitised, both = population["angle"]
    assert 120 > control > max(drug, sensitised) >= min(drug, sensitised) > both > 0
    assert population["sector"].iloc[[0, -1]].tolist() == ["prediction", "incentive"]
    assert (result.tests.query("kind == 'main'")["p"] < 0.05).all()


def test_trials_of_one_cue_are_left_out():
    signals = serial_signals(DRUG, 2, 2)
    lone = signals[::2].assign(trial=signals["trial"] + 10, cue="CS-", value=0.0, wanting=0.0)
    assert simulate_spikes(pd.concat([lone, signals])).spikes.equals(
        simulate_spikes(signals).spikes
    )


def test_a_seed_repeats():
    signals = serial_signals(DRUG, 2, 2)
    first, again, other = (simulate_spikes(signals, seed=seed).spikes for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_signals_that_are_not_serial_are_refused():
    signals = serial_signals(DRUG, 2, 2)
    with pytest.raises(InputError, match="two rows"):
        simulate_spikes(signals[1:])
    with pytest.raises(InputError, match="lack wanting"):
        simulate_spikes(signals.drop(columns="wanting"))
    with pytest.raises(InputError, match="Did you mean 'incentive'"):
        simulate_spikes(signals, mix={"incentve": 1})

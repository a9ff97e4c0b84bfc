from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from conation.neural import angle_of, order_of, profile_vector, sector_of

rates = st.integers(-10_000, 10_000).map(lambda n: n / 100)
triples = st.tuples(rates, rates, rates)
HALF_SECTORS = {
    "cs2>cs1>ucs": (0, "incentive"),
    "cs1>cs2>ucs": (60, "prediction"),
    "cs1>ucs>cs2": (120, "prediction"),
    "ucs>cs1>cs2": (180, "value"),
    "ucs>cs2>cs1": (240, "value"),
    "cs2>ucs>cs1": (300, "incentive"),
}


@given(triples)
def test_length_is_equation_8(triple):
    x, y, z = triple
    expected = np.sqrt((x - y) ** 2 + (y - z) ** 2 + (z - x) ** 2) / np.sqrt(2)
    assert abs(profile_vector(x, y, z)) == pytest.approx(expected)


@given(triples, rates)
def test_adding_a_constant_changes_nothing(triple, constant):
    assert profile_vector(*np.add(triple, constant)) == pytest.approx(profile_vector(*triple))


@given(st.sets(rates, min_size=3, max_size=3))
def test_every_ordering_lands_in_its_sector(values):
    for triple in permutations(values):
        order = ">".join(np.array(["cs1", "cs2", "ucs"])[np.argsort(triple)[::-1]])
        start, sector = HALF_SECTORS[order]
        angle = angle_of(profile_vector(*triple))
        assert start < angle < start + 60
        assert (sector_of(angle), order_of(*triple)) == (sector, order)


@given(triples, st.floats(-360, 360))
def test_an_anchor_is_equation_6_and_only_rotates(triple, anchor):
    assume(len(set(triple)) > 1)
    axes = np.radians([anchor + 120, anchor, anchor - 120])
    turned, plain = profile_vector(*triple, anchor), profile_vector(*triple)
    assert turned == pytest.approx(complex(triple @ np.cos(axes), triple @ np.sin(axes)))
    assert turned / plain == pytest.approx(np.exp(1j * np.radians(anchor)))


def test_angles_use_all_four_quadrants():
    assert angle_of(profile_vector(*np.eye(3))) == pytest.approx([120, 0, 240])
    assert angle_of(1 - 1e-20j) == 0


def test_ties_and_flat_profiles_get_no_sector_even_with_rounding():
    assert np.isnan(angle_of(profile_vector(0.1 + 0.2, 0.3, 0.3)))
    assert sector_of(np.nan) == "none"
    assert sector_of(angle_of(profile_vector(0.1 + 0.2, 0.3, 0))) == "none"
    assert order_of(0.1 + 0.2, 0.3, 0) == "cs1=cs2>ucs"

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from etdtheory import formatting


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (fmpq(-17, 5), "-17/5"),
        (Fraction(4655, 2049), "4655/2049"),
        (fmpq(206182719, 512000000), "0.402701"),
        (fmpq(10**5000, 3), "3.33333e4999"),
        (fmpq(1, 10**400), "1e-400"),
        (np.int64(120), "120"),
        (100.0, "100"),
        (-0.0, "0"),
        (0.1 + 0.2, "0.3"),
        (np.float32(0.5), "0.5"),
        (2.5e-7, "2.5e-7"),
        (1234567.0, "1.23457e6"),
        (-np.inf, "-∞"),
        (None, "none"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_short_fractions_stay_fractions_and_the_rest_become_decimals(value, text):
    assert formatting.number(value) == text


def test_a_threshold_is_rounded_up_and_keeps_its_last_zero():
    assert formatting.rounded_up(7.04659035) == "7.04660"
    assert formatting.rounded_down(0.4411129) == "0.441112"
    assert formatting.rounded_up(999999.5) == "1.00000e6"
    assert formatting.rounded_up(2.5) == formatting.rounded_down(2.5) == "2.5"
    assert formatting.rounded_up(0.0) == "0"


def test_directed_rounding_is_safe_and_tight_at_every_scale():
    random = np.random.default_rng(0)
    for value in random.uniform(1, 10, 500) * 10.0 ** random.integers(-300, 300, 500):
        low, high = Decimal(formatting.rounded_down(value)), Decimal(formatting.rounded_up(value))
        assert low <= Decimal(value) <= high
        assert high - low <= low * Decimal("1e-5")


def test_a_vector_is_all_fractions_or_all_decimals():
    assert formatting.vector([fmpq(1, 2), fmpq(19, 2)]) == "(1/2, 19/2)"
    assert formatting.vector([fmpq(1, 2), fmpq(1, 3**20)]) == "(0.5, 2.86797e-10)"
    assert formatting.vector(np.arange(2000.0)) == "(0, 1, 2, 3, … 1,996 more)"


@pytest.mark.parametrize(
    ("mean", "error", "text"),
    [
        (1.23456, 0.0123, "1.235 ± 0.012"),
        (-0.0001, 0.25, "0.00 ± 0.25"),
        (12345.6, 312.0, "12350 ± 310"),
        (1.2341e-12, 2.1e-14, "1.234e-12 ± 2.1e-14"),
        (3.0, 0.0, "3 ± 0"),
    ],
)
def test_an_estimate_shows_only_the_digits_that_its_error_allows(mean, error, text):
    assert formatting.estimate(mean, error) == text

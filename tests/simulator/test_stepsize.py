import numpy as np
import pytest
from numpy.testing import assert_allclose

from etdtheory import ProblemError
from etdtheory.simulator import read_stepsize

t = np.arange(20_000)
interval = np.repeat(np.arange(1, 200), 3 * np.arange(1, 200))[: len(t)]


@pytest.mark.parametrize(
    ("text", "values", "holds"),
    [
        (0.25, 0.25 + 0 * t, False),
        ("1/8", 0.125 + 0 * t, False),
        ("0.1/(1+t/1000)^0.7", 0.1 / (1 + t / 1000) ** 0.7, True),
        (" 1e-1 / (1 + t/10) ** (2/3)", 0.1 / (1 + t / 10) ** (2 / 3), True),
        ("2/(t+10)", 2 / (t + 10), True),
        ("1/(4+t/2)^0.5", 1 / (4 + t / 2) ** 0.5, True),
        ("1/(1+t)^1.01", 1 / (1 + t) ** 1.01, False),
        ("0.1/k^0.7 for 3*k steps", 0.1 / interval**0.7, True),
        # Interval k adds 3k/k^p to the sum, which is infinite up to p = 2.
        ("1/k^2 for 3k", 1 / interval**2, True),
        ("1/k^2.5 for 3k", 1 / interval**2.5, False),
    ],
)
def test_sequences(text, values, holds):
    stepsize = read_stepsize(text)
    assert_allclose(stepsize.at(t), values, rtol=1e-14)
    assert_allclose(stepsize.elapsed(t), np.cumsum(values) - values, rtol=1e-8)
    assert stepsize.assumption.holds == holds
    assert read_stepsize(str(stepsize)) == read_stepsize(stepsize) == stepsize


@pytest.mark.parametrize(
    "given",
    [
        -0.1,
        0,
        np.nan,
        np.inf,
        True,
        None,
        "",
        "fast",
        "1/0",
        "1/t",
        "1/(0+t)",
        "1/(1+t/0)",
        "1e999",
        "1/(1+t)^0",
        "1/(1+t)^-1",
        "1/(9+t)^1e9",
        "1/k for 0k",
        "__import__('os')",
        [0.1],
    ],
)
def test_bad_ones_are_refused_by_name(given):
    with pytest.raises(ProblemError, match="stepsize"):
        read_stepsize(given)

import random

import pytest
import sympy as sp
from flint import fmpq, fmpz_poly

from etdtheory.algebra.symbols.factored import algebraic_text
from etdtheory.algebra.symbols.real_roots import between, roots
from etdtheory.display.formulas import exactly

t = fmpz_poly([0, 1])
EVERYWHERE = (None, None)


@pytest.mark.parametrize("seed", range(8))
def test_roots_are_sympys(seed):
    rng = random.Random(seed)
    parts = [fmpz_poly([rng.randint(-9, 9) for _ in range(k)] + [3]) for k in (1, 2, 3, 5)]
    product = parts[0] ** 2 * parts[1] * parts[2] * parts[3]
    expected = sorted(
        set(sp.Poly([int(c) for c in product.coeffs()[::-1]], sp.Dummy()).real_roots())
    )
    found = roots([parts[0] * parts[1], parts[1] ** 2 * parts[2], parts[3]], EVERYWHERE)
    assert [float(x) for x in found] == pytest.approx([float(x) for x in expected], rel=1e-14)
    read = [float(sp.sympify(algebraic_text(x))) for x in found]
    assert read == pytest.approx([float(x) for x in expected], rel=1e-14)
    inside = roots([product], (fmpq(-1), fmpq(1, 3)))
    assert len(inside) == sum(bool(-1 <= x <= sp.Rational(1, 3)) for x in expected)


def test_roots_far_closer_than_floats_are_told_apart():
    # Mignotte's polynomial has two roots about 10⁻⁴⁵ from 10⁻⁵, one on each side.
    left, middle, right = roots(
        [t**16 - 2 * (10**5 * t - 1) ** 2, 10**5 * t - 1], (0 * fmpq(), fmpq(1))
    )
    assert middle.rational == fmpq(1, 10**5)
    assert left.high < between(left, middle) < middle.low < between(middle, right) < right.low
    assert not left.equals(right)
    assert left.equals(left.narrowed(300))


def test_roots_at_the_ends_of_the_range_and_at_midpoints():
    found = roots([t * (t - 1) * (2 * t - 1) * (4 * t - 1) * (t + 1), t * 0], (fmpq(0), fmpq(1)))
    assert [str(x.rational) for x in found] == ["0", "1/4", "1/2", "1"]


@pytest.mark.parametrize(
    ("polynomial", "texts"),
    [
        (2 * t**2 - 1, ["-1/√2", "1/√2"]),
        (t**2 - 12, ["-2√3", "2√3"]),
        (4 * t**2 - 3, ["-√3/2", "√3/2"]),
        (t**2 - t - 1, ["(1 - √5)/2", "(1 + √5)/2"]),
        (9 * t - 4, ["4/9"]),
    ],
)
def test_simple_numbers_are_written_simply(polynomial, texts):
    assert [exactly(x).text for x in roots([polynomial], EVERYWHERE)] == texts

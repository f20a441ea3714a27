"""Polynomial linear algebra against SymPy's, signs over boxes, and text that SymPy reads back."""

import random
from itertools import combinations

import pytest
import sympy as sp
from flint import fmpq, fmpz_mpoly_ctx

from etdtheory.algebra.rationals.fractions import objects
from etdtheory.algebra.symbols import polynomial_matrices
from etdtheory.algebra.symbols.box import Box
from etdtheory.algebra.symbols.factored import Factored
from etdtheory.algebra.symbols.growth import Size
from etdtheory.algebra.symbols.symbolic import Polynomials, Symbolic
from etdtheory.answer import NO, UNDECIDED, YES, Answer

PLANE = fmpz_mpoly_ctx.get(("x", "y"), "lex")
x, y = PLANE.gens()
one = x**0
UNIT = (fmpq(0), fmpq(1))


def random_matrix(seed, rows, columns, variables=2):
    rng, context = random.Random(seed), fmpz_mpoly_ctx.get(("x", "y")[:variables], "lex")

    def entry():
        powers = (tuple(rng.randrange(3) for _ in range(variables)) for _ in range(3))
        return context.from_dict({p: rng.randint(-4, 4) for p in powers}) * (rng.random() < 0.7)

    return objects([entry() for _ in range(rows * columns)], (rows, columns))


def matrix(*rows):
    return Polynomials(objects([one * e for row in rows for e in row], (len(rows),) * 2), one)


def at_point(A):
    point = (3, -5)[: A[0, 0].context().nvars()]
    return sp.Matrix(*A.shape, [int(entry(*point)) for entry in A.flat])


@pytest.fixture(params=[True, False], ids=["dense", "sparse"])
def storage(request, monkeypatch):
    monkeypatch.setattr(Size, "dense", request.param)


@pytest.mark.usefixtures("storage")
@pytest.mark.parametrize("variables", [0, 1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_elimination(seed, variables):
    A, B = random_matrix(seed, 5, 5, variables), random_matrix(seed + 9, 5, 2, variables)
    determinant = polynomial_matrices.determinant(A)
    assert at_point(objects([determinant], (1, 1)))[0] == at_point(A).det()
    solved = polynomial_matrices.solve(A, B)
    assert (solved is None) == determinant.is_zero()
    if solved:
        assert (A @ solved[0] == B * objects([solved[1]], ())).all()

    flat = A[:, :3] @ random_matrix(seed + 5, 3, 6, variables)
    Z = polynomial_matrices.kernel(flat)
    assert not any((flat @ Z).flat)
    assert at_point(Z).rank() == Z.shape[1] == 6 - at_point(flat).rank()


def test_a_large_determinant_from_its_values():
    A = random_matrix(0, 11, 11, variables=1)
    determinant = polynomial_matrices.determinant(A)
    assert determinant(3) == at_point(A).det() != 0


def test_a_large_solution_from_its_values():
    A, B = random_matrix(0, 11, 11, variables=1), random_matrix(1, 11, 2, variables=1)
    (x,) = A[0, 0].context().gens()
    A[0] *= objects([(x - 1) * (x - 5)], ())  # The values at these roots cannot be used.
    X, denominator = polynomial_matrices.solve(A, B)
    assert denominator(3) == at_point(A).det() != 0
    assert (B * objects([denominator], ()) == A @ X).all()
    A[0] = A[1]
    assert polynomial_matrices.solve(A, B) is None


@pytest.mark.usefixtures("storage")
@pytest.mark.parametrize("n", [2, 3, 4, 5, 6])
def test_the_last_hurwitz_minor_is_orlandos_product(n):
    A = random_matrix(n, n, n)
    diagonal = [A[k, k] + k + 7 for k in range(n)]
    for k in range(n):
        A[k, k], A[k, :k] = diagonal[k], objects([one * 0] * k, (k,))
    coefficients = polynomial_matrices.characteristic(A)
    assert list(at_point(objects(coefficients, (1, n + 1)))) == at_point(A).charpoly().all_coeffs()
    product = one
    for a, b in combinations(diagonal, 2):
        product *= -(a + b)
    assert list(polynomial_matrices.hurwitz_minors(coefficients))[-1] == product


@pytest.mark.parametrize(
    ("polynomial", "sign", "vanishes"),
    [
        (1 - x * y, 1, True),
        (x * y - 2, -1, False),
        (x - y, None, True),
        (2 * x - 1, None, True),
        (x * (x - 1), -1, True),
        (100 * (2 * x - 1) ** 2 + 100 * (2 * y - 1) ** 2 + 1, 1, False),
        (100 * (3 * x - 1) ** 2 + 100 * (3 * y - 1) ** 2 - 1, None, "not ruled out"),
    ],
)
def test_signs_on_the_unit_square(polynomial, sign, vanishes):
    box = Box([UNIT, UNIT])
    assert box.sign(polynomial) == sign
    allowed = [Answer(vanishes)] if isinstance(vanishes, bool) else [YES, UNDECIDED]
    assert box.vanishes(polynomial) in allowed


def test_signs_with_squares_and_unbounded_ranges():
    assert Box([UNIT, UNIT]).sign(-((x - y) ** 2) * (1 + x)) == -1
    everywhere, right, left = (None, None), (fmpq(1, 2), None), (None, fmpq(-1, 3))
    assert Box([everywhere] * 2).sign(x * x + y * y + 1) == 1
    assert Box([everywhere] * 2).sign(x * y + 1) is None
    assert Box([right, left]).sign(6 * x * y + 1) == -1
    assert Box([right, left]).sign(5 * x * y + 1) is None
    assert Box([right, left]).vanishes(7 * x * y + 1) is NO


@pytest.mark.parametrize(
    ("S", "sign"),
    [
        (matrix([2, x], [x, 1 + y]), "definite"),
        (matrix([1, x], [x, x * x]), "semidefinite"),
        (matrix([0, 0], [0, x]), "semidefinite"),
        (matrix([0, x], [x, 0]), "neither"),
        (matrix([1, 2 + x], [2 + x, 1]), "neither"),
        (matrix([1, 2 * x], [2 * x, 1]), "undecided"),
    ],
)
def test_definiteness(S, sign):
    arithmetic = Symbolic({"x": UNIT, "y": UNIT})
    assert arithmetic.definiteness(S).sign == sign
    assert arithmetic.definiteness(Polynomials(-S.numerators, x - 2)).sign == sign


def test_stability_and_contraction():
    arithmetic = Symbolic({"x": UNIT, "y": UNIT})
    assert arithmetic.stable(matrix([-1, 100 * x], [0, -1 - y])) is YES
    assert arithmetic.stable(matrix([0, x], [-1, 0])) is NO
    assert arithmetic.stable(matrix([-1, 2 * x], [1, -1])) is UNDECIDED
    for scale, answer in ((x, True), (2 * x, None), (2 + x, False)):
        assert arithmetic.m_matrix(matrix([0, scale], [1, 0])).contracts() is Answer(answer)


@pytest.mark.parametrize("name", ["p", "lambda", "gamma", "beta", "E", "S", "I", "N", "pi", "max"])
def test_sympy_reads_any_name_as_a_symbol(name):
    (t,), symbol = fmpz_mpoly_ctx.get((name,), "lex").gens(), sp.Symbol(name)
    value = Factored.of(-6 * t * (t - 1) ** 2) / Factored.of(4 * (t * t + 2) * (t - 1))
    expected = 3 * symbol * (1 - symbol) / (2 * (symbol**2 + 2))
    assert value.expression() == 3 * symbol * (1 - symbol) / (symbol**2 + 2) / 2
    assert sp.cancel(sp.sympify(str(value)) - expected) == 0


def test_long_coefficients_and_long_sums_are_factored_and_read_back():
    big = 10**4400
    value = Factored.of((big * x + y + 1) * ((big + 7) * x + y + 3))
    assert len(value.factors) == 2
    assert sp.sympify(str(value)).subs({"x": 1, "y": 0}) == (big + 1) * (big + 10)
    many = (1 + x + y) ** 15 + x * y
    assert sp.sympify(str(Factored.of(many))) == Factored.of(many).expression()

"""Expressions and parameters. Rational functions are held against SymPy."""

import pickle

import numpy as np
import pytest
import sympy
from flint import fmpq

import etdtheory as etd
from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algorithms import weights_of
from etdtheory.problem import Parameter
from etdtheory.problem.rates import read_decay
from etdtheory.problem.values.numbers.expressions import evaluate
from tests.problem.samples import chain, exact, fractions, refusal

VARIABLES = RationalFunction.variables(["p", "q"])
p, q = VARIABLES.values()
RANGE = {"value": 0.5, "min": 0, "max": 1}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 - 1/8", fmpq(7, 8)),
        ("-2^2", -4),
        ("2**-2 * 3", fmpq(3, 4)),
        ("2^3^2", 512),
        ("1/2/4 - .5e-1 - 1.", fmpq(-37, 40)),
        ("(p^2 - q^2)/(q - p)", -p - q),
        ("p/p + 0*q", 1),
    ],
)
def test_expressions(text, value):
    assert evaluate(text, VARIABLES) == value


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "1 2",
            "2p",
            "1 1/2",
            "(1",
            "1)",
            "50%",
            "r",
            "p.real",
            "abs(p)",
            "1/(p - p)",
            "0^-1",
        ),
        *("1e999999999", "p**p**p**99", "__import__('os')", "2^(1/2)", "9^9^9", "(9^999)^999"),
        *("(1+p+q)^100", "p^101", "(" * 100 + "1" + ")" * 100, "-" * 3000 + "1", "1" * 5000),
    ],
)
def test_anything_else_is_refused(text):
    assert "cannot read" in refusal(evaluate, text, VARIABLES)


@pytest.mark.parametrize("seed", range(10))
def test_rational_functions_agree_with_sympy(seed):
    rng = np.random.default_rng(seed)

    def expression(depth):
        if not depth:
            return f"({rng.integers(1, 4)}*{rng.choice(['p', 'q', '1/2'])} + {rng.integers(1, 4)})"
        return f"({expression(depth - 1)} {rng.choice(list('+-*'))} {expression(depth - 1)})"

    text = f"{expression(2)} / {expression(0)}**2 - {expression(1)} / (1 - 2*p)"
    ours = pickle.loads(pickle.dumps(evaluate(text, VARIABLES)))
    theirs = sympy.sympify(text)
    assert sympy.cancel(sympy.sympify(str(ours)) - theirs) == 0
    assert ours.numerator.gcd(ours.denominator) == 1
    point = {"p": sympy.Rational(1, 3), "q": 2}
    assert str(ours.at({"p": fmpq(1, 3), "q": 2})) == str(theirs.subs(point))


def test_values_are_set_within_their_ranges():
    problem = etd.load("kolter", parameters={"p": 0.6})
    assert exact(problem.behavior) == fractions("3/5 2/5 3/5 2/5")
    assert problem.parameters["p"] == Parameter(fmpq(3, 5), fmpq(0), fmpq(1))
    assert problem == etd.load("kolter").replace(p="3/5") == etd.load("kolter", settings={"p": 0.6})
    assert "from 0 to 1" in refusal(problem.replace, p=2)
    assert "Did you mean 'eps'" in refusal(problem.replace, parameters={"epsi": 0})
    assert "Did you mean 'eps'" in refusal(problem.replace, epsi=0)


def test_symbolic_problems_have_generic_support():
    problem = etd.load("kolter", parameters={"p": 1})
    assert problem.uncovered == (("0", "1"), ("1", "1"))
    free = problem.symbolic(["p"])
    x = RationalFunction.variables(["p"])["p"]
    assert free.behavior.exact().tolist() == [x, 1 - x, x, 1 - x]
    assert free.uncovered == () and free.behavior.complement().support.all()
    assert free.features.values.exact().tolist() == [1, fmpq(1051, 1000)]


def test_a_key_or_beta_can_become_a_parameter():
    problem = etd.load("five-state").replace(lambda_="l", parameters={"l": RANGE, "b": RANGE})
    free = problem.symbolic()
    l, b = RationalFunction.variables(free.free).values()
    assert free.lambda_.complement().exact().tolist() == [1 - l] * 5
    assert read_decay(free, "b")[1].exact().tolist() == [0, b, b, b, 0]
    assert exact(weights_of(problem, beta="b/2").decay) == [0, 0.25, 0.25, 0.25, 0]


def test_sympy_expressions():
    x = sympy.Symbol("x", positive=True)
    problem = chain(sympy.Matrix([[x, 1 - x], [0.25 * x, 1 - x / 4]]), parameters={x: RANGE})
    assert exact(problem.behavior) == fractions("1/2 1/2 1/8 7/8")
    assert "sqrt" in refusal(problem.replace, gamma=sympy.sqrt(x))
    assert exact(problem.replace(gamma=sympy.Float(1 / 3)).gamma) == fractions("1/3 1/3")


def test_rows_must_sum_to_one_identically():
    message = refusal(chain, [["p", "p"], [1, 0]], parameters={"p": RANGE})
    assert "state 0" in message and "2*p" in message and "all values" in message
    assert "divides by 0" in refusal(chain, [[1]], R="1/(1 - 2*p)", parameters={"p": RANGE})

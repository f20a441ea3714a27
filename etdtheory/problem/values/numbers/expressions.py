"""Numbers typed as text, such as "1/3" or "1 - p^2". The text is parsed here and never run.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed}
signed  = ("+" | "-") signed | atom [("^" | "**") signed]
atom    = decimal | parameter | "(" sum ")"
"""

import operator
import re
from collections.abc import Mapping
from decimal import Decimal
from math import comb

from flint import fmpq

from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import nearest, shown

Value = fmpq | RationalFunction

FLOAT = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
NAME = r"[^\W\d]\w*"
_DECIMAL = r"(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE](?P<exponent>[-+]?[0-9]+))?"
_TOKEN = re.compile(rf"{_DECIMAL}|{NAME}|\*\*|\S")
_SIGNS = str.maketrans("−–×·⁄÷", "--**//")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def evaluate(text: str, parameters: Mapping[str, Value]) -> Value:
    """An `fmpq`, or a `RationalFunction` if the text depends on a parameter that is one."""
    try:
        if len(text) > limits.EXPRESSION_LENGTH:
            raise ProblemError(f"It is longer than {limits.EXPRESSION_LENGTH:,} characters.")
        parser = _Parser(text, parameters)
        value = parser.sum(0)
        parser.expect("")
        return value
    except ZeroDivisionError:
        raise ProblemError(f"cannot read {shown(text)}. It divides by 0.") from None
    except ProblemError as error:
        raise ProblemError(f"cannot read {shown(text)}. {error}") from None


def literal(text: str) -> float | str:
    """What the text would be if it stood in a problem file: a float, or else an expression."""
    return float_or_text(text) if FLOAT.fullmatch(text) else text


def float_or_text(literal: str) -> float | str:
    """A literal that no float prints as, such as 0.99999999999999999999, stays exact as text."""
    value = float(literal)
    if (len(literal) < 16 and 1e-300 < abs(value) < 1e308) or repr(value) == literal:
        return value
    mantissa = literal.lower().partition("e")[0]
    digits = sum(map(str.isdigit, mantissa.lstrip("+-0._")))
    in_range = digits < 800 and 0 < abs(value) < 1e308
    if not digits or (in_range and Decimal(f"{value:.{digits - 1}e}") == Decimal(literal)):
        return value
    return literal.replace("_", "")


def tokens_of(text: str) -> list[str]:
    """The numbers, names and signs in the text."""
    return [match[0] for match in _TOKEN.finditer(text.translate(_SIGNS))]


class _Parser:
    def __init__(self, text: str, parameters: Mapping[str, Value]) -> None:
        self.tokens = ["", *reversed(tokens_of(text))]
        self.parameters = parameters

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise self.stuck()

    def stuck(self) -> ProblemError:
        token = self.tokens[-1]
        if token == ",":
            return ProblemError("Write decimals with a point, and no commas.")
        found = f"{shown(token)} is out of place" if token else "It ends too early"
        return ProblemError(f"{found}: use numbers, parameters, + - * / ^ and brackets.")

    def sum(self, depth: int) -> Value:
        value = self.product(depth)
        while sign := self.take("+", "-"):
            value = _combine(sign, value, self.product(depth))
        return value

    def product(self, depth: int) -> Value:
        value = self.signed(depth)
        while sign := self.take("*", "/"):
            value = _combine(sign, value, self.signed(depth))
        return value

    def signed(self, depth: int) -> Value:
        if depth > limits.NESTING:
            raise ProblemError(f"It is nested more than {limits.NESTING} deep.")
        if sign := self.take("+", "-"):
            value = self.signed(depth + 1)
            return -value if sign == "-" else value
        value = self.atom(depth)
        return _power(value, self.signed(depth + 1)) if self.take("^", "**") else value

    def atom(self, depth: int) -> Value:
        if self.take("("):
            value = self.sum(depth + 1)
            self.expect(")")
            return value
        token = self.tokens[-1]
        if match := re.fullmatch(_DECIMAL, token):
            if abs(float(match["exponent"] or 0)) > limits.EXPONENT:
                raise ProblemError(f"Exponents go up to {limits.EXPONENT:,}.")
            return _checked(fmpq(*Decimal(self.tokens.pop()).as_integer_ratio()))
        if token in self.parameters:
            return self.parameters[self.tokens.pop()]
        if re.fullmatch(NAME, token):
            hint = nearest(token, self.parameters) if self.parameters else "None is declared."
            raise ProblemError(f"{shown(token)} is neither a number nor a parameter. {hint}")
        raise self.stuck()


def _combine(sign: str, left: Value, right: Value) -> Value:
    if isinstance(left, RationalFunction) and isinstance(right, RationalFunction):
        _limit(terms=left.terms * right.terms // 10)
    return _checked(_OPERATIONS[sign](left, right))


def _power(base: Value, exponent: Value) -> Value:
    if not isinstance(exponent, fmpq) or exponent.q != 1 or abs(exponent) > limits.EXPONENT:
        raise ProblemError(f"A power must be a whole number of size up to {limits.EXPONENT:,}.")
    times = abs(int(exponent.p))
    _limit(bits=(base.height_bits() - 1) * times)
    if isinstance(base, RationalFunction):
        _limit(degree=base.degree * times)
        variables = len(base.names)
        monomials = comb(base.degree * times + variables, variables)
        _limit(terms=min(monomials, comb(base.terms + times - 1, times)))
    power = base**times
    return _checked(power if exponent >= 0 else 1 / power)


def _checked(value: Value) -> Value:
    _limit(bits=value.height_bits())
    if isinstance(value, RationalFunction):
        _limit(degree=value.degree, terms=value.terms)
        return value.simplified()
    return value


def _limit(bits: int = 0, degree: int = 0, terms: int = 0) -> None:
    if bits > limits.BITS:
        raise ProblemError(f"It needs integers of more than {limits.BITS * 3 // 10:,} digits.")
    if degree > limits.DEGREE or terms > limits.TERMS:
        raise ProblemError(f"The limits are degree {limits.DEGREE} and {limits.TERMS:,} terms.")

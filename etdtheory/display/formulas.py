"""Closed forms and algebraic numbers as people read them, in text and in LaTeX."""

from collections.abc import Iterable
from itertools import count

from flint import fmpq, fmpz_mpoly

from etdtheory.algebra.symbols.factored import Factored, named, surd, terms
from etdtheory.algebra.symbols.real_roots import Algebraic
from etdtheory.display.document import Math
from etdtheory.formatting import DIGITS, decimal
from etdtheory.theory.parametric.family import RATES

LONGEST = 1200
"""A formula with more characters is described, and left to --json."""
ONE_LINE = 160
"""A longer one is typeset so that it can break between lines."""
_SHORT_NUMBER = 24
_GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "lambda"),
    *("mu", "nu", "xi", "pi", "rho", "sigma", "tau", "phi", "chi", "psi", "omega"),
}


def symbol(name: str) -> Math:
    """A parameter's name, which has only ASCII letters, digits and underscores."""
    word = name.replace("_", r"\_")
    latex = f"\\{name}" if name in _GREEK else word if len(word) == 1 else rf"\mathit{{{word}}}"
    return Math(RATES.get(name, name), latex)


def polynomial(value: fmpz_mpoly) -> Math:
    text = latex = ""
    for coefficient, powers in terms(value):
        sign = (" - " if coefficient < 0 else " + ") if text else "-" * (coefficient < 0)
        words = [_raised(symbol(name), power) for name, power in powers]
        term = _product(_with_number(abs(coefficient), words))
        text, latex = text + sign + term.text, f"{latex}{sign}{term.latex}"
    return Math(text or "0", latex or "0")


def formula(value: Factored, breakable: bool = False) -> Math:
    """A quotient of products or, if that is too long to read, a few words on its size."""
    if sum(len(factor) for factor, _ in value.factors) > LONGEST / 4:
        return _described(value)
    above = [(factor, power) for factor, power in value.factors if power > 0]
    below = [(factor, -power) for factor, power in value.factors if power < 0]
    sign = "-" * (value.constant < 0)
    tops = _with_number(abs(value.constant.p), [_factor(*pair) for pair in above])
    bottoms = _with_number(value.constant.q, [_factor(*pair) for pair in below])
    top, bottom = _product(tops), _product(bottoms)
    if bottom.text == "1":
        top = top if sign else _bare(tops)
        written = Math(sign + top.text, f"{sign}{top.latex}")
    else:
        under = bottom if len(bottoms) == 1 else _bracketed(bottom)
        text = f"{sign}{top.text}/{under.text}"
        if breakable and len(text) > ONE_LINE / 2:
            written = Math(text, rf"{sign}{top.latex} \mathbin{{/}} {under.latex}")
        else:
            written = Math(text, rf"{sign}\frac{{{_bare(tops).latex}}}{{{_bare(bottoms).latex}}}")
    return written if len(written.text) <= LONGEST else _described(value)


def is_zero(value: fmpz_mpoly) -> Math:
    """The equation, or a few words on it if it is long."""
    if len(value) > ONE_LINE or len((written := polynomial(value)).text) > 2 * ONE_LINE:
        return Math(f"a polynomial of degree {value.total_degree()} is 0")
    return Math(f"{written.text} = 0", f"{written.latex} = 0")


def minimal_equation(point: Algebraic, name: str) -> Math:
    return is_zero(named(point.polynomial, name))


def exactly(point: Algebraic) -> Math | None:
    """Such as 4/9, 1/√2 or (1 + √5)/2, if the number is that simple."""
    if point.rational is not None:
        written = formula(Factored(point.rational))
        return written if len(written.text) <= _SHORT_NUMBER else None
    if (parts := surd(point)) is None:
        return None
    a, b, d = parts
    root, sign = Math(f"√{d}", rf"\sqrt{{{d}}}"), "-" * (b < 0)
    if a == 0 and (b * d).q == 1 and b.q != 1:
        return Math(f"{b * d}/{root.text}", rf"{sign}\frac{{{abs(b * d)}}}{{{root.latex}}}")
    below = a.q.lcm(b.q)
    start = f"{a * below} {sign or '+'} " if a else sign
    start += "" if abs(b * below) == 1 else str(abs(b * below))
    written = Math(start + root.text, f"{start}{root.latex}")
    if below != 1:
        top = f"({written.text})" if a else written.text
        written = Math(f"{top}/{below}", rf"\frac{{{written.latex}}}{{{below}}}")
    return written if len(written.text) <= _SHORT_NUMBER else None


def roughly(point: Algebraic, digits: int = DIGITS) -> str:
    return decimal(point.narrowed(4 * digits + 20).low, digits)


def digits_to_tell(points: Iterable[Algebraic]) -> int:
    """How many significant digits make different numbers look different."""
    distinct: list[Algebraic] = []
    for point in points:
        distinct += [] if any(map(point.equals, distinct)) else [point]
    enough = (
        k for k in count(DIGITS, 3) if len({roughly(x, k) for x in distinct}) == len(distinct)
    )
    return next(enough)


def bounds(low: fmpq | None, high: fmpq | None) -> str:
    """A parameter's range."""
    return ("(-∞" if low is None else f"[{low}") + ", " + ("∞)" if high is None else f"{high}]")


def _described(value: Factored) -> Math:
    above = sum(factor.total_degree() * power for factor, power in value.factors if power > 0)
    below = -sum(factor.total_degree() * power for factor, power in value.factors if power < 0)
    return Math(f"too long to show: degree {above} over degree {below}")


def _raised(base: Math, power: int) -> Math:
    return base if power == 1 else Math(f"{base.text}^{power}", f"{base.latex}^{{{power}}}")


def _bracketed(inner: Math) -> Math:
    return Math(f"({inner.text})", f"({inner.latex})")


def _factor(value: fmpz_mpoly, power: int) -> Math:
    written = polynomial(value)
    return _raised(written if len(value) == 1 else _bracketed(written), power)


def _with_number(number: object, words: list[Math]) -> list[Math]:
    return words if words and number == 1 else [Math(str(number), str(number)), *words]


def _product(words: list[Math]) -> Math:
    return Math("·".join(w.text for w in words), r"\,".join(w.latex or "" for w in words))


def _bare(words: list[Math]) -> Math:
    """The product, without the brackets of a lone sum."""
    whole = _product(words)
    if len(words) == 1 and whole.text.endswith(")"):
        return Math(whole.text[1:-1], (whole.latex or "")[1:-1])
    return whole

"""Numbers, counts and lists as people read them, for reports and for messages in every package.

Thresholds are rounded to their safe side, and never to the nearest.
"""

from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from math import floor, isfinite, log10
from typing import Any

import numpy as np

DIGITS = 6
MISSING = "none"
_SHORT = 10**5


def is_short(value: Any) -> bool:
    """Whether this is a fraction or an integer that is easier to read than its decimals."""
    if not hasattr(value, "denominator"):
        return False
    top, bottom = abs(value.numerator), value.denominator
    return bool((top < _SHORT and bottom < _SHORT) or (bottom == 1 and top < _SHORT**2))


def decimal(value: Any, digits: int = DIGITS) -> str:
    """Any real number, to so many significant digits."""
    if value is None:
        return MISSING
    if hasattr(value, "denominator"):  # It may lie outside the range of floats.
        top, bottom = Decimal(int(value.numerator)), Decimal(int(value.denominator))
        return _write(Context(prec=digits).divide(top, bottom).normalize(), digits)
    if not isfinite(value):
        return "undefined" if value != value else "∞" if value > 0 else "-∞"
    return _write(Decimal(f"{value:.{digits}g}").normalize(), digits)


def number(value: Any, digits: int = DIGITS) -> str:
    """A short fraction as a fraction, and anything else as a decimal. None is "none"."""
    return str(value) if is_short(value) else decimal(value, digits)


def exact_text(value: Any) -> str:
    """A fraction with nothing lost: as a decimal if that is exact, and otherwise as it is."""
    text = decimal(value, 20)
    return text if Fraction(text) == Fraction(str(value)) else str(value)


def power_of_ten(exponent: float) -> str:
    """10 to this power, to two digits, also where no float holds it: "3200" or "1e624"."""
    return decimal(significant(10.0**exponent, 2)) if abs(exponent) < 20 else f"1e{round(exponent)}"


def significant(value: float, digits: int) -> float:
    """Round a setting that we choose, so that a user can type it again."""
    return float(f"{value:.{digits}g}")


def rounded_up(value: float | None, digits: int = DIGITS) -> str:
    """For a threshold or an error bound: what is shown is at least the value."""
    return _directed(value, digits, ROUND_CEILING)


def rounded_down(value: float | None, digits: int = DIGITS) -> str:
    """For c: what is shown is at most the value."""
    return _directed(value, digits, ROUND_FLOOR)


def numbers(values: Iterable[Any], digits: int = DIGITS) -> list[str]:
    """Fractions if all are short, and otherwise decimals, so that they can be compared."""
    values = list(values)
    write = number if all(map(is_short, values)) else decimal
    return [write(value, digits) for value in values]


def vector(values: Any, digits: int = DIGITS, most: int = 8) -> str:
    """ "(1/2, 19/2)", cut short past `most` entries. One entry stands without brackets."""
    if values is None:
        return MISSING
    values = np.ravel(values)
    if len(values) > most:
        shown = numbers(values[: most // 2], digits)
        return f"({', '.join(shown)}, … {len(values) - len(shown):,} more)"
    shown = numbers(values, digits)
    return shown[0] if len(shown) == 1 else f"({', '.join(shown)})"


def estimate(mean: float | None, error: float | None) -> str:
    """ "1.234 ± 0.056": the error to two digits, and the mean to the same place."""
    if mean is None or error is None or not isfinite(mean):
        return decimal(mean)
    if error == 0 or not isfinite(error):
        return f"{decimal(mean)} ± {decimal(error)}"
    place = floor(log10(error)) - 1
    if -7 <= place <= 0 and abs(mean) < 10**DIGITS:
        return f"{mean:z.{-place}f} ± {error:.{-place}f}"
    digits = floor(log10(max(abs(mean), error))) - place + 1
    return f"{decimal(mean, min(digits, 12))} ± {decimal(error, 2)}"


def valued(letter: str, given: Any) -> str:
    """β or λ as it was given: "β = 1/3", or "a β for each state"."""
    if isinstance(given, list | dict):
        return f"a {letter} for each state"
    return f"{letter} = {repr(given).removesuffix('.0') if isinstance(given, float) else given}"


def percent(share: float | None, digits: int = 3) -> str:
    return MISSING if share is None else f"{decimal(100 * share, digits)}%"


def share(value: float) -> str:
    """A share of the scale, as a percentage with two significant digits."""
    if value < 1e-6:
        return "0%"
    if not value < 1e4:
        return "over a million percent"
    return f"{100 * value:,.{max(1 - floor(log10(100 * value)), 0)}f}%"


def whole(amount: int) -> str:
    """ "1,000", or "1.2e41" where the digits are too many to take in."""
    return f"{amount:,}" if abs(amount) < 10**15 else decimal(amount, 3)


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """ "1 state", "1,000 states"."""
    return f"{whole(amount)} {noun if amount == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """Names for a sentence, cut short if there are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def shortened(rows: Sequence[Any], most: int) -> tuple[Sequence[Any], int]:
    """The rows to show, and how many are left out."""
    return (rows, 0) if len(rows) <= most else (rows[: most - 1], len(rows) - most + 1)


def _directed(value: float | None, digits: int, rounding: str) -> str:
    if value is None or not isfinite(value):
        return decimal(value)
    exact = Decimal(float(value))
    shown = Context(prec=digits, rounding=rounding).plus(exact)
    return _write(shown.normalize() if shown == exact else shown, digits)


def _write(value: Decimal, digits: int) -> str:
    if value == 0:
        return "0"
    if -5 < value.adjusted() < max(digits, DIGITS):
        return f"{value:f}"
    return f"{value:e}".replace("e+", "e")

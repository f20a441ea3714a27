"""Checks on the numbers that users give as arguments and options. Each error names its own."""

from math import isfinite, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.numbers.typed import read_exact, read_number, read_value


def real(name: str, value: Any) -> float:
    """A number as a float. Text, such as "1e-3" or "1/8", is read as it is in a problem file.

    What is neither text nor a number is NaN, which the callers refuse in their own words.
    """
    if isinstance(value, str):
        decimal = read_value(name, value)  # A setting may be larger than a problem's numbers.
        return decimal if isinstance(decimal, float) else read_number(name, value)
    try:
        return nan if isinstance(value, bool) or np.ndim(value) else float(value)
    except (TypeError, ValueError, ArithmeticError):
        return nan


def positive(name: str, value: Any, or_zero: bool = False) -> float:
    number = real(name, value)
    if not (number > 0 or (or_zero and number == 0)):
        raise unexpected(
            name, value, "a number that is 0 or more" if or_zero else "a number above 0"
        )
    if number and not 1e-150 <= number <= 1e150:  # Their squares must be floats too.
        raise unexpected(name, value, "a number from 1e-150 to 1e150")
    return number


def whole(name: str, value: Any, least: int, most: int = 10**15) -> int:
    """Also takes 1e6."""
    number: Any = int(value) if isinstance(value, int | np.integer) else value
    if not isinstance(number, int):
        number = read_exact(name, value) if isinstance(value, str) else real(name, value)
    if isinstance(value, bool) or not (least <= number <= most and number == int(number)):
        shown_most = f"{most:,}" if most < 10**12 else f"{most:.0e}".replace("+", "")
        raise unexpected(name, value, f"a whole number from {least:,} to {shown_most}")
    return int(number)


def finite_array(name: str, value: Any, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    """A read-only copy, which has one of these shapes."""
    wanted = " or ".join(
        "one number" if not shape else f"{' × '.join(map(str, shape))} numbers" for shape in shapes
    )
    try:
        array = np.asarray(value.tolist() if np.ma.is_masked(value) else value)
        if array.dtype.kind not in "iuf":
            array = np.reshape([real(name, item) for item in array.ravel().tolist()], array.shape)
        array = np.array(array, dtype=np.float64)
    except ProblemError:
        raise
    except (TypeError, ValueError):
        raise unexpected(name, value, wanted) from None
    fitting = [shape for shape in shapes if shape in (array.shape, (*array.shape, 1))]
    if array.shape in shapes:
        fitting = [array.shape]
    elif array.shape[-1:] == (1,) and array.shape[:-1] in shapes:  # A column, as SymPy has them.
        fitting = [array.shape[:-1]]
    if not fitting or not isfinite(np.abs(array).max(initial=0)):
        raise unexpected(name, value, f"{wanted}, all finite")
    array = array.reshape(fitting[0])
    array.flags.writeable = False
    return array

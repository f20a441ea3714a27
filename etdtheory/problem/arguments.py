"""Numbers, lists and flags that users give as arguments and options. Each error names its own."""

import re
from math import isfinite, nan
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.numbers.expressions import FLOAT, literal

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_flag(where: str, value: object) -> bool:
    """True or false, also as yes or no and as 1 or 0."""
    flag = _FLAGS.get(str(value).strip().lower().removesuffix(".0"))
    if flag is None:
        raise unexpected(where, value, "true or false")
    return flag


def read_exact(where: str, value: object) -> fmpq:
    """A number, or text such as `0.1`, `1e-3` or `1/3`, as a fraction. Errors name `where`."""
    return Scope().number(where, value)


def read_number(where: str, text: object) -> float:
    """The float nearest to `read_exact`."""
    value = read_exact(where, text)
    return int(value.p) / int(value.q)


def read_list(where: str, text: str) -> NDArray[np.float64]:
    """Numbers such as `[1, 2/3]`, `1,2/3` or, as NumPy prints them, `[1. 0.5]`."""
    value = read_value(where, text)
    items = value if isinstance(value, list) else [value]
    if not items or any(isinstance(item, list) for item in items):
        raise unexpected(where, text, "one list of numbers, such as [1, 2/3]")
    return np.array([read_number(f"{where}, entry {k}", x) for k, x in enumerate(items, 1)])


def read_value(where: str, text: str) -> Any:
    """A key's value for `Problem.replace`: a number, an expression, a word, or lists of them."""
    stack: list[list[Any]] = [[]]
    pieces = re.split(r"([][,])", text)
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if piece == "[" and len(stack) <= limits.NESTING:
            stack[-1].append([])
            stack.append(stack[-1][-1])
        elif piece == "]" and len(stack) > 1:
            stack.pop()
        elif piece in ("[", "]"):
            raise unexpected(where, text, f"matching brackets, at most {limits.NESTING} deep")
        elif piece != "," and piece.strip():
            stack[-1].extend(_items(piece, alone="," not in (before, after) and len(stack) > 1))
        elif piece != "," and before != "]" and after == ",":
            raise ProblemError(f"{where}: an entry is missing in {shown(text)}.")
    if len(stack) > 1 or not stack[0]:
        raise unexpected(where, text, "a value, with matching brackets")
    return stack[0][0] if len(stack[0]) == 1 else stack[0]


def _items(piece: str, alone: bool) -> list[Any]:
    words = piece.split()
    spaced = alone and all(FLOAT.fullmatch(part) for word in words for part in word.split("/"))
    return [literal(word) for word in (words if spaced else [piece.strip().strip("\"'")])]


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


def positive(name: str, value: object, or_zero: bool = False, most: float = 1e150) -> float:
    number = real(name, value)
    if not (number > 0 or (or_zero and number == 0)):
        raise unexpected(name, value, f"a number {'that is 0 or more' if or_zero else 'above 0'}")
    if number and not 1e-150 <= number <= most:  # Most numbers must have floats for squares.
        raise unexpected(name, value, f"a number from 1e-150 to {most:.0e}".replace("+", ""))
    return number


def whole(name: str, value: object, least: int, most: int = 10**15) -> int:
    """Also takes 1e6."""
    number: Any = int(value) if isinstance(value, int | np.integer) else value
    if not isinstance(number, int):
        number = read_exact(name, value) if isinstance(value, str) else real(name, value)
    if isinstance(value, bool) or not (least <= number <= most and number == int(number)):
        shown_most = f"{most:,}" if most < 10**12 else f"{most:.0e}".replace("+", "")
        raise unexpected(name, value, f"a whole number from {least:,} to {shown_most}")
    return int(number)


def read_seed(seed: object) -> int:
    return whole("seed", seed, 0, 2**128)


def float_array(name: str, value: Any) -> NDArray[np.float64]:
    """Of any shape and not copied. It may hold inf and NaN, as a diverged run does."""
    try:
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise unexpected(name, value, "an array of numbers") from None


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
    # A column, as SymPy has them, counts as a vector, and a number as a vector of one.
    readings = [array.shape, *[array.shape[:-1]] * (array.shape[-1:] == (1,)), (*array.shape, 1)]
    fitting = [shape for shape in readings if shape in shapes]
    if not fitting or not isfinite(np.abs(array).max(initial=0)):
        raise unexpected(name, value, f"{wanted}, all finite")
    array = array.reshape(fitting[0])
    array.flags.writeable = False
    return array

"""Numbers and lists as they are typed, in a file or an option."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.cells import Scope

FLOAT = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_flag(where: str, value: Any) -> bool:
    """True or false, also as yes or no and as 1 or 0."""
    flag = _FLAGS.get(str(value).strip().lower().removesuffix(".0"))
    if flag is None:
        raise unexpected(where, value, "true or false")
    return flag


def read_exact(where: str, value: Any) -> fmpq:
    """A number, or text such as `0.1`, `1e-3` or `1/3`, as a fraction. Errors name `where`."""
    return Scope().number(where, value)


def read_number(where: str, text: Any) -> float:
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


def literal(text: str) -> float | str:
    """What the text would be if it stood in a problem file: a float, or else an expression."""
    return float_or_text(text) if FLOAT.fullmatch(text) else text


def float_or_text(literal: str) -> float | str:
    """A literal that no float prints as, such as 0.99999999999999999999, stays exact as text."""
    value = float(literal)
    if (len(literal) < 16 and 1e-300 < abs(value) < 1e300) or repr(value) == literal:
        return value
    mantissa = literal.lower().partition("e")[0]
    digits = sum(map(str.isdigit, mantissa.lstrip("+-0._")))
    if not digits:
        return value
    if (
        digits < 800
        and 0 < abs(value) < 1e300
        and Decimal(f"{value:.{digits - 1}e}") == Decimal(literal)
    ):
        return value
    return literal.replace("_", "")

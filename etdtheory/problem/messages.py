"""Pieces of error messages. Users' text is quoted, shortened and free of control characters."""

import reprlib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import partial
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np
from flint import fmpq

from etdtheory.algebra.makers import shortest_decimal
from etdtheory.errors import ProblemError


def shown(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge integer"
    if isinstance(value, fmpq) and value.height_bits() < 1000:
        near = int(value.p) / int(value.q)
        if shortest_decimal(near) == value:
            return repr(near).removesuffix(".0")
        return str(value) if value.height_bits() < 150 else f"about {near!r}"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 60
    brief.maxlevel = 2
    try:
        return brief.repr(value)
    except ValueError:  # It holds an integer too long for Python to print.
        return f"a {type(value).__name__}"


def unexpected(where: str, got: object, expected: str) -> ProblemError:
    return ProblemError(f"{where}: got {shown(got)}, expected {expected}.")


# Offered, but never taken for the key.
_SYNONYMS = {
    "gamma": ("γ", "discount", "discount_factor"),
    "lambda": ("λ",),
    "target": ("π", "pi", "policy"),
    "behavior": ("μ", "mu"),
    "features": ("φ", "phi"),
    "r": ("reward", "rewards"),
    "terminal": ("absorbing", "goal", "goals", "terminals", "terminal_states"),
}


composed = partial(normalize, "NFC")
"""The form in which names are compared. An é may be one character, or an e and an accent."""


def encoded_apart(name: str, other: str) -> str:
    """A sentence to add, if two names look the same and are not the same characters."""
    if name == other or composed(name) != composed(other):
        return ""
    return f" Only their Unicode encodings differ: {name[:60]!a} and {other[:60]!a}."


def nearest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or lists a few."""
    names = list(islice(known, 2000))
    folded = {composed(each).casefold(): each for each in names}
    if isinstance(name, str):
        typed = composed(name[:80]).casefold()
        meant = [key for key in folded if typed in _SYNONYMS.get(key, ())]
        if close := meant or get_close_matches(typed, folded, n=1):
            return f"Did you mean {shown(folded[close[0]])}?{encoded_apart(name, folded[close[0]])}"
    return f"Expected one of {', '.join(map(shown, names[:24]))}{', …' * (len(names) > 24)}."


_SPELLINGS = {"behaviour": "behavior", "behaviour_chain": "behavior_chain", "lambda_": "lambda"}


def plain_spelling(key: object) -> str:
    """In lower case, with _ between words."""
    return "_".join(key.casefold().replace("-", " ").split()) if isinstance(key, str) else ""


def spelt(
    where: str, keys: Iterable[Any], known: Iterable[str], others: Mapping[str, str] = _SPELLINGS
) -> list[str]:
    """The known keys that these stand for, in any letter case or in one of the other spellings."""
    by_folded = {key.casefold(): key for key in known}
    found: dict[str, Any] = {}
    for key in keys:
        folded = plain_spelling(key)
        proper = by_folded.get(others.get(folded, folded))
        if proper is None:
            hint = nearest(key, by_folded.values())
            raise ProblemError(f"{where}: unknown key {shown(key)}. {hint}")
        if proper in found:
            raise ProblemError(
                f"{where}: {shown(found[proper])} and {shown(key)} are the same key. Keep one."
            )
        found[proper] = key
    return list(found)


def with_known_keys(where: str, table: object, known: Iterable[str]) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise unexpected(where, table, "a table of keys and values")
    return dict(zip(spelt(where, table, known), table.values(), strict=True))

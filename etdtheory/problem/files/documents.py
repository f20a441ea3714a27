"""The data in TOML or JSON text, with a likely cure where the text is not valid."""

import json
import re
import tomllib
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown
from etdtheory.problem.values.numbers.typed import float_or_text

# Python's TOML reader needs memory in the square of such a key's length.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+'"""
_LONG_DOTTED_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{limits.NESTING}}}")


def parse(text: str, kind: str) -> Any:
    """The data in TOML or JSON text."""
    try:
        if kind == ".toml":
            if _LONG_DOTTED_KEY.search(text):
                raise RecursionError
            return tomllib.loads(text, parse_float=float_or_text)
        return json.loads(text, parse_float=float_or_text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ProblemError(
            f"lists and tables are nested more than {limits.NESTING} deep."
        ) from None
    except ProblemError:
        raise
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise ProblemError(f"not valid {kind[1:].upper()}: {error}.{_fault(text, error)}") from None
    except ValueError:
        raise ProblemError(f"a number may have {limits.BITS * 3 // 10:,} digits at most.") from None


def _fault(text: str, error: ValueError) -> str:
    """The text at which a parser stopped, with invisible characters shown, and the likely cure."""
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    if not place or not text.strip():
        return ""
    line, column = text.split("\n", int(place[1]))[int(place[1]) - 1], int(place[2]) - 1
    cure = ""
    if re.match(r"\.\d|,\d", line[column:]):
        cure = " Write decimals with a digit on each side of a point, as in 0.5."
    elif re.match(r"\s*(?:[-/*+^(“”‘’]|[A-Za-z])", line[column:]):
        cure = ' Names and fractions go in straight quotes, as in "1/3".'
    return f" It reads {shown(line[max(column - 20, 0) : column + 20])}.{cure}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ProblemError(f"the key {shown(key)} appears twice in one table. Keep one.")
            seen.add(key)
    return table

"""The numbers of a problem that depend on symbols, for those who study it as a function of them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.problem.model import Problem
from etdtheory.problem.values.draft import CHAINS, POLICIES, private_copy
from etdtheory.problem.values.forms.records import as_columns
from etdtheory.problem.values.numbers.expressions import evaluate, tokens_of
from etdtheory.problem.values.parameters import scope_of
from etdtheory.problem.values.per_state import is_word
from etdtheory.problem.values.sheet import Sheet

# Each key that holds numbers, with the word that may stand in their place.
_NUMERIC = {
    **dict.fromkeys(("P", "R", *CHAINS), ""),
    **dict.fromkeys((*POLICIES, "start"), "uniform"),
    **dict.fromkeys(("gamma", "lambda", "beta", "interest"), ""),
    "features": "tabular",
    "theta0": "",
}
_RECORD_FIELDS = ("p", "reward", "reward_sd")

Change = Callable[[str, RationalFunction], Any]
"""Takes a number's key, or its field in a record, and the number. Gives what takes its place."""


def rewritten(
    problem: Problem, beta: Any, symbols: tuple[str, ...], change: Change
) -> tuple[dict[str, Any], Any]:
    """Keys for `Problem.replace`, and β, with `change` applied to the numbers that vary.

    It is called once for each key and distinct expression in the symbols.
    """
    scope = {**scope_of(problem.parameters).values, **RationalFunction.variables(symbols)}

    @cache
    def changed(key: str, text: str) -> Any:
        if set(symbols).isdisjoint(tokens_of(text)):
            return text
        value = evaluate(text, scope)
        varies = isinstance(value, RationalFunction) and value.degree > 0
        return change(key, value) if varies else str(value)

    def walk(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [walk(key, item) for item in value]
        if isinstance(value, Mapping):
            return {name: walk(key, item) for name, item in value.items()}
        if isinstance(value, Sheet):
            return replace(value, rows=walk(key, value.rows))
        return changed(key, str(value)) if isinstance(value, str | RationalFunction) else value

    draft = problem.draft | {"beta": private_copy("beta", beta)}
    if isinstance(draft.get("start"), str):  # It names a state.
        del draft["start"]
    keys = {
        key: walk(key, draft[key])
        for key, word in _NUMERIC.items()
        if draft.get(key) is not None and not is_word(draft[key], word)
    }
    if "transitions" in draft:
        columns = as_columns(draft["transitions"])
        numbers = {key: walk(key, columns[key]) for key in _RECORD_FIELDS if key in columns}
        keys["transitions"] = columns | numbers
    return keys, keys.pop("beta", None)

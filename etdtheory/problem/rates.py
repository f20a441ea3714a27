"""Numbers in a problem's terms: those given beside it, such as β, and those that hold symbols."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.model import Problem
from etdtheory.problem.values.draft import CHAINS, POLICIES, private_copy
from etdtheory.problem.values.forms.records import as_columns
from etdtheory.problem.values.names import Axis, key_text, numbered
from etdtheory.problem.values.numbers.cells import Scope, Where, read_cells
from etdtheory.problem.values.numbers.expressions import evaluate, tokens_of
from etdtheory.problem.values.parameters import scope_of
from etdtheory.problem.values.per_state import is_word, read_rate, resolved
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import shape_of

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


def require_problem(problem: object) -> None:
    """Refuse anything else, and say how to get the problem from what was given."""
    if isinstance(problem, Problem):
        return
    advice = "such as etd.load('five-state') gives"
    if isinstance(problem, str | os.PathLike):
        advice = f"which etd.load({shown(os.fspath(problem))}) makes from a name or a file"
    elif isinstance(problem, Mapping):
        advice = "which etd.Problem.from_keys makes from a table of keys"
    elif isinstance(getattr(problem, "problem", None), Problem):
        advice = f"which this {type(problem).__name__} has as its attribute `problem`"
    raise unexpected("problem", problem, f"a Problem, {advice}")


def read_numbers(problem: Problem, cells: list[Any], where: Where) -> Numbers:
    """Numbers, or expressions in the problem's parameters, each read on its own."""
    scope = scope_of(problem.parameters, problem.free)
    return read_cells(cells, where, scope).numbers(np.arange(len(cells) + 1))[0]


def read_decay(problem: Problem, beta: object) -> tuple[Any, Numbers]:
    """β as data that holds no function, and its value in each of the problem's states.

    `beta` is one number or expression, which applies where γ > 0, or one for each state.
    """
    scope = scope_of(problem.parameters, problem.free)
    own, N = problem.dynamics.states, problem.n_states
    beta = private_copy("beta", beta)
    ours = shape_of(beta)[:1] == (N,) and len(own) != N
    beta = resolved("beta", beta, Axis("state", problem.states) if ours else own)
    shape = shape_of(beta)
    if shape and problem.kept is not None and (shape[0] == len(own) or shape[0] != N):
        decay = read_rate("beta", beta, own, scope)[problem.kept]
        decay = Numbers.concatenate([decay, Numbers.constant(0, N - len(decay))])
    else:
        decay = read_rate("beta", beta, Axis("state", problem.states), scope)
        if shape and problem.end is not None:  # No trace outlives its episode.
            decay = Numbers.concatenate([decay[: problem.end], Numbers.constant(0, 1)])
    if not shape and not (discounted := problem.gamma.support).all():
        decay = Numbers.concatenate([Numbers.of([0]), decay[0]])[discounted.astype(np.int8)]
    return beta, decay


def plain_rate(rate: object) -> Any:
    """β or λ as JSON data with the same exact value. Text stays only where no float says it."""
    if isinstance(rate, np.ndarray | np.generic):
        rate = _widened(rate).tolist()
    if isinstance(rate, list | tuple):
        return [plain_rate(item) for item in rate]
    if isinstance(rate, dict):
        return {key_text(name): plain_rate(item) for name, item in rate.items()}
    if isinstance(rate, int | float | None):
        return rate
    with suppress(ValueError):
        if str(rate) in (repr(float(str(rate))), "0", "1"):
            return float(str(rate))
    return str(rate)


def plain_lambda(problem: Problem, lambda_: object) -> Any:
    """A λ in place of the problem's, as JSON data. It may have any form that `replace` takes."""
    if callable(lambda_) or hasattr(lambda_, "iloc"):  # These need the names of the states.
        require_problem(problem)
        return plain_rate(problem.replace(lambda_=lambda_).draft["lambda"])
    return plain_rate(private_copy("lambda", lambda_))


def _widened(rates: Any) -> Any:
    """Narrow floats as the doubles that they are read as: a float32 of 0.3 stands for 0.3."""
    if rates.dtype in (np.float16, np.float32) and rates.size:
        with suppress(ProblemError):  # Where the rate is used, the error names its key.
            read = read_rate("rate", rates.ravel(), numbered("state", rates.size), Scope())
            return read.floats.reshape(rates.shape)
    return rates


def rewritten(
    problem: Problem, beta: object, symbols: tuple[str, ...], change: Change
) -> tuple[dict[str, Any], Any]:
    """Keys for `Problem.replace`, and β, with `change` applied to the numbers that vary.

    It is called once for each key and distinct expression in the symbols.
    """
    scope = scope_of(problem.parameters, symbols).names

    @cache
    def changed(key: str, text: str) -> Any:
        if set(symbols).isdisjoint(tokens_of(text)):
            return text
        value = evaluate(text, scope)
        if isinstance(value, RationalFunction) and value.degree > 0:
            return change(key, value)
        return str(value)

    def walk(key: str, value: object) -> Any:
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

"""The order of the indices of `P` and `R`, and the marks for an unavailable action."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import Draft, Vectors, private_copy
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.names import Axis, numbered, read_axis
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import is_stack, shape_of

ORDERS = {
    "state-first": "[state][action][next state]",
    "action-first": "[action][state][next state]",
    "action-last": "[state][next state][action]",
}


def layout_of(draft: Draft) -> str:
    layout = draft.get("layout", "state-first")
    if not isinstance(layout, str) or layout.lower() not in ORDERS:
        raise unexpected("layout", layout, '"state-first", "action-first" or "action-last"')
    return layout.lower()


def fitting_layouts(shape: tuple[int, ...]) -> list[str]:
    """Those under which the axes of the state and the next state are equally long."""
    fits = shape[0] == shape[2], shape[1] == shape[2], shape[0] == shape[1]
    return [layout for layout, fit in zip(ORDERS, fits, strict=True) if fit]


def axes_of(draft: Draft) -> tuple[Axis, Axis]:
    """The states and the actions, from their keys or from the shape of `P`."""
    P, layout = draft["P"], layout_of(draft)
    shape = shape_of(P)
    if sparse.issparse(P) and len(shape) == 2 and shape[0] % shape[1] == 0:
        A, N = shape[0] // shape[1], shape[1]
        if layout == "action-last":
            raise ProblemError('With layout = "action-last", give a sparse P for each action.')
    elif len(shape) != 3:
        cure = "For a Markov chain, give `target_chain` and `behavior_chain`."
        if len(shape) == 4:
            cure = "For lists of (probability, next state, …), use Problem.from_gymnasium."
        raise ProblemError(
            f"P: got shape {shape}, expected three indices, {ORDERS[layout]}. {cure}"
        )
    else:
        if layout == "action-last" and is_stack(P):
            layout = "action-first"
        N, A = shape[0], shape[1 if layout == "state-first" else 2]
        if layout == "action-first":
            A, N = shape[:2]
        fitting = fitting_layouts(shape)
        if layout not in fitting and fitting and not _has_named_rows(P):
            raise ProblemError(
                f"P: got shape {shape}, expected {ORDERS[layout]}. Its axes look swapped: "
                f'if it is {ORDERS[fitting[0]]}, set layout = "{fitting[0]}".'
            )
    states = read_axis("state", draft.get("states")) or numbered("state", N)
    return states, read_axis("action", draft.get("actions")) or numbered("action", A)


def _has_named_rows(P: object) -> bool:
    """A table by name may leave entries out, so its length says nothing."""
    for _ in range(2):
        if not isinstance(P, list | Mapping):
            return False
        P = next(x for x in (P.values() if isinstance(P, Mapping) else P) if x is not None)
    return isinstance(P, Mapping)


def plain_arrays(draft: Draft) -> Draft:
    """Values for `P` and `R` that a file can hold, and that mean the same there."""
    R = draft.get("R")
    if "s_indices" in draft or "a_indices" in draft:
        R = R.rows if isinstance(R, Sheet | Vectors) else R
        return {} if R is None else {"R": _filled(R, 1, -np.inf)}
    states, actions = axes_of(draft)
    zeros = [0] * len(states)
    plain = {"P": _filled(draft["P"], 2, zeros)}
    if isinstance(R, Sheet):
        R = R.value("R", states, actions)
    elif isinstance(R, Vectors):
        R = _from_vectors(R, draft, len(states), len(actions))
    if R is not None:
        plain["R"] = _filled(R, 2, zeros if len(shape_of(R)) > 2 else -np.inf)
    return plain


def _filled(value: object, depth: int, filler: object) -> Any:
    """With `filler` for each None at this depth, where it marks an unavailable action."""
    if not depth:
        return filler if value is None else value
    if isinstance(value, dict):
        # A reward in a table by name marks nothing: there `P` says what is available.
        own = 0 if depth == 1 and isinstance(filler, float) else filler
        return {name: _filled(item, depth - 1, own) for name, item in value.items()}
    return [_filled(x, depth - 1, filler) for x in value] if isinstance(value, list) else value


def _from_vectors(R: Vectors, draft: Draft, N: int, A: int) -> Any:
    """pymdptoolbox keeps a tuple with a vector for each action."""
    by_state = layout_of(draft) != "action-first" and ("layout" in draft or not R.in_tuple)
    if by_state or R.rows.shape != (A, N) or N != A or np.array_equal(R.rows, R.rows.T):
        return R.rows
    if R.in_tuple and "layout" in draft:
        return private_copy("R", R.rows.T)
    raise ProblemError(
        "R: with as many actions as states, its vectors could be one for each action or one for "
        "each state. For each action, as pymdptoolbox keeps them, give a tuple and "
        'layout = "action-first". For each state, give one array, numpy.array(R).'
    )


def action_first(key: str, value: object) -> Any:
    """[action][state][next state], from [state][next state][action]."""
    if is_stack(value):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 3:
        return np.moveaxis(value, 2, 0)
    cells = np.array(value, dtype=object) if _is_even(value, shape_of(value)) else None
    if cells is None or cells.ndim != 3:
        raise unexpected(key, value, f"equally long lists, indexed {ORDERS['action-last']}")
    return np.moveaxis(cells, 2, 0).tolist()


def _is_even(value: Any, shape: tuple[int, ...]) -> bool:
    if not shape:
        return not shape_of(value)
    listed = isinstance(value, list | np.ndarray) and len(value) == shape[0]
    return listed and all(_is_even(item, shape[1:]) for item in value)


def without_minus_infinity(R: object, shape: tuple[int, ...]) -> tuple[Any, Mask]:
    """QuantEcon marks an unavailable action by a reward of −∞. Gives R and those marks."""
    if isinstance(R, np.ndarray) and R.shape == shape and (marks := np.equal(R, -np.inf)).any():
        return np.where(marks, np.zeros((), R.dtype), R), marks
    if isinstance(R, list) and _is_even(R, shape):
        cells = np.array(R, dtype=object)
        if (marks := np.equal(cells, -np.inf)).any():
            return np.where(marks, 0, cells).tolist(), marks
    return R, np.zeros(shape, dtype=bool)

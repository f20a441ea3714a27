"""A problem's keys from a MATLAB file, in which everything is a matrix and counting starts at 1."""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.files.numpy_files import check_size, sparse_from_parts
from etdtheory.problem.messages import shown, with_known_keys
from etdtheory.problem.values.draft import CHAINS, KEYS, POLICIES, defaults
from etdtheory.problem.values.forms.layouts import ORDERS, axes_of, fitting_layouts
from etdtheory.problem.values.tables import shape_of


def read_variables(path: Path) -> dict[str, Any]:
    check_size(path.stat().st_size)
    script = Path(__file__).with_name("matlab_process.py")
    command = [sys.executable, "-P", str(script), str(path.absolute()), str(limits.ARRAY_BYTES)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    # The pickle is written by our own script, and holds what SciPy made, not the file's bytes.
    answer = ("", "it is damaged") if done.returncode else pickle.loads(done.stdout)
    if isinstance(answer, dict):
        return answer
    if answer[0] == "MemoryError":
        raise ProblemError(f"it unpacks to more than the limit, {limits.ARRAY_BYTES >> 30} GB.")
    raise ProblemError(
        f"not a MATLAB file that can be read ({shown(answer[1])}). Save it with the option -v7."
    )


def matlab_keys(variables: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The keys in a file's variables. `given` are those that will replace or complete them."""
    renamed = {"gamma" if name == "discount" else name: x for name, x in variables.items()}
    if len(renamed) < len(variables):
        raise ProblemError("`discount` and `gamma` are the same key. Keep one.")
    named = with_known_keys("The variables", renamed, KEYS)
    keys = {key: _plain(key, value, 0) for key, value in named.items()}
    keys = {key: _as_npz_has_it(key, value) for key, value in keys.items()}
    if "P" in keys and "s_indices" not in keys and "a_indices" not in keys:
        keys |= _layout(keys, given.get("layout", keys.get("layout")))
    keys |= _numbering(keys, given)
    absent = {"features"} if CHAINS[0] in keys else {"features", *POLICIES}
    filled = defaults(absent - keys.keys())
    stated = keys.get("notes", [])
    return (
        filled
        | keys
        | {"notes": [*(stated if isinstance(stated, list) else [stated]), *filled["notes"]]}
    )


def _plain(key: str, value: Any, depth: int) -> Any:
    """With lists for cell arrays, tables for structs, and text for characters."""
    if sparse.issparse(value):
        parts = {part: getattr(value, part, None) for part in ("format", "shape", "data")}
        names = ("row", "col") if value.format == "coo" else ("indices", "indptr")
        return sparse_from_parts(key, parts | {part: getattr(value, part) for part in names})
    if type(value) is not np.ndarray or depth > limits.NESTING:
        raise ProblemError(f"{key}: expected numbers, text, a cell array or a struct of them.")
    if value.dtype.names:
        fields = value.dtype.names
        tables = [{x: _inner(key, each[x], depth) for x in fields} for each in value.flat]
        return tables[0] if len(tables) == 1 else tables
    if value.dtype.kind == "O":
        if min(value.shape, default=0) > 1:
            raise ProblemError(f"{key}: got a cell array of shape {value.shape}, expected one row.")
        return [_inner(key, item, depth) for item in value.flat]
    if value.dtype.kind == "U":
        texts = [text.rstrip() for text in value.ravel().tolist()]
        return texts if len(texts) > 1 else "".join(texts)
    return value


def _inner(key: str, value: Any, depth: int) -> Any:
    return _squeezed(_plain(key, value, depth + 1))


def _squeezed(value: Any) -> Any:
    """A number for a 1×1 matrix, and a vector for one row or one column."""
    if not isinstance(value, np.ndarray) or value.ndim != 2 or min(value.shape) > 1:
        return value
    return value.ravel()[0] if value.size == 1 else value.ravel()


def _as_npz_has_it(key: str, value: Any) -> Any:
    if key in ("P", *CHAINS) and not isinstance(value, list):
        return value
    if key in ("P", "R") and isinstance(value, list) and all(len(shape_of(x)) == 2 for x in value):
        return [sparse.csr_array(_numeric(key, x)) for x in value]  # A matrix for each action.
    if key in POLICIES and isinstance(value, np.ndarray) and value.shape[1:] == (1,):
        return value  # A column has a row for each state, whatever it holds.
    value = _squeezed(value)
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "iuf":
        return value
    counts = key in ("states", "actions", "s_indices", "a_indices", "terminal", "format")
    if counts and (np.abs(value) < 2**53).all() and (np.rint(value) == value).all():
        whole = value.astype(np.int64).tolist()
        return [whole] if key.endswith("indices") and not value.ndim else whole
    return np.atleast_1d(value).tolist() if key in POLICIES and value.ndim < 2 else value


def _numeric(key: str, matrix: Any) -> Any:
    if getattr(matrix, "dtype", np.dtype(object)).kind not in "biuf":
        raise ProblemError(f"{key}: expected a matrix of real numbers in each cell.")
    return matrix


def _layout(keys: dict[str, Any], stated: Any) -> dict[str, Any]:
    """The MDP Toolbox puts the action last, and NumPy's users do not. The array must show which."""
    P = keys["P"]
    if isinstance(P, list):
        return {"layout": keys.get("layout", "action-last")}
    if isinstance(P, np.ndarray) and P.ndim == 2 and P.shape[0] == P.shape[1]:
        # MATLAB drops a last axis of length 1.
        R = keys.get("R")
        lengthened = {"R": R[..., None]} if isinstance(R, np.ndarray) and R.shape == P.shape else {}
        return {"P": P[..., None], "layout": "action-last", **lengthened}
    if stated is not None or not isinstance(P, np.ndarray) or P.ndim != 3:
        return {}
    with np.errstate(all="ignore"):
        sums = {
            layout: _numeric("P", P).sum(axis=1 + (layout != "action-last")) for layout in ORDERS
        }
    fitting = fitting_layouts(P.shape)
    sound = [x for x in fitting if np.isin(sums[x].round(2), (0, 1)).all()] or fitting[-1:]
    if "action-last" in sound and len(sound) > 1:
        raise ProblemError(
            f"P: its shape {P.shape} and its sums fit both {ORDERS['action-last']}, as in MATLAB's "
            f'MDP Toolbox, and {ORDERS[sound[0]]}. Set layout = "action-last" or "{sound[0]}".'
        )
    return {"layout": sound[0]} if sound else {}


def _numbering(keys: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Changes for a file whose numbers of states and actions count from 1.

    It shows that by using the last one's number, as it shows counting from 0 by using 0.
    """
    if "s_indices" in keys and "a_indices" in keys:
        indices = {key: keys[key] for key in ("s_indices", "a_indices")}
        if not all(
            isinstance(x, list) and x and set(map(type, x)) == {int} for x in indices.values()
        ):
            return {}
        if min(min(x) for x in indices.values()) == 0:
            return {}
        sizes = {"states": (shape_of(keys.get("P")) or (0,))[-1], "actions": max(keys["a_indices"])}
        counted = {key: [number - 1 for number in x] for key, x in indices.items()}
        return counted | _from_one(sizes, keys)
    if "P" in keys:
        states, actions = axes_of(keys | {x: given[x] for x in given.keys() & {"layout"}})
        sizes = {"states": len(states), "actions": len(actions)}
    elif CHAINS[0] in keys:
        sizes = {"states": (shape_of(keys[CHAINS[0]]) or (0,))[0]}
    else:
        return {}
    used = _numbers_used(keys, sizes, given)
    from_zero = any(0 in numbers for _, numbers in used.values())
    if not used or from_zero:
        return {}
    if any(sizes[axis] in numbers for axis, numbers in used.values()):
        return _from_one(sizes, keys)
    key, (axis, _) = next(iter(used.items()))
    raise ProblemError(
        f"{key}: its numbers could count the {axis} from 1, as MATLAB does, or from 0. "
        f"Add the variable {axis} = 1:{sizes[axis]}, or {axis} = 0:{sizes[axis] - 1}."
    )


def _numbers_used(
    keys: dict[str, Any], sizes: dict[str, int], given: dict[str, Any]
) -> dict[str, tuple[str, set[float]]]:
    """For each key that refers to unnamed states or actions by number: which, and the numbers."""
    used = {}
    for key, axis in (
        ("start", "states"),
        ("terminal", "states"),
        *((x, "actions") for x in POLICIES),
    ):
        value, names = keys.get(key), given.get(axis, keys.get(axis))
        if (
            key in given
            or axis not in sizes
            or shape_of(names)
            or isinstance(value, str | dict | None)
        ):
            continue
        if isinstance(value, list) and not set(map(type, value)) <= {int, float}:
            continue
        numbers = np.asarray(value)
        if (
            numbers.dtype.kind not in "iuf"
            or not numbers.size
            or (np.rint(numbers) != numbers).any()
        ):
            continue
        if key in POLICIES:
            one_each = numbers.size == sizes["states"] and numbers.shape[1:] in ((), (1,))
            row = numbers.ndim == 1 and numbers.size == sizes[axis] and numbers.sum() == 1
            if not one_each or row or sizes[axis] == 1:
                continue
        if key != "start" or not numbers.ndim:
            used[key] = axis, set(numbers.ravel().tolist())
    return used


def _from_one(sizes: dict[str, int], keys: dict[str, Any]) -> dict[str, Any]:
    unnamed = [
        axis for axis in sizes if not shape_of(keys.get(axis)) and sizes[axis] <= limits.STATES
    ]
    return {axis: np.arange(1, sizes[axis] + 1) for axis in unnamed}

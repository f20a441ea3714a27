"""A problem's keys from a MATLAB file, in which everything is a matrix and counting starts at 1."""

import os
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
from etdtheory.problem.values.names import is_whole
from etdtheory.problem.values.tables import shape_of


def read_variables(path: Path) -> dict[str, Any]:
    check_size(path.stat().st_size)
    script = Path(__file__).with_name("matlab_process.py")
    command = [sys.executable, "-P", str(script), str(path.absolute()), str(limits.ARRAY_BYTES)]
    # A notebook may have found SciPy through its own additions to the path.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env)
    if done.returncode == 1:  # Python failed before the file was read.
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ProblemError(f"the process that reads MATLAB files failed ({shown(reason)}).")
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
    notes = [*(stated if isinstance(stated, list) else [stated]), *filled["notes"]]
    return filled | keys | {"notes": notes}


def _plain(key: str, value: Any, depth: int) -> Any:
    """With lists for cell arrays, tables for structs, and text for characters."""

    def inner(item: object) -> object:
        return _squeezed(_plain(key, item, depth + 1))

    if sparse.issparse(value):
        parts = {part: getattr(value, part, None) for part in ("format", "shape", "data")}
        names = ("row", "col") if value.format == "coo" else ("indices", "indptr")
        return sparse_from_parts(key, parts | {part: getattr(value, part) for part in names})
    if type(value) is not np.ndarray or depth > limits.NESTING:
        raise ProblemError(f"{key}: expected numbers, text, a cell array or a struct of them.")
    if value.dtype.names:
        tables = [{x: inner(each[x]) for x in value.dtype.names} for each in value.flat]
        return tables[0] if len(tables) == 1 else tables
    if value.dtype.kind == "O":
        if min(value.shape, default=0) > 1:
            raise ProblemError(f"{key}: got a cell array of shape {value.shape}, expected one row.")
        return [inner(item) for item in value.flat]
    if value.dtype.kind == "U":
        texts = [text.rstrip() for text in value.ravel().tolist()]
        return texts if len(texts) > 1 else "".join(texts)
    return value


def _squeezed(value: object) -> Any:
    """A number for a 1×1 matrix, and a vector for one row or one column."""
    if not isinstance(value, np.ndarray) or value.ndim != 2 or min(value.shape) > 1:
        return value
    return value.ravel()[0] if value.size == 1 else value.ravel()


def _as_npz_has_it(key: str, value: object) -> Any:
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


def _numeric(key: str, matrix: object) -> Any:
    if getattr(matrix, "dtype", np.dtype(object)).kind not in "biuf":
        raise ProblemError(f"{key}: expected a matrix of real numbers in each cell.")
    return matrix


def _layout(keys: dict[str, Any], stated: object) -> dict[str, Any]:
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
    fitting = fitting_layouts(P.shape)
    with np.errstate(all="ignore"):
        sums = {x: _numeric("P", P).sum(1 if x == "action-last" else 2).round(2) for x in fitting}
    sound = [x for x in fitting if np.isin(sums[x], (0, 1)).all()] or fitting[-1:]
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
        if not all(x and min(x) > 0 for x in map(_whole_numbers, indices.values())):
            return {}
        counted = {key: np.array(x) - 1 for key, x in indices.items()}
        actions = int(np.max(keys["a_indices"]))
        return counted | _from_one((shape_of(keys.get("P")) or (0,))[-1], actions, keys)
    if "P" in keys:
        N, A = map(len, axes_of(keys | {x: given[x] for x in given.keys() & {"layout"}}))
    elif CHAINS[0] in keys:
        N, A = (shape_of(keys[CHAINS[0]]) or (0,))[0], 0
    else:
        return {}
    # The keys that refer to states or actions by number, where those have no names.
    uses = [("terminal", "states", N)]
    uses += [] if shape_of(keys.get("start")) else [("start", "states", N)]
    uses += [(x, "actions", A) for x in POLICIES if _has_an_action_each(keys.get(x), N, A)]
    used = [
        (key, axis, size, numbers)
        for key, axis, size in uses
        if key not in given and not shape_of(given.get(axis, keys.get(axis)))
        if (numbers := _whole_numbers(keys.get(key)))
    ]
    if not used or any(0 in numbers for *_, numbers in used):
        return {}
    if any(size in numbers for *_, size, numbers in used):
        return _from_one(N, A, keys)
    key, axis, size, _ = used[0]
    raise ProblemError(
        f"{key}: its numbers could count the {axis} from 1, as MATLAB does, or from 0. "
        f"Add the variable {axis} = 1:{size}, or {axis} = 0:{size - 1}."
    )


def _whole_numbers(value: Any) -> set[float]:
    """The numbers in a value that holds whole numbers alone, and otherwise none."""
    items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
    items = items if isinstance(items, list) else [items]
    return set(items) if all(map(is_whole, items)) else set()


def _has_an_action_each(policy: Any, N: int, A: int) -> bool:
    is_row = shape_of(policy) == (A,) and _whole_numbers(policy) == {0, 1} and np.sum(policy) == 1
    return A > 1 and shape_of(policy) in ((N,), (N, 1)) and not is_row


def _from_one(N: int, A: int, keys: dict[str, Any]) -> dict[str, Any]:
    sizes = {"states": N, "actions": A}.items()
    unnamed = [(axis, size) for axis, size in sizes if not shape_of(keys.get(axis))]
    return {axis: np.arange(1, size + 1) for axis, size in unnamed if 0 < size <= limits.STATES}

"""A problem's numbers as plain NumPy arrays, or as SciPy's where they are large and sparse."""

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import spelt
from etdtheory.problem.values.draft import POLICIES, Draft
from etdtheory.problem.values.mdp import Mdp

_NAMES = (
    *("features", "target", "behavior", "gamma", "lambda", "interest", "start", "theta0"),
    *("P", "R", "target_chain", "behavior_chain"),
)
_LARGE = 10**6
"""A matrix with more entries stays sparse, if at most a tenth of them are not 0."""


def plain_array(
    mdp: Mdp, features: NumberMatrix, theta0: Numbers, name: str
) -> Floats | sparse.csr_array:
    (name,) = spelt("array", [name], _NAMES)
    N, A = mdp.n_states, len(mdp.actions)
    vectors = {"gamma": mdp.gamma, "lambda": mdp.lambda_, "interest": mdp.interest}
    vectors |= {"theta0": theta0}
    if name in vectors:
        return np.array(vectors[name])
    if name == "start":
        return np.full(N, 1 / N) if mdp.start is None else np.array(mdp.start)
    if name == "features":
        return _dense_unless_large(features.floats.copy())
    p, choices = mdp.probability.floats, (mdp.choice_state, mdp.choice_action)
    if name == "P":
        rows = (mdp.choice_state.astype(np.int64) * A + mdp.choice_action)[mdp.outcome_choice]
        P = _dense_unless_large(sparse.csr_array((p, (rows, mdp.successor)), shape=(N * A, N)))
        return P if sparse.issparse(P) else P.reshape(N, A, N)
    if name == "R":
        expected = np.bincount(mdp.outcome_choice, p * mdp.reward.floats)
        return _dense_unless_large(sparse.csr_array((expected, choices), shape=(N, A)))
    policy = (mdp.target if name.startswith("target") else mdp.behavior).floats
    if not name.endswith("_chain"):
        return _dense_unless_large(sparse.csr_array((policy.copy(), choices), shape=(N, A)))
    entries = policy[mdp.outcome_choice] * p, (mdp.outcome_state, mdp.successor)
    return _dense_unless_large(sparse.csr_array(entries, shape=(N, N)))


def refuse_joined_rows(mdp: Mdp, changes: Draft) -> None:
    """Refuse arrays that seem to have rows for `states`, where the user's own states are meant.

    The two are as many if one state was dropped and `end` was added, so the shape cannot tell.
    """
    if mdp.end is None or mdp.kept is None or len(mdp.dropped) != 1 or mdp.kept[-1] < mdp.end:
        return
    (dropped,) = np.setdiff1d(np.arange(mdp.n_states), mdp.kept)
    for key in ("features", "target", "behavior", "gamma", "lambda", "interest", "start"):
        rows = changes.get(key)
        if not isinstance(rows, np.ndarray) or rows.shape[:1] != (mdp.n_states,):
            continue
        if rows.dtype.kind != "f" or (key in POLICIES and rows.ndim != 2):
            continue
        # The row of `end` is 0, except that the policies take the first action there.
        at_end = np.eye(1, rows.shape[1])[0] if key in POLICIES else 0
        if (rows[-1] == at_end).all() and np.nan_to_num(rows[dropped]).any():
            raise ProblemError(
                f"{key}: its rows could be those of your own states, or those of `problem.array`, "
                f"which leaves out state {mdp.dropped[0]} and ends with `end`. For your own, make "
                f"that state's row 0. For the others, pass problem.expand(rows, fill=0)."
            )


def _dense_unless_large(matrix: sparse.csr_array) -> Floats | sparse.csr_array:
    matrix.eliminate_zeros()
    size = matrix.shape[0] * matrix.shape[1]
    return matrix if size > max(_LARGE, 10 * matrix.nnz) else matrix.toarray()

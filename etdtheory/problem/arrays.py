"""A problem's numbers as plain NumPy arrays, or as SciPy's where they are large and sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.problem.checking.mdp import Mdp
from etdtheory.problem.messages import spelt

_NAMES = (
    *("features", "target", "behavior", "gamma", "lambda", "interest", "start", "theta0"),
    *("P", "R", "target_chain", "behavior_chain"),
)
_LARGE = 10**6
"""A matrix with more entries stays sparse, if at most a tenth of them are not 0."""


def plain_array(mdp: Mdp, features: Table, theta0: Numbers, name: str) -> Any:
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


def _dense_unless_large(matrix: sparse.csr_array) -> Any:
    matrix.eliminate_zeros()
    size = matrix.shape[0] * matrix.shape[1]
    return matrix if size > max(_LARGE, 10 * matrix.nnz) else matrix.toarray()

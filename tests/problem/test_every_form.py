"""One random problem, written in every form, reads back as the same problem."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import etdtheory as etd
from etdtheory import Problem
from etdtheory.problem import read_table


def dynamics_in_every_form(P, R, folder):
    """Each is a function that takes the other keys."""
    N, A, _ = P.shape
    s, a, t = np.nonzero(P)
    rows = pd.DataFrame({"s": s, "action": a, "next_state": t, "prob": P[s, a, t], "r": R[s, a]})
    by_action, last = P.swapaxes(0, 1), P.swapaxes(1, 2)
    full = np.broadcast_to(R[..., None], P.shape)
    pairs = dict(zip(("s_indices", "a_indices"), np.divmod(np.arange(N * A)[::-1], A), strict=True))
    for keys in (
        {"P": P, "R": R},
        {"P": P.tolist(), "R": full.tolist()},
        {"P": sparse.coo_array(P.reshape(-1, N)), "R": R},
        {"P": tuple(by_action), "R": tuple(R.T), "layout": "action-first"},
        {"P": list(map(sparse.csr_array, by_action)), "R": R, "layout": "action-first"},
        {"P": last, "R": R, "layout": "action-last"},
        {"P": last.tolist(), "R": full.swapaxes(1, 2), "layout": "action-last"},
        {"P": P.reshape(-1, N)[::-1], "R": R.ravel()[::-1], **pairs},
        {"transitions": rows},
        {"transitions": rows.to_dict("records")},
    ):
        yield lambda rest, keys=keys: Problem.from_keys(keys | rest)
    table = [[[] for _ in range(A)] for _ in range(N)]
    for x, y, z in zip(s, a, t, strict=True):
        table[x][y].append((P[x, y, z], z, R[x, y], False))
    yield lambda rest: Problem.from_gymnasium(table, **rest)
    rows.to_csv(folder / "a.csv")
    rows.to_csv(folder / "b.csv", sep=";", decimal=",", index=False)
    np.savez(folder / "a.npz", P=P, R=R)
    names = ["a.csv", "b.csv", "a.npz"]
    if N == A == 3:  # Once is enough, since each takes a process.
        io.savemat(folder / "a.mat", {"P": last, "R": R, "layout": "action-last"})
        names.append("a.mat")
    for name in names:
        yield lambda rest, name=name: etd.load(folder / name, **rest)


def actions_in_every_form(actions, A, folder):
    series = pd.Series(actions, name="action").rename_axis("state").iloc[::-1]
    series.to_csv(folder / "pi.csv")
    yield from (np.eye(A)[actions], actions.__getitem__, dict(enumerate(actions)), series)
    yield read_table(folder / "pi.csv")
    if len(actions) != A or actions.sum() != 1:  # Otherwise it is also a row of probabilities.
        yield from (actions, tuple(actions.tolist()), actions.tolist(), actions.astype(float))


def matrix_in_every_form(matrix, folder):
    frame = pd.DataFrame(matrix).add_prefix("x")
    frame.assign(state=frame.index).iloc[::-1].to_csv(folder / "phi.csv")
    sparse.save_npz(folder / "phi.npz", sparse.dia_array(matrix))
    yield from (matrix.tolist(), frame.iloc[::-1], matrix.__getitem__, sparse.csc_array(matrix))
    yield from (read_table(folder / "phi.csv"), read_table(folder / "phi.npz"))


@pytest.mark.parametrize(("N", "A", "n"), [(2, 2, 2), (3, 3, 3), (3, 2, 3), (2, 3, 2), (4, 1, 1)])
@pytest.mark.parametrize("episodic", [False, True])
def test_every_form_is_the_same_problem(tmp_path, N, A, n, episodic):
    rng = np.random.default_rng([N, A, episodic])
    P = rng.multinomial(20 - N, np.full(N, 1 / N), (N, A)) / 20 + 1 / 20
    R, features = rng.normal(size=(N, A)).round(2), rng.normal(size=(N, n)).round(2)
    actions = np.eye(N, dtype=int)[0] if N == A and episodic else rng.integers(A, size=N)
    keys = {"name": "", "gamma": 0.9, "behavior": "uniform"}
    keys |= {"terminal": [N - 1], "start": 0} if episodic else {}
    expected = Problem.from_arrays(P, R, target=np.eye(A)[actions], features=features, **keys)
    r, moves = R[range(N), actions], P[range(N), actions] * (np.arange(N) < N - episodic)
    v = np.linalg.solve(np.eye(N) - 0.9 * moves, r)[: N - episodic]
    np.testing.assert_allclose(etd.analyze(expected).values[: len(v)], v)

    targets = itertools.cycle(actions_in_every_form(actions, A, tmp_path))
    matrices = itertools.cycle(matrix_in_every_form(features, tmp_path))
    suffixes = itertools.cycle([".toml", ".json", ".npz"])
    for make in dynamics_in_every_form(P, R, tmp_path):
        problem = make(keys | {"target": next(targets), "features": next(matrices)})
        problem.save(path := tmp_path / f"saved{next(suffixes)}")
        assert problem == expected == etd.load(path)

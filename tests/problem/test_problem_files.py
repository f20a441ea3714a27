"""A whole problem from a CSV or a MATLAB file. Values by hand."""

import random
import zlib

import numpy as np
import pytest
from scipy import io, sparse

import etdtheory as etd
from etdtheory import Problem, ProblemError
from etdtheory.problem import limits
from etdtheory.problem.files.matlab import matlab_keys
from tests.problem.samples import outcomes, refusal, values

# With γ = 1/2, v₀ = 3 + v₁/2 and v₁ = v₀/2.
SWAP = [4, 2]


def from_csv(tmp_path, text, **keys):
    (tmp_path / "moves.csv").write_bytes(text.encode())
    return etd.load(tmp_path / "moves.csv", **{"gamma": 0.5} | keys)


def from_mat(tmp_path, variables, **keys):
    io.savemat(tmp_path / "model.mat", variables)
    return etd.load(tmp_path / "model.mat", **keys)


def from_variables(tmp_path, **variables):
    """As `from_mat`, without the time that a process takes to start."""
    io.savemat(tmp_path / "model.mat", {"gamma": 0.5} | variables)
    read = {k: x for k, x in io.loadmat(tmp_path / "model.mat").items() if k[0] != "_"}
    return Problem.from_keys(matlab_keys(read, {}))


@pytest.mark.parametrize(
    "text",
    [
        "from,action,to,p,reward\n0,0,1,1,3\n1,0,0,1,0\n",
        "idstatefrom,idaction,idstateto,probability,reward\n2,1,1,1,0\n1,1,2,1,3",
        "from,action,to,reward,remark\n0,0,1,3,paid\n1,0,0,0,",
        "s,next_state,r\n0,1,3\n1,0,0",
        "states,next_states,rewards\n1,01,3\n01,1,0",
        "\ufeffRun, 2024\r\n\r\nS;Next State;Prob;R;\r\nA;B;1,0;3,0;\r\nB;A;1;0\r\n;;\r\n",
        '"","from","to","p","reward"\n"1","a, b","c",1,3\n"2","c","a, b",1,0\n',
        ",state,to,reward,done\n0,0,1.0,3,False\n1,1,0.0,0,False\n",
        "# from to p reward\n0.0e+00 1.0e+00 1.0e+00 3.0e+00\n1.0e+00 0.0e+00 1.0e+00 0.0e+00\n",
        "from, to, p, reward\n1_0, 10, 1/3, 9\n1_0, 10, 2/3, 0\n10, 1_0, 1, 0\n",
        "from\tto\treward\n0.5\t1.5\t3\n1.5\t0.5\t0\n",
    ],
)
def test_a_row_for_each_transition(tmp_path, text):
    problem = from_csv(tmp_path, text)
    assert (values(problem), problem.name, len(problem.notes)) == (SWAP, "moves", 3)
    problem.save(tmp_path / "a.toml")
    assert etd.load(tmp_path / "a.toml") == problem


@pytest.mark.parametrize("after", ["", "nan", "2"])
@pytest.mark.parametrize("flag", ["1", "TRUE", "1.0"])
def test_rows_that_end_episodes(tmp_path, after, flag):
    text = f"state,next_state,reward,done\n0,1,1,0\n1,{after},2,{flag}\n"
    assert values(from_csv(tmp_path, text, gamma=1, start="uniform")) == [3, 2]


def test_names_do_not_depend_on_the_other_cells(tmp_path):
    for reward in ("1", "0." + "9" * 20):
        text = f"from,to,reward\n00,01,{reward}\n01,10,0\n10,00,0\n"
        assert list(from_csv(tmp_path, text, start="01").states) == ["00", "01", "10"]
        text = f"from,to,reward\n1.0e+00,+0,{reward}\n0.0e+00,1,0\n"
        assert list(from_csv(tmp_path, text).states) == ["0", "1"]


def test_a_stated_log_need_not_repeat(tmp_path):
    assert "estimated" in from_csv(tmp_path, "from,to\n0,1\n1,0\n", log=True).notes[0]
    assert "a log has" in refusal(from_csv, tmp_path, "from,to,p\n0,0,1\n", log="yes")


def test_numbered_states_go_in_their_own_order(tmp_path):
    problem = from_csv(tmp_path, "from,to\n10,1\n1,2\n2,10\n", features=[1, 2, 10])
    assert problem.array("features").ravel().tolist() == list(map(int, problem.states))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,0,1,1\n1,0,0,1\n", ["under a header"]),
        ("0,1\nfrom,to\n1,0\n", ["under a header"]),
        ("from,to\n", ["no rows"]),
        ("from,to,rewrd\n0,0,1\n", ["'rewrd'", "Did you mean 'reward'"]),
        ("from,action,to,payoff\n0,0,0,$1\n", ["'payoff'"]),
        ("from,action,to,status\n0,0,0,terminated\n", ["'status'"]),
        ("from,state,to\n0,0,0\n", ["same key"]),
        ("from,,to\n0,5,0\n", ["column 2 has no heading"]),
        ("from,to,p\n\n0,1,1\n1,0\n", ["line 4 has 2 entries"]),
        ("from,to,p\n0,1,0,5\n", ["line 2 has 4 entries", "point"]),
        ("from,to,p\n0,1,1\n1,0,O.5\n", ["line 3, column 3", "'O.5'"]),
        ("from,to,reward\n0,1,1\n1,0,\n", ["line 3, column 3", "empty"]),
        ("from,to\n0,1\n1,\n", ["line 3, column 2", "empty"]),
        ("from,to,done\n0,0,maybe\n", ["line 2, column 3", "true or false"]),
        ("from,to\n0,0\n0,1\n1,1\n1,0\n", ["no column `p`", "log = true"]),
        ("from,to\n0,1\n", ["`terminal = [1]`"]),
    ],
)
def test_csv_is_refused_by_cause(tmp_path, text, words):
    message = refusal(from_csv, tmp_path, text)
    assert all(word in message for word in ["moves.csv", *words]), message


def test_a_csv_file_needs_gamma_and_has_limits(tmp_path, monkeypatch):
    assert "--set gamma" in refusal(from_csv, tmp_path, "from,to\n0,0\n", gamma=None)
    monkeypatch.setattr(limits, "CELLS", 10)
    assert "cells at most" in refusal(from_csv, tmp_path, "from,to\n" + "0,0\n" * 20)
    monkeypatch.setitem(limits.FILE_BYTES, ".csv", 5)
    assert "MB at most" in refusal(from_csv, tmp_path, "from,to\n0,0\n")


# Three states and two actions, [action][state][next state].
BY_ACTION = np.array([[[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0, 1]], [[1, 0, 0]] * 3])
LAST = np.moveaxis(BY_ACTION, 0, 2)
REWARDS = np.array([[0.0, 1], [2, 3], [4, 5]])


def cells(matrices):
    holder = np.empty(len(matrices), dtype=object)
    holder[:] = matrices
    return holder


def test_a_file_of_the_mdp_toolbox(tmp_path):
    keys = {"target": "uniform", "behavior": "uniform", "features": "tabular", "gamma": 0.5}
    expected = outcomes(Problem.from_arrays(BY_ACTION, REWARDS, layout="action-first", **keys))
    assert outcomes(from_mat(tmp_path, {"P": LAST, "R": REWARDS, "discount": 0.5})) == expected
    for P in (cells(list(map(sparse.csc_array, BY_ACTION))), BY_ACTION.swapaxes(0, 1), BY_ACTION):
        assert outcomes(from_variables(tmp_path, P=P, R=REWARDS)) == expected
    assert values(from_variables(tmp_path, P=[[0, 1], [1, 0]], R=[[3], [0]])) == SWAP
    assert 'layout = "action-last"' in refusal(Problem.from_arrays, LAST, **keys)


def test_a_matlab_array_that_fits_two_layouts(tmp_path):
    P = np.array([np.eye(2), np.eye(2)[::-1]])
    assert '"action-last" or "state-first"' in refusal(from_variables, tmp_path, P=P)
    assert from_variables(tmp_path, P=P, layout="action-last").n_states == 2
    keys = {"target": "uniform", "behavior": "uniform", "features": "tabular", "gamma": 0.5}
    assert '"action-last"' in refusal(Problem.from_arrays, [[[1, 1], [0, 0]]] * 2, **keys)


def test_matlab_pairs_count_from_1(tmp_path):
    pairs = {"s_indices": [2.0, 1], "a_indices": [1.0, 1], "P": np.eye(2), "R": [0, 3]}
    assert values(from_variables(tmp_path, **pairs)) == SWAP


def test_matlab_numbers_count_from_where_the_file_shows(tmp_path):
    def taken(**variables):
        problem = from_variables(tmp_path, P=LAST, **variables)
        return problem.array("target").argmax(axis=1).tolist(), list(problem.dropped)

    assert taken(target=[[1.0], [2], [1]]) == taken(target=[0, 1, 0]) == ([0, 1, 0], [])
    assert taken(start=1, terminal=3)[1] == ["3"]
    assert taken(start=0, terminal=2)[1] == ["2"]
    assert "states = 1:3, or states = 0:2" in refusal(taken, start=1, terminal=2)
    assert taken(start=1, terminal=2, states=[1.0, 2, 3])[1] == ["2", "3"]
    assert taken(target="cut", actions=cells(["wait", "cut"]))[0] == [1, 1, 1]


def test_the_matlab_reader_looks_for_scipy_where_this_process_does(tmp_path, monkeypatch):
    (tmp_path / "scipy.py").write_text("raise ImportError('another SciPy')")
    monkeypatch.syspath_prepend(tmp_path)
    message = refusal(from_mat, tmp_path, {"P": LAST})
    assert "another SciPy" in message and "damaged" not in message


def test_unreadable_matlab_files(tmp_path):
    path = tmp_path / "model.mat"
    io.savemat(path, {"P": np.eye(2)})
    clean = path.read_bytes()
    # The type of the numbers' element is at byte 176. SciPy looks it up without a check.
    path.write_bytes(clean[:176] + b"\x0e" + clean[177:])
    assert "-v7" in refusal(etd.load, path)
    # The dimensions are at byte 160.
    packed = zlib.compress(clean[128:160] + np.array([10**5] * 2, "<i4").tobytes() + clean[168:])
    path.write_bytes(clean[:128] + np.array([15, len(packed)], "<i4").tobytes() + packed)
    assert "2 GB" in refusal(etd.load, path)


ODD = [
    *(0, 1, 3, -1, 0.5, np.nan, np.inf, 1j, 1e300, True, "", "uniform", "action-last", "absorbing"),
    *([1, 2], [[1], [2], [1]], np.zeros((0, 0)), np.eye(3), np.ones((3, 3, 3)) / 3, ["ab", "cd"]),
    *(cells([]), cells(["a", 1]), cells([np.eye(3), "x"]), sparse.eye_array(3).tocsc(), {"a": 1}),
    np.ones((1, 1, 1, 2)),
]


def test_fuzzed_matlab_variables(tmp_path):
    rng, read = random.Random(0), 0
    names = "P R target behavior start terminal layout states actions features gamma notes"
    for _ in range(400):
        pairs = {"P": np.eye(2), "s_indices": [1, 2], "a_indices": [1, 1]}
        variables = rng.choice([{"P": LAST, "R": REWARDS}, pairs])
        for name in rng.sample([*names.split(), *variables], rng.randint(1, 2)):
            variables[name] = rng.choice(ODD)
        try:
            read += from_variables(tmp_path, **variables).n_states > 0
        except ProblemError:
            continue
    assert read > 10


def test_a_file_that_is_said_to_be_no_log_is_not_read_as_one(tmp_path):
    rows = "from,to\n0,1\n1,0\n0,1\n1,0\n"
    assert "estimated" in from_csv(tmp_path, rows).notes[0]
    assert "sum to 2" in refusal(from_csv, tmp_path, rows, log=False)
    assert from_csv(tmp_path, "from,to\n0,1\n1,0\n", log="no").n_states == 2

"""Input past the limits, and seeded fuzzing: the only exception that may escape is ProblemError."""

import contextlib
import copy
import io
import json
import os
import random
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pytest
from scipy import sparse

import etdtheory as etd
from etdtheory import Problem, ProblemError
from etdtheory.problem import example_text, read_list, read_matrix, read_number, read_table
from etdtheory.problem.values.draft import KEYS
from tests.problem.samples import EPISODES, RECORDS, SHARED, P, R

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
PIECES = [
    *"0123456789.+-*/^()[]{},;=e \t\n\"'_#@",
    *("p", "**", "1e308", "1e-320", "e999", "nan", "inf", "true", "\0", "٣", "²", "−", "9" * 400),
]
VALUES = [
    *(None, True, 0, 1, -1, 2, 10**7 * 3, 10**400, 0.5, 1e308, 1e-320, np.nan, -np.inf, 1j, b"x"),
    *(
        "absorbing",
        "action-last",
        (1, 0),
        np.array([1, 0]),
        {0: 1, 1: 0},
        (np.ones(2), np.zeros(2)),
    ),
    *("", "a", "end", "1/3", "p", "tabular", "uniform", "action", "action-first", "\ud800"),
    *(
        [],
        [[]],
        {},
        [None],
        [1],
        [0, 1],
        [[1]],
        [[[1]]],
        [[1, 0], [0, 1]],
        [{}],
        {"a": 1},
        {0: [1]},
    ),
    *(np.array(1), np.zeros(0), np.zeros((2, 0)), np.eye(2), np.ones((2, 2, 2)) / 2, np.float32(1)),
    *(
        np.array(["a", "b"]),
        sparse.eye_array(2),
        [sparse.eye_array(2), 1],
        sparse.coo_array([1, 0]),
    ),
]
PAIRS = {"P": [[0, 1], [1, 0]], "s_indices": [0, 1], "a_indices": [0, 0], "gamma": 0.5}
SEEDS = [
    RECORDS,
    EPISODES | {"values": "action"},
    SHARED | {"P": P, "R": R},
    SHARED | {"P": P, "R": [1, 0], "terminal": [1], "start": 0, "target": [1, 1]},
    PAIRS | {"target": "uniform", "behavior": [1], "features": "tabular"},
    *(tomllib.loads(example_text(name)) for name in ("kolter", "interest")),
]


def test_fuzzed_numbers():
    rng = random.Random(0)
    read = 0
    for _ in range(3000 * ROUNDS):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 6)))
        for reader in (read_number, read_list):
            with contextlib.suppress(ProblemError):
                assert np.isfinite(reader("x", text)).all()
                read += 1
    assert read > 100


def test_fuzzed_keys(tmp_path):
    rng = random.Random(1)
    read = 0
    for _ in range(1200 * ROUNDS):
        keys = copy.deepcopy(rng.choice(SEEDS))
        holder, key = keys, rng.choice([*keys, *keys, *KEYS])
        inner = keys.get(key)
        while isinstance(inner, list | dict) and rng.random() < 0.7:
            holder = inner
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            inner = holder[key]
        holder[key] = rng.choice(VALUES)
        try:
            problem = Problem.from_keys(keys)
        except ProblemError:
            continue
        read += 1
        assert set(np.add.reduceat(problem.probability.exact(), problem.outcome_offsets[:-1])) == {
            1
        }
        assert set(np.add.reduceat(problem.target.exact(), problem.choice_offsets[:-1])) == {1}
        if read % 4 == 0:
            path = tmp_path / rng.choice(["a.json", "a.toml", "a.npz"])
            problem.save(path)
            assert etd.load(path) == problem
    assert read > 100


@pytest.mark.parametrize(
    "name", ["a.toml", "a.json", "a.npz", "a.csv", "m.csv", "m.npy", "m.npz", "m.json"]
)
def test_fuzzed_files(tmp_path, name):
    path, rng = tmp_path / name, random.Random(name)
    writers = {
        "a.csv": lambda: path.write_text(
            "s,a,to,p,r,done\n0,x,1,1/2,0.5,0\n0,x,,0.5,1,1\n1,y,0,1,2,0"
        ),
        "m.csv": lambda: path.write_text("state;x;y\na;0,5;1/2\nb;1;0\n"),
        "m.json": lambda: path.write_text(json.dumps([[0.5, "1/2"], [1, 0]])),
        "m.npy": lambda: np.save(path, np.eye(2)),
        "m.npz": lambda: sparse.save_npz(path, sparse.eye_array(2, format="csr")),
    }
    problem = etd.garnet(
        2, features=np.ones((2, 1), np.float32), gamma="p", parameters={"p": {"value": 0.5}}
    )
    writers.get(name, lambda: problem.save(path))()
    clean, refused = path.read_bytes(), 0
    for _ in range(200 * ROUNDS):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            piece = rng.choice([rng.choice(PIECES).encode(), rng.randbytes(1)])
            data[at : at + rng.choice([0, len(piece), len(piece), 5])] = piece
        path.write_bytes(data)
        try:
            if name.startswith("m."):
                read_matrix(path)
                problem.replace(features=read_table(path))
            else:
                etd.load(path, gamma=0.5, start=0)
        except ProblemError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    "damage",
    [{"data": ["1", "x"]}, {"indices": [0, 0.5]}, {"indices": [0, 7]}, {"indptr": [0, 9, 2]}],
)
def test_damaged_sparse_matrices(tmp_path, damage):
    parts = {
        "format": "csr",
        "shape": [2, 2],
        "indptr": [0, 1, 2],
        "indices": [0, 1],
        "data": [1, 1],
    }
    np.savez(tmp_path / "m.npz", **parts | damage)
    with pytest.raises(ProblemError, match="not a sound"):
        read_table(tmp_path / "m.npz")


def npy_header(shape, dtype="<f8"):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return header.getvalue()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


CAPPED = """
import json, resource, sys
import etdtheory as etd
etd.load("five-state")
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 300 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
messages = []
for path in sys.argv[1:]:
    try:
        etd.load(path)
    except etd.ProblemError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc and rlimits")
def test_input_past_the_limits_is_refused_by_cause_under_a_memory_cap(tmp_path):
    five = example_text("five-state")
    texts = {
        "deep.json": ("[" * 10**6, "nested"),
        "nested.json": ('{"R": ' + "[" * 40 + "]" * 40 + "}", "nested"),
        "deep.toml": ("R = " + "[" * 10**6, "nested"),
        "dotted.toml": ("a" + ".a" * 10**5 + " = 1", "nested"),
        "digits.json": ('{"R": ' + "9" * 10**6 + "}", "digits"),
        "hex.toml": (five.replace("R = 1", "R = 0x" + "f" * 10**5), "digits"),
        "decimal.toml": (five.replace("R = 1", "R = 0." + "1" * 10**5), "characters"),
        "exponent.toml": (five.replace("R = 1", "R = 1e999999999"), "Exponents"),
        "tower.toml": (five.replace("R = 1", 'R = "9**9**9**9"'), "power"),
        "states.json": (json.dumps(RECORDS | {"states": 10**12}), "20,000,000"),
    }
    causes = {name: cause for name, (_, cause) in texts.items()}
    for name, (text, _) in texts.items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(2**30)
    np.savez(tmp_path / "pickle.npz", P=np.array([Trap(tmp_path / "sprung")], dtype=object))
    for name, shape in (("claim.npz", (10**6, 10**6)), ("empty.npz", (10**12, 0))):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("P.npy", npy_header(shape))
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("P.npy", npy_header((2**29,)))
        archive.infolist()[0].file_size = 2**32 + 128
    causes |= {"large.json": "256 MB", "pickle.npz": "pickled", "bomb.npz": "2 GB"}
    causes |= {"claim.npz": "cut short", "empty.npz": "cut short"}

    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in causes)]
    messages = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for cause, message in zip(causes.values(), messages, strict=True):
        assert cause in message.partition(": ")[2]
    assert not (tmp_path / "sprung").exists()

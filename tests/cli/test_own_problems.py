"""Gymnasium problems, and policies and features from files."""

import numpy as np
import pytest

from tests.cli.running import run

LAKE = ("check", "gym:FrozenLake-v1", "--set", "gamma=0.9")


def test_features_from_npy_or_csv_are_those_typed(tmp_path):
    np.save(tmp_path / "phi.npy", [[0.1], [3]])
    (tmp_path / "phi.CSV").write_bytes(b"\xef\xbb\xbfheight\r\n0.1\r\n3\r\n")
    typed = run("check", "two-state", "--json", "--set", "features=[[1/10], [3]]").json
    assert typed["exact"]["C"] != [["-17/5"]]
    for options in (
        ["--features", tmp_path / "phi.npy"],
        ["--features", tmp_path / "phi.CSV"],
        ["--set", f"features={tmp_path / 'phi.npy'}"],
    ):
        assert run("check", "two-state", "--json", *options).json == typed


def test_policies_from_files(tmp_path):
    (tmp_path / "mu.csv").write_text("0.25,0.75\n0.25,0.75\n")
    options = ["--behaviour", tmp_path / "mu.csv", "--target", tmp_path / "mu.csv"]
    exact = run("check", "two-state", "--json", *options).json["exact"]
    # On-policy, m = d / (1 − γ).
    assert (exact["stationary"], exact["emphasis"]) == (["1/4", "3/4"], ["5/2", "15/2"])


@pytest.mark.parametrize("name", ["missing.npy", "phi.xlsx", "short.csv"])
def test_a_file_that_will_not_do(tmp_path, name):
    (tmp_path / "short.csv").write_text("1\n2\n3\n")
    outcome = run("check", "two-state", "--features", tmp_path / name)
    assert outcome.status == 2
    assert name in outcome.err or "features: got shape (3,)" in outcome.err


def test_a_csv_of_transitions_and_one_of_actions(tmp_path):
    (tmp_path / "moves.csv").write_text(
        "s,action,to,r\n0,0,0,0\n0,1,1,6\n1,0,2,1\n1,1,0,0\n2,0,2,0"
    )
    (tmp_path / "pi.csv").write_text("state,action\n0,1\n1,0\n2,0\n")
    check = ("check", tmp_path / "moves.csv", "--set", "gamma=1", "--target", tmp_path / "pi.csv")
    assert "terminal = [2]" in run(*check).words
    repaired = run(*check, "--set", "terminal=[2]", "--set", "start=0", "--json")
    assert (repaired.status, repaired.json["values"][:2]) == (0, [7, 1])


def test_gym_says_its_defaults_and_what_it_dropped():
    pytest.importorskip("gymnasium")
    outcome = run(*LAKE)
    assert (outcome.status, outcome.err) == (0, "")
    for part in ("uniform", "tabular", "Dropped 5 states", "5, 7, 11, 12, 15"):
        assert part in outcome.words


def test_gym_takes_arguments_and_a_policy_over_its_own_states(tmp_path):
    pytest.importorskip("gymnasium")
    policy = np.tile([0.0, 1, 0, 0], (16, 1))  # Down, but to the right along 8, 13 and 14.
    policy[[8, 13, 14]] = [0, 0, 1, 0]
    np.save(tmp_path / "pi.npy", policy)
    options = ["--env-arg", "is_slippery=false", "--target", tmp_path / "pi.npy", "--json"]
    data = run(*LAKE, *options).json
    # The path 0, 4, 8, 9, 13, 14, 15 pays 1 on its sixth step.
    assert data["values"][data["states"].index("0")] == pytest.approx(0.9**5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (LAKE[:2], "gamma"),
        (("check", "gym:FrozenLak-v1", *LAKE[2:]), "FrozenLak"),
        ((*LAKE, "--env-arg", "slippy=1"), "slippy"),
        (("check", "two-state", "--env-arg", "a=1"), "gym:"),
    ],
)
def test_gym_refuses_by_name(arguments, message):
    pytest.importorskip("gymnasium")
    outcome = run(*arguments)
    assert outcome.status == 2
    assert message in outcome.err

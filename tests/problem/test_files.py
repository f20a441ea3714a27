"""Problem files as people save them, and files that are written whole or not at all."""

import json

import pytest

import etdtheory as etd
from etdtheory.problem import example_text, whole_file, write_whole
from tests.problem.samples import RECORDS, exact, fractions, outcomes, records, refusal

CLEAN = example_text("five-state")


def load(tmp_path, content, name="problem.toml", **keys):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return etd.load(path, **keys)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("gamma", "GAMMA").replace("behavior_chain", "Behaviour_Chain"),
        CLEAN.replace('"2/3"', '" 2 / 3 "').replace('"1/3"', '"1\u00a0−\u00a02/3"'),
        CLEAN.replace('"2/3"', "0.6666666666666666").replace('"1/3"', "0.33333333333333331"),
    ],
)
def test_awkward_files_read_as_clean_ones(tmp_path, text):
    problem, clean = load(tmp_path, text, "Problem.TOML"), etd.load("five-state")
    assert outcomes(problem) == outcomes(clean)
    assert exact(problem.behavior) == exact(clean.behavior)
    assert exact(problem.gamma) == [0, 1, 1, 1, 0]


def test_json_holds_the_same_keys(tmp_path):
    problem = load(tmp_path, json.dumps(RECORDS), "mine.json")
    assert (problem.name, outcomes(problem)) == ("mine", outcomes(records()))


def test_literals_that_no_float_prints_as_stay_exact(tmp_path):
    text = CLEAN.replace(
        "[0, 1, 1, 1, 0]", "[0, 0.99999999999999999999, 0.10000000000000001, 1, 0]"
    )
    assert exact(load(tmp_path, text).gamma) == fractions("0 0.99999999999999999999 0.1 1 0")
    assert "5e-324" in refusal(load, tmp_path, CLEAN.replace("R = 1", "R = 1e-400"))


def test_changes_may_complete_a_file(tmp_path):
    text = CLEAN.replace("gamma =", "#")
    assert "lacks `gamma`" in refusal(load, tmp_path, text)
    assert exact(load(tmp_path, text, settings={"Gamma": "1/2"}).gamma) == [0.5] * 5


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.toml", CLEAN.replace('"2/3"', "2/3"), ["line 7", "quotes"]),
        ("a.toml", CLEAN.encode("utf-16"), ["UTF-8"]),
        ("a.toml", "", ["no dynamics"]),
        ("a.json", "[1]", ["a table"]),
        ("a.json", '{"gamma": 1, "gamma": 0}', ["'gamma' appears twice"]),
        ("a.json", json.dumps(RECORDS | {"gamma": float("nan")}), ["gamma", "nan"]),
        ("a.json", json.dumps(RECORDS | {"name": "\ud800"}), ["name", "Unicode"]),
        ("a.yaml", "gamma: 1", [".toml"]),
    ],
)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, name, content, words):
    message = refusal(load, tmp_path, content, name)
    assert all(word in message for word in [name, *words]), message


def test_missing_files_and_names(tmp_path):
    assert "Did you mean 'five-state'" in refusal(etd.load, "fivestate")
    assert "No such file" in refusal(etd.load, tmp_path / "absent.toml")
    assert "ending" in refusal(etd.load, tmp_path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept.txt"
    write_whole(path, "θ")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), whole_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == "θ".encode()
    write_whole(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert "Cannot write" in refusal(write_whole, tmp_path / "absent" / "a.txt", "")
    assert "Cannot write" in refusal(write_whole, tmp_path, "")

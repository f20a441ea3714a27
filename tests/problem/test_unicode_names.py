"""An é is the same letter whether it is one character, or an e followed by an accent."""

import json

import pytest

import etdtheory as etd
from etdtheory import Problem
from tests.problem.samples import RECORDS, refusal

ONE, TWO = "caf\u00e9", "cafe\u0301"
GO, GO_APART = "d\u00e9part", "de\u0301part"


def renamed(**changes):
    """The shared sample, in which state b is `ONE` and the action go is `GO`."""
    text = json.dumps(RECORDS).replace('"b"', json.dumps(ONE)).replace('"go"', json.dumps(GO))
    return Problem.from_keys(json.loads(text) | changes)


@pytest.mark.parametrize(
    "changes",
    [
        lambda state, action: {"gamma": {"a": 0.25, state: 0.75}},
        lambda state, action: {"start": state},
        lambda state, action: {"start": "a", "terminal": [state]},
        lambda state, action: {"target": action},
        lambda state, action: {"target": {"a": "stay", state: action}},
        lambda state, action: {"behavior": {"stay": 0.25, action: 0.75}},
    ],
)
def test_a_key_may_spell_a_name_either_way(changes):
    assert renamed(**changes(TWO, GO_APART)) == renamed(**changes(ONE, GO))


def test_a_spreadsheets_labels_and_header_go_by_name():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame([[1, 0], [0.75, 0.25]], [TWO, "a"], [GO_APART, "stay"])
    assert renamed(target=table) == renamed()


def test_names_that_are_found_keep_their_first_spelling(tmp_path):
    keys = {"target": "uniform", "behavior": "uniform", "features": "tabular", "gamma": 0.5}
    moves = [{"from": TWO, "to": "b"}, {"from": "b", "to": ONE}]
    listed = Problem.from_keys(keys | {"transitions": moves})
    assert list(listed.states) == [TWO, "b"] and listed.index(ONE) == 0

    (table := tmp_path / "moves.csv").write_text(f"from,to\n{TWO},b\nb,{ONE}\n", encoding="utf-8")
    assert list(etd.load(table, **keys).states) == [TWO, "b"]

    logged = Problem.from_transitions([TWO, "b"], [0, 0], [0, 0], ["b", ONE], **keys)
    assert logged.array("target_chain").tolist() == [[0, 1], [1, 0]]


def test_a_message_names_the_cause_where_the_two_spellings_meet():
    assert r"'caf\xe9' and 'cafe\u0301'" in refusal(renamed, states=["a", ONE, TWO])
    assert "Unicode" not in refusal(renamed, states=["a", ONE, ONE])


def test_a_log_to_replay_may_spell_a_name_either_way():
    path = etd.replay(renamed(), ["a", TWO], [GO_APART], [1], stepsize=0.1)
    assert path.states.tolist() == [0, 1]

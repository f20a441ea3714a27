from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.answer import UNDECIDED
from etdtheory.result import Record, Result
from tests.cli.running import run


class Side(StrEnum):
    LEFT = "left"


@dataclass
class Point:
    x: float
    side: Side = Side.LEFT


@dataclass
class Segment(Record):
    json_keys = "* *start last=end.x _open"
    start: Point
    end: Point | None
    _open = (UNDECIDED, np.array([1, np.inf]))


def test_json_is_made_from_the_listed_attributes():
    data = Segment(Point(np.float64(2)), None).to_dict()
    start = {"x": 2.0, "side": "left"}
    assert data == {"start": start, "end": None, **start, "last": None, "_open": [None, [1, None]]}
    assert (type(data["x"]), type(data["side"])) == (float, str)
    assert Segment(Point(0), Point(3.0)).to_dict()["last"] == 3


def test_every_result_names_its_release():
    class ByHand(Result):
        def to_dict(self):
            return {"x": 1}

    assert ByHand().to_dict() == {"x": 1, "release": etd.__version__}
    for words in ("check two-state", "matrices two-state", "examples", "examples baird"):
        assert run(*words.split(), "--json").json["release"] == etd.__version__


def test_an_assert_on_a_verdict_cannot_pass_unread():
    five = etd.load("five-state")
    ball = etd.guarantees(etd.analyze(five), 1)
    wrong = etd.verify(five, expect=[9, 9, 9], budget=1e4)
    trial = etd.theorem("2.3", five, budget=1e4)
    results = ball, ball.lemma, wrong, trial
    for result, name in zip(results, ("enough", "holds", "verdict", "verdict"), strict=True):
        assert hasattr(result, name)
        with pytest.raises(TypeError, match=f"may be open. Test its `{name}`"):
            bool(result)

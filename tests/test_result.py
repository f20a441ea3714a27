from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from etdtheory.answer import UNDECIDED
from etdtheory.result import Record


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

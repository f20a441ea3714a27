"""h̄_K for all the K of an interval at once, where λ = 0.

The capped means G rise with K, so over a short cell of K they stay in the box between its ends.
The boxes of all the cells fit in a tube around one segment. As h̄_K is linear in G, it is then a
weighted mean of two *corners*, which are its enclosures at the two ends of that tube.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.rounding import quietly
from etdtheory.theory.truncation.field import TruncatedField

_MOST_CELLS, _FEWEST_CELLS, _ENTRIES = 256, 4, 20_000


@dataclass(frozen=True, eq=False)
class Stretch:
    """Every K from `low` to `high`, which may be `low` itself, or infinite."""

    field: TruncatedField
    low: float
    high: float

    def updates(self, x: Floats) -> list[Ball]:
        """The corners of h̄_K(x). Rewards must have no noise, if the increment is truncated."""
        z = self.field.slopes @ x + self.field.rewards
        corners = self._of_trace if self.field.on_trace else self._corners(z)
        return [each @ z for each in corners]

    def slopes(self, x: Ball) -> list[Ball]:
        """The corners of the slope between any two points of x. An increment has only one."""
        field = self.field
        if field.on_trace:
            return self._slopes_of_trace
        z = field.slopes @ x + field.rewards
        levels = field.levels(self.low, z)[0], field.levels(self.high, z)[1]
        return [field.weighted(field.means.uncapped(field.states[:, None], *levels)) @ field.slopes]

    def matrices(self) -> tuple[Ball, Ball]:
        """C_K and b_K, for a truncated trace at one K."""
        ((C,), (weighted,)) = self._slopes_of_trace, self._of_trace
        return C, weighted @ self.field.rewards

    @cached_property
    def _slopes_of_trace(self) -> list[Ball]:
        return [each @ self.field.slopes for each in self._of_trace]

    @cached_property
    def _of_trace(self) -> list[Ball]:
        return self._corners(None)

    def _corners(self, z: Ball | None) -> list[Ball]:
        field, Ks = self.field, np.array([self.low, self.high])
        if self.low < self.high < math.inf:
            entries = field.features.mid.size if field.clips else len(field.states)
            cells = min(max(_ENTRIES // entries, _FEWEST_CELLS), _MOST_CELLS)
            Ks = np.sort(np.r_[Ks, np.geomspace(self.low, self.high, cells + 1)[1:-1]])
        least, most = field.levels(Ks[:, None, None], z)
        boxes = field.means.over(field.states[:, None], least[:-1], most[1:])
        return [field.weighted(each) for each in (_tube(boxes) if len(Ks) > 2 else [boxes[0]])]


@quietly
def _tube(boxes: Ball) -> list[Ball]:
    """Two balls, such that each point of each box is a weighted mean of a point from either."""
    first, last = boxes.mid[0], boxes.mid[-1]
    along = Ball.of(last) - first
    unit = along.mid / np.abs(along.mid).max()
    # Any shares from 0 to 1 are valid, and those of the nearest points make the tube thinnest.
    shares = np.tensordot(boxes.mid - first, unit) / np.tensordot(along.mid, unit)
    shares = np.nan_to_num(shares).clip(0, 1)[:, None, None]
    width = (boxes - first - along * shares).magnitude().max(axis=0)
    return [Ball(first, width), Ball(last, width)]

"""A follow-on trace that keeps only its newest terms, at a cost that no window's length changes.

F is a sum of interests, each times the decays β u of the steps since. To subtract the oldest term
would lose the others to rounding, and to add them up anew would be slow. So time is cut into laps
as long as the window. The window covers the present lap so far, and the end of the lap before:

    F = recent + product · (the sum of the last lap's terms that are still in the window)

Those sums are made for all places at once, in one pass backwards when a lap is over.
"""

from typing import NamedTuple

import numpy as np

from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Floats

_VANISHED = 1e-290
"""A smaller product counts as 0. It could otherwise stay subnormal for ever, which is slow."""


class Window(NamedTuple):
    """Indexed by [place in the lap, run], or by run. There are no places if there is no window."""

    decays: Floats
    terms: Floats
    """The interests of this lap so far. Each later place has the last lap's sum from there on."""
    recent: Floats
    """F, had it begun with this lap."""
    product: Floats
    """The product of this lap's decays."""


def first_window(length: int, F: Floats) -> Window:
    """A window of `length` terms. The first F is its one term, and leaves it as any other does."""
    terms = np.zeros((length + 1, len(F)))
    terms[0] = F
    return Window(np.zeros((length, len(F))), terms, F.copy(), np.zeros(len(F)))


@helper
def slide(window: Window, place: int, run: int, decay: float, interest: float) -> float:
    """Take in a new term, let the oldest go, and give F."""
    decays, terms, recent, product = window
    decays[place, run], terms[place, run] = decay, interest
    recent[run] = own = decay * recent[run] + interest
    product[run] = faded = _times(product[run], decay)
    return own + faded * terms[place + 1, run]


@helper
def end_lap(window: Window, runs: range) -> None:
    decays, terms, recent, product = window
    for run in runs:
        product[run] = 1.0
    for place in range(len(decays) - 1, -1, -1):
        for run in runs:
            terms[place, run] = terms[place + 1, run] + product[run] * terms[place, run]
            product[run] = _times(product[run], decays[place, run])
    for run in runs:
        recent[run], product[run] = 0.0, 1.0


@helper
def _times(product: float, decay: float) -> float:
    return product * decay if product > _VANISHED else 0.0

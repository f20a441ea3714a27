"""Statistics of runs, gathered in threads as their steps go by."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.simulator import Steps
from etdtheory.simulator.streaming import paced_stream
from etdtheory.simulator.threads import Tally, in_threads, read_threads, split

_BATCHES = 4
"""Fixed, so that sums are taken in the same order whatever the number of threads."""


class Gatherer(Protocol):
    """Keeps a few numbers for each run of a batch, as their steps go by."""

    def add(self, piece: Steps) -> None: ...

    def rows(self) -> Floats:
        """What was gathered, with the runs on the first axis."""


def gather(
    setup: Setup, gatherer: Callable[[int], Gatherer], share: float, **settings: Any
) -> Floats:
    """Stream the runs past a gatherer for each batch. No trajectory is stored.

    `share` is the part of its measurement's work that this is.
    """
    algorithm = setup.analysis.algorithm
    own = {"algorithm": algorithm.name, "beta": algorithm.beta, "seed": setup.seed}
    settings = own | {"runs": setup.runs} | settings
    batches = split(range(setup.runs), _BATCHES)
    gatherers = {batch: gatherer(len(batch)) for batch in batches}

    def work(batch: range) -> Tally:
        for made, piece in paced_stream(setup.problem, only=batch, **settings):
            if piece is not None:
                with np.errstate(all="ignore"):  # Overflow shows in what is gathered.
                    gatherers[batch].add(piece)
            yield made

    in_all = setup.runs * settings["steps"]
    in_threads(work, batches, read_threads(setup.threads), setup.meter.next(share), in_all)
    return np.concatenate([each.rows() for each in gatherers.values()])

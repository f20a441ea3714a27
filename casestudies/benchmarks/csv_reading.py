"""A CSV file of a million transitions, loaded as a checked problem, against parsing it alone."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import etdtheory as etd
from casestudies.benchmarks.measure import Row, least_in_turn

ACTIONS, OUTCOMES = 4, 4


def tables(rows: int) -> Iterator[tuple[str, pd.DataFrame]]:
    rng, choices = np.random.default_rng(0), rows // OUTCOMES
    state, action = np.divmod(np.arange(rows) // OUTCOMES, ACTIONS)
    short = pd.DataFrame(
        {
            "state": state,
            "action": action,
            "next_state": rng.integers(choices // ACTIONS, size=rows),
            "p": rng.permuted(np.tile([0.1, 0.2, 0.3, 0.4], (choices, 1)), axis=1).ravel(),
            "reward": rng.normal(size=rows).round(2),
        }
    )
    yield "short decimals", short
    computed = {"p": rng.dirichlet(np.ones(OUTCOMES), choices).ravel(), "reward": rng.random(rows)}
    yield "17-digit floats, shuffled", short.assign(**computed).sample(frac=1, random_state=0)
    names = {key: key[-5:] + short[key].astype(str) for key in ("state", "action", "next_state")}
    yield "names and episodes", short.assign(**names, done=rng.random(rows) < 0.01)


def run(rows: int = 1_000_000) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "transitions.csv"
        for kind, table in tables(rows):
            table.to_csv(path, index=False)
            start = table["state"].iloc[0] if "done" in table else None
            load = partial(etd.load, path, gamma=0.9, start=start)
            (ours, theirs), (problem, frame) = least_in_turn(load, partial(pd.read_csv, path))
            assert np.isclose(problem.reward.floats.sum(), frame["reward"].sum())
            work = f"Load a CSV file of {rows:,} transitions: {kind}"
            yield Row(work, "`pandas.read_csv`, which checks nothing", ours, theirs, goal=0.2)

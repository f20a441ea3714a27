"""Random problems on which runs settle at the wrong place, or do not settle at all."""

from collections.abc import Callable

import numpy as np

import etdtheory as etd
from casestudies.checks import false_alarms
from casestudies.checks.false_alarms import Options


def _rows(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return 0.98 * rng.dirichlet(np.ones(shape[-1]), shape[:-1]) + 0.02 / shape[-1]


def _features(rng: np.random.Generator, states: int) -> np.ndarray:
    return rng.normal(0.5, 1, (states, rng.integers(1, 4))).round(2)


def heavy_tails(rng: np.random.Generator) -> etd.Problem:
    """A deterministic target under a uniform behavior."""
    N, A = rng.integers(3, 8), rng.integers(2, 4)
    return etd.Problem.from_arrays(
        _rows(rng, N, A, N),
        rng.normal(1, 1, (N, A, N)).round(2),
        layout="state-first",
        target=np.eye(A)[rng.integers(A, size=N)],
        behavior="uniform",
        features=_features(rng, N),
        gamma=rng.choice([0.9, 0.99]),
    )


def rare_events(rng: np.random.Generator) -> etd.Problem:
    """The last state is all but never entered, and has a reward or features to make up for it."""
    N, chance = rng.integers(4, 8), 10.0 ** -rng.integers(6, 12)
    P = np.c_[_rows(rng, N, N - 1) * (1 - chance), np.full(N, chance)]
    R, features = rng.normal(1, 1, N).round(2), _features(rng, N)
    if rng.random() < 0.5:
        R[-1] = rng.choice([-1, 1]) / chance
    else:
        features[-1] /= chance**0.5
        R[-1] = 5 / chance**0.5
    keys = {"target": [1], "behavior": [1], "gamma": rng.choice([0, 0.5, 0.8])}
    return etd.Problem.from_arrays(P[:, None], R, features=features, start=0, **keys)


def drifting_chain(rng: np.random.Generator) -> etd.Problem:
    """A queue that drains, with a feature for each stretch. The far ones are hardly visited."""
    N, up = int(rng.choice([12, 24, 60, 120])), rng.choice([0.1, 0.2, 0.3, 0.4])
    s, policy = np.arange(N), [round(1 - up, 1), up]
    P = np.eye(N)[np.c_[np.maximum(s - 1, 0), np.minimum(s + 1, N - 1)]]
    features = etd.aggregation(s * rng.integers(2, 5) // N)
    R = (s / N + rng.uniform(0, 0.2)).round(3)
    keys = {"target": policy, "behavior": policy, "gamma": 0.9}
    return etd.Problem.from_arrays(P, R, features=features, **keys)


def nearly_dependent(rng: np.random.Generator) -> etd.Problem:
    """One feature is another, up to a small difference."""
    N = rng.integers(5, 10)
    features, behavior = _features(rng, N), _rows(rng, N, 2)
    twin = features[:, 0] + 10.0 ** -rng.integers(1, 9) * rng.normal(size=N).round(2)
    return etd.Problem.from_arrays(
        _rows(rng, N, 2, N),
        rng.normal(1, 1, N).round(2),
        target=0.8 * behavior + 0.1,
        behavior=behavior,
        features=np.c_[features, twin],
        gamma=0.7,
    )


def episodes(rng: np.random.Generator) -> etd.Problem:
    """A corridor, in which stopping ends the episode."""
    N = int(rng.integers(3, 8))
    transitions = []
    for s in range(N):
        onward = {"to": f"s{s + 1}"} if s < N - 1 else {"terminated": True}
        for action, where in {"go": onward, "stop": {"terminated": True}}.items():
            reward = {"reward": round(rng.normal(1, 1), 2), "reward_sd": 0.5}
            transitions.append({"from": f"s{s}", "action": action, **where, **reward})
    stop = rng.choice([0.1, 0.3])
    keys = {"start": "s0", "target": [1 - stop, stop], "behavior": [0.7, 0.3]}
    keys |= {"gamma": rng.choice([0.9, 1]), "features": _features(rng, N)}
    return etd.Problem.from_keys({"transitions": transitions, **keys})


FAMILIES: dict[str, Callable[[np.random.Generator], etd.Problem] | None] = {
    "ordinary": None,
    "heavy tails": heavy_tails,
    "rare events": rare_events,
    "drifting chains": drifting_chain,
    "nearly dependent features": nearly_dependent,
    "episodes": episodes,
}


def draw(seed: int) -> tuple[etd.Problem, Options, str]:
    """A problem, the options to verify it with, and its family."""
    number, place = divmod(seed, len(FAMILIES))
    family, make = list(FAMILIES.items())[place]
    if make is None:
        return *false_alarms.draw(number)[:2], family
    return make(np.random.default_rng(seed)), {}, family

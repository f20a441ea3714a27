"""Trial runs that hold an environment's own `step` and `reset` against its table."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import islice
from math import inf, lgamma, log
from typing import Any

import numpy as np

from etdtheory.problem.messages import shown

_STEPS, _ROUNDS = 20_000, 25
_EVIDENCE = 25
"""If the table is true, any one measure of evidence passes this with a chance below e⁻²⁵."""

Choice = tuple[Any, ...]
"""A state and an action, or nothing for a reset."""
Outcome = tuple[Any, float]
"""The next state, or None at an episode's end, and the reward."""


def doubt_about(env: object, rows: Iterable[tuple[Any, ...]], start: object) -> str | None:
    """What keeps runs of a copy of `env` from confirming the table's rows, if anything does.

    The runs must try every choice that the table says they can reach.
    """
    table: dict[Choice, defaultdict[Outcome, float]] = defaultdict(lambda: defaultdict(float))
    for state, action, p, *outcome in rows:
        table[state, action][_outcome(*outcome)] += float(p)
    seen: dict[Choice, Counter[Outcome]] = defaultdict(Counter)
    steps = _steps(env, list(table))
    if isinstance(start, np.ndarray | list | tuple):
        table[()].update({(state, 0): float(p) for state, p in enumerate(start)})
    with _seeded():
        for _ in range(_ROUNDS):
            for choice, found in islice(steps, _STEPS):
                seen[choice][found] += 1
            evidence = {x: _evidence(seen[x], table[x]) for x in seen if x in table}
            worst = max(evidence, key=evidence.__getitem__)
            if max(evidence[worst], sum(evidence.values())) > _EVIDENCE:
                return _witness(worst, seen[worst], table[worst])
            reached = {s for x in evidence for (s, _), p in table[x].items() if p}
            untried = [x for x in table if x and x[0] in reached and x not in seen]
            if not untried:
                return None
    return f"{_STEPS * _ROUNDS:,} steps never tried {_named(untried[0])}"


def _outcome(following: Any, reward: Any, terminated: Any) -> Outcome:
    return None if terminated else following, float(np.float32(reward))


def _steps(env: Any, choices: list[Choice]) -> Iterator[tuple[Choice, Outcome]]:
    """Explores by Q-learning with no rewards from values of 1, which last where little is tried."""
    values: dict[Any, dict[Any, float]] = defaultdict(dict)
    for state, action in choices:
        values[state][action] = 1.0
    env = deepcopy(env)
    env.render_mode, env.np_random = None, np.random.default_rng(0)
    while True:
        state, over = env.reset()[0], False
        yield (), (state, 0)
        while not over and (own := values[state]):
            action = max(own, key=own.__getitem__)
            following, reward, terminated, truncated, _ = env.step(action)
            yield (state, action), _outcome(following, reward, terminated)
            ahead = 0 if terminated else max(values[following].values(), default=0)
            own[action] += (0.9 * ahead - own[action]) / 4
            state, over = following, terminated or truncated


@contextmanager
def _seeded() -> Iterator[None]:
    """An environment may draw from the global generators, which the user's program shares."""
    before = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


def _evidence(counts: Counter[Outcome], chances: defaultdict[Outcome, float]) -> float:
    """The log of the Bayes factor against the table, with Jeffreys' prior on the chances."""
    if not all(chances[outcome] > 0 for outcome in counts):
        return inf
    half = sum(p > 0 for p in chances.values()) / 2
    each = (lgamma(n + 0.5) - lgamma(0.5) - n * log(chances[x]) for x, n in counts.items())
    return lgamma(half) - lgamma(counts.total() + half) + sum(each)


def _witness(choice: Choice, counts: Counter[Outcome], chances: defaultdict[Outcome, float]) -> str:
    outcome = min(counts, key=lambda x: chances[x] / counts[x])
    where = "the end" if outcome[0] is None else f"state {shown(outcome[0])}"
    return (
        f"{_named(choice)} led to {where} with reward {outcome[1]:g} in {counts[outcome]:,} of "
        f"{counts.total():,} tries, and the table gives that the chance {chances[outcome]:.3g}"
    )


def _named(choice: Choice) -> str:
    return f"action {shown(choice[1])} in state {shown(choice[0])}" if choice else "a reset"

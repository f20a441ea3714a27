"""One trajectory: `sample` draws it, and `replay` learns along a given one."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.algorithm import require_problem
from etdtheory.problem.messages import nearest, shown, unexpected
from etdtheory.result import Result, plain
from etdtheory.simulator.learner import Family, Learner
from etdtheory.simulator.memory import Floats
from etdtheory.simulator.reading import finite_array, whole
from etdtheory.simulator.sampler import Stretch, Walk
from etdtheory.simulator.settings import (
    MOST_RUNS,
    Settings,
    choose_settings,
    read_seed,
    state_index,
)
from etdtheory.simulator.simulation import MOST_RECORDED, with_lambdas
from etdtheory.simulator.tables import features_of, sampler_of

Indices = NDArray[np.int64]

_PIECE = 2**16
"""Steps, or entries of θ, that are made at a time."""


@dataclass(frozen=True, eq=False)
class Trajectory(Result):
    """Step t goes from states[t] to states[t + 1]. States and actions are positions."""

    view: ClassVar[str] = "trajectory"

    problem: Problem
    states: Indices
    """One more than there are steps."""
    actions: Indices
    rewards: Floats
    ratios: Floats
    discounts: Floats
    """discounts[t] is γ(states[t + 1]), the one in step t's TD error."""

    def to_dict(self) -> dict[str, Any]:
        return {each.name: plain(getattr(self, each.name)) for each in fields(self)[1:]}


@dataclass(frozen=True, eq=False)
class Path(Result):
    """The learner along a trajectory, with a row for each state visited."""

    view: ClassVar[str] = "path"

    problem: Problem
    settings: Settings
    states: Indices
    F: Floats
    M: Floats
    e: Floats
    theta: Floats
    average: Floats
    diverged: bool

    def to_dict(self) -> dict[str, Any]:
        arrays = {each.name: plain(getattr(self, each.name)) for each in fields(self)[2:]}
        return {"settings": self.settings.to_dict(), **arrays}


def sample(
    problem: Problem, steps: int = 1000, seed: int = 0, *, run: int = 0, start: Any = None
) -> Trajectory:
    """The trajectory that run number `run` of `simulate` follows with this seed."""
    require_problem(problem)
    steps, run = whole("steps", steps, 0, MOST_RECORDED // 4), whole("run", run, 0, MOST_RUNS)
    first = None if start is None else state_index(problem, "start", start)
    walk = Walk(sampler_of(problem), read_seed(seed), range(run, run + 1), first)
    states, actions = np.empty(steps + 1, np.int64), np.empty(steps, np.int64)
    rewards, ratios = np.empty(steps), np.empty(steps)
    states[0] = walk.states[0]
    action_of = problem.choice_action[problem.outcome_choice]
    for begin in range(0, steps, _PIECE):
        piece = slice(begin, begin + _PIECE)
        stretch = walk.take(min(_PIECE, steps - begin))
        states[1:][piece], actions[piece] = stretch.states[1:, 0], action_of[stretch.outcomes[:, 0]]
        rewards[piece], ratios[piece] = stretch.rewards[:, 0], stretch.ratios[:, 0]
    return Trajectory(problem, states, actions, rewards, ratios, problem.gamma.floats[states[1:]])


def replay(
    problem: Problem,
    states: Any,
    actions: Any,
    rewards: Any = None,
    *,
    stepsize: Any,
    **settings: Any,
) -> Path:
    """Learn along a given trajectory, with the kernel and the settings of `simulate`.

    States and actions are names, or positions if they are numbers. `rewards` defaults to the mean
    reward of each step, given its state, action and next state. `seed` is for the perturbation.
    """
    require_problem(problem)
    for name in sorted(settings.keys() & {"steps", "runs", "start"}):
        raise ProblemError(f"{name} is no setting of replay: the trajectory decides it.")
    states = _positions("states", states, problem.states)
    actions = _positions("actions", actions, problem.actions)
    steps = len(actions)
    if len(states) != steps + 1:
        raise ProblemError(
            f"Got {len(states):,} states and {steps:,} actions, expected one more state."
        )
    chosen = choose_settings(problem, stepsize=stepsize, steps=steps, runs=1, **settings)
    problem = with_lambdas(problem, [chosen])[0]
    ratios, means = _steps_of(problem, states, actions)
    rewards = means if rewards is None else finite_array("rewards", rewards, (steps,)).copy()

    family = Family(problem, features_of(problem), [chosen])
    visited = states.astype(np.uint32)[:, None]
    learner = Learner(family, range(1), visited[0])
    F, (e, theta, average) = np.empty(steps + 1), np.empty((3, steps + 1, problem.n_features))
    length = max(_PIECE // problem.n_features, 1)
    for begin in range(0, steps + 1, length):
        piece = slice(begin, begin + length)
        here = visited[begin : begin + length + 1]
        stretch = Stretch(here, here[:0], ratios[piece, None], rewards[piece, None])
        records = learner.learn(stretch, np.arange(len(F[piece])))
        F[piece], e[piece] = records.F[:, 0], records.e[:, 0]
        theta[piece], average[piece] = records.theta[:, 0, 0], records.average[:, 0, 0]
    diverged = not np.isfinite(theta[-1]).all()
    return Path(problem, chosen, states, F, family.emphasis(states, F), e, theta, average, diverged)


def _positions(where: str, given: Any, names: Any) -> Indices:
    if isinstance(given, str) or not hasattr(given, "__len__"):
        raise unexpected(where, given, "a list of names or positions")
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "iu":
        if given.min(initial=0) >= 0 and given.max(initial=0) < len(names):
            return given.astype(np.int64)
        given = given.tolist()
    known: dict[Any, int] = {}
    positions = np.empty(len(given), np.int64)
    for t, item in enumerate(given):
        if type(item) is int and 0 <= item < len(names):
            positions[t] = item
        elif isinstance(item, str):
            known = known or {name: k for k, name in enumerate(names)}
            if item not in known:
                raise ProblemError(
                    f"{where}[{t}]: unknown name {shown(item)}. {nearest(item, names)}"
                )
            positions[t] = known[item]
        else:
            positions[t] = whole(f"{where}[{t}]", item, 0, len(names) - 1)
    return positions


def _steps_of(problem: Problem, states: Indices, actions: Indices) -> tuple[Floats, Floats]:
    """The ratio and the mean reward of each step. The behavior must be able to take them all."""

    def refuse(impossible: NDArray[np.bool_], why: str) -> None:
        if impossible.any():
            t = int(impossible.argmax())
            names = (
                problem.states[states[t]],
                problem.actions[actions[t]],
                problem.states[states[t + 1]],
            )
            raise ProblemError(f"Step {t} is impossible: {why.format(*map(shown, names))}.")

    n_actions = len(problem.actions)
    pairs = problem.choice_state.astype(np.int64) * n_actions + problem.choice_action
    choices, found = _find(pairs, states[:-1] * n_actions + actions)
    refuse(~found | ~problem.behavior.support[choices], "in state {0} the behavior never takes {1}")
    triples = problem.outcome_choice.astype(np.int64) * problem.n_states + problem.successor
    triples, merged = np.unique(triples, return_inverse=True)
    places, found = _find(triples, choices * problem.n_states + states[1:])
    refuse(~found, "action {1} in state {0} never leads to state {2}")
    chances = problem.probability.floats
    shares = chances / np.bincount(merged, chances)[merged]
    means: Any = np.bincount(merged, shares * problem.reward.floats)
    return problem.ratios[choices], means[places]


def _find(ordered: Indices, wanted: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return places, ordered[places] == wanted

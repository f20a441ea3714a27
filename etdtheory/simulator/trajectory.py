"""One trajectory: `sample` draws it, and `replay` learns along a given one."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.problem.rates import require_problem
from etdtheory.result import Result, plain
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.learner import Family, Learner
from etdtheory.simulator.logs.checking import read_log
from etdtheory.simulator.logs.forms import Given
from etdtheory.simulator.logs.labels import Indices
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.settings import (
    MOST_RUNS,
    Settings,
    choose_settings,
    read_seed,
    state_index,
)
from etdtheory.simulator.simulation import MOST_RECORDED, with_lambdas
from etdtheory.simulator.tables import features_of, sampler_of

_PIECE = 2**16
"""Steps, or entries of θ, that are made at a time."""


@dataclass(frozen=True, eq=False)
class Trajectory(Result):
    """Step t goes from states[t] to states[t + 1]. States and actions are positions.

    Where a step ends an episode, states[t + 1] is the first state of the next.
    """

    view: ClassVar[str] = "trajectory"

    problem: Problem
    states: Indices
    """One more than there are steps."""
    actions: Indices
    rewards: Floats
    ratios: Floats
    discounts: Floats
    """discounts[t] is the γ in step t's TD error: that of states[t + 1], or 0 if `terminated`."""
    terminated: NDArray[np.bool_]
    """Whether each step ends an episode."""

    def to_dict(self) -> dict[str, Any]:
        return {each.name: plain(getattr(self, each.name)) for each in fields(self)[1:]}


@dataclass(frozen=True, eq=False)
class Path(Result):
    """The learner along a trajectory, with a row before each step and one after the last."""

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
    sampler, gamma = sampler_of(problem), problem.gamma.floats
    walk = Walk(sampler, read_seed(seed), range(run, run + 1), first)
    states, actions = np.empty(steps + 1, np.int64), np.empty(steps, np.int64)
    rewards, ratios, discounts = np.empty((3, steps))
    terminated = np.empty(steps, bool)
    states[0] = walk.states[0]
    action_of = problem.choice_action[problem.outcome_choice]
    for begin in range(0, steps, _PIECE):
        piece = slice(begin, begin + _PIECE)
        stretch = walk.take(min(_PIECE, steps - begin))
        states[1:][piece], actions[piece] = stretch.states[1:, 0], action_of[stretch.outcomes[:, 0]]
        rewards[piece], ratios[piece] = stretch.rewards[:, 0], stretch.ratios[:, 0]
        successors = stretch.successors[:, 0]
        discounts[piece], terminated[piece] = gamma[successors], successors == sampler.end
    return Trajectory(problem, states, actions, rewards, ratios, discounts, terminated)


def replay(
    problem: Problem,
    states: Any,
    actions: Any,
    rewards: Any = None,
    next_states: Any = None,
    terminated: Any = None,
    truncated: Any = None,
    *,
    stepsize: Any,
    **settings: Any,
) -> Path:
    """Learn along a given trajectory, with the kernel and the settings of `simulate`.

    The log is one path with one more state than actions, or the columns that `from_transitions`
    takes, or a list for each episode. States and actions are names, or positions if they are
    numbers. Where states were dropped, a log that fits only your own numbers is read by those.
    `rewards` defaults to the mean reward of each step, given its state, action and next state.
    `terminated` and `truncated` are Gymnasium's flags. `seed` is for the perturbation.
    """
    require_problem(problem)
    for name in sorted(settings.keys() & {"steps", "runs", "start"}):
        raise ProblemError(f"{name} is no setting of replay: the trajectory decides it.")
    log = read_log(problem, Given(states, actions, rewards, next_states, terminated, truncated))
    steps, visited = len(log.ratios), log.states[:, 0].astype(np.int64)
    chosen = choose_settings(problem, stepsize=stepsize, steps=steps, runs=1, **settings)
    problem = with_lambdas(problem, [chosen])[0]

    family = Family(problem, features_of(problem), [chosen])
    learner = Learner(family, range(1), log.states[0])
    F, (e, theta, average) = np.empty(steps + 1), np.empty((3, steps + 1, problem.n_features))
    length = max(_PIECE // problem.n_features, 1)
    for begin in range(0, steps + 1, length):
        piece = slice(begin, begin + length)
        stretch = Stretch._make([log.states[begin : piece.stop + 1], *(x[piece] for x in log[1:])])
        records = learner.learn(stretch, np.arange(len(F[piece])))
        F[piece], e[piece] = records.F[:, 0], records.e[:, 0]
        theta[piece], average[piece] = records.theta[:, 0, 0], records.average[:, 0, 0]
    M, diverged = family.emphasis(visited, F), not np.isfinite(theta[-1]).all()
    return Path(problem, chosen, visited, F, M, e, theta, average, diverged)

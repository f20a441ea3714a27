"""One trajectory: `sample` draws it, and `replay` learns along a given one."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import AlgorithmLike, weights_of
from etdtheory.algorithms.weights import FloatWeights
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.problem.rates import require_problem
from etdtheory.result import Result
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.walk import NO_END, Stretch
from etdtheory.simulator.learner import Group, Learner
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
    with_lambdas,
)
from etdtheory.simulator.simulation import MOST_RECORDED
from etdtheory.simulator.tables import features_of, sampler_of

_PIECE = 2**16
"""Steps, or entries of θ, that are made at a time."""


@dataclass(frozen=True, eq=False)
class Trajectory(Result):
    """Step t goes from states[t] to states[t + 1]. States and actions are positions.

    Where a step ends an episode, states[t + 1] is the first state of the next.
    """

    view: ClassVar[str] = "trajectory"
    json_keys = """states actions rewards ratios discounts terminated
        weights.follow_on weights.eligibility weights.update"""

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
    weights: FloatWeights
    """The algorithm's `follow_on`, `eligibility` and `update` weight for each step's action."""


@dataclass(frozen=True, eq=False)
class Path(Result):
    """The learner along a trajectory, with a row before each step and one after the last."""

    view: ClassVar[str] = "trajectory"
    json_keys = "states F M e theta average diverged"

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
        return {"settings": self.settings.summary()} | super().to_dict()


def sample(
    problem: Problem,
    steps: int = 1000,
    seed: int = 0,
    *,
    run: int = 0,
    start: Any = None,
    algorithm: AlgorithmLike = "etd",
) -> Trajectory:
    """The trajectory that run number `run` of `simulate` follows with this seed."""
    by_choice = weights_of(problem, algorithm).floats
    steps, run = whole("steps", steps, 0, MOST_RECORDED // 4), whole("run", run, 0, MOST_RUNS)
    first = None if start is None else state_index(problem, "start", start)
    walk = Walk(sampler_of(problem), read_seed(seed), range(run, run + 1), first)
    states, outcomes = np.empty(steps + 1, np.int64), np.empty(steps, np.int64)
    states[0], rewards = walk.states[0], np.empty(steps)
    for begin in range(0, steps, _PIECE):
        piece, stretch = slice(begin, begin + _PIECE), walk.take(min(_PIECE, steps - begin))
        states[1:][piece], outcomes[piece] = stretch.states[1:, 0], stretch.outcomes[:, 0]
        rewards[piece] = stretch.rewards[:, 0]
    choices, successors = problem.outcome_choice.take(outcomes), problem.successor.take(outcomes)
    actions, ratios = problem.choice_action.take(choices), problem.ratios.take(choices)
    return Trajectory(
        problem,
        states,
        actions.astype(np.int64),
        rewards,
        ratios,
        problem.gamma.floats.take(successors),
        successors == (NO_END if problem.end is None else problem.end),
        FloatWeights(*(ratios if x is problem.ratios else x.take(choices) for x in by_choice)),
    )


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
    steps = len(log.choices)
    chosen = choose_settings(problem, stepsize=stepsize, steps=steps, runs=1, **settings)
    problem = with_lambdas(problem, [chosen])[0]

    group = Group(problem, features_of(problem), [chosen])
    # A time limit cuts the traces where no outcome does, so each step is an outcome of its own.
    group.by_outcome = group.weights_at(log.choices, log.over)
    ratios, path = problem.ratios[log.choices], (log.states, log.successors, np.arange(steps))
    visited, successors, outcomes = (each.astype(np.uint32) for each in path)
    # The given rewards are read-only, and for such an array the kernel would compile again.
    columns = successors, ratios, np.where(log.over, 0, ratios), log.rewards.copy(), outcomes
    learner = Learner(group, range(1), visited[:1])
    F, (e, theta, average) = np.empty(steps + 1), np.empty((3, steps + 1, problem.n_features))
    length = max(_PIECE // problem.n_features, 1)
    for begin in range(0, steps + 1, length):
        piece = slice(begin, begin + length)
        stretch = Stretch._make(
            [visited[begin : piece.stop + 1, None], *(x[piece, None] for x in columns)]
        )
        records = learner.learn(stretch, np.arange(len(F[piece])))
        F[piece], e[piece] = records.F[:, 0], records.e[:, 0]
        theta[piece], average[piece] = records.theta[:, 0, 0], records.average[:, 0, 0]
    M, diverged = group.emphasis(log.states, F), not np.isfinite(theta[-1]).all()
    return Path(problem, chosen, log.states, F, M, e, theta, average, diverged)

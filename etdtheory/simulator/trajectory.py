"""One trajectory: `sample` draws it, and `replay` learns along a given one."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import AlgorithmLike, weights_of
from etdtheory.algorithms.weights import FloatWeights
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import read_seed, whole
from etdtheory.problem.rates import require_problem
from etdtheory.result import Result
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.learner import Group, Learner
from etdtheory.simulator.logs.checking import read_run
from etdtheory.simulator.logs.forms import Given
from etdtheory.simulator.logs.labels import Indices
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.settings import (
    MOST_RUNS,
    Settings,
    choose_settings,
    state_index,
    with_lambdas,
)
from etdtheory.simulator.simulation import MOST_RECORDED
from etdtheory.simulator.stepsize import StepsizeLike
from etdtheory.simulator.tables import features_of, sampler_of
from etdtheory.status import with_status_line

_PIECE = 2**16
"""Steps, or entries of θ, that are made at a time."""


@dataclass(frozen=True, eq=False)
class Trajectory(Result):
    """One sampled trajectory, in which step t goes from states[t] to states[t + 1].

    Attributes:
        states: Positions in `problem.states`, one more than there are steps. Where a step ends an
            episode, the next entry is the first state of the next episode.
        actions, rewards, ratios: Each step's action as a position, its reward, and its ρ.
        discounts: The γ in each step's TD error: that of the next state, or 0 if `terminated`.
        terminated: Whether each step ends an episode.
        weights: The algorithm's `follow_on`, `eligibility` and `update` weight for each step.

    >>> import etdtheory as etd
    >>> data = etd.sample(etd.load("random-walk"), steps=100)
    >>> set(data.discounts[data.terminated].tolist())
    {0.0}
    """

    view: ClassVar[str] = "trajectory"
    json_keys = """states actions rewards ratios discounts terminated
        weights.follow_on weights.eligibility weights.update"""

    problem: Problem
    states: Indices
    actions: Indices
    rewards: Floats
    ratios: Floats
    discounts: Floats
    terminated: NDArray[np.bool_]
    weights: FloatWeights


@dataclass(frozen=True, eq=False)
class Path(Result):
    """The learner along a trajectory, with a row before each step and one after the last.

    Attributes:
        states: The positions of the visited states.
        F, M, e: The follow-on trace, the emphasis and the eligibility trace.
        theta, average: The iterate, and its mean since the burn-in.
        diverged: Whether θ overflowed.

    >>> import etdtheory as etd
    >>> path = etd.replay(etd.load("random-walk"), list("CDE"), ["right"] * 3, stepsize=0.1)
    >>> path.F[:3].tolist()  # With γ = ρ = 1, F counts the steps of the episode.
    [1.0, 2.0, 3.0]
    """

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


@with_status_line
def sample(
    problem: Problem,
    steps: int = 1000,
    seed: int = 0,
    *,
    run: int = 0,
    start: str | int | None = None,
    algorithm: AlgorithmLike = "etd",
) -> Trajectory:
    """Draw the trajectory that one run of `simulate` follows, to feed a learner of your own.

    Args:
        problem: The problem whose behavior policy is followed.
        steps: The number of transitions.
        seed, run: The seed of `simulate`, and the number of the run, from 0.
        start: The first state, by name or position, in place of a drawn one.
        algorithm: The algorithm whose `weights` to give. It does not change the trajectory.

    >>> import etdtheory as etd
    >>> data = etd.sample(etd.load("five-state"), steps=10)
    >>> len(data.states), len(data.actions)
    (11, 10)
    """
    by_choice = weights_of(problem, algorithm).floats
    steps, run = whole("steps", steps, 0, MOST_RECORDED // 4), whole("run", run, 0, MOST_RUNS)
    first = None if start is None else state_index(problem, "start", start)
    sampler, gamma = sampler_of(problem), problem.gamma.floats
    walk = Walk(sampler, read_seed(seed), range(run, run + 1), first)
    states, actions = np.empty(steps + 1, np.int64), np.empty(steps, np.int64)
    (rewards, ratios, discounts), terminated = np.empty((3, steps)), np.empty(steps, bool)
    weights = FloatWeights(*(ratios if x is problem.ratios else np.empty(steps) for x in by_choice))
    states[0], action_of = walk.states[0], problem.choice_action[problem.outcome_choice]
    for begin in range(0, steps, _PIECE):
        piece, stretch = slice(begin, begin + _PIECE), walk.take(min(_PIECE, steps - begin))
        outcomes, successors = stretch.outcomes[:, 0], stretch.successors[:, 0]
        states[1:][piece], actions[piece] = stretch.states[1:, 0], action_of.take(outcomes)
        rewards[piece], ratios[piece] = stretch.rewards[:, 0], stretch.ratios[:, 0]
        discounts[piece], terminated[piece] = gamma[successors], successors == sampler.end
        for by_step, table in zip(weights, by_choice, strict=True):
            if by_step is not ratios:
                by_step[piece] = table[problem.outcome_choice[outcomes]]
    return Trajectory(problem, states, actions, rewards, ratios, discounts, terminated, weights)


@with_status_line
def replay(
    problem: Problem,
    states: Collection[object],
    actions: Collection[object],
    rewards: Collection[object] | None = None,
    next_states: Collection[object] | None = None,
    terminated: Collection[object] | None = None,
    truncated: Collection[object] | None = None,
    *,
    stepsize: StepsizeLike,
    **settings: object,
) -> Path:
    """Learn along a given trajectory, with the kernel and the settings of `simulate`.

    The log is one path with one more state than actions, or the columns that `from_transitions`
    takes, or a list for each episode.

    Args:
        problem: The problem that gives the policies, the features, γ, λ and the interest.
        states, actions, next_states: Names, or positions if they are numbers. Where states were
            dropped, a log that fits only your own numbers is read by those.
        rewards: By default each is the mean reward, given the state, action and next state.
        terminated, truncated: Gymnasium's flags for the end of an episode and for a time limit.
        stepsize, settings: As for `simulate`, without `steps`, `runs` and `start`. Here `seed` is
            for the perturbation alone.

    >>> import etdtheory as etd
    >>> problem = etd.load("five-state")
    >>> data = etd.sample(problem, steps=10)
    >>> etd.replay(problem, data.states, data.actions, data.rewards, stepsize=0.1).theta.shape
    (11, 3)
    """
    require_problem(problem)
    for name in sorted(settings.keys() & {"steps", "runs", "start"}):
        raise ProblemError(f"{name} is no setting of replay: the trajectory decides it.")
    log = read_run(problem, Given(states, actions, rewards, next_states, terminated, truncated))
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
    F, M = np.empty((2, steps + 1))
    e, theta, average = np.empty((3, steps + 1, problem.n_features))
    length = max(_PIECE // problem.n_features, 1)
    for begin in range(0, steps + 1, length):
        piece = slice(begin, begin + length)
        stretch = Stretch._make(
            [visited[begin : piece.stop + 1, None], *(x[piece, None] for x in columns)]
        )
        records = learner.learn(stretch, np.arange(len(F[piece])))
        F[piece], e[piece] = records.F[:, 0], records.e[:, 0]
        M[piece] = group.emphasis(log.states[piece], F[piece])
        theta[piece], average[piece] = records.theta[:, 0, 0], records.average[:, 0, 0]
    diverged = not np.isfinite(theta[-1]).all()
    return Path(problem, chosen, log.states, F, M, e, theta, average, diverged)

"""The diagnostic problems: short, fixed trajectories, and what the simulator makes of them.

All are variations on one small MDP in which any action may lead anywhere, so that a trajectory can
be written by hand to hold what a mistake needs in order to show.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from math import ceil
from typing import Any

import numpy as np

from etdtheory.algorithms import Algorithm, weights_of
from etdtheory.algorithms.weights import FloatWeights
from etdtheory.errors import NoAnswer
from etdtheory.formatting import significant
from etdtheory.problem import Problem, read_number
from etdtheory.simulator import Path, Trajectory, replay
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.own_learner import Feed

GAMMA, LAMBDA = 0.9, 0.8
"""The values where they do not vary."""

# A run's first step has gamma = 0. θ₀ gives the second state the value 0, so that a γ which is a
# step off does no harm there, and shows only in the problems that are about γ.
THETA0 = np.array([0.5, 0.3, 0.4])
_FEATURES = [[1, 0.5, 0], [0, 0.8, -0.6], [0.7, -0.4, 0.5], [-0.3, 0.2, 1], [0.6, 0.9, 0.3]]
_REWARDS = np.array([[1, -0.5, 2], [0.7, 1.5, 0], [-1, 0.4, 1.2], [2.5, 0.3, -0.8], [0.6, 1, -2]])
_BEHAVIOR = [
    [0.5, 0.3, 0.2],
    [0.25, 0.25, 0.5],
    [0.4, 0.4, 0.2],
    [0.2, 0.5, 0.3],
    [0.04, 0.48, 0.48],
]
_TARGET = [[0.3, 0.6, 0.1], [0.4, 0.25, 0.35], [0.5, 0, 0.5], [0.3, 0.35, 0.35], [0.96, 0.03, 0.01]]

_OFF_POLICY = {"target": _TARGET}
_TRACES = _OFF_POLICY | {"lambda_": LAMBDA}
_GAMMAS = {"gamma": [0.95, 0.6, 1, 0.75, 0.5]}
_LAMBDAS = {"lambda_": [0.3, 0.9, 0.7, 0, 1]}
_INTERESTS = {"interest": [2, 0.5, 0, 1.5, 0.25]}
_TOGETHER = _TRACES | _GAMMAS | _LAMBDAS

# Each word is a state and the action taken there. A full stop ends an episode. The ratio is 0 for
# 2b and 24 for 4a, and every trajectory ends by entering state 4.
_ONE_EPISODE = "0b 1a 3b 2a 0a 3a 1c 2c 0c 1b 3c 2b 4a 2b 1a 0a 2a 3b 0b 4b 3a 1c 0a 2a "
_EPISODES = "0b 1a 3b 2a. 3a 0a 1c 2c 0c. 1a. 2a 3c 0b 1b. 0a 2b 4c 3a 1a. 3b 2a 1c 0b. 1c 3a 2a "
_LARGE = "0b 1a 4a 4a 4a 4a 4a 3b 0a 2a 1c 0c "
_LONG = _EPISODES + 4 * _ONE_EPISODE + _EPISODES

_ETAS, _MOST_WINDOW = (1 / 128, 512), 500
_LARGEST = 5
"""No reference iterate is longer than this, times the size of θ₀ and the rewards."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What a diagnostic problem is, for any algorithm and radius."""

    name: str
    checks: tuple[str, ...]
    """Those that fail if the learner goes wrong here."""
    keys: dict[str, Any]
    """How it differs from the plainest problem."""
    script: str
    stepsize: float = 0.05
    combines: bool = False
    """Whether it mixes what earlier ones try, and so counts only if it is the first to fail."""
    meets_ball: bool = False
    extreme: bool = False
    """Whether its numbers are large enough to meet a clip that ordinary ones stay below."""
    growth: float = 1
    """Each step's reward is this many times the size of the one before."""

    @property
    def reward_sizes(self) -> Floats:
        return np.array([self.growth**t for t in range(len(self.script.split()))], float)


def _with_ratio(name: str, ratio: int, move: float) -> Plan:
    """A problem with one ratio a little below `ratio`, which moves θ by about `move`."""
    rare = [Fraction(1, ratio), 0.5, Fraction(ratio - 2, 2 * ratio)]
    keys = _TRACES | {"behavior": [*_BEHAVIOR[:4], rare]}
    return Plan(name, ("traces",), keys, "0b 1a 4a 3b 0a 2a ", move / ratio, extreme=True)


_PLANS = (
    Plan("on-policy", ("on_policy",), {}, _ONE_EPISODE),
    Plan("off-policy", ("off_policy",), _OFF_POLICY, _ONE_EPISODE),
    Plan("traces", ("traces",), _TRACES, _ONE_EPISODE),
    Plan("large traces", ("traces",), _TRACES, _LARGE, stepsize=2e-8, extreme=True),
    # The move is small, so that code which guards its division with μ + 1e-8 still matches.
    _with_ratio("a large ratio", 1250, move=0.005),
    Plan(
        "large rewards", ("traces",), _TRACES, "0b 1a 3b 2a 0a 3a 2c 0c 1b 3c ",
        extreme=True, growth=10,
    ),
    Plan("episodes", ("episodes",), _TRACES, _EPISODES),
    Plan("γ by state", ("state_gamma",), _TRACES | _GAMMAS, _ONE_EPISODE),
    Plan(
        "γ = 0", ("episodes",), _TRACES | {"gamma": [GAMMA] * 4 + [0]},
        "0b 1a 3b 2a ", combines=True,
    ),
    Plan("λ by state", ("state_lambda",), _TRACES | _LAMBDAS, _ONE_EPISODE),
    Plan("ball", ("ball",), _TRACES, _ONE_EPISODE, meets_ball=True),
    Plan(
        "all but interest", ("episodes", "state_gamma", "state_lambda"), _TOGETHER, _LONG,
        combines=True, meets_ball=True,
    ),
    Plan("interest", ("interest",), _TRACES | _INTERESTS, _ONE_EPISODE),
    Plan(
        "all at once", ("interest",), _TOGETHER | _INTERESTS, _LONG,
        combines=True, meets_ball=True,
    ),
)  # fmt: skip
_BASIC = 6
"""How many plans come before the first that builds on `traces`."""


@dataclass(frozen=True, eq=False)
class Diagnostic:
    """What a learner is given on one problem, and the `reference` that it should follow."""

    plan: Plan
    trajectory: Trajectory
    reference: Path

    @property
    def steps(self) -> Feed:
        return Feed(self.trajectory)

    @property
    def theta0(self) -> Floats:
        return self.reference.theta[0]

    @property
    def stepsize(self) -> float:
        return float(self.reference.settings.stepsize)  # type: ignore[arg-type]

    @property
    def expected(self) -> Floats:
        """θ after each step."""
        return self.reference.theta[1:]


def diagnostics(algorithm: Algorithm, radius: float | None) -> list[Diagnostic]:
    """The problems from the plainest up, sized so that only those meant to meet the ball do."""
    label = algorithm.full_label
    if isinstance(algorithm.beta, list | dict):
        raise NoAnswer(f"The audit has states of its own, so it cannot take {label}.")
    given = weights_of(_problem(_PLANS[0]), algorithm).eta
    eta = 1 if given is None else given.floats[0]
    if not _ETAS[0] <= eta <= _ETAS[1]:
        raise NoAnswer(
            f"Under {label}, one of θ and h moves too little for a mistake to show. "
            f"Audit your code with an η from 1/{1 / _ETAS[0]:.0f} to {_ETAS[1]}."
        )
    plans = [*_PLANS[:_BASIC], *_for_options(algorithm, eta), *_PLANS[_BASIC:]]
    found = [_diagnostic(x, algorithm, eta, radius) for x in plans if radius or x.name != "ball"]
    if _is_idle(found[0], within=1e-3):
        raise NoAnswer(f"Under {label}, θ moves too little for a mistake to show.")
    return found


def _for_options(algorithm: Algorithm, eta: float) -> Iterator[Plan]:
    """Problems for a small η, a long window or a high ceiling, which the usual ones hardly try."""
    if eta < 1 / 4:
        yield Plan("a slow h", ("traces",), _TRACES, 12 * _ONE_EPISODE)
    if (window := algorithm.window or 0) > _MOST_WINDOW:
        raise NoAnswer(
            f"One term in a window of {window:,} is too little for a mistake to show. "
            f"Audit your code with a window of up to {_MOST_WINDOW}."
        )
    if window > 12:
        script = _ONE_EPISODE * (window // 12 + 1)
        yield Plan("a long window", ("traces",), {"gamma": 1}, script, stepsize=1 / window**2)
    ceiling = algorithm.options.get("ceiling", 0)
    if (ratio := min(ceil(4 * read_number("ceiling", ceiling)), 10**12)) > 48:
        yield _with_ratio("a high ceiling", ratio, move=0.2)


def _diagnostic(plan: Plan, algorithm: Algorithm, eta: float, radius: float | None) -> Diagnostic:
    run = partial(_run, plan, _problem(plan), algorithm)
    # A run in which θ or h blows up would magnify a right learner's rounding.
    stepsize, longest = plan.stepsize * min(4 / eta, 1), _LARGEST * plan.reward_sizes[-1]
    if radius is not None:  # θ may not grow with the rewards then.
        stepsize, longest = stepsize / plan.reward_sizes[-1], _LARGEST
    stepsize = significant(stepsize, 1)
    # GTD2 moves θ by the stepsize squared, so the tiny one of an extreme problem would hide all.
    while plan.extreme and stepsize < 0.01 and _is_idle(run(stepsize)):
        stepsize = significant(3 * stepsize, 1)
    while not _lengths(free := run(stepsize)).max() <= longest:
        if (stepsize := significant(stepsize / 3, 1)) < 1e-30:
            raise NoAnswer(f"The weights of {algorithm.full_label} are too large for the audit.")
    if radius is None:
        return free
    if not plan.meets_ball:
        size = min(significant(radius / (2 * _LARGEST), 1), 1)
        return run(stepsize, size, size, radius)
    size = significant(1.25 * radius, 2)
    # The slower an algorithm, the larger the rewards that it needs.
    for push in 4 ** np.arange(12):
        found = run(stepsize, size, size * push, radius)
        if np.isclose(_lengths(found) / radius, 1).sum() >= 4:
            break
    return found


def _is_idle(diagnostic: Diagnostic, within: float = 0.01) -> bool:
    return np.allclose(diagnostic.expected, diagnostic.theta0, rtol=within, atol=0)


def _lengths(diagnostic: Diagnostic) -> Floats:
    return np.hypot.reduce(diagnostic.expected, axis=1)


def _run(
    plan: Plan,
    problem: Problem,
    algorithm: Algorithm,
    stepsize: float,
    theta_size: float = 1,
    reward_size: float = 1,
    radius: float | None = None,
) -> Diagnostic:
    words = plan.script.split()
    states = np.array([*(int(word[0]) for word in words), 4])
    actions = np.array(["abc".index(word[1]) for word in words])
    ended = np.array([word.endswith(".") for word in words])
    rewards = _tidy(reward_size * plan.reward_sizes * _REWARDS[states[:-1], actions])
    reference = replay(
        problem, states, actions, rewards, terminated=ended,
        algorithm=algorithm, stepsize=stepsize, radius=radius, theta0=_tidy(theta_size * THETA0),
    )  # fmt: skip
    choices = problem.choice_offsets[states[:-1]] + actions
    weights = FloatWeights(*(each[choices] for each in weights_of(problem, algorithm).floats))
    discounts = np.where(ended, 0, problem.gamma.floats[states[1:]])
    ratios = problem.ratios[choices]
    trajectory = Trajectory(problem, states, actions, rewards, ratios, discounts, ended, weights)
    return Diagnostic(plan, trajectory, reference)


def _tidy(values: Floats) -> Floats:
    """Without the last bit that a product leaves, which would clutter the file of steps."""
    return np.array([significant(value, 12) for value in values])


@lru_cache
def _problem(plan: Plan) -> Problem:
    plainest = {"target": _BEHAVIOR, "behavior": _BEHAVIOR, "features": _FEATURES, "gamma": GAMMA}
    ends = [(1 / 6, state, 0, False) for state in range(5)] + [(1 / 6, 0, 0, True)]
    table = {state: dict.fromkeys(range(3), ends) for state in range(5)}
    return Problem.from_gymnasium(table, start=[0.2] * 5, **plainest | plan.keys)

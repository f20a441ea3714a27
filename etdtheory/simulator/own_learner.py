"""A user's own learner: the steps that it is fed, and the guarded way to run it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from traceback import extract_tb
from typing import Any, NamedTuple, overload

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.trajectory import Trajectory

_PIECE = 2**16
"""Entries of φ that are made at a time."""
_FORM = "Write it as mine(steps, theta, stepsize), and yield theta once after each step."


class Step(NamedTuple):
    """One transition, as a learner of your own gets it. The arrays are yours to change.

    Attributes:
        phi, gamma, lambda_, interest: Those of the state that the step leaves. At the first step
            of a run or of an episode, `gamma` is 0.
        rho, pi, mu: The ratio π/μ, and the target's and the behavior's chance of the action taken.
        reward: The step's reward.
        next_phi, next_gamma, next_lambda: Those of the state that it enters. At an episode's last
            step, `next_phi` and `next_gamma` are 0.

    >>> def td_error(s: Step, theta):
    ...     return s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta
    """

    phi: Floats
    gamma: float
    lambda_: float
    interest: float
    rho: float
    pi: float
    mu: float
    reward: float
    next_phi: Floats
    next_gamma: float
    next_lambda: float


OwnLearner = Callable[[Sequence[Step], Floats, float], Iterable[Any]]
"""Takes the steps, a copy of θ₀ and the stepsize, and yields θ after each step."""


class Feed(Sequence[Step]):
    """The steps of a sampled trajectory, made as they are asked for.

    γ, λ and the interest are those of the trajectory's problem. `features` takes the place of the
    problem's own, with a row for each of its states. The added state `end` needs no row.
    """

    def __init__(self, trajectory: Trajectory, features: Floats | None = None) -> None:
        self._data, problem = trajectory, trajectory.problem
        self._features = problem.features.floats if features is None else features
        self._pairs = problem.choice_state * np.int64(len(problem.actions)) + problem.choice_action

    def __len__(self) -> int:
        return len(self._data.actions)

    def __iter__(self) -> Iterator[Step]:
        length = max(_PIECE // self._features.shape[1], 1)
        for begin in range(0, len(self), length):
            yield from self[begin : begin + length]

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        times = range(len(self))[index]
        return self._at([times])[0] if isinstance(times, int) else self._at(times)

    def _at(self, times: Sequence[int]) -> list[Step]:
        data, problem, t = self._data, self._data.problem, np.array(times, int)
        here, there, over = data.states[t], data.states[t + 1], data.terminated[t]
        choices = np.searchsorted(self._pairs, here * len(problem.actions) + data.actions[t])
        pi, mu = (chance.floats[choices] for chance in problem.chances)
        gamma, lambda_ = np.where(t == 0, 0, data.discounts[t - 1]), problem.lambda_.floats
        next_phi = self._rows(there)
        next_phi[over] = 0
        columns = (
            self._rows(here), gamma, lambda_[here], problem.interest.floats[here],
            data.ratios[t], pi, mu, data.rewards[t], next_phi, data.discounts[t], lambda_[there],
        )  # fmt: skip
        return list(map(Step, *(x.tolist() if x.ndim == 1 else x for x in columns)))

    def _rows(self, states: Any) -> Floats:
        rows = self._features[states]
        return np.asarray(rows, float) if isinstance(rows, np.ndarray) else rows.toarray()


def learner_name(learner: OwnLearner) -> str:
    """What reports call a learner. A `functools.partial` goes by its function's name."""
    inner = getattr(learner, "func", learner)
    return str(getattr(inner, "__name__", type(inner).__name__))


def drive(
    learner: OwnLearner, steps: Sequence[Step], theta0: Floats, stepsize: float
) -> Iterator[Floats]:
    """Run a learner, and give a copy of its θ after each step, which need not be finite.

    Raises `ProblemError` if it raises, with that error as the cause, or if it yields anything but
    one vector like `theta0` for each step.
    """
    who, total, done = f"The learner {shown(learner_name(learner))}", len(steps), 0
    for theta in _guarded(who, learner, steps, np.array(theta0, float), stepsize):
        if done == total:
            raise ProblemError(
                f"{who} yielded more than {total:,} times for {total:,} steps. "
                "Yield theta once after each step, and not before the first or after the loop."
            )
        try:
            vector = np.array(theta)
        except Exception as error:  # An array library's own conversion can raise anything.
            raise ProblemError(
                f"{who} yielded a {type(theta).__name__} at step {done:,} that is no vector of "
                f"numbers: {str(error)[:300]!r}. Yield theta alone, as a NumPy array or a list."
            ) from error
        if vector.dtype.kind not in "fiu" or vector.shape != theta0.shape:
            numeric = vector.dtype.kind in "fiu"
            came = f"the shape {vector.shape}" if numeric else shown(theta)
            raise ProblemError(
                f"{who} yielded {came} at step {done:,}. "
                f"Yield theta alone, as real numbers of the shape {theta0.shape}."
            )
        done += 1
        yield vector.astype(float, copy=False)
    if done < total:
        raise ProblemError(
            f"{who} yielded {done:,} time{'s' * (done != 1)} for {total:,} steps. Yield theta "
            "inside the loop, after every step, even one that leaves theta as it was."
        )


def _guarded(
    who: str, learner: OwnLearner, steps: Sequence[Step], theta: Floats, stepsize: float
) -> Iterator[Any]:
    """What the learner yields. A list of θs will do in place of a generator."""
    done = 0
    try:
        given = learner(steps, theta, stepsize)
        if not (flaw := _flaw_of(given)):
            for each in given:
                yield each
                done += 1
    except (Exception, SystemExit) as error:
        frames = extract_tb(error.__traceback__)[1:]
        raised = f"{type(error).__name__}: {str(error)[:300]!r}"
        if not frames and isinstance(error, TypeError):
            raise ProblemError(f"{who} could not be called: {raised}. {_FORM}") from error
        # The deepest line in the learner's own file says more than one inside a library.
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        where = f", in line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
        hint = f" A step has {', '.join(Step._fields)}." if "'Step' object" in str(error) else ""
        raise ProblemError(f"{who} raised {raised}, at step {done:,}{where}.{hint}") from error
    if flaw:
        raise ProblemError(f"{who} {flaw}")


def _flaw_of(given: object) -> str | None:
    """What is wrong with what a learner's call returned, if anything."""
    if not isinstance(given, Iterable) or (isinstance(given, np.ndarray) and given.ndim < 2):
        what = "nothing" if given is None else f"one {type(given).__name__}"
        return f"returned {what}, and yielded nothing. {_FORM}"
    if isinstance(given, list | tuple) and len(given) > 1 and _is_shared(given[0], given[-1]):
        return (
            "returned a list that holds the same array for every step, so only the last theta is "
            "left. Append theta.copy(), or yield theta."
        )
    return None


def _is_shared(first: object, last: object) -> bool:
    if isinstance(first, np.ndarray) and isinstance(last, np.ndarray):
        return np.shares_memory(first, last)
    return first is last

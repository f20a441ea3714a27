"""`audit`: hold a learner to the reference at every step, and say what that shows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import Algorithm, AlgorithmLike, read_algorithm
from etdtheory.comparison import wording
from etdtheory.comparison.audit.diagnostics import Diagnostic, diagnostics
from etdtheory.comparison.audit.files import read_thetas
from etdtheory.comparison.audit.naming import name_mistakes
from etdtheory.errors import ProblemError
from etdtheory.problem import PathLike
from etdtheory.problem.messages import unexpected
from etdtheory.result import Record, Result
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.own_learner import OwnLearner, Step, drive, learner_name
from etdtheory.simulator.settings import read_radius
from etdtheory.status import with_status_line

TOLERANCE = 5e-6
"""How far an entry of θ may be off, over the largest entry so far. It leaves room for float32."""
_COARSEST = 2e-4
"""The most rounding in a file, on the same scale, under which agreement still counts."""


@dataclass(frozen=True, eq=False)
class WrongStep(Record):
    """The first step after which θ is not what it should be.

    Attributes:
        problem, step: The diagnostic problem's name, and the step in it, from 0.
        row: The step's place among those of all the problems, from 1, as in the two files.
        inputs, previous: The step as the learner got it, and the one before, if there is one.
        stepsize, before: The stepsize, and the right θ before the step.
        F, M, e: The right traces at this step. e does not hold this step's ratio.
        expected, got: θ after the step.
    """

    problem: str
    step: int
    row: int
    inputs: Step
    previous: Step | None
    stepsize: float
    before: Floats
    F: float
    M: float
    e: Floats
    expected: Floats
    got: Floats

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        for key in ("inputs", "previous"):
            data[key] = data[key] and dict(zip(Step._fields, data[key], strict=True))
        return data


@dataclass(frozen=True, eq=False)
class Attempt(Record):
    """A learner's θ after each step of one problem, and how far a file may have rounded each."""

    json_keys = "diagnostic.plan.name steps step largest_gap"

    diagnostic: Diagnostic
    thetas: Floats
    rounding: Floats

    @cached_property
    def sizes(self) -> Floats:
        return _sizes(self.diagnostic.theta0, self.diagnostic.expected)

    @cached_property
    def passes(self) -> NDArray[np.bool_]:
        """For each entry of each θ, whether it is right."""
        gaps = abs(self.thetas - self.diagnostic.expected)
        return gaps <= TOLERANCE * self.sizes + self.rounding

    @property
    def tolerance(self) -> float:
        """Of the entries that pass, since a file rounds a θ that has blown up by far more."""
        return TOLERANCE + float((self.rounding / self.sizes)[self.passes].max(initial=0))

    @property
    def gaps(self) -> Floats:
        """How far θ is off after each step, in the units of `TOLERANCE`."""
        with np.errstate(over="ignore"):
            return (abs(self.thetas - self.diagnostic.expected) / self.sizes).max(axis=1)

    @property
    def largest_gap(self) -> float:
        return float(self.gaps.max())

    @property
    def steps(self) -> int:
        return len(self.thetas)

    @cached_property
    def step(self) -> int | None:
        """The first wrong one."""
        right = self.passes.all(axis=1)
        return None if right.all() else int(right.argmin())


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """What `audit` found. It is true if the learner matches, so a test can assert it.

    Attributes:
        verdict: "matches" or "differs".
        learner, from_file: The function's name or the file's, and which of the two it is.
        mistakes: A sentence for each of the known mistakes that together explain every step.
        problems: The learner's iterates on each diagnostic problem, from the plainest up.

    >>> import etdtheory as etd
    >>> found = etd.audit(lambda steps, theta, stepsize: (theta for s in steps))
    >>> found.verdict, found.step, found.checks["on_policy"]
    ('differs', 0, False)
    """

    view: ClassVar[str] = "audit"
    json_keys = """verdict learner *algorithm radius checks step mistake mistakes wrong tolerance
        problems"""

    learner: str
    from_file: bool
    algorithm: Algorithm
    radius: float | None
    problems: tuple[Attempt, ...]
    mistakes: tuple[str, ...]

    @property
    def mistake(self) -> str | None:
        """The sentence for a known mistake that explains every step alone, if there is one."""
        return self.mistakes[0] if len(self.mistakes) == 1 else None

    @property
    def verdict(self) -> Literal["matches", "differs"]:
        return "matches" if self else "differs"

    @property
    def step(self) -> int | None:
        """The first wrong step, from 0, in the plainest problem that has one."""
        return None if self.wrong is None else self.wrong.step

    @cached_property
    def wrong(self) -> WrongStep | None:
        """That step, with its inputs and what was expected."""
        rows = 0
        for each in self.problems:
            if (t := each.step) is not None:
                steps, right = each.diagnostic.steps, each.diagnostic.reference
                return WrongStep(
                    each.diagnostic.plan.name, t, rows + t + 1,
                    steps[t], steps[t - 1] if t else None, each.diagnostic.stepsize,
                    right.theta[t], right.F[t], right.M[t], right.e[t],
                    right.theta[t + 1], each.thetas[t],
                )  # fmt: skip
            rows += each.steps
        return None

    @property
    def checks(self) -> dict[str, bool]:
        """By name, whether the learner is right at every step of the problems that try that."""
        checks: dict[str, bool] = {}
        for each in self.problems:
            plan = each.diagnostic.plan
            if not plan.combines or all(checks.values()):
                checks |= {x: checks.get(x, True) and each.step is None for x in plan.checks}
        return checks

    @property
    def tolerance(self) -> float:
        """The largest gap that passes, over the largest entry of θ so far."""
        return max(each.tolerance for each in self.problems)

    def __bool__(self) -> bool:
        return self.wrong is None

    def __repr__(self) -> str:
        return f"<Audit: {wording('audit').summary(self)}>"


@with_status_line
def audit(
    learner: OwnLearner | PathLike,
    algorithm: AlgorithmLike = "etd",
    radius: float | str | None = None,
    *,
    beta: Any = None,
) -> Audit:
    """Run your own learner along short diagnostic trajectories, and check every step.

    Args:
        learner: A function `mine(steps, theta, stepsize)` that yields θ after each `Step`. It is
            called once for each problem, and may change `theta` in place. Or give the path of a
            file with the θs that a program made of `etdtheory audit --write`'s steps.
        algorithm, beta: What the learner is meant to be, as for `simulate`.
        radius: The radius of the ball onto which the learner projects θ, if it does.

    Raises:
        ProblemError: If the learner raises, or does not yield one θ for each step.

    >>> import etdtheory as etd
    >>> def mine(steps, theta, stepsize):
    ...     z = 0
    ...     for s in steps:
    ...         z = s.rho * (s.next_gamma * s.lambda_ * z + s.phi)
    ...         theta += stepsize * (s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta) * z
    ...         yield theta
    >>> etd.audit(mine, algorithm="td").mistake
    'The discount γ is a step off in the eligibility trace: next_gamma is used, where gamma ...'
    """
    algorithm, ball = read_algorithm(algorithm, beta), read_radius(radius)
    if isinstance(learner, str | os.PathLike):
        name, attempts = os.fspath(learner), _read(learner, diagnostics(algorithm, ball))
    elif callable(learner):
        name = learner_name(learner)
        attempts = [_attempt(learner, each) for each in diagnostics(algorithm, ball)]
    else:
        raise unexpected("learner", learner, "a function mine(steps, theta, stepsize), or a file")
    differs = any(each.step is not None for each in attempts)
    mistakes = _explain(attempts) if differs else ()
    return Audit(name, not callable(learner), algorithm, ball, tuple(attempts), mistakes)


def _attempt(learner: OwnLearner, problem: Diagnostic) -> Attempt:
    try:
        with np.errstate(all="ignore"):  # A learner that overflows is wrong, and is reported so.
            thetas = np.array([*drive(learner, problem.steps, problem.theta0, problem.stepsize)])
    except ProblemError as error:
        message = f"On the diagnostic problem “{problem.plan.name}”: {error}"
        raise ProblemError(message) from error.__cause__
    return Attempt(problem, thetas, np.zeros_like(thetas))


def _read(path: PathLike, problems: Sequence[Diagnostic]) -> list[Attempt]:
    cuts = np.cumsum([len(each.expected) for each in problems[:-1]])
    attempts = [*map(Attempt, problems, *(np.split(x, cuts) for x in read_thetas(path, problems)))]
    # A gap beyond the rounding is real, but agreement to a few digits is no evidence.
    coarse = any((each.rounding > _COARSEST * each.sizes).any() for each in attempts)
    if coarse and all(each.step is None for each in attempts):
        raise ProblemError(
            f"{path}: its numbers have too few digits to tell. They agree as far as they go, but a "
            "small mistake would not show. Write 8 significant digits or more, as with %.8g."
        )
    return attempts


def _explain(attempts: Sequence[Attempt]) -> tuple[str, ...]:
    thetas = [each.thetas for each in attempts]
    if not all(np.isfinite(each).all() for each in thetas):
        return ()
    # A wrong learner's rounding goes with its own size, which may be far from the right one's.
    allowed = [
        2 * TOLERANCE * _sizes(each.diagnostic.theta0, each.thetas) + each.rounding
        for each in attempts
    ]
    with np.errstate(all="ignore"):
        return name_mistakes([each.diagnostic for each in attempts], thetas, allowed)


def _sizes(start: Floats, thetas: Floats) -> Floats:
    """The largest entry of θ up to each step, as a column."""
    return np.maximum.accumulate(abs(np.vstack([start, thetas])).max(axis=1))[1:, None]

"""`verify`: the theory of a problem, then runs, compared."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison import ladder, own_runs, rule
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.experiment import Experiment, Variant, default_budget, part
from etdtheory.comparison.given import read_given, read_point
from etdtheory.comparison.ladder import Rung
from etdtheory.comparison.rule import Evidence, Judgement, Verdict
from etdtheory.comparison.target import Target
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import shown
from etdtheory.result import Progress, Result, plain
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.limit import LimitSet

_FIRST_LOOK = 1 / 8
"""The share of the default budget that is tried first. Only "agrees" ends the work there."""


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Result):
    """Whether runs end up where the theory, or the user, says. A finite experiment: no proof."""

    view: ClassVar[str] = "verification"

    verdict: Verdict
    reason: str
    advice: str | None
    """What would settle an inconclusive comparison."""
    theory: Analysis
    limit: LimitSet | None = None
    target: Target | None = None
    """Where the theory says that these runs go. None if it names no such place."""
    ladder: tuple[Rung, ...] = ()
    """From the largest stepsize to the smallest. A user's own runs are one rung."""
    expect: Floats | None = None
    variant: Variant = Variant()
    seed: int = 0

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "verdict": self.verdict,
                "reason": self.reason,
                "advice": self.advice,
                "ladder": [rung.to_dict() for rung in self.ladder],
                "expect": self.expect,
                "scale": self.target and self.target.scale,
                "tolerance": rule.TOLERANCE,
                "confidence": CONFIDENCE,
                "variant": vars(self.variant),
                "seed": self.seed,
                "limit": self.limit,
                "theory": self.theory,
            }
        )

    def __repr__(self) -> str:
        return f"<Verification of {self.theory.problem.name!r}: {self.verdict}>"


def verify(
    problem: Problem,
    radius: float | None = None,
    expect: Any = None,
    runs: Any = None,
    *,
    algorithm: str = "etd",
    beta: Any = None,
    arithmetic: str = "auto",
    theta0: Any = None,
    stepsize: float | str | None = None,
    steps: int | None = None,
    burn_in: int = 0,
    budget: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Compare runs with the limit set, in a ball of the given or the recommended radius.

    `expect` is a claimed limit point, tested in place of the theory's. `runs` holds a user's own
    averaged iterates, runs × n, tested in place of ours; `stepsize`, `steps` and `burn_in` may say
    how they were made, which sharpens the test. `budget` is the steps to simulate, over all runs.
    """
    problem = problem if theta0 is None else problem.replace(theta0=theta0)
    variant = Variant()
    claimed = None if expect is None else read_point("expect", expect, problem.n_features)
    given = read_given(runs, problem.n_features, stepsize, steps, burn_in)
    _check_budget(budget)
    analysis = analyze(problem, algorithm, beta, arithmetic)
    result = Verification(
        "inconclusive", "", None, analysis, expect=claimed, variant=variant, seed=seed
    )
    try:
        limit = analysis.limit_set(radius)
        result = replace(result, limit=limit)
        experiment = Experiment(analysis, limit.radius, variant, seed, threads)
        target = Target.of(limit)
    except NoAnswer as reason:
        return replace(result, reason=f"There is nothing to compare runs with. {reason}")

    claim = target.claimed(claimed)
    subject = _subject(limit, target) if claimed is None else "the expected point"
    evidence = Evidence(experiment, target, subject)
    full = budget or default_budget(problem, variant)
    if given is not None:
        rungs, judgement = own_runs.compare(given, claim, evidence, full, progress)
    else:
        budgets = [full] if budget else [full * _FIRST_LOOK, full]
        rungs, judgement = _compare(claim, evidence, budgets, progress)
    return replace(result, **vars(judgement), target=target, ladder=rungs)


def _compare(
    claim: Target,
    evidence: Evidence,
    budgets: list[float],
    progress: Progress | None,
) -> tuple[tuple[Rung, ...], Judgement]:
    experiment, target, spent = evidence.experiment, evidence.target, 0.0
    needed = ladder.settling_time(target)
    for budget in budgets:
        plan = ladder.plan(experiment, target, needed, budget)
        share = budget / sum(budgets)
        rungs = ladder.climb(experiment, claim, target.scale, plan, part(progress, spent, share))
        judgement, spent = rule.judge(rungs, plan, evidence), spent + share
        if judgement.verdict == "agrees":
            break
    return rungs, judgement


def _subject(limit: LimitSet, target: Target) -> str:
    if limit.kind == "numerical":
        return f"{'the' if len(target.attractors) == 1 else 'a'} rest point of the mean ODE"
    names = {"flat": "the flat of solutions", "boundary point": "the limit point on the sphere"}
    return names.get(limit.kind, "θ*")


def _check_budget(budget: Any) -> None:
    if budget is not None and not (isinstance(budget, Real) and 1 <= float(budget) <= 1e15):
        raise ProblemError(
            f"budget: got {shown(budget)}, expected a number of steps from 1 to 1e15."
        )

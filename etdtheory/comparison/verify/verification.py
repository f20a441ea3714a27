"""`verify`: the theory of a problem, then runs, compared."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.experiment import Experiment, Variant, default_budget, part, read_budget
from etdtheory.comparison.truncation.rest_point import RestPoint, estimate
from etdtheory.comparison.verify import own_runs, rule, stepsizes
from etdtheory.comparison.verify.forecast import Forecast
from etdtheory.comparison.verify.given import read_claim, read_given
from etdtheory.comparison.verify.rule import Evidence, Judgement, Verdict
from etdtheory.comparison.verify.stepsizes import Rung
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.settings import read_seed
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet

_FORECAST_UP_TO = 2_000_000
"""With more work, about states × features, the noise is predicted only if a "no" depends on it."""


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Result):
    """Whether runs end up where the theory, or the user, says. A finite experiment: no proof."""

    view: ClassVar[str] = "verification"

    verdict: Verdict
    reason: str
    advice: str | None
    """What would settle an inconclusive comparison."""
    theory: Analysis
    variant: Variant
    seed: int
    expect: Floats | None
    limit: LimitSet | None = None
    """Of the untruncated algorithm."""
    rest_point: RestPoint | None = None
    """Of a truncated variant."""
    destination: Destination | None = None
    """Where the theory says that these runs go. None if it names no such place."""
    ladder: tuple[Rung, ...] = ()
    """From the largest stepsize to the smallest. A user's own runs are one rung."""
    forecast: Forecast | None = None

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "verdict": self.verdict,
                "reason": self.reason,
                "advice": self.advice,
                "ladder": [rung.to_dict() for rung in self.ladder],
                "expect": self.expect,
                "scale": self.destination and self.destination.scale,
                "tolerance": rule.TOLERANCE,
                "confidence": CONFIDENCE,
                "variant": vars(self.variant),
                "seed": self.seed,
                "rest_point": self.rest_point,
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
    truncate: str | None = None,
    K: Any = None,
    psi: str | None = None,
    perturbation: float = 0,
    theta0: Any = None,
    stepsize: float | str | None = None,
    steps: int | str | None = None,
    burn_in: int | str = 0,
    budget: Any = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Compare runs with the limit set, in a ball of the given or the recommended radius.

    `expect` is a claimed limit point, tested in place of the theory's. `runs` holds a user's own
    averaged iterates, runs × n, tested in place of ours; `stepsize`, `steps` and `burn_in` may say
    how they were made, which sharpens the test. `budget` is the steps to simulate, over all runs.
    The variants are those of `simulate`; truncated runs are compared with their own rest point.
    """
    variant, seed = Variant.read(problem, truncate, K, psi, perturbation), read_seed(seed)
    problem = problem if theta0 is None else problem.replace(theta0=theta0)
    claimed = read_claim(expect, problem.n_features)
    given = read_given(runs, problem.n_features, stepsize, steps, burn_in, radius)
    chosen = read_budget(budget)
    most: float = chosen or default_budget(problem, variant)
    analysis = analyze(problem, algorithm, beta, arithmetic)
    result = Verification("inconclusive", "", None, analysis, variant, seed, claimed)
    try:
        limit = analysis.limit_set(radius)
        result = replace(result, limit=limit)
        experiment = Experiment(analysis, limit.radius, variant, seed, threads)
        if variant.truncate:
            # On the runs' own traces the estimate would share their errors, and hide them.
            rest = estimate(experiment.apart(), limit, most / 2, part(progress, 0, 1 / 3))
            result, progress = replace(result, rest_point=rest), part(progress, 1 / 3, 2 / 3)
            if (destination := rest.destination) is None:
                raise NoAnswer(rest.reason)
        else:
            destination = Destination.of(limit)
    except NoAnswer as reason:
        return replace(result, reason=f"There is nothing to compare runs with. {reason}")

    claim = destination.claimed(claimed)
    evidence = Evidence(experiment, destination, _subject(result, destination))
    if given is not None:
        rungs, judgement = own_runs.compare(given, claim, evidence, most, progress)
        return _judged(result, judgement, destination, rungs)
    n = problem.n_features
    noise = evidence.forecast if n * max(problem.n_states, n**2 / 20) <= _FORECAST_UP_TO else None
    needed = destination.settling_time
    budgets = [most] if chosen else _budgets(noise, destination.scale, needed, most)
    rungs, judgement = _compare(claim, evidence, needed, budgets, progress)
    if noise is not None:
        rungs = tuple(
            replace(
                rung, predicted_spread=noise.spread(float(rung.stepsize or 0)) / destination.scale
            )
            for rung in rungs
        )
    return _judged(replace(result, forecast=noise), judgement, destination, rungs)


def _judged(
    result: Verification, judgement: Judgement, destination: Destination, rungs: tuple[Rung, ...]
) -> Verification:
    moved = np.abs(rungs[-1].averages - destination.start).max(initial=0)
    if judgement.verdict == "agrees" and moved <= 1e-12 * destination.scale:
        judgement = Judgement(
            "inconclusive",
            "The runs start at the limit and never move, as those of a faulty learner might.",
            "Start them elsewhere (--set theta0=…).",
        )
    return replace(result, **vars(judgement), destination=destination, ladder=rungs)


def _budgets(noise: Forecast | None, scale: float, needed: float, most: float) -> list[float]:
    """What the predicted noise calls for, and then the most. Only "agrees" ends the work early."""
    first = most / 8 if noise is None else max(stepsizes.enough(noise, scale, needed), most / 64)
    return [first, most] if first <= most / 2 else [most]


def _compare(
    claim: Destination,
    evidence: Evidence,
    needed: float,
    budgets: list[float],
    progress: Progress | None,
) -> tuple[tuple[Rung, ...], Judgement]:
    experiment, destination, spent = evidence.experiment, evidence.destination, 0.0
    for budget in budgets:
        plan = stepsizes.plan(experiment, destination, needed, budget)
        share = budget / sum(budgets)
        rungs = stepsizes.climb(
            experiment, claim, destination.scale, plan, part(progress, spent, share)
        )
        judgement, spent = rule.judge(rungs, plan, evidence), spent + share
        if judgement.verdict == "agrees":
            break
    return rungs, judgement


def _subject(result: Verification, destination: Destination) -> str:
    limit = result.limit
    assert limit is not None
    if result.expect is not None:
        return "the expected point"
    if result.variant.truncate:
        return "the rest point of the truncated update"
    if limit.kind == "numerical":
        return f"{'the' if len(destination.attractors) == 1 else 'a'} rest point of the mean ODE"
    names = {"flat": "the flat of solutions", "boundary point": "the limit point on the sphere"}
    return names.get(limit.kind, "θ*")

"""`verify`: the theory of a problem, then runs, compared."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.caveat import Caveat, caveat
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CONFIDENCE, TOLERANCE
from etdtheory.comparison.experiment import Experiment, Variant, default_budget, part, read_budget
from etdtheory.comparison.truncation.rest_point import RestPoint, estimate
from etdtheory.comparison.verify import own_runs, rule, stepsizes
from etdtheory.comparison.verify.evidence import Evidence
from etdtheory.comparison.verify.finding import Cause, Finding, Verdict
from etdtheory.comparison.verify.forecast import Forecast
from etdtheory.comparison.verify.given import read_claim, read_given
from etdtheory.comparison.verify.run_set import RunSet
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.settings import read_seed
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet

_WORDING = "etdtheory.display.views.verdict"


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Result):
    """Whether runs end up where the theory, or the user, says. A finite experiment: no proof."""

    view: ClassVar[str] = "verification"

    finding: Finding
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
    claim_error: float | None = None
    """If the theory refutes `expect`: by how much, as a share of the scale."""
    ladder: tuple[RunSet, ...] = ()
    """A set of runs for each stepsize, from the largest to the smallest. A user's are one set."""
    forecast: Forecast | None = None

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict

    @property
    def reason(self) -> str:
        return import_module(_WORDING).reason(self)

    @property
    def advice(self) -> str | None:
        """What would settle an inconclusive comparison."""
        return import_module(_WORDING).advice(self)

    @property
    def caveat(self) -> Caveat | None:
        if self.rest_point is not None:
            return self.rest_point.caveat
        return caveat(self.limit, self.destination) if self.limit else None

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "verdict": self.verdict,
                "cause": self.finding.cause.value,
                "caveat": self.caveat and self.caveat.value,
                "reason": self.reason,
                "advice": self.advice,
                "remedy": self.finding.remedy,
                "ladder": [each.to_dict() for each in self.ladder],
                "expect": self.expect,
                "scale": self.destination and self.destination.scale,
                "tolerance": TOLERANCE,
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
    radius: float | str | None = None,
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
    result = Verification(Finding(Cause.NO_LIMIT), analysis, variant, seed, claimed)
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
        return replace(result, finding=Finding(Cause.NO_LIMIT, detail=str(reason)))

    evidence = Evidence(experiment, destination, claimed)
    claim_error = evidence.claim_error if evidence.refutes_claim else None
    result = replace(result, destination=destination, claim_error=claim_error)
    if given is not None:
        theirs, finding = own_runs.compare(given, evidence, most, progress)
        return replace(result, finding=finding, ladder=(theirs,))
    budgets = [most] if chosen else stepsizes.budgets(evidence, most)
    ours, finding = _run_until_agreed(evidence, budgets, progress)
    return replace(result, finding=finding, ladder=ours, forecast=evidence.cheap_forecast)


def _run_until_agreed(
    evidence: Evidence, budgets: list[float], progress: Progress | None
) -> tuple[tuple[RunSet, ...], Finding]:
    spent = 0.0
    for budget in budgets:
        sizing, share = stepsizes.Sizing.within(budget, evidence), budget / sum(budgets)
        sets = stepsizes.run(evidence, sizing, part(progress, spent, share))
        finding, spent = rule.judge(sets, sizing, evidence), spent + share
        if finding.verdict == "agrees":
            break
    return sets, finding

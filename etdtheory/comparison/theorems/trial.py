"""`theorem`: check a result's hypotheses, measure what it is about, and say what that supports."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, YES
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.experiment import Variant, default_budget, part, read_budget
from etdtheory.comparison.theorems import hypotheses, iterates, wording
from etdtheory.comparison.theorems.catalogue import STATEMENTS, Statement, find
from etdtheory.comparison.theorems.doubts import BEYOND_BUDGET, heavy_tails
from etdtheory.comparison.theorems.hypotheses import Hypothesis
from etdtheory.comparison.theorems.readings import Curve
from etdtheory.comparison.theorems.setup import Meter, Setup
from etdtheory.comparison.theorems.time_scales import TimeScales
from etdtheory.comparison.theorems.verdicts import Findings, TheoremVerdict
from etdtheory.comparison.truncation.search import rest_points
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import positive, whole
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.settings import read_seed
from etdtheory.simulator.stepsize import Constant, read_stepsize
from etdtheory.theory.analysis import Analysis, analyze

_FIRST_LOOK = 8
"""The default budget is first tried divided by this, which is enough for most small problems."""
_HOPELESS = 1000
"""If that falls short by this factor, the whole budget is not tried."""


@dataclass(frozen=True, eq=False)
class Measurement:
    quantity: str
    verdict: TheoremVerdict
    reason: str
    curve: Curve | None
    """None for an identity."""
    bound: Floats | float | None
    """What the curve is held against, at its end or at each x."""
    witness: Floats | None
    """A θ at which a computed claim fails."""

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self) | {"curve": self.curve and vars(self.curve)})


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Result):
    """One of the paper's results, tried on one problem."""

    view: ClassVar[str] = "theorem"

    name: str
    claim: str
    analysis: Analysis
    verdict: TheoremVerdict
    reason: str
    hypotheses: tuple[Hypothesis, ...]
    measurements: tuple[Measurement, ...]
    """Taken even where a hypothesis fails, so that its failure can be seen."""
    settings: dict[str, Any]
    caution: str | None
    """Set if runs were made with traces that may have infinite variance."""

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "theorem": self.name,
                "claim": self.claim,
                "verdict": self.verdict,
                "reason": self.reason,
                "caution": self.caution,
                "hypotheses": [hypothesis.to_dict() for hypothesis in self.hypotheses],
                "measurements": [measurement.to_dict() for measurement in self.measurements],
                "settings": self.settings,
                "confidence": CONFIDENCE,
                "notes": self.analysis.problem.notes,
            }
        )

    def __repr__(self) -> str:
        return f"<{self.name} on {self.analysis.problem.name!r}: {self.verdict}>"


def theorem(
    number: Any,
    problem: Problem,
    *,
    algorithm: str = "etd",
    beta: Any = None,
    arithmetic: str = "auto",
    radius: float | str | None = None,
    delta: float | None = None,
    stepsize: Any = None,
    truncate: str | None = None,
    K: float | str | None = None,
    psi: str | None = None,
    perturbation: float | None = None,
    m: int | str = 10,
    runs: int | str = 100,
    budget: float | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Trial:
    """Try one of the paper's results, such as "3.2", "A.1" or "Lemma 2.1".

    `delta` is the radius of the neighbourhood, by default a tenth of the limit's length, and `m`
    is the number of iterates in a row. A constant `stepsize` is the smallest of the four tried.
    """
    name = find(number)
    statement = STATEMENTS[name]
    given = {"radius": radius, "delta": delta, "stepsize": stepsize, "perturbation": perturbation}
    _refuse_what_has_no_part(name, statement, given | {"truncate": truncate, "K": K, "psi": psi})
    analysis = analyze(problem, algorithm, beta, arithmetic)
    truncate = truncate or ("trace" if statement.truncated else None)
    variant = Variant.read(problem, truncate, 1 if truncate and K is None else K, psi, perturbation)
    # The default perturbation is chosen later, but any size costs the same.
    costed = replace(variant, perturbation=1) if statement.perturbed else variant
    setup = Setup(
        analysis,
        TimeScales(analysis) if hypotheses.assumption_2_1(analysis).answer is YES else None,
        variant,
        radius,
        None if delta is None else positive("delta", delta),
        None if stepsize is None else read_stepsize(stepsize),
        whole("m", m, 1, 10**6),
        whole("runs", runs, 4, 10**5),
        read_budget(budget) or default_budget(problem, costed),
        read_seed(seed),
        threads,
        Meter(None, 1),
    )
    if statement.stepsize == "constant" and not isinstance(setup.stepsize, Constant | None):
        raise ProblemError(f"stepsize: {name} is about constant stepsizes, so expected a number.")
    if statement.sampled and setup.scales is not None:
        analysis.require_dynamics()
    if budget is None and statement.sampled:
        brief, share = replace(setup, budget=setup.budget // _FIRST_LOOK), 1 / (1 + _FIRST_LOOK)
        with suppress(NoAnswer):  # Longer runs may have an answer.
            used, findings = _attempt(statement, brief, K, perturbation, part(progress, 0, share))
            if _is_final(findings):
                return _trial(name, used, findings)
        progress = part(progress, share, 1 - share)
    return _trial(name, *_attempt(statement, setup, K, perturbation, progress))


def _attempt(
    statement: Statement, setup: Setup, K: Any, perturbation: Any, progress: Progress | None
) -> tuple[Setup, Findings]:
    """The settings, with K and the noise chosen if they were not given, and what they showed."""
    searches = statement.truncated and K is None
    setup = replace(setup, meter=Meter(progress, len(statement.measures) + searches))
    if searches:
        setup = replace(setup, variant=replace(setup.variant, K=_large_K(setup)))
    if statement.perturbed and perturbation is None:
        setup = replace(setup, variant=replace(setup.variant, perturbation=_modest_noise(setup)))
    readings = [each for measure in statement.measures for each in measure(setup)]
    checks = statement.hypotheses
    if setup.analysis.assumptions.features.answer is NO:
        checks += statement.without_rank
    found = [hypotheses.assumption_2_1(setup.analysis), *(check(setup) for check in checks)]
    on_K = hypotheses.large_K(setup) if statement.truncated else None
    return setup, Findings(found, on_K, readings, statement.for_every_K, searches)


def _is_final(findings: Findings) -> bool:
    """Whether longer runs have nothing to add."""
    if findings.verdict == "inconclusive" and (doubt := findings.doubt) is not None:
        return doubt.cause in BEYOND_BUDGET or (doubt.decisive and doubt.shortfall > _HOPELESS)
    if findings.large_K is NO and findings.applies is not NO and not findings.K_was_sought:
        return findings.supported_for_every_K
    return findings.verdict == "does not apply" or (
        findings.verdict == "supported" and not findings.partial
    )


def _trial(name: str, setup: Setup, findings: Findings) -> Trial:
    statement = STATEMENTS[name]
    measurements = tuple(
        Measurement(
            each.quantity,
            findings.verdict_of(each),
            wording.explanation(each),
            each.curve,
            each.bound,
            each.witness,
        )
        for each in findings.readings
    )
    heavy = statement.sampled and heavy_tails(setup.scales)
    return Trial(
        name,
        statement.claim,
        setup.analysis,
        findings.verdict,
        wording.headline(findings, setup),
        (*findings.hypotheses, *filter(None, [findings.on_K])),
        measurements,
        _used(statement, setup),
        wording.CAUTION if heavy else None,
    )


def _refuse_what_has_no_part(name: str, statement: Statement, given: dict[str, Any]) -> None:
    allowed = {"radius"} if hypotheses.large_ball in statement.hypotheses else set()
    allowed |= {"delta", "stepsize"} if statement.stepsize else set()
    allowed |= {"perturbation"} if statement.stepsize == "constant" else set()
    allowed |= {"truncate", "K", "psi"} if statement.truncated else set()
    for key, value in given.items():
        if value is not None and key not in allowed:
            raise ProblemError(f"{key} has no part in {name}. Leave it out.")


def _large_K(setup: Setup) -> float:
    """One whose bias is under a tenth of δ, or else the largest tried that has a rest point."""
    unperturbed = replace(setup.experiment, variant=replace(setup.variant, perturbation=0))
    steps = setup.budget // 32 + 1
    searched = rest_points(
        unperturbed, setup.limit, setup.delta / 10, steps, progress=setup.meter.next()
    )
    resting = [rest for rest in searched.points if rest.destination] or searched.points
    K = searched.least_K or resting[-1].variant.K
    assert K is not None
    return K


def _modest_noise(setup: Setup) -> float:
    """About the mean update at a distance of δ. A small K shrinks that, and so the noise too."""
    size = setup.destination.speed * setup.delta / math.sqrt(setup.problem.n_features)
    return float(f"{size:.1g}")


def _used(statement: Statement, setup: Setup) -> dict[str, Any]:
    used: dict[str, Any] = {}
    if hypotheses.large_ball in statement.hypotheses:
        used["radius"] = setup.limit.radius
    if statement.stepsize:
        used |= {"delta": setup.delta, **{k: v for k, v in vars(setup.variant).items() if v}}
        if iterates.consecutive_iterates in statement.measures:
            used["m"] = setup.m
        elif setup.start is not setup.untruncated.start:
            used["theta0"] = setup.start.tolist()
    if statement.sampled:
        used |= {"runs": setup.runs, "budget": setup.budget, "seed": setup.seed}
    return used

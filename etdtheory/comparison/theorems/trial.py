"""`theorem`: check a result's hypotheses, measure what it is about, and say what that supports."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from etdtheory.answer import YES
from etdtheory.comparison.estimates import CONFIDENCE, share
from etdtheory.comparison.experiment import Variant, default_budget, read_budget
from etdtheory.comparison.theorems import iterates, windows
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.comparison.theorems.catalogue import STATEMENTS, Statement, find
from etdtheory.comparison.theorems.hypotheses import Hypothesis, assumption_2_1, large_ball
from etdtheory.comparison.theorems.measurement import Measurement
from etdtheory.comparison.truncation.search import rest_points
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.reading import positive, whole
from etdtheory.simulator.settings import read_seed
from etdtheory.simulator.stepsize import Constant, read_stepsize
from etdtheory.theory.analysis import Analysis, analyze

Verdict = Literal["supported", "inconclusive", "not supported", "does not apply"]

_FIRST_LOOK = 8
"""The default budget is first tried divided by this, which is enough for most small problems."""


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Result):
    """One of the paper's results, tried on one problem."""

    view: ClassVar[str] = "theorem"

    name: str
    claim: str
    analysis: Analysis
    hypotheses: tuple[Hypothesis, ...]
    measurements: tuple[Measurement, ...]
    """Taken even where a hypothesis fails, so that its failure can be seen."""
    settings: dict[str, Any]
    lasted: float = math.inf
    """The runs' time before they were measured, as a share of what their start needs to fade."""

    @property
    def verdict(self) -> Verdict:
        if any(hypothesis.holds is False for hypothesis in self.hypotheses):
            return "does not apply"
        verdicts = {measurement.verdict for measurement in self.measurements}
        if verdicts == {"supported"} and all(each.holds for each in self.hypotheses):
            return "supported"
        # With heavy tails, runs of any affordable length may look nothing like their limit.
        doubted = "not supported" in verdicts and not self.caution and self.lasted >= 1
        return "not supported" if doubted else "inconclusive"

    @property
    def reason(self) -> str:
        if self.verdict == "supported":
            return "Its hypotheses hold, and every measurement is as it says."
        if self.verdict == "does not apply":
            return "A hypothesis fails, so it promises nothing here."
        if any(hypothesis.holds is None for hypothesis in self.hypotheses):
            return "A hypothesis is undecided."
        if not self.settings.get("runs"):
            return "See the measurements."
        cause = (
            "The result is a limit, and these runs may be too short: a larger budget goes further."
        )
        if self.lasted < 1:
            cause = (
                f"The runs lasted only {share(self.lasted)} of the time that the slowest direction "
                "needs to settle: a larger budget goes further."
            )
        return f"{self.caution} {cause}" if self.caution else cause

    @property
    def caution(self) -> str | None:
        traces = self.analysis.traces
        if not self.settings.get("runs") or traces is None or traces.has_finite_variance is YES:
            return None
        return (
            "The traces are not known to have finite variance, so sample means settle slowly, and "
            "their intervals may be too narrow."
        )

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "theorem": self.name,
                "claim": self.claim,
                "verdict": self.verdict,
                "reason": self.reason,
                "caution": self.caution,
                "hypotheses": [vars(hypothesis) for hypothesis in self.hypotheses],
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
    radius: float | None = None,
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
    is the number of iterates in a row. A constant `stepsize` is the smallest of the ladder.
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
    bench = Bench(
        analysis,
        variant,
        radius,
        None if delta is None else positive("delta", delta),
        None if stepsize is None else read_stepsize(stepsize),
        whole("m", m, 1, 10**6),
        whole("runs", runs, 4, 10**5),
        read_budget(budget) or default_budget(problem, costed),
        read_seed(seed),
        threads,
        progress,
    )
    if statement.stepsize == "constant" and not isinstance(bench.stepsize, Constant | None):
        raise ProblemError(f"stepsize: {name} is about constant stepsizes, so expected a number.")
    if budget is None and statement.sampled:
        brief = replace(bench, budget=bench.budget // _FIRST_LOOK)
        with suppress(NoAnswer):  # Longer runs may have an answer.
            first = _attempt(name, brief, K, perturbation)
            if first.verdict in ("supported", "does not apply"):
                return first
    return _attempt(name, bench, K, perturbation)


def _attempt(name: str, bench: Bench, K: Any, perturbation: Any) -> Trial:
    statement = STATEMENTS[name]
    if statement.truncated and K is None:
        bench = replace(bench, variant=replace(bench.variant, K=_large_K(bench)))
    if statement.perturbed and perturbation is None:
        bench = replace(bench, variant=replace(bench.variant, perturbation=_modest_noise(bench)))

    found = tuple(check(bench) for check in (assumption_2_1, *statement.hypotheses))
    measured = tuple(each for measure in statement.measures for each in measure(bench))
    trial = Trial(name, statement.claim, bench.analysis, found, measured, _used(statement, bench))
    if statement.stepsize is None:
        return trial
    constant = statement.stepsize == "constant"
    ladder = windows.constant_windows(bench) if constant else windows.diminishing_windows(bench)
    return replace(trial, lasted=windows.lasting(bench, ladder))


def _refuse_what_has_no_part(name: str, statement: Statement, given: dict[str, Any]) -> None:
    allowed = {"radius"} if large_ball in statement.hypotheses else set()
    allowed |= {"delta", "stepsize"} if statement.stepsize else set()
    allowed |= {"perturbation"} if statement.stepsize == "constant" else set()
    allowed |= {"truncate", "K", "psi"} if statement.truncated else set()
    for key, value in given.items():
        if value is not None and key not in allowed:
            raise ProblemError(f"{key} has no part in {name}. Leave it out.")


def _large_K(bench: Bench) -> float:
    """One whose bias is under a tenth of δ, or else the largest tried that has a rest point."""
    unperturbed = replace(bench.experiment, variant=replace(bench.variant, perturbation=0))
    steps = bench.budget // 32 + 1
    searched = rest_points(
        unperturbed, bench.limit, bench.delta / 10, steps, progress=bench.progress
    )
    resting = [rest for rest in searched.points if rest.destination] or searched.points
    K = searched.least_K or resting[-1].variant.K
    assert K is not None
    return K


def _modest_noise(bench: Bench) -> float:
    """About the mean update at a distance of δ. A small K shrinks that, and so the noise too."""
    size = bench.target.speed * bench.delta / math.sqrt(bench.problem.n_features)
    return float(f"{size:.1g}")


def _used(statement: Statement, bench: Bench) -> dict[str, Any]:
    used: dict[str, Any] = {}
    if large_ball in statement.hypotheses:
        used["radius"] = bench.limit.radius
    if statement.stepsize:
        used |= {"delta": bench.delta, **{k: v for k, v in vars(bench.variant).items() if v}}
        if iterates.consecutive_iterates in statement.measures:
            used["m"] = bench.m
        elif bench.start is not bench.untruncated.start:
            used["theta0"] = bench.start.tolist()
    if statement.sampled:
        used |= {"runs": bench.runs, "budget": bench.budget, "seed": bench.seed}
    return used

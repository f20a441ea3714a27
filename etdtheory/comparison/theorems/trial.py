"""`theorem`: check a result's hypotheses, measure what it is about, and say what that supports."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import NO, YES
from etdtheory.comparison import wording
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.theorems import hypotheses, iterates
from etdtheory.comparison.theorems.catalogue import STATEMENTS, find
from etdtheory.comparison.theorems.hypotheses import Hypothesis
from etdtheory.comparison.theorems.measurements import Measurement, TheoremVerdict, Window
from etdtheory.comparison.theorems.needed import Needed, needed
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.comparison.theorems.verdicts import Findings
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.comparison.truncation.reach import Reach
from etdtheory.comparison.truncation.search import Truncation, rest_points
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.formatting import significant
from etdtheory.problem import Problem
from etdtheory.problem.arguments import positive, read_seed, whole
from etdtheory.result import MayBeOpen, Progress, Result
from etdtheory.simulator import Variant
from etdtheory.simulator.stepsize import Constant, read_stepsize
from etdtheory.simulator.threads import read_threads
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.truncation.capped import LARGEST_K
from etdtheory.theory.truncation.gap import LemmaBound

_FIRST_LOOK = 8
"""The default budget is first tried divided by this, which is enough for most small problems."""
_LOG10_MOST_FACTOR = 240
"""A budget that is multiplied by more could overflow."""


@dataclass(frozen=True, eq=False, repr=False)
class Trial(MayBeOpen, Result):
    """One of the paper's results, tried on one problem.

    Attributes:
        name, claim: The result, and what it says.
        hypotheses: What it assumes. Each has a `statement`, and says whether it `holds`.
        measurements: They are taken even where a hypothesis fails, so that the failure shows.
        settings: Those that had a part, whether they were given or chosen.
        caution: A warning, if ordinary runs had traces that may have infinite variance.
        mean_met: After reweighted runs, about the share of the traces' mean that one ordinary run
            of the whole budget meets.
        reach: For the iterates under heavy tails, what ordinary runs need to come within δ.
        needed: If measurements have not yet come under their marks, an estimate of the `budget`
            that it takes, and for the iterates of the `steps` and the `stepsize`.
        too_small_K, least_K: For a truncated variant, the largest K tried whose bias is surely
            above δ, and the least from which on it is surely under δ.
        proven_Ks: The interval of K, tried or not, in which that is proven, as for `truncation`.
        lemma: The K of Lemma 4.2, which serves every start.

    >>> import etdtheory as etd
    >>> trial = etd.theorem("2.1", etd.load("two-state"), algorithm="td")
    >>> print(trial.verdict, [each.holds for each in trial.hypotheses])
    does not apply [True, False]
    """

    view = "theorem"
    _test = "verdict"
    json_keys = """theorem=name claim verdict reason evidence caution hypotheses measurements
        settings mean_met reach needed too_small_K least_K proven_Ks lemma confidence
        analysis.problem.notes algorithm=analysis.algorithm.name analysis.algorithm.beta"""
    confidence = CONFIDENCE

    name: str
    claim: str
    analysis: Analysis
    findings: Findings
    settings: dict[str, float | str | list[float]]
    may_have_heavy_tails: bool
    stepsize_was_given: bool
    mean_met: float | None = None
    reach: Reach | None = None
    needed: Needed | None = None
    too_small_K: float | None = None
    least_K: float | None = None
    proven_Ks: tuple[float, float] | None = None
    lemma: LemmaBound | None = None

    @property
    def verdict(self) -> TheoremVerdict:
        """This is "supported", "inconclusive", "not supported" or "does not apply"."""
        return self.findings.verdict

    @property
    def reason(self) -> str:
        return wording("support").headline(self)

    @property
    def evidence(self) -> str:
        """This is "runs", "reweighted runs", or "computation" if nothing was sampled."""
        if any(each.is_reweighted for each in self.measurements):
            return "reweighted runs"
        return "runs" if STATEMENTS[self.name].sampled and self.measurements else "computation"

    @property
    def window(self) -> Window | None:
        """The latest steps at which iterates were measured, with the smallest stepsize."""
        return next((each.window for each in self.measurements if each.window), None)

    @property
    def is_within_reach(self) -> bool:
        """Whether the runs met the conditions of `reach`, which are necessary but not enough."""
        return (short := self.log10_short_of_reach) is not None and short <= 0

    @property
    def log10_short_of_reach(self) -> float | None:
        """By what factor `reach` asks for longer runs or a smaller stepsize, if that is known."""
        reach, window = self.reach, self.window
        if not (reach and window):
            return None
        stepsize, length = reach.log10_needed_stepsize, reach.log10_length
        if stepsize is None or length is None:
            return None
        return max(math.log10(window.alpha) - stepsize, length - math.log10(window.last))

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return (*self.findings.hypotheses, *filter(None, [self.findings.on_K]))

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        return self.findings.measurements

    @property
    def caution(self) -> str | None:
        applies = self.may_have_heavy_tails and self.evidence == "runs"
        return wording("support").CAUTION if applies else None

    def __repr__(self) -> str:
        return f"<{self.name} on {self.analysis.problem.name!r}: {self.verdict}>"


@with_status_line
def theorem(
    number: str | float,
    problem: Problem,
    *,
    algorithm: AlgorithmLike = "etd",
    beta: object = None,
    arithmetic: str = "auto",
    radius: float | str | None = None,
    delta: float | None = None,
    stepsize: float | str | None = None,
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
    """Check the hypotheses of one of the paper's results, and measure what it is about.

    A setting that has no part in the chosen result is refused.

    Args:
        number: The result, such as "3.2", "A.1" or "Lemma 2.1".
        problem: The problem to try it on.
        algorithm, beta, arithmetic: These are as for `analyze`. A result does not apply to an
            algorithm that the paper does not cover.
        radius: The radius of the ball. By default it is the recommended one.
        delta: The radius of the neighbourhood. By default it is a tenth of |θ*|, or if that is 0 of
            the start's distance, or else of the radius.
        stepsize: A diminishing sequence, by default of order t^−0.7. For a result on constant
            stepsizes, it is the smallest of four, by default as small as the budget allows.
        truncate, psi: These are as for `simulate`, and by default "trace" and "scale".
        K: By default it is that of Lemma 4.2, or 1e300 if that is less. Where the lemma gives none,
            it is the least K found whose bias is under δ/10.
        perturbation: By default it is about the size of the mean update at the distance δ.
        m: The number of iterates in a row.
        runs: The independent runs for each point of a curve. Fewer than 51 cannot show that a
            chance is under 0.1.
        budget: The steps for each measurement. An eighth is tried first, and may be enough.
        seed, threads, progress: These are as for `simulate`.

    >>> import etdtheory as etd
    >>> print(etd.theorem("5.1", etd.load("baird")).verdict)
    supported
    """
    statement = STATEMENTS[name := find(number)]
    given = {"radius": radius, "delta": delta, "stepsize": stepsize, "perturbation": perturbation}
    for key, value in (given | {"truncate": truncate, "K": K, "psi": psi}).items():
        if value is not None and key not in statement.settings:
            raise ProblemError(f"{key} has no part in {name}. Leave it out.")
    analysis = analyze(problem, algorithm, beta, arithmetic)
    truncate = truncate or ("trace" if statement.truncated else None)
    variant = Variant.read(truncate, 1 if truncate and K is None else K, psi, perturbation)
    # The default perturbation is chosen later, but any size costs the same.
    costed = replace(variant, perturbation=1) if statement.perturbed else variant
    steps = read_budget(budget, problem, costed)
    setup = Setup(
        Experiment(analysis, variant, steps, read_seed(seed), read_threads(threads)),
        TimeScales(analysis) if analysis.assumptions.hold_2_1 else None,
        radius,
        None if delta is None else positive("delta", delta),
        None if stepsize is None else read_stepsize(stepsize),
        whole("m", m, 1, 10**6),
        whole("runs", runs, 4, 10**5),
        Meter(progress),
    )
    if statement.stepsize == "constant" and not isinstance(setup.stepsize, Constant | None):
        raise ProblemError(f"stepsize: {name} is about constant stepsizes, so expected a number.")
    if statement.sampled and setup.scales is not None:
        analysis.require_dynamics()
    to_choose = statement.truncated and K is None, statement.perturbed and perturbation is None
    if statement.stepsize and (trial := _without_rest_point(name, setup)) is not None:
        return trial
    share = 0.0
    if budget is None and statement.sampled:
        brief, share = replace(setup.experiment, budget=steps // _FIRST_LOOK), 1 / (1 + _FIRST_LOOK)
        with suppress(NoAnswer):  # Longer runs may have an answer.
            trial = _attempt(name, replace(setup, experiment=brief), share, *to_choose)
            if trial.findings.are_final:
                return trial
    return _attempt(name, setup, 1 - share, *to_choose)


def _without_rest_point(name: str, setup: Setup) -> Trial | None:
    """The answer where θ* exists but the mean ODE settles nowhere, since C is not definite."""
    analysis = setup.analysis
    if analysis.theta is None or (definite := hypotheses.definite(setup)).answer is not NO:
        return None
    try:
        Destination.of(setup.limit)
    except NoAnswer as error:
        found = [hypotheses.assumption_2_1(analysis), replace(definite, detail=str(error))]
        findings = Findings(found, None, [], False, False)
        return Trial(name, STATEMENTS[name].claim, analysis, findings, {}, False, False)
    return None


def _attempt(name: str, setup: Setup, share: float, seek_K: bool, choose_noise: bool) -> Trial:
    statement, analysis = STATEMENTS[name], setup.analysis
    setup = replace(setup, meter=setup.meter.part(share, len(statement.measures) + seek_K))
    searched = _search(setup, setup.delta, setup.meter.part(1)) if seek_K else None
    if searched:
        setup = setup.with_variant(replace(setup.variant, K=_large_K(setup, searched)))
    if choose_noise:
        setup = setup.with_variant(replace(setup.variant, perturbation=_modest_noise(setup)))
    taken = [each for measure in statement.measures for each in measure(setup)]
    checks = statement.hypotheses
    if analysis.assumptions.features.answer is NO:
        checks += statement.without_rank
    found = [hypotheses.assumption_2_1(analysis)]
    found += [] if hypotheses.emphatic in checks else hypotheses.covered(analysis)
    found += [check(setup) for check in checks]
    on_K = hypotheses.large_K(setup) if statement.truncated else None
    findings = Findings(found, on_K, taken, statement.for_every_K, seek_K)
    heavy, given = setup.may_have_heavy_tails, setup.stepsize is not None
    trial = Trial(name, statement.claim, analysis, findings, _used(name, setup), heavy, given)
    if trial.evidence == "reweighted runs" and setup.scales is not None:
        met = (tail.share_met(setup.budget) for tail in setup.tails if tail)
        trial = replace(trial, mean_met=min(met, default=None))
    if statement.stepsize:
        trial = replace(trial, reach=setup.reach)
    # The curves of runs that are known to be too short show no trend to go by.
    if trial.verdict == TheoremVerdict.INCONCLUSIVE and not findings.shortfall:
        trial = replace(trial, needed=_needed(trial, setup))
    in_doubt = findings.large_K is not YES or (heavy and trial.verdict != TheoremVerdict.SUPPORTED)
    if on_K and in_doubt and not searched and findings.applies is YES:
        searched = _search(setup, setup.delta, Meter())
    if not searched:
        return trial
    trial = replace(trial, too_small_K=searched.too_small_K, least_K=searched.least_K)
    return replace(trial, proven_Ks=searched.proven_Ks, lemma=searched.lemma)


def _needed(trial: Trial, setup: Setup) -> Needed | None:
    reach, index, longest = trial.reach, math.inf, math.inf
    if reach and reach.eligibility_tail and not reach.throws_fade:
        index, longest = reach.eligibility_tail.index, setup.longest_trace(setup.variant.K)
    least_factor = 10 ** min(max(trial.log10_short_of_reach or 0, 0), _LOG10_MOST_FACTOR)
    return needed(trial.measurements, setup.budget, setup.runs, index, longest, least_factor)


def _search(setup: Setup, delta: float, meter: Meter) -> Truncation:
    variant = replace(setup.variant, perturbation=0)
    experiment = replace(setup.constrained, variant=variant, budget=setup.budget // 32 + 1)
    return rest_points(experiment, setup.limit, delta, meter)


def _large_K(setup: Setup, searched: Truncation) -> float | None:
    """Lemma 4.2's, or one whose bias is under δ/10, or the largest tried that has a rest point."""
    if searched.lemma:
        return searched.lemma.K or LARGEST_K
    searched = _search(setup, setup.delta / 10, Meter())
    resting = [rest for rest in searched.points if rest.destination] or searched.points
    return searched.least_K or resting[-1].variant.K


def _modest_noise(setup: Setup) -> float:
    """About the mean update at a distance of δ. A small K shrinks that, and so the noise too."""
    size = setup.destination.speed * setup.delta / math.sqrt(setup.problem.n_features)
    return significant(size, 1)


def _used(name: str, setup: Setup) -> dict[str, float | str | list[float]]:
    statement = STATEMENTS[name]
    used: dict[str, float | str | list[float]] = {}
    if "radius" in statement.settings:
        used["radius"] = setup.limit.radius
    if statement.stepsize:
        used |= {"delta": setup.delta, **{k: v for k, v in vars(setup.variant).items() if v}}
        if iterates.consecutive_iterates in statement.measures:
            used["m"] = setup.m
        elif setup.start is not setup.untruncated.start:
            used["theta0"] = setup.start.tolist()
    if statement.sampled:
        used |= {"runs": setup.runs, "budget": setup.budget, "seed": setup.experiment.seed}
    return used

"""`noise`: the traces' tails, the spread of the iterates, and a stepsize to use.

The paper leaves variance and rates open, so all of this goes beyond it.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from etdtheory.algebra.arithmetic import Array, Floats
from etdtheory.algebra.rounding import UNIT
from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Result
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.traces.tails import Eligibility, FollowOn, Traces
from etdtheory.theory.variance.advice import Advice, advise
from etdtheory.theory.variance.remedies import Remedies, remedies
from etdtheory.theory.variance.spread import NoiseSource, covariances


@dataclass(frozen=True, eq=False, repr=False)
class Noise(Result):
    """The traces' tails, the spread of the iterates, and a stepsize to use. `noise` gives it.

    Whatever does not exist or is undecided is None. Steps are the environment's transitions. The
    covariances and the bias are approximations for a small constant stepsize α.

    Attributes:
        follow_on, eligibility: What is known of the traces F and e.
        remedies: If a variance is infinite, the thresholds past which it would be finite.
        V: The long-run covariance of the update ewδ at θ*. Like C, it also averages over the added
            state `end`, which scales it by `analysis.episode_factor`.
        V_error: A proven bound on the largest absolute error in V. JSON has it in `error_bounds`.
        covariance: Σ, with Cov(θ) ≈ αΣ.
        averaged_covariance: The mean of t iterates has about this covariance, divided by t.
        bias: The mean of θ, and of any average of it, is about θ* + α·bias.
        slowest_time: The slowest direction shrinks by a factor e in this time divided by α steps.
        advice: A stepsize and a number of steps. If there is none, `reason` says why.
        seed: The seed of the runs that try the advice, and of the one that `plot` samples.

    Example:
        >>> import etdtheory as etd
        >>> found = etd.noise(etd.load("two-state"))
        >>> found.follow_on.finite_variance, found.reason
        (False, 'The eligibility trace has infinite variance.')
    """

    view: ClassVar[str] = "noise"
    json_keys = """analysis.problem.name *analysis.algorithm analysis.arithmetic follow_on
        eligibility remedies analysis.theta V covariance averaged_covariance bias slowest_time
        advice reason error_bounds=_error_bounds analysis.episode_factor analysis.notes
        exact=_exact"""

    analysis: Analysis
    V: Floats | None = None
    V_error: float | None = None
    covariance: Floats | None = None
    averaged_covariance: Floats | None = None
    bias: Floats | None = None
    slowest_time: float | None = None
    advice: Advice | None = None
    reason: str | None = None
    seed: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        for array in (self.V, self.covariance, self.averaged_covariance, self.bias):
            if array is not None:
                array.flags.writeable = False

    @property
    def traces(self) -> Traces:
        assert self.analysis.traces is not None
        return self.analysis.traces

    @property
    def follow_on(self) -> FollowOn:
        return self.traces.follow_on

    @property
    def eligibility(self) -> Eligibility:
        return self.traces.eligibility

    @cached_property
    @with_status_line
    def remedies(self) -> Remedies | None:
        """What would make the traces' variance finite, or None if it is so already."""
        return remedies(self.traces)

    @property
    def _moments(self) -> dict[str, Array | None]:
        return dict(zip(("mean", "second_moment"), self.follow_on.moments, strict=True))

    @property
    def _error_bounds(self) -> dict[str, object]:
        return {k: x and x.enclosure().rad for k, x in self._moments.items()} | {"V": self.V_error}

    @property
    def _exact(self) -> dict[str, str | None] | None:
        fractions = self.analysis.model.arithmetic.fractions
        exact = {k: None if x is None else fractions(x) for k, x in self._moments.items()}
        texts = {k: None if x is None else str(x.item()) for k, x in exact.items()}
        return texts if texts["mean"] else None

    def __repr__(self) -> str:
        problem, algorithm = self.analysis.problem, self.analysis.algorithm
        return f"<Noise of {problem.name!r} under {algorithm.label}: {self.advice or self.reason}>"


def predict_noise(
    problem: Problem,
    algorithm: AlgorithmLike = "etd",
    beta: Any = None,
    arithmetic: str = "auto",
    accuracy: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> Noise:
    """What `noise` gives before any run is made."""
    if accuracy is not None and not (_is_number(accuracy) and 0 < accuracy < 1e150):
        raise ProblemError(f"accuracy: got {accuracy!r}, expected a distance above 0, such as 0.1.")
    if not (_is_number(confidence) and 0.5 <= confidence < 1):
        raise ProblemError(
            f"confidence: got {confidence!r}, expected a chance of at least 0.5 and below 1, "
            "such as 0.95."
        )
    result, source = predict_spread(analyze(problem, algorithm, beta, arithmetic), seed)
    Sigma, averaged, bias = result.covariance, result.averaged_covariance, result.bias
    if source is None or Sigma is None or averaged is None or bias is None:
        return result
    wanted = float(accuracy or default_accuracy(result.analysis))
    try:
        advice = advise(source, Sigma, averaged, bias, wanted, float(confidence))
    except NoAnswer as reason:
        return replace(result, reason=str(reason))
    return replace(result, advice=advice)


def predict_spread(analysis: Analysis, seed: int = 0) -> tuple[Noise, NoiseSource | None]:
    """All but the advice, and the source to advise from if nothing is missing."""
    analysis.require_dynamics()
    result = Noise(analysis, seed=seed)
    try:
        source = NoiseSource(analysis).sharpest()
        result = replace(result, analysis=(analysis := source.analysis))
        V = source.at()
        result = replace(result, V=V.mid, V_error=float(V.rad.max()))
        slowest = _slowest_time(analysis)
        Sigma, averaged = covariances(analysis.C, V.mid, analysis.span)
        # C and V average over the visits to `end` too, which are no steps. In Σ that cancels.
        share = analysis.episode_factor or 1
        averaged = averaged * share
        result = replace(
            result, covariance=Sigma, averaged_covariance=averaged, slowest_time=slowest * share
        )
        return replace(result, bias=source.bias()), source
    except NoAnswer as reason:
        return replace(result, reason=str(reason)), None


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _slowest_time(analysis: Analysis) -> float:
    """Raises `NoAnswer` unless runs from θ₀ settle at θ*, up to a part outside W."""
    solution, Q = analysis.solution, analysis.span
    assert solution is not None
    if not len(Q):
        raise NoAnswer("No emphasized state has features other than 0, so θ never moves.")
    stable = solution.stable_on_span
    if stable is UNDECIDED:
        raise NoAnswer("Whether C is stable is undecided, so the iterates may not settle.")
    if stable is NO:
        raise NoAnswer("C is not stable, so the iterates do not settle at θ*.")
    start = analysis.problem.theta0.floats
    aside = np.linalg.norm(analysis.null_directions @ start)
    if solution.zero_off_span is not YES and aside > 1e-12 * np.linalg.norm(start):
        raise NoAnswer("The part of θ₀ outside W moves the limit away from θ*. Start at θ₀ = 0.")
    rate = -np.linalg.eigvals(Q @ analysis.C @ Q.T).real.max()
    if not rate > 1e4 * UNIT * np.linalg.norm(analysis.C, 1):
        raise NoAnswer(
            "The slowest direction is too slow beside the fastest for any run to settle. Rescale "
            "the features, or drop those that nearly repeat others or that runs hardly ever meet."
        )
    if rate < 1e-300:
        raise NoAnswer("C is too small for floating point. Rescale the features or the interest.")
    return float(1 / rate)


def default_accuracy(analysis: Analysis) -> float:
    """5% of |θ*|, or of |θ₀| if θ* is 0, to one digit."""
    sizes = math.hypot(*analysis.theta), math.hypot(*analysis.problem.theta0.floats)
    return float(f"{0.05 * (sizes[0] or sizes[1] or 1):.1g}")

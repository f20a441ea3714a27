"""`noise`: the theory's advice as runs bear it out, or under infinite variance what is left."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import NO
from etdtheory.comparison.trials import Aim, checked
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.problem.arguments import read_seed
from etdtheory.status import with_status_line
from etdtheory.theory.dynamics.limit import default_radius
from etdtheory.theory.variance.noise import Noise, default_accuracy, predict_noise

if TYPE_CHECKING:  # They load the simulator, which finite variance seldom needs.
    from etdtheory.comparison.experiment import Experiment
    from etdtheory.comparison.trade import Trade
    from etdtheory.comparison.truncation.reach import Reach
    from etdtheory.comparison.truncation.tail import Tail


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NoiseReport(Noise):
    # help(result) does not show a base class's docstring, and that is where the attributes are.
    __doc__ = f"""{Noise.__doc__}
    Where e has infinite variance, `reach`, `tail` and `trade` take the place of `advice`. They are
    None otherwise, and are worked out when first asked for.

    >>> import etdtheory as etd
    >>> found = etd.noise(etd.load("baird"))
    >>> found.reach.K, round(found.reach.emphasis_met, 2), found.trade.best.kind
    (49800.0, 0.1, 'behavior')
    """

    json_keys = f"{Noise.json_keys} reach tail trade"

    accuracy: float | None = None
    confidence: float = 0.95

    @cached_property
    def _experiment(self) -> "Experiment | None":
        if self.eligibility.has_finite_variance is not NO:
            return None
        from etdtheory.comparison.experiment import Experiment, read_budget
        from etdtheory.simulator import Variant

        budget = read_budget(None, self.analysis.problem, Variant())
        with suppress(NoAnswer):
            experiment = Experiment(self.analysis, budget=budget, seed=self.seed)
            return experiment.in_ball(default_radius(self.analysis))
        return None

    @cached_property
    @with_status_line
    def reach(self) -> "Reach | None":
        """What ordinary runs need in order to come within the accuracy."""
        if self._experiment is None:
            return None
        from etdtheory.comparison.truncation.point import scale_of
        from etdtheory.comparison.truncation.reach import TOLERANCE, reach

        with suppress(NoAnswer):
            limit = self.analysis.limit_set()
            tolerance = self.accuracy / scale_of(limit) if self.accuracy else TOLERANCE
            return reach(self._experiment, limit, tolerance)
        return None

    @property
    def tail(self) -> "Tail | None":
        """The law of F, far past what a run meets."""
        return self.reach.tail if self.reach else None

    @cached_property
    @with_status_line
    def trade(self) -> "Trade | None":
        """The settings that make the variance finite, and the bias that each costs."""
        if self._experiment is None or self.reach is None or self.analysis.theta is None:
            return None
        from etdtheory.comparison.trade import trade

        accuracy = self.accuracy or default_accuracy(self.analysis)
        return trade(self, self._experiment, self.reach, accuracy, self.confidence)


@with_status_line
def noise(
    problem: Problem,
    algorithm: AlgorithmLike = "etd",
    beta: object = None,
    arithmetic: str = "auto",
    accuracy: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> NoiseReport:
    """Say how noisy runs on this problem are, and how to get within `accuracy` of θ*.

    Where the variance is infinite there is no `advice`, and `reach` and `trade` take its place.

    Args:
        problem: The problem to analyse.
        algorithm, beta, arithmetic: These are as for `analyze`.
        accuracy: The distance from θ* to advise for. By default it is about 5% of |θ*|, or of |θ₀|
            if θ* is 0.
        confidence: The share of runs that should end within it.
        seed: The seed of whatever is sampled.

    Raises:
        NoAnswer: If Assumption 2.1 fails.

    >>> import etdtheory as etd
    >>> etd.noise(etd.load("two-state")).advice is None  # Its traces have infinite variance.
    True
    """
    seed = read_seed(seed)
    found = predict_noise(problem, algorithm, beta, arithmetic, accuracy, confidence, seed)
    if found.advice is not None:
        aim = Aim(found.analysis, found.analysis.C, found.analysis.theta, seed)
        missed = "Trial runs missed the accuracy at every stepsize that was tried."
        advice = checked(aim, found.advice)
        found = replace(found, advice=advice, reason=None if advice else missed)
    known = {field.name: getattr(found, field.name) for field in fields(found)}
    return NoiseReport(**known, accuracy=accuracy and float(accuracy), confidence=float(confidence))

"""`verify`: the theory of a problem, then runs, compared."""

from dataclasses import dataclass, replace
from functools import cached_property

from numpy.linalg import norm
from numpy.typing import ArrayLike

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import AlgorithmLike
from etdtheory.comparison import wording
from etdtheory.comparison.destination import Caveat, Destination, caveat
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CONFIDENCE, TOLERANCE
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.truncation.reach import Reach, reach
from etdtheory.comparison.truncation.rest_point import RestPoint, locate
from etdtheory.comparison.verify import our_runs, reweighted_runs, users_runs
from etdtheory.comparison.verify.conclusion import (
    Agreement,
    Conclusion,
    Evidence,
    Fault,
    NoFault,
    Remedy,
)
from etdtheory.comparison.verify.given import (
    one_setting,
    read_claim,
    read_given,
    require_same_algorithm,
)
from etdtheory.comparison.verify.placement import Placement
from etdtheory.comparison.verify.prediction import Forecast, Prediction
from etdtheory.comparison.verify.run_set import RunSet
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.problem.arguments import read_seed
from etdtheory.problem.rates import require_problem
from etdtheory.result import MayBeOpen, Progress, Result
from etdtheory.simulator import Runs, Sweep, Variant
from etdtheory.simulator.threads import read_threads
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet


@dataclass(frozen=True, eq=False, repr=False)
class Verification(MayBeOpen, Result):
    """Whether runs end up where the theory, or the user, says. It is an experiment, not a proof.

    Attributes:
        theory: The analysis of the problem.
        limit: The limit set of the untruncated algorithm, if it has one.
        rest_point: The estimated rest point of a truncated variant.
        destination: Where the theory says that these runs go, if it names a place.
        claim_error: If the theory refutes `expect`, by how much, as a share of the limit's length.
        ladder: A set of runs for each stepsize, from the largest. A user's runs are one set.
        forecast: The noise that the theory predicts, where it has a formula.
        reweighted: Where reweighted runs place the limit, if the verdict rests on them.
        ordinary: In that case, why the ordinary runs of `ladder` could not decide. The JSON has
            its `ordinary_cause`, and as `ordinary_remedy` the budget with which they could.

    >>> import etdtheory as etd
    >>> result = etd.verify(etd.load("two-state"), budget=1e6)
    >>> print(result.verdict, result.evidence, result.ordinary.cause, sep=", ")
    agrees, reweighted runs, heavy_tails
    """

    view = "verification"
    _test = "verdict"
    json_keys = """verdict evidence cause caveat reason advice remedy ladder reweighted reach
        ordinary_cause=ordinary.cause ordinary_remedy=ordinary.remedy expect destination.scale
        tolerance confidence variant seed rest_point limit theory"""
    tolerance, confidence = TOLERANCE, CONFIDENCE

    conclusion: Conclusion
    theory: Analysis
    variant: Variant
    seed: int
    expect: Floats | None
    limit: LimitSet | None = None
    rest_point: RestPoint | None = None
    destination: Destination | None = None
    claim_error: float | None = None
    ladder: tuple[RunSet, ...] = ()
    forecast: Forecast | None = None
    reweighted: Placement | None = None
    ordinary: Conclusion | None = None
    _prediction: Prediction | None = None

    @property
    def verdict(self) -> Agreement:
        """This is "agrees", "disagrees" or "inconclusive"."""
        return self.conclusion.verdict

    @property
    def evidence(self) -> Evidence:
        """This is "runs", or "reweighted runs", which test the limit and not the way there."""
        return Evidence.RUNS if self.reweighted is None else Evidence.REWEIGHTED_RUNS

    @property
    def cause(self) -> Fault | NoFault | Cause:
        """The reason as a word, such as "heavy_tails"."""
        return self.conclusion.cause

    @property
    def reason(self) -> str:
        return wording("verdict").reason(self)

    @property
    def remedy(self) -> Remedy:
        """What is advised: our `budget`, or your `stepsize`, `steps`, `burn_in`, `runs`."""
        return self.conclusion.remedy

    @property
    def advice(self) -> str | None:
        """What would settle an inconclusive comparison."""
        return wording("verdict").advice(self)

    @property
    def caveat(self) -> Caveat | None:
        """What keeps the limit from being θ*, if anything does.

        One of "unstable", "small_ball", "caught_on_ball", "truncated_onto_ball" and
        "truncation_bias".
        """
        if self.rest_point is not None:
            return self.rest_point.caveat
        return caveat(self.limit, self.destination) if self.limit else None

    @property
    def has_heavy_tails(self) -> bool:
        """Whether the runs' updates may have infinite variance."""
        return self._prediction is not None and self._prediction.obstacle is Cause.HEAVY_TAILS

    @cached_property
    @with_status_line
    def reach(self) -> Reach | None:
        """What ordinary runs need to get to the limit, worked out when first asked for.

        It is None under truncation, and where traces have finite variance and ordinary runs decide.
        """
        if self.variant.truncate or not (self.reweighted or self.has_heavy_tails):
            return None
        assert self._prediction is not None and self.limit is not None
        return reach(self._prediction.experiment, self.limit)

    @property
    def nearest_limit(self) -> Floats:
        """The theory's limit that is nearest to the runs at the smallest stepsize."""
        assert self.destination is not None
        finest = self.ladder[-1]
        return finest.average.mean - self.destination.offsets(finest.averages).mean(axis=0)

    @property
    def ordinary_miss(self) -> float:
        """How far those runs average from the theory's limit, as a share of the scale."""
        assert self.destination is not None
        offset = self.destination.offsets(self.ladder[-1].averages).mean(axis=0)
        return float(norm(offset / self.destination.scale))

    def __repr__(self) -> str:
        return f"<Verification of {self.theory.problem.name!r}: {self.verdict}>"


@with_status_line
def verify(
    problem: Problem,
    radius: float | str | None = None,
    expect: ArrayLike | None = None,
    runs: ArrayLike | Runs | Sweep | None = None,
    *,
    algorithm: AlgorithmLike = "etd",
    beta: object = None,
    arithmetic: str = "auto",
    truncate: str | None = None,
    K: float | str | None = None,
    psi: str | None = None,
    perturbation: float = 0,
    theta0: ArrayLike | None = None,
    stepsize: float | str | None = None,
    steps: int | str | None = None,
    burn_in: int | str = 0,
    budget: float | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Compute the limit set, simulate constrained runs, and say whether they end up there.

    Where ordinary runs cannot tell, as under heavy tails, reweighted runs test the limit instead.
    The result's `evidence` says which it was, and its `reach` what ordinary runs would need.

    Args:
        problem: The problem to verify.
        radius: The radius of the ball. By default it is the recommended one, or if there is none,
            a round number above twice the longer of θ* and θ₀.
        expect: A claimed limit point, which is tested in place of the theory's.
        runs: Your own code's averaged iterates, runs × n, which are tested in place of ours.
            What `simulate` or `load_runs` gives for one setting will do too.
        algorithm, beta, arithmetic: These are as for `analyze`.
        truncate, K, psi, perturbation, theta0: These are as for `simulate`. Truncated runs are
            compared with their own rest point, which takes about half the budget again.
        stepsize, steps, burn_in: How your `runs` were made. Stating them sharpens the test.
        budget: The steps to simulate, over all runs. By default it is 4e8, or less where a step
            costs more. Reweighted runs, if they are needed, may take as many again.
        seed, threads, progress: These are as for `simulate`.

    >>> import etdtheory as etd
    >>> problem = etd.load("five-state")
    >>> print(etd.verify(problem, budget=2e7).verdict)
    agrees
    >>> print(etd.verify(problem, expect=[3, 1, 0], budget=2e7).verdict)
    disagrees
    """
    require_problem(problem)
    variant = Variant.read(truncate, K, psi, perturbation)
    seed, threads = read_seed(seed), read_threads(threads)
    problem = problem if theta0 is None else problem.replace(theta0=theta0)
    claimed = read_claim(expect, problem.n_features)
    made = one_setting(runs)
    given = read_given(made, problem.n_features, stepsize, steps, burn_in, radius)
    most, meter = read_budget(budget, problem, variant), Meter(progress)
    analysis = analyze(problem, algorithm, beta, arithmetic)
    require_same_algorithm(made, analysis.weights)
    result = Verification(Conclusion(Cause.NO_LIMIT), analysis, variant, seed, claimed)
    try:
        limit = analysis.limit_set(radius)
        result = replace(result, limit=limit)
        experiment = Experiment(analysis, variant, most, seed, threads).in_ball(limit.radius)
        if variant.truncate:
            # On the runs' own traces the estimate would share their errors, and hide them.
            apart = replace(experiment.independent(), budget=most / 2)
            rest = locate(apart, limit, meter.part(1 / 3))
            result, meter = replace(result, rest_point=rest), meter.part(2 / 3)
            if (destination := rest.destination) is None:
                return result
        else:
            destination = Destination.of(limit)
    except NoAnswer as reason:
        return replace(result, conclusion=Conclusion(Cause.NO_LIMIT, detail=str(reason)))

    prediction = Prediction(experiment, destination, claimed)
    claim_error = prediction.claim_error if prediction.refutes_claim else None
    result = replace(
        result, destination=destination, claim_error=claim_error, _prediction=prediction
    )
    if given is not None:
        theirs, conclusion = users_runs.judge(given, prediction, meter)
        return replace(result, conclusion=conclusion, ladder=theirs)
    return _with_our_runs(result, prediction, budget is not None, meter)


def _with_our_runs(
    result: Verification, prediction: Prediction, spend_all: bool, meter: Meter
) -> Verification:
    """Make ordinary runs, and then reweighted ones if those cannot decide."""
    ours, ordinary = our_runs.judge(prediction, spend_all, meter.part(3 / 4))
    result = replace(result, conclusion=ordinary, ladder=ours, forecast=prediction.cheap_forecast)
    # Reweighted runs would only repeat a rest point that was estimated from such runs.
    computed = result.rest_point is None or result.rest_point.proven
    if (
        computed
        and reweighted_runs.are_called_for(ordinary, prediction)
        and (judged := reweighted_runs.judge(prediction, meter.part(1 / 4)))
    ):
        placement, conclusion = judged
        if reweighted_runs.supersede(ordinary, conclusion, prediction.experiment):
            result = replace(result, conclusion=conclusion, reweighted=placement, ordinary=ordinary)
    meter(1, 1)
    return result

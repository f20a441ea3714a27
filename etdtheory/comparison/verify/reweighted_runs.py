"""The verdict from reweighted runs, for where ordinary runs cannot settle the matter.

It is a verdict on the limit alone, and says nothing of whether ordinary runs get there.
A "yes" needs runs that would have rejected a claim 10% off, and a claim that the theory does not
refute. A "no" needs a miss that nothing else explains. Distances are shares of the scale.
"""

from dataclasses import dataclass

import numpy as np

from etdtheory.answer import YES
from etdtheory.comparison.doubts import Cause, sees_whole_chain, slow_chain
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.comparison.verify.conclusion import LEAST_FAULT, Conclusion, Fault, NoFault
from etdtheory.comparison.verify.placement import Placement
from etdtheory.comparison.verify.prediction import Prediction
from etdtheory.comparison.verify.run_set import RUNS, TO_CERTAINTY
from etdtheory.errors import NoAnswer
from etdtheory.simulator import has_reweighted_runs, reweighted_matrices
from etdtheory.simulator.branching_runs import FEWEST_BRANCHES
from etdtheory.simulator.kernel.branching import BRANCH_STEPS
from etdtheory.theory.radii import round_above

MOST_FEATURES = 1000
"""Each run keeps its own C."""
LEAST_TESTED = 0.5
"""With less of the limit's length tested, a claim 10% too long could pass."""
_GROWTH, _FIRST_TRY = 8, 200_000
"""Each try is so many times longer than the last, and the first has at least so many steps."""
_FEWEST_STEPS = 100
_COST = RUNS * (1 + BRANCH_STEPS)
_OUT_OF_ORDINARY_REACH = (
    Cause.HEAVY_TAILS,
    Cause.SLOW_DIRECTION,
    Cause.NO_APPROACH,
    Cause.UNPREDICTED_NOISE,
)


def are_called_for(ordinary: Conclusion, prediction: Prediction) -> bool:
    """Whether ordinary runs cannot settle the matter, where reweighted ones might."""
    experiment, usual = prediction.experiment, _usual_budget(prediction.experiment)
    return (
        (ordinary.cause in _OUT_OF_ORDINARY_REACH or ordinary.remedy.get("budget", 0) > usual)
        and has_reweighted_runs(experiment.analysis.algorithm)
        and experiment.variant.truncate != "increment"  # It has no C and b.
        and experiment.problem.n_features <= MOST_FEATURES
        and all(rest.attracts is YES for rest in prediction.destination.attractors)
        and prediction.comes_to_rest
        and _least_cost(experiment) <= usual
    )


def _usual_budget(experiment: Experiment) -> float:
    return max(experiment.budget, read_budget(None, experiment.problem, experiment.variant))


def _least_cost(experiment: Experiment) -> float:
    """About how many steps even the shortest runs may take, as each has some whole branches."""
    return RUNS * FEWEST_BRANCHES * TimeScales(experiment.analysis).memory


def supersede(ordinary: Conclusion, conclusion: Conclusion, experiment: Experiment) -> bool:
    """Whether they say more. Where neither kind of run decides, the better remedy speaks."""
    if "budget" not in conclusion.remedy:
        return True
    # With a budget between the two, ordinary runs could fail in a way that calls for no others.
    if ordinary.remedy.get("budget", np.inf) <= _usual_budget(experiment):
        return False
    # Rare rewards and features are as rare on branches, and the ordinary rule has measured them.
    return ordinary.cause not in (Cause.RARE_EVENTS, Cause.UNPREDICTED_NOISE) and (
        conclusion.remedy["budget"] < ordinary.remedy.get("budget", np.inf)
    )


def judge(prediction: Prediction, meter: Meter) -> tuple[Placement, Conclusion] | None:
    """Make longer and longer runs, until they decide or the budget cannot. None if none end."""
    experiment, most = prediction.experiment, prediction.experiment.budget
    least = max(_FIRST_TRY, _least_cost(experiment))
    budgets = [part for k in (3, 2, 1) if (part := most / _GROWTH**k) >= least] + [most]
    for budget in budgets:
        steps = max(int(budget / _COST), 2)
        settings = experiment.traces(steps, RUNS, burn_in=steps // 8)
        try:
            sample = reweighted_matrices(
                experiment.problem,
                settings,
                [experiment.variant.K or np.inf],
                experiment.variant.psi or "scale",
                threads=experiment.threads,
                progress=meter.part(budget / sum(budgets)),
            )
        except NoAnswer:
            return None
        placement = Placement(prediction, settings, sample)
        conclusion = _Rule(placement).conclusion()
        if "budget" not in conclusion.remedy:
            break
        if partial := placement.without_rare_states():
            if budget == most:
                placement, conclusion = partial, _Rule(partial).conclusion()
        elif conclusion.cause is Cause.RARE_EVENTS and conclusion.remedy["budget"] > 100 * most:
            break
    meter(1, 1)
    return placement, conclusion


@dataclass(frozen=True, eq=False)
class _Rule:
    """docs/methods/verify.md states it in the same terms."""

    placement: Placement

    def conclusion(self) -> Conclusion:
        placement, prediction = self.placement, self.placement.prediction
        settings, known = placement.settings, prediction.uncertainty
        if settings.steps < _FEWEST_STEPS or not placement.is_placed:
            needed = max(2 * placement.branch_steps_needed, _FIRST_TRY)
            return self._more(Cause.UNSEEN_STATES, max(_GROWTH, needed / self._spent))
        miss, noise = placement.miss, placement.noise(CERTAINTY)
        allowance = noise + TO_CERTAINTY * known + LEAST_FAULT
        close = (
            miss + placement.noise() + known <= TOLERANCE
            and miss <= noise + known + 1e-3
            and allowance <= 2 * TOLERANCE
            and prediction.allows_claim
        )
        if not close and miss <= allowance:
            return self._imprecise(noise)
        if not sees_whole_chain(prediction.experiment, settings.steps, settings.burn_in, RUNS):
            return self._more(Cause.UNSEEN_STATES, _GROWTH)
        # The theory's limit counts every event, so runs that land on it have missed none.
        if placement.theory_miss + known > LEAST_FAULT and (doubt := self._doubt()):
            return doubt
        if not (close or prediction.destination.is_only_one or prediction.refutes_claim):
            return Conclusion(Cause.OTHER_REST_POINTS)
        if not placement.attracts:  # Then the point is no limit, for a claim or against it.
            return self._more(Cause.UNDECIDED_STABILITY, _GROWTH)
        if not close:
            return Conclusion(Fault.FAR, {"noise": noise})
        if placement.tested_share < LEAST_TESTED:
            return Conclusion(NoFault.PARTLY_TESTED)
        return Conclusion(NoFault.CLOSE, {"noise": noise})

    def _doubt(self) -> Conclusion | None:
        """What could have led the runs astray, unseen by their noise."""
        placement = self.placement
        if placement.predicted_error is None:
            return self._more(Cause.UNPREDICTED_NOISE, _GROWTH)
        scales = TimeScales(placement.prediction.experiment.analysis)
        if doubts := slow_chain(scales, placement.settings.burn_in):
            return self._more(Cause.SLOW_MIXING, max(doubt.shortfall for doubt in doubts))
        return None

    def _imprecise(self, noise: float) -> Conclusion:
        placement, prediction = self.placement, self.placement.prediction
        error = prediction.claim_error if prediction.refutes_claim else 0
        room = (error - LEAST_FAULT) / 3 if error else LEAST_FAULT
        if placement.untested_directions and error and noise <= room:
            return Conclusion(NoFault.PARTLY_TESTED)
        if noise <= room:
            return Conclusion(NoFault.SMALL_MISS)
        unmet = noise > 3 * placement.observed(CERTAINTY)
        with np.errstate(over="ignore"):
            return self._more(Cause.RARE_EVENTS if unmet else Cause.NOISE, np.square(noise / room))

    @property
    def _spent(self) -> float:
        return _COST * self.placement.settings.steps

    def _more(self, cause: Cause, factor: float) -> Conclusion:
        budget = min(max(factor, 2) * self._spent, 1e300)
        return Conclusion(cause, remedy={"budget": round_above(float(budget))})

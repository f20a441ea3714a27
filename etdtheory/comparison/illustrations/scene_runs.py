"""The runs of a scene, beside the mean path that they should follow, and why they may not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, YES
from etdtheory.comparison.doubts import Cause, finite_update_variance, slow_chain
from etdtheory.comparison.illustrations.scene import RECORDS, RUNS, Scene, pull
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.comparison.truncation.rest_point import RestPoint, rest_point
from etdtheory.errors import NoAnswer
from etdtheory.result import Progress
from etdtheory.simulator import Runs, Variant, simulate
from etdtheory.theory.dynamics.geometry import lengths

BUDGET = "1e7"
"""Steps for the rest point of a truncated variant, few enough to follow a slider."""
_PLAIN_GAP, _SETTLED = 0.1, 0.02
"""As shares of the mean path's size: a gap that is plain to see, and one that is none."""
_COARSE = 0.1
"""If one mean step can move θ by this share of itself, the stepsize alone explains any gap."""


@dataclass(frozen=True, eq=False)
class SceneRuns:
    scene: Scene
    runs: Runs
    rest: RestPoint | None = None
    """Where the truncated variant comes to rest, if there is one and that could be estimated."""

    @cached_property
    def mean_path(self) -> Floats | None:
        """At the recorded steps. A truncated variant has its own, which may not be known."""
        steps = self.runs.steps.astype(np.float64)
        if not self.scene.truncate:
            return self.scene.mean_path(steps)
        if self.rest is None or self.rest.destination is None:
            return None
        return self.rest.destination.path(steps * self.scene.alpha)

    @cached_property
    def _size(self) -> float:
        assert self.mean_path is not None
        return float(lengths(self.mean_path).max())

    @cached_property
    def gap(self) -> float | None:
        """The farthest that the median run gets from the mean path."""
        if self.mean_path is None:
            return None
        gaps = np.nan_to_num(lengths(self.runs.theta - self.mean_path), nan=np.inf, posinf=np.inf)
        return float(np.quantile(gaps, 0.5, axis=0, method="nearest").max())

    @cached_property
    def why_apart(self) -> Cause | None:
        """Why the runs are plainly off their mean path, or None if they follow it."""
        scene = self.scene
        if self.gap is None:
            restless = self.rest is not None and self.rest.cause is Cause.NO_LIMIT
            return Cause.NO_LIMIT if restless else Cause.UNCERTAIN_LIMIT
        if self.runs.diverged.any():
            return Cause.DIVERGED
        if self.gap <= _PLAIN_GAP * self._size:
            return None
        if scene.alpha * pull(scene.analysis) > _COARSE:
            return Cause.NOISE
        if not scene.truncate and (finite := finite_update_variance(scene.analysis)) is not YES:
            return Cause.HEAVY_TAILS if finite is NO else Cause.UNKNOWN_TAILS
        if doubts := slow_chain(TimeScales(scene.analysis), self.runs.settings.steps):
            return doubts[0].cause
        found = self.rest and self.rest.equilibrium
        steady = found.attracts is YES if found else scene.has_one_attractor
        return Cause.NOISE if steady else Cause.OTHER_REST_POINTS

    @cached_property
    def stop_early(self) -> bool:
        """Whether they are as long as may be, and their mean path has yet to arrive."""
        if self.mean_path is None or self.runs.settings.steps < self.scene.most_steps:
            return False
        if self.rest is not None:
            left = self.rest.distance(self.mean_path[-1])
        elif (end := self.scene.end) is not None:
            left = lengths(end - self.mean_path[-1])
        else:
            return False
        return bool(left > _SETTLED * self._size)


def run_scene(scene: Scene, progress: Progress | None = None) -> SceneRuns:
    """Make runs that are long enough for their own mean path, truncated or not, to settle."""
    steps, rest = scene.steps, None
    if scene.truncate:
        variant = Variant.read(scene.truncate, scene.K)
        try:
            rest = rest_point(scene.analysis, variant, scene.radius, BUDGET, scene.seed, progress)
        except NoAnswer:
            rest = None
        # Truncation weakens the pull, so the untruncated length would stop the runs half-way.
        if rest is not None and rest.destination is not None:
            steps = scene.steps_for(rest.destination.settling_time * scene.tick / scene.alpha)
        else:
            steps = min(10 * steps, scene.most_steps)
    runs = simulate(
        scene.problem,
        algorithm=scene.algorithm,
        stepsize=scene.alpha,
        radius=None if scene.radius is None else scene.limit.radius,
        truncate=scene.truncate,
        K=scene.K,
        steps=steps,
        runs=RUNS,
        record=RECORDS,
        seed=scene.seed,
        progress=progress,
    )
    return SceneRuns(scene, runs, rest)

"""What runs remember between stretches of steps, and the call to the update kernel."""

from collections.abc import Hashable, Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import weights_of
from etdtheory.problem import Problem
from etdtheory.simulator.kernel.draws import PERTURBATIONS, Gaussians
from etdtheory.simulator.kernel.memory import (
    RATES,
    WEIGHTS,
    Floats,
    Memory,
    Motion,
    Second,
    Snapshots,
)
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, within, zero_blocks
from etdtheory.simulator.kernel.skipping import first_active
from etdtheory.simulator.kernel.update import SPARSE, Form, emphasis, update_kernel
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.kernel.window import first_window
from etdtheory.simulator.settings import Settings, TraceSettings, Variant
from etdtheory.simulator.stepsize import Constant
from etdtheory.simulator.tables import Features


def group_of(settings: TraceSettings) -> Hashable:
    """Settings with the same value here can be in one `Group`."""
    variant = settings.variant if isinstance(settings, Settings) else Variant()
    algorithm = settings.algorithm
    algorithm = algorithm.replace(eta=None) if algorithm.gradient else algorithm
    traces = algorithm, repr(settings.lambda_), settings.burn_in
    starts = (None if each is None else each.tobytes() for each in (settings.e0, settings.F0))
    return *traces, *starts, variant.truncate, variant.psi, variant.perturbation > 0


class Group:
    """Settings that share their traces, and so one call of the kernel.

    They differ only in θ₀, stepsize, radius, K, η or the size of the perturbation. Mere
    `TraceSettings` give a group without `members`, in which only the traces move.
    With `holds`, TD errors are taken at θ₀, and θ is the sum of the updates since the burn-in.
    """

    def __init__(
        self,
        problem: Problem,
        features: Features,
        settings: Sequence[TraceSettings],
        holds: bool = False,
    ) -> None:
        self.features, self.shared = features, settings[0]
        self.members = members = [each for each in settings if isinstance(each, Settings)]
        self.weights = weights = weights_of(problem, self.shared.algorithm)
        rates = problem.gamma, weights.decay, weights.lambda_, weights.interest
        self.rates = np.column_stack([numbers.floats for numbers in rates]).view(RATES)[:, 0]
        self.starts = [problem.theta0.floats if m.theta0 is None else m.theta0 for m in members]
        variant = members[0].variant if members else Variant()
        self.motion = Motion(
            radii=np.array([each.radius or inf for each in members], float),
            bounds=np.array([each.variant.bound(features.n) for each in members], float),
            deviations=np.array([each.variant.perturbation for each in members], float),
            scales=variant.psi == "scale",
            clips=variant.psi == "clip",
            on_trace=variant.truncate == "trace",
            perturbed=variant.perturbation > 0,
            burn_in=self.shared.burn_in,
        )
        # Forms that would be no faster are not told apart, since each has to be compiled.
        several = len(members) != 1 or holds or features.layout == SPARSE
        weighted = not self.shared.algorithm.uses_ratios
        varied, gradient = variant != Variant() or holds, self.shared.algorithm.gradient
        if holds or not members:
            self.shared.algorithm.refuse_gradient("least squares, nor any mean of θ's step alone,")
        several |= gradient is not None
        self.form = Form(features.layout, varied, several, weighted, holds, gradient)
        etas = (weights_of(problem, each.algorithm).eta for each in members if gradient)
        self.etas = np.array([eta.floats[0] for eta in etas if eta is not None], float)
        self.by_outcome = self.weights_at(problem.outcome_choice, problem.successor == problem.end)

    def weights_at(self, choices: NDArray[np.integer], over: NDArray[np.bool_]) -> NDArray[np.void]:
        """The kernel's weights for steps that make these choices, and may end their episodes."""
        if not self.form.weighted:
            return np.empty(0, WEIGHTS)
        table = np.column_stack(self.weights.floats).take(choices, axis=0)
        if self.form.gradient:
            table[:, 0] = 1
        table[over, :2] = 0
        return table.view(WEIGHTS)[:, 0]

    def alphas(self, first: int, length: int) -> Floats:
        """α by [step, setting]. The kernel repeats the last row, so constants need only one."""
        varies = any(not isinstance(each.stepsize, Constant) for each in self.members)
        waits = self.form.holds and first < self.motion.burn_in
        steps = np.arange(first, first + (length if varies or waits else 1))
        alphas = np.empty((len(steps), len(self.members)))
        for k, each in enumerate(self.members):
            alphas[:, k] = each.stepsize.at(steps)
        if waits:
            alphas[steps < self.motion.burn_in] = 0
        return alphas

    def emphasis(self, states: NDArray[np.integer], F: Floats) -> Floats:
        """M, where the runs are in these states with these follow-on traces."""
        with np.errstate(invalid="ignore"):
            return emphasis(self.rates["lambda_"][states], self.rates["interest"][states], F)


class Learner:
    """θ, the sum of the iterates and the traces, for some runs of one group."""

    def __init__(self, group: Group, runs: range, states: NDArray[np.uint32]) -> None:
        self.group, self.step = group, 0
        features, shared, n = group.features, group.shared, group.features.n
        shape = len(runs), len(group.members), features.blocks

        def own(values: Floats, axes: int) -> Floats:
            """These runs' rows, if there is a row for each run."""
            return values[runs.start : runs.stop] if values.ndim > axes else values

        F = group.rates["interest"][states]
        if shared.F0 is not None:
            F[:] = own(shared.F0, 0)
        M = group.emphasis(states, F)
        e, start = zero_blocks(len(runs), 1, features.blocks), zero_blocks(*shape)
        e0 = M[:, None] * features.of(states) if shared.e0 is None else own(shared.e0, 1)
        unblocked(e, n)[:, 0] = e0
        if group.starts:
            theta0 = np.stack(np.broadcast_arrays(*(own(each, 1) for each in group.starts)), -2)
            unblocked(start, n)[:] = within(theta0, group.motion.radii)
        theta = zero_blocks(*shape) if group.form.holds else start
        room = np.empty(shape[:2]), np.empty(len(runs))
        self._memory = Memory(theta, zero_blocks(*shape), start, e, F, *room)
        tracked = slice(None if features.layout == SPARSE else 0)
        self._active = first_active(theta[tracked], e[tracked], M[tracked])
        paired = len(runs) if group.form.gradient else 0
        h, plain = zero_blocks(paired, *shape[1:]), zero_blocks(paired, 1, features.blocks)
        plain[:] = e[:paired]
        active = first_active(h[tracked], plain[tracked], M[:paired][tracked])
        self._second = Second(h, np.ones(h.shape[:2]), group.etas, plain, active)
        # A window that is longer than the runs never drops a term.
        window = shared.algorithm.window
        self._window = first_window(
            0 if window is None or window >= shared.steps else window + 1, F
        )
        self._noise = None
        if group.motion.perturbed:
            self._noise = Gaussians(shared.seed, PERTURBATIONS, runs, n, features.blocks * WIDTH)

    def learn(self, stretch: Stretch, marks: NDArray[np.int64]) -> Snapshots:
        """Take the stretch's steps, with a snapshot after each number of them in `marks`."""
        group, n, length = self.group, self.group.features.n, len(stretch.ratios)
        runs, settings, blocks, _ = self._memory.theta.shape
        noise = self._noise.at(self.step, length) if self._noise else np.empty(0)
        theta, average = np.empty((2, len(marks), runs, settings, blocks, WIDTH))
        e, F = np.empty((len(marks), runs, blocks, WIDTH)), np.empty((len(marks), runs))
        update_kernel(group.form)(
            group.features.rows,
            group.rates,
            group.by_outcome,
            group.motion,
            self._memory,
            self._active,
            self._window,
            self._second,
            stretch,
            self.step,
            group.alphas(self.step, length),
            noise.reshape(-1, runs, blocks, WIDTH),
            marks,
            Snapshots(theta, average, e, F),
        )
        self.step += length
        return Snapshots(unblocked(theta, n), unblocked(average, n), unblocked(e, n), F)

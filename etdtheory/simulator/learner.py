"""What runs remember between stretches of steps, and the call to the update kernel."""

from collections.abc import Hashable, Sequence
from functools import cache
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import weights_of
from etdtheory.problem import Problem
from etdtheory.simulator.kernel.draws import PERTURBATIONS, Gaussians
from etdtheory.simulator.kernel.errors import Yardstick
from etdtheory.simulator.kernel.memory import (
    UNUSED,
    WEIGHTS,
    Floats,
    Memory,
    Motion,
    Second,
    Snapshots,
)
from etdtheory.simulator.kernel.recursion import emphasis, rates_of
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, within, zero_blocks
from etdtheory.simulator.kernel.skipping import first_active
from etdtheory.simulator.kernel.update import SPARSE, Form, update_kernel
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.kernel.window import Window, first_window
from etdtheory.simulator.packing import Packing
from etdtheory.simulator.settings import Settings, TraceSettings, Variant
from etdtheory.simulator.stepsize import Constant
from etdtheory.simulator.tables import Features

_FEWEST_SIDE_BY_SIDE, _MOST_BLOCKS_SIDE_BY_SIDE = 6, 8
"""With fewer settings or more features, to put settings side by side gains little."""
_FEW_BLOCKS, _CACHED_BLOCKS = 8, 64
"""The blocks of a short θ, and the most that the runs which take turns keep in the cache."""
_WORTH_COMPILING = 10**7
"""Fewer updates of a group do not pay for another kernel."""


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
    """

    def __init__(
        self,
        problem: Problem,
        features: Features,
        settings: Sequence[TraceSettings],
        scored: bool = False,
    ) -> None:
        self.features, self.shared = features, settings[0]
        self.members = members = [each for each in settings if isinstance(each, Settings)]
        self.weights = weights = weights_of(problem, self.shared.algorithm)
        self.rates = rates_of(weights)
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
        several = len(members) != 1 or scored
        weighted = scored or not self.shared.algorithm.uses_ratios
        varied, gradient = variant != Variant(), self.shared.algorithm.gradient
        if not members:
            self.shared.algorithm.refuse_gradient("least squares, nor any mean of θ's step alone,")
        several |= gradient is not None
        self.form = Form(features.layout, varied, several, weighted, gradient, scored)
        eta_of = cache(lambda algorithm: weights_of(problem, algorithm).eta)
        etas = (eta_of(each.algorithm) if gradient else None for each in members)
        self.etas = np.array([eta.floats[0] if eta else 0 for eta in etas], float)
        alphas = [each.stepsize for each in members]
        constant = all(isinstance(each, Constant) for each in alphas)
        self._constants = np.array([alphas], float) if constant else None
        self.by_outcome = self.weights_at(problem.outcome_choice, problem.successor == problem.end)

    def form_for(self, features: Features) -> Form:
        """The kernel for these features. Whether settings go side by side changes no bit."""
        form, count = self.form._replace(layout=features.layout), len(self.members)
        if features.layout == SPARSE:
            return form._replace(several=True)
        gains = count >= _FEWEST_SIDE_BY_SIDE and features.blocks <= _MOST_BLOCKS_SIDE_BY_SIDE
        long = count * self.shared.runs * self.shared.steps >= _WORTH_COMPILING
        # A comparison's few best settings reuse the kernel that its search has compiled.
        wanted = (gains or features.blocks == 1) if form.scored else (gains and long)
        if form.varied or not wanted:
            return form
        return form._replace(height=min(features.n + features.n % 2, WIDTH))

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
        if self._constants is not None:
            return self._constants
        steps = np.arange(first, first + length)
        alphas = np.empty((len(steps), len(self.members)))
        for k, each in enumerate(self.members):
            alphas[:, k] = each.stepsize.at(steps)
        return alphas

    def emphasis(self, states: NDArray[np.integer], F: Floats) -> Floats:
        """M, where the runs are in these states with these follow-on traces."""
        with np.errstate(invalid="ignore"):
            return emphasis(self.rates["lambda_"][states], self.rates["interest"][states], F)


class Learner:
    """θ, the sum of the iterates and the traces, for some runs of one group."""

    def __init__(
        self,
        group: Group,
        runs: range,
        states: NDArray[np.uint32],
        features: Features | None = None,
    ) -> None:
        """`features` takes the place of the group's own, and must be as many."""
        self.group, self.step = group, 0
        self._features = features = features or group.features
        self._form, shared, n = group.form_for(features), group.shared, features.n
        self._packing = packing = Packing(len(group.members), n, self._form.height)

        def own(values: Floats, axes: int) -> Floats:
            """These runs' rows, if there is a row for each run."""
            return values[runs.start : runs.stop] if values.ndim > axes else values

        F = group.rates["interest"][states]
        if shared.F0 is not None:
            F[:] = own(shared.F0, 0)
        M = group.emphasis(states, F)
        e = zero_blocks(len(runs), 1, features.blocks)
        e0 = M[:, None] * features.of(states) if shared.e0 is None else own(shared.e0, 1)
        unblocked(e, n)[:, 0] = e0
        theta0 = np.empty((len(runs), len(group.members), n))
        for k, each in enumerate(group.starts):
            theta0[:, k] = own(each, 1)
        theta = packing.packed_vectors(within(theta0, group.motion.radii))
        room = packing.zero_numbers(len(runs)), np.empty(len(runs)) if self._form.varied else UNUSED
        self._memory = Memory(theta, packing.zero_vectors(len(runs)), e, F, *room)
        self._motion = group.motion._replace(radii=packing.packed_numbers(group.motion.radii))
        if not self._form.varied:
            self._motion = self._motion._replace(bounds=UNUSED, deviations=UNUSED)
        self._active = first_active(theta, e, M) if features.layout == SPARSE else UNUSED
        self._second = self._first_second(M) if group.form.gradient else UNUSED
        self._window = self._first_window() if group.form.weighted else UNUSED
        self._together = self._runs_taking_turns()
        self._noise = None
        if group.motion.perturbed:
            self._noise = Gaussians(shared.seed, PERTURBATIONS, runs, n, features.blocks * WIDTH)

    def _runs_taking_turns(self) -> int:
        """While one run waits for the result of its last step, the processor works on another."""
        theta, blocks = self._memory.theta, self._features.blocks
        if self._packing.slots * blocks < _FEW_BLOCKS:
            return len(theta)
        # A long θ keeps the processor busy alone, unless each step needs a slow square root.
        if blocks > _FEW_BLOCKS and not self._motion.scales:
            return 1
        return max(_CACHED_BLOCKS * WIDTH // theta[0].size, 1)

    def _first_second(self, M: Floats) -> Second:
        """h begins at 0, and the trace without ratios as e does."""
        packing, e = self._packing, self._memory.e
        h, plain = packing.zero_vectors(len(e)), zero_blocks(*e.shape[:-1])
        plain[:] = e
        scales = packing.packed_numbers(np.ones((len(e), packing.settings)))
        active = UNUSED if self._active is UNUSED else first_active(h, plain, M)
        return Second(h, scales, packing.packed_numbers(self.group.etas), plain, active)

    def _first_window(self) -> Window:
        window, steps = self.group.shared.algorithm.window, self.group.shared.steps
        # A window that is longer than the runs never drops a term.
        return first_window(0 if window is None or window >= steps else window + 1, self._memory.F)

    def learn(self, stretch: Stretch, marks: NDArray[np.int64]) -> Snapshots:
        """Take the stretch's steps, with a snapshot after each number of them in `marks`."""
        theta, average, e, F = kept = self._room_for(len(marks))
        self._advance(stretch, marks, kept, None, None)
        vectors = self._packing.vectors
        return Snapshots(vectors(theta), vectors(average), unblocked(e, self._features.n), F)

    def score(
        self, stretch: Stretch, marks: NDArray[np.int64], yardstick: Yardstick, so_far: Floats
    ) -> Floats:
        """Take the steps, in parts that the marks divide. Gives errors as [part, run, setting].

        The first part adds to its sums `so_far`, so that no bit depends on where a stretch ends.
        """
        # There is one more part than marks, and `add_errors` needs another to work in.
        errors = self._packing.zero_numbers(len(marks) + 2, len(self._memory.F))
        errors[0] = self._packing.packed_numbers(so_far)
        self._advance(stretch, marks, None, yardstick, errors)
        return self._packing.numbers(errors)[:-1]

    def _room_for(self, marks: int) -> Snapshots:
        like = self._memory
        theta, average = np.empty((2, marks, *like.theta.shape), like.theta.dtype)
        e, F = np.empty((marks, *like.e[:, 0].shape)), np.empty((marks, len(like.F)))
        return Snapshots(theta, average, e, F)

    def _advance(
        self,
        stretch: Stretch,
        marks: NDArray[np.int64],
        snapshots: Snapshots | None,
        yardstick: Yardstick | None,
        errors: NDArray[Any] | None,
    ) -> None:
        group, length = self.group, len(stretch.ratios)
        noise = self._noise.at(self.step, length) if self._noise else np.empty(0)
        update_kernel(self._form)(
            self._features.rows,
            group.rates,
            group.by_outcome if self._form.weighted else UNUSED,
            self._motion,
            self._memory,
            self._active,
            self._window,
            self._second,
            stretch if self._form.weighted else stretch._replace(outcomes=UNUSED),
            self.step,
            self._packing.packed_numbers(group.alphas(self.step, length)),
            noise.reshape(-1, *self._memory.e[:, 0].shape) if self._form.varied else UNUSED,
            marks,
            snapshots,
            yardstick,
            errors,
            self._together,
        )
        self.step += length

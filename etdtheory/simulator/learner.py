"""What some runs remember between stretches, and the call to the update kernel."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import weights_of
from etdtheory.problem import Problem
from etdtheory.simulator.features import Features
from etdtheory.simulator.kernel.draws import PERTURBATIONS, Gaussians
from etdtheory.simulator.kernel.memory import RATES, Floats, Memory, Records, Rule
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, within, zero_blocks
from etdtheory.simulator.kernel.skipping import first_support
from etdtheory.simulator.kernel.update import SPARSE, emphasis, update_kernel
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.settings import Settings
from etdtheory.simulator.stepsize import Constant


def family_of(settings: Settings) -> str:
    """Settings with the same value here share their traces, and one call of the kernel."""
    perturbed = settings.perturbation > 0
    kind = settings.algorithm, settings.beta, settings.lambda_, settings.truncate, settings.psi
    return repr((*kind, perturbed))


class Family:
    """Settings that differ only in stepsize, radius, K or the size of the perturbation."""

    def __init__(self, problem: Problem, features: Features, members: Sequence[Settings]) -> None:
        first = members[0]
        weights = weights_of(problem, first.algorithm, first.beta)
        self.problem, self.features, self.members = problem, features, members
        rates = problem.gamma, weights.decay, weights.lambda_, weights.interest
        self.rates = np.column_stack([numbers.floats for numbers in rates]).view(RATES)[:, 0]
        unit = sqrt(features.n) if first.psi == "scale" else 1
        self.rule = Rule(
            radii=np.array([each.radius or inf for each in members]),
            bounds=np.array([unit * (each.K or inf) for each in members]),
            deviations=np.array([each.perturbation for each in members]),
            scales=first.psi == "scale",
            clips=first.psi == "clip",
            on_trace=first.truncate == "trace",
            perturbed=first.perturbation > 0,
            burn_in=first.burn_in,
        )
        varied = bool(first.truncate or first.perturbation)
        several = len(members) > 1 or features.layout == SPARSE  # There it costs nothing.
        self.update = update_kernel(features.layout, varied, several)

    def alphas(self, first: int, length: int) -> Floats:
        """[step, setting]. The kernel repeats the last row, so constants need only one."""
        constant = all(isinstance(each.stepsize, Constant) for each in self.members)
        steps = np.arange(first, first + (1 if constant else length))
        return np.column_stack([each.stepsize.at(steps) for each in self.members])

    def emphasis(self, states: NDArray[Any], F: Floats) -> Floats:
        """M, where the runs are in these states with these follow-on traces."""
        with np.errstate(invalid="ignore"):
            return emphasis(self.rates["lambda_"][states], self.rates["interest"][states], F)


class Learner:
    """θ, the sum of the iterates and the traces, for some runs of one family."""

    def __init__(self, family: Family, runs: range, states: NDArray[np.uint32]) -> None:
        self.family, self.step = family, 0
        features, settings = family.features, family.members[0]
        shape = len(runs), len(family.members), features.blocks
        theta, sums, e = (
            zero_blocks(*shape),
            zero_blocks(*shape),
            zero_blocks(shape[0], 1, shape[2]),
        )

        def given(values: Floats, axes: int) -> Floats:
            return values[runs.start : runs.stop] if values.ndim > axes else values

        F = family.rates["interest"][states]
        if settings.F0 is not None:
            F[:] = given(settings.F0, 0)
        M = family.emphasis(states, F)
        e0 = M[:, None] * features.of(states) if settings.e0 is None else given(settings.e0, 1)
        unblocked(e, features.n)[:, 0] = e0
        theta0 = family.problem.theta0.floats if settings.theta0 is None else settings.theta0
        unblocked(theta, features.n)[:] = within(given(theta0, 1)[..., None, :], family.rule.radii)

        self._memory = Memory(theta, sums, e, F, np.empty(shape[:2]), np.empty(len(runs)))
        tracked = slice(None if features.layout == SPARSE else 0)
        self._support = first_support(theta[tracked], e[tracked], M[tracked])
        self._noise = None
        if family.rule.perturbed:
            width = features.blocks * WIDTH
            self._noise = Gaussians(settings.seed, PERTURBATIONS, runs, features.n, width)

    def learn(self, stretch: Stretch, marks: NDArray[np.int64]) -> Records:
        """Take the stretch's steps, and record after each number of them in `marks`."""
        family, features, length = self.family, self.family.features, len(stretch.ratios)
        runs, settings, blocks, _ = self._memory.theta.shape
        noise = self._noise.at(self.step, length) if self._noise else np.empty(0)
        vectors = len(marks), runs, settings, blocks, WIDTH
        theta, average = np.empty(vectors), np.empty(vectors)
        e, F = np.empty((len(marks), runs, blocks, WIDTH)), np.empty((len(marks), runs))
        family.update(
            features.rows,
            family.rates,
            family.rule,
            self._memory,
            self._support,
            (stretch.states, stretch.successors, stretch.ratios, stretch.carried, stretch.rewards),
            self.step,
            family.alphas(self.step, length),
            noise.reshape(-1, runs, blocks, WIDTH),
            marks,
            Records(theta, average, e, F),
        )
        self.step += length
        n = features.n
        return Records(unblocked(theta, n), unblocked(average, n), unblocked(e, n), F)

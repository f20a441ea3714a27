"""Where a linear mean ODE comes to rest from θ₀, found in floating point."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import norm

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.answer import NO, UNDECIDED
from etdtheory.comparison.destination import Destination, EarlyPath
from etdtheory.comparison.experiment import Experiment
from etdtheory.theory.dynamics.equilibrium import Equilibrium, half_chord
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.dynamics.ode import MANY_FEATURES, Ode
from etdtheory.theory.dynamics.sphere import sphere_equilibria

NO_PULL = 1e-280
"""A pull of this share of a distance counts as none, since the time that it takes overflows."""
_NEGLIGIBLE = 1e-4
"""Updates count as staying in W if no more than this share of them leaves it."""
_TILTED = 1e-6
"""A flat at a larger angle than this to W^⊥ is not parallel to it."""


def linearized(
    experiment: Experiment, slope: Floats, update: Floats, x: Floats, scale: float
) -> tuple[Ode, Floats | None]:
    """The ODE with this slope and this update at x, and rows that span W if it stays there.

    Clipping by component can lead out of W.
    """
    analysis, both = experiment.analysis, np.column_stack([slope * scale, update])
    leaves = np.linalg.norm(analysis.null_directions @ both) > _NEGLIGIBLE * norm(both)
    span = analysis.span if experiment.variant.psi == "scale" or not leaves else None
    if span is not None:  # Or else rounding would be a drift along the flat.
        slope, update = span.T @ (span @ slope), update @ span.T @ span
    return Ode(slope, update - slope @ x, experiment.radius), span


def multiplier(ode: Ode, x: Floats) -> float:
    """The μ of the reflection term −μx."""
    if norm(x) < ode.radius * (1 - 1e-8):
        return 0.0
    return max(float(x @ (ode.C @ x + ode.b)) / ode.radius**2, 0.0)


def end_of_path(ode: Ode, x: Floats) -> Floats | None:
    """The end of the solution from x. None if it keeps moving."""
    horizon = ode.settling_time()
    for _ in range(4):
        size = norm(ode.C) * norm(x) + norm(ode.b)
        x = ode.follow(x, horizon).theta[-1]
        left = norm(ode.C @ x + ode.b - multiplier(ode, x) * x)
        if left <= 1e-8 * (size + norm(ode.C) * norm(x)) + NO_PULL * ode.radius:
            return x
        # A drift along a flat, or a weak pull on the sphere, is slower than any eigenvalue.
        horizon = max(100 * horizon, 30 * ode.radius / left)
    return None


def settle(ode: Ode, start: Floats, span: Floats | None) -> Floats | None:
    """The same, with no integration where eigenvalues show the end."""
    Q = np.eye(len(start)) if span is None else span
    C, aside = Q @ ode.C @ Q.T, start - start @ Q.T @ Q
    rates, modes = np.linalg.eig(C)
    inner, tiny = None, 1e-13 * np.abs(rates).max()
    if rates.real.max() < -tiny:
        push = Q @ (ode.b + ode.C @ aside)
        inner = np.linalg.solve(C, -push) @ Q + aside
        if not norm(inner) < ode.radius:
            return end_of_path(ode, start)
        if np.linalg.eigvalsh(C + C.T)[-1] < 0:
            return inner
        parts = np.abs(np.linalg.lstsq(modes, np.column_stack([Q @ (start - inner), push]))[0])
        # The path stays in the ball, or the reflection, which only shrinks, ends in time.
        farthest = min(
            norm(inner) + parts[:, 0].sum(), norm(aside) - parts[:, 1] @ (1 / rates.real)
        )
        if farthest < ode.radius:
            return inner
    elif rates.real.max() > tiny and len(start) <= MANY_FEATURES:
        rests = sphere_equilibria(Ball.of(ode.C), Ball.of(ode.b), ode.radius, [])
        if all(rest.attracts is NO for rest in rests):
            return None
    else:
        inner = _end_on_flat(ode, start, rates, modes, tiny) if span is None else None
    end = end_of_path(ode, start)
    return inner if end is None else end


def _end_on_flat(ode: Ode, start: Floats, rates: Any, modes: Any, tiny: float) -> Floats | None:
    """The end without the ball, if every mode either decays or is not pushed, and it is inside.

    A path that decays weakly turns too often to be followed so far.
    """
    decays = rates.real < -tiny
    speeds = np.linalg.lstsq(modes, ode.C @ start + ode.b)[0]
    if rates.real.max() > tiny or norm(speeds[~decays]) > 1e-10 * norm(speeds):
        return None
    end = start - (modes[:, decays] @ (speeds[decays] / rates[decays])).real
    return end if norm(end) < ode.radius else None


def destination_at(
    limit: LimitSet,
    ode: Ode,
    start: Floats,
    x: Floats,
    span: Floats | None,
    early_path: EarlyPath | None,
) -> Destination:
    mu, n = multiplier(ode, x), len(x)
    # A push in W can hold only a point in W. On the rim of a flat, what is left of it is rounding.
    if span is not None and linalg.norm(x - x @ span.T @ span) > 1e-3 * ode.radius:
        mu = 0.0
    rank = n if span is None or mu > 0 else len(span)
    flat = linalg.svd(ode.C)[2][rank:]
    center = x - x @ flat.T @ flat
    extent = half_chord(ode.radius, float(linalg.norm(center))) if len(flat) else 0.0
    is_tilted = span is not None and linalg.norm(flat @ span.T) > _TILTED
    if len(flat) and (is_tilted or not any(len(each.directions) for each in limit.equilibria)):
        # Unless the limit is a parallel flat, the bias depends on where θ₀ meets this one.
        center, extent = x, 2 * ode.radius
    rest = Equilibrium(center, flat, extent, mu > 0, mu, UNDECIDED)
    on_span = ode.C if span is None else span @ ode.C @ span.T
    # Only an affine field shows here what it does elsewhere.
    only = early_path is None and (mu == 0 or linalg.eigvalsh(on_span + on_span.T)[-1] < 0)
    return Destination(ode.C, ode.b, ode.radius, start, (rest,), bool(only), early_path=early_path)

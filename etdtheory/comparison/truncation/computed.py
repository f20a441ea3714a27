"""The rest point where λ = 0: found in floating point, and then proven. Nothing is sampled."""

from dataclasses import replace

import numpy as np
from scipy.linalg import expm, norm

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import YES
from etdtheory.comparison.destination import EarlyPath
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.truncation.placing import destination_at, linearized, multiplier, settle
from etdtheory.comparison.truncation.point import Enclosure, RestPoint, scale_of
from etdtheory.errors import NoAnswer
from etdtheory.theory.dynamics.geometry import project
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.dynamics.ode import Ode
from etdtheory.theory.truncation.field import TruncatedField, truncated_field
from etdtheory.theory.truncation.rest import enclose_rest, signs
from etdtheory.theory.truncation.stretch import Stretch

_STEPS_ON_SPHERE, _MOST_STEPS = 600, 4000
"""A path that still meets the sphere after the first so many steps is taken to cycle."""
_STRIDE = 0.05
"""The longest step along a field that is not affine, as a share of the lengths at hand."""


def computed_point(experiment: Experiment, limit: LimitSet) -> RestPoint:
    """Raises `NoAnswer` where only runs can tell."""
    analysis, variant, K = experiment.analysis, experiment.variant, experiment.variant.K
    assert K is not None
    field = truncated_field(analysis, variant.truncate, variant.psi, K)
    if field.reward_sd.any():
        raise NoAnswer("A truncated increment is computed only where rewards have no noise.")
    found = RestPoint(limit, variant, proven=True, computed=True)
    start, scale = project(experiment.problem.theta0.floats, limit.radius), scale_of(limit)
    stretch = Stretch(field, K, K)
    end: Floats | None
    if field.on_trace:
        C, b = stretch.matrices()
        stable, definite = signs(field, C)
        matrices = Enclosure(C.mid, C.rad), Enclosure(b.mid, b.rad)
        found = replace(
            found, C_K=matrices[0], b_K=matrices[1], is_stable=stable, is_definite=definite
        )
        ode, span = linearized(experiment, C.mid, b.mid, 0 * start, scale)
        early_path, end = None, settle(ode, start, span)
    else:
        try:
            early_path, ode, span, end = _follow(experiment, field, K, start, scale)
        except _Lost:
            return replace(found, cause=Cause.UNCERTAIN_LIMIT, proven=False)
    if end is None:
        # That is found in floating point, so all that stays proven is C_K and b_K.
        return replace(found, cause=Cause.NO_LIMIT, proven=field.on_trace)
    destination = destination_at(limit, ode, start, end, span, early_path)
    rest = destination.main
    proof = enclose_rest(stretch, rest.point, rest.multiplier, limit.radius)
    if proof is None:
        if not field.on_trace:
            raise NoAnswer("The bounds on the mean update are too wide to place its rest point.")
        return replace(found, cause=Cause.UNCERTAIN_LIMIT)
    margin = proof.distance + (limit.error_bound or 0)  # So it serves for the bias too.
    rest = replace(rest, attracts=proof.attracts, error_bound=margin if proof.is_whole else None)
    only = destination.is_only_one and proof.attracts is YES
    destination = replace(destination, attractors=(rest,), is_only_one=only, uncertainty=margin)
    return replace(
        found, destination=destination.per_step(analysis), margin=margin, proven=proof.is_whole
    )


class _Lost(Exception):
    """The error of the mean update could move θ as far as the update itself does."""


def _follow(
    experiment: Experiment, field: TruncatedField, K: float, x: Floats, scale: float
) -> tuple[EarlyPath, Ode, Floats | None, Floats | None]:
    """Follow a field that is not affine, by steps that are exact for its linearization.

    It gives the way, the last linearization with its span, and the end if there is one.
    """
    times, points, n = [0.0], [x], len(x)
    (update, error, slope), time, end = field.estimates(K, x), 0.0, None
    for step in range(_MOST_STEPS):
        ode, span = linearized(experiment, slope, update, x, scale)
        mu, pull = multiplier(ode, x), ode.C @ x + ode.b
        free = np.eye(n) - np.outer(x, x) / ode.radius**2 if mu else np.eye(n)
        # Where cut increments cancel, only their rounding is left, and that must not be followed.
        if max(norm(pull), norm(ode.C) * _STRIDE * scale) < norm(error):
            raise _Lost
        if norm(free @ pull) <= 1e-13 * (norm(ode.C) * scale + norm(pull)):
            end = x
            break
        if mu and step > _STEPS_ON_SPHERE:
            break
        longest = _STRIDE * max(scale, norm(x))
        time = 3 * time or longest / norm(free @ pull)
        generator = np.zeros((2 * n, 2 * n))
        generator[:n, :n], generator[:n, n:] = free @ (ode.C - mu * np.eye(n)) @ free, free
        for _ in range(200):
            with np.errstate(all="ignore"):
                response = expm(time * generator)[:n, n:]
                move = response @ pull
                is_short = np.linalg.norm(move) <= longest
            if is_short:
                ahead = project(x + move, ode.radius)
                found = field.estimates(K, ahead)
                surprise = response @ (found[0] - update - slope @ (ahead - x))
                if norm(surprise) <= 0.3 * norm(move) + 1e-10 * scale:
                    break
            time /= 2
        else:
            break
        # They may also cancel in some directions only.
        if norm(np.abs(response if span is None else response @ span.T @ span) @ error) > longest:
            raise _Lost
        x, (update, error, slope) = ahead, found
        times.append(times[-1] + time)
        points.append(x)
    # The last steps take ever longer, and hardly move.
    count = 2 + np.flatnonzero(norm(np.array(points) - x, axis=1) > _STRIDE * scale).max(initial=-1)
    return EarlyPath(np.array(times[:count]), np.array(points[:count])), ode, span, end

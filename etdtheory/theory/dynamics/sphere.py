"""The equilibria on the sphere for any C: the x with |x| = r, Cx + b = μx and μ > 0.

Eigenvalues give guesses, and Newton's method polishes them. That none is missed rests on those
floating-point eigenvalues. Lengths here are in units of r, and rates make C and b at most about 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import UNIT, Ball, quietly
from etdtheory.answer import UNDECIDED, Answer
from etdtheory.theory.dynamics.equilibrium import Equilibrium, half_chord, oriented
from etdtheory.theory.dynamics.geometry import rounded
from etdtheory.theory.dynamics.sphere_point import polish, tangent_eigenvalues

ROUNDING = 1e-12
"""What counts as 0 where only floats can say."""
_BLUR = 1e-4
"""How far rounding can move a multiple root."""


@quietly
def sphere_equilibria(
    C: Ball, b: Ball, radius: float, inside: Sequence[Equilibrium]
) -> list[Equilibrium]:
    """From the largest μ down. `inside` has the solutions of Cx + b = 0, which are left out."""
    rate = max(linalg.norm(C.mid, 1), linalg.norm(b.mid) / radius)
    if rate == 0:
        return []
    A, p = C / rate, b / rounded(radius) / rate
    found = [_scaled(rest, 1 / radius, 1 / rate) for rest in inside]
    for rest in (*_along_eigenvectors(A, p), *_from_large_matrix(A, p)):
        if rest is not None and not any(_same(rest, known) for known in found):
            found.append(rest)
    rests = sorted(found[len(inside) :], key=lambda r: (-round(r.multiplier, 12), -r.point.sum()))
    return [_scaled(rest, radius, rate) for rest in rests]


def _from_large_matrix(A: Ball, p: Ball) -> Iterator[Equilibrium | None]:
    """μ is a real eigenvalue of [[A, ppᵀ], [I, Aᵀ]], and x = (μI − A)⁻¹p."""
    size, identity = linalg.norm(p.mid), np.eye(len(p.mid))
    if size < 100 * UNIT:
        return  # Then every μ is an eigenvalue of A, as far as floats can tell.
    # The two corners are balanced, which leaves the eigenvalues as they are.
    large = np.block([[A.mid, np.outer(p.mid, p.mid / size)], [size * identity, A.mid.T]])
    for mu in linalg.eigvals(large):
        if 0 <= mu.imag < _BLUR and mu.real > -ROUNDING:
            x = np.linalg.lstsq(mu.real * identity - A.mid, p.mid, rcond=UNIT)[0]
            yield polish(A, p, x / linalg.norm(x), mu.real)


def _along_eigenvectors(A: Ball, p: Ball) -> Iterator[Equilibrium | None]:
    """Where μ is an eigenvalue of A, or nearly, the large matrix is defective and x has a part
    along the eigenvectors. With several of them, the equilibria fill a smaller sphere."""
    for mu in _real_eigenvalues(A.mid):
        U, sizes, V = linalg.svd(mu * np.eye(len(p.mid)) - A.mid)
        null = sizes < ROUNDING
        center = p.mid @ U[:, ~null] / sizes[~null] @ V[~null]
        if not null.any() or linalg.norm(center) > 1 + ROUNDING:
            continue
        along, extent = oriented(V[null]), half_chord(1, linalg.norm(center))
        missed = p.mid @ U[:, null]
        if len(along) > 1 and linalg.norm(missed) <= 100 * ROUNDING * linalg.norm(p.mid):
            family = Equilibrium(center, along, extent, True, mu, UNDECIDED)
            yield replace(family, attracts=_family_is_stable(A.mid, family))
            continue
        if len(along) > 1:  # Only the direction that p pushes in survives.
            along = (np.linalg.lstsq(U[:, null].T @ along.T, missed)[0] @ along)[None]
        for sign in (1, -1):
            yield polish(A, p, center + sign * extent * along[0] / linalg.norm(along[0]), mu)


def _real_eigenvalues(A: Floats) -> list[float]:
    """The positive ones. Rounding splits a multiple one but spares the mean, which comes first."""
    values, means = linalg.eigvals(A), {}
    gaps = np.abs(np.subtract.outer(values, values))
    for width in (1e-2, _BLUR, 1e-7, ROUNDING):
        count, groups = connected_components(gaps < width)
        for group in range(count):
            members = np.flatnonzero(groups == group)
            means[members.tobytes()] = values[members].mean()
    return [float(m.real) for m in means.values() if m.real > ROUNDING and abs(m.imag) < ROUNDING]


def _family_is_stable(A: Floats, family: Equilibrium) -> Answer:
    """From the ends of its axes, leaving out the zero eigenvalues that run along it."""
    verdicts: set[Answer] = set()
    for step in (*family.directions[:3], *-family.directions[:3]):
        values = tangent_eigenvalues(A, family.center + family.extent * step, family.multiplier)
        across = values[np.argsort(np.abs(values))][len(family.directions) - 1 :]
        growth = across.real.max(initial=-1)
        verdicts.add(UNDECIDED if abs(growth) < 1e-7 else Answer(growth < 0))
    return verdicts.pop() if len(verdicts) == 1 else UNDECIDED


def _same(rest: Equilibrium, known: Equilibrium) -> bool:
    if rest.error_bound is None or known.multiplier == 0 or known.error_bound is None:
        near = _BLUR if rest.error_bound is None else ROUNDING
    else:
        near = rest.error_bound + known.error_bound
    return bool(known.distance(rest.point) <= near)


def _scaled(rest: Equilibrium, length: float, rate: float) -> Equilibrium:
    return replace(
        rest,
        center=rest.center * length + 0.0,
        extent=rest.extent * length,
        multiplier=float(rest.multiplier * rate),
        error_bound=None if rest.error_bound is None else rest.error_bound * length,
    )

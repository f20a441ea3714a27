"""A learner in named parts, any of which a known mistake can replace.

It never says what is right: the simulator's kernel does. It only acts out mistakes. With nothing
replaced it follows the kernel, and a test holds it to that for every named algorithm.

Each part is a function of `s`, which has a `Step`'s fields, the weights u, c and w, the settings,
the parts before it, and as `s.last` all of that for the step before.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from etdtheory.algorithms import weights_of
from etdtheory.comparison.audit.diagnostics import Diagnostic
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.simd import within

Parts = Mapping[str, Callable[[Any], Any]]


def follow_on(s: Any) -> Floats:
    """F's terms, the newest last."""
    decay = s.gamma_F if s.beta is None else s.beta * bool(s.gamma_F)
    terms = np.append(decay * s.ratio_F * s.last.terms, s.interest_F)
    return terms if s.window is None else terms[-s.window - 1 :]


def moves(s: Any, theta: Floats, h: Floats) -> tuple[Floats, Floats]:
    """Where θ and h go, with the steps evaluated at these two."""
    td = s.error(theta) * s.z
    if s.gradient is None:
        return s.last.theta + s.alpha * td, h
    change = s.phi - s.gamma_next * s.phi_next
    correction, fit = s.fade * (s.z @ h) * s.phi_next, s.fitted * (s.phi @ h) * s.phi
    terms = np.array([td, correction, fit, (s.z @ h) * change, (s.plain @ h) * change, h])
    return (
        s.last.theta + s.alpha * (s.theta_terms @ terms),
        s.last.h + s.eta * s.alpha * (s.h_terms @ terms),
    )


def _moved(s: Any) -> tuple[Floats, Floats]:
    once = moves(s, s.last.theta, s.last.h)
    return moves(s, *once) if s.gradient and s.gradient.proximal else once


_RIGHT: Parts = {
    "last": lambda s: s.previous if s.t else s.start,
    "interest": lambda s: s.given_interest if s.uses_interest else 1,
    "gamma_F": lambda s: s.gamma,
    "ratio_F": lambda s: s.last.u,
    "interest_F": lambda s: s.interest,
    "terms": follow_on,
    "F": lambda s: s.terms.sum(),
    "lambda_M": lambda s: s.lambda_,
    "M": lambda s: s.lambda_M * s.interest + (1 - s.lambda_M) * s.F,
    "gamma_e": lambda s: s.gamma,
    "lambda_e": lambda s: 1 if s.full_traces else s.lambda_,
    "ratio_e": lambda s: s.last.c,
    "kept": lambda s: s.gamma_e * s.lambda_e * s.ratio_e * s.last.e,
    "e": lambda s: s.kept + s.M * s.phi,
    "plain": lambda s: s.gamma_e * s.lambda_e * s.last.plain + s.M * s.phi,
    "z": lambda s: s.w * s.e,
    "gamma_next": lambda s: s.next_gamma,
    "phi_next": lambda s: s.next_phi,
    "error": lambda s: lambda theta: s.reward + (s.gamma_next * s.phi_next - s.phi) @ theta,
    "fade": lambda s: s.gamma_next * (1 - s.next_lambda),
    "fitted": lambda s: s.interest,
    "theta_terms": lambda s: s.gradient and np.array(s.gradient.theta),
    "h_terms": lambda s: s.gradient and np.array(s.gradient.h),
    "moved": _moved,
    "h": lambda s: s.moved[1],
    "theta": lambda s: s.moved[0] if s.radius is None else within(s.moved[0], s.radius),
    "shown": lambda s: s.theta,
}
"""In the order in which they are computed. `z` is all that multiplies δ, and `shown` is yielded."""


class Imitation:
    """The diagnostic problems' steps, made ready to be acted out many times."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        self._steps = [list(_inputs(each)) for each in diagnostics]

    def thetas(self, changes: Parts, first: int = 0) -> Iterator[Floats]:
        """θ after each step, from problem `first`. A change that is no part replaces an input."""
        parts = [(name, part) for name, part in changes.items() if name not in _RIGHT]
        parts += [(name, changes.get(name, part)) for name, part in _RIGHT.items()]
        s = None
        for inputs in chain.from_iterable(self._steps[first:]):
            s = SimpleNamespace(**inputs, previous=s or inputs["start"])
            for name, part in parts:
                setattr(s, name, part(s))
            yield s.shown


def _inputs(diagnostic: Diagnostic) -> Iterator[dict[str, Any]]:
    chosen, steps = diagnostic.reference.settings, list(diagnostic.steps)
    algorithm, zero = chosen.algorithm, np.zeros_like(diagnostic.theta0)
    weights = weights_of(diagnostic.trajectory.problem, algorithm)
    follows_gamma = algorithm.definition.emphatic and algorithm.beta is None
    start = SimpleNamespace(
        **steps[0]._asdict(), theta=diagnostic.theta0, h=zero, e=zero, z=zero, plain=zero,
        t=0, terms=np.zeros(0), F=0, u=1, c=1, w=1, gamma_F=0, gamma_e=0, gamma_next=0,
    )  # fmt: skip
    settings = {
        "start": start,
        "alpha": diagnostic.stepsize,
        "radius": chosen.radius,
        "beta": None if follows_gamma else weights.decay.floats[0],
        "window": algorithm.window,
        "uses_interest": algorithm.uses_interest,
        "full_traces": algorithm.definition.full_traces,
        "gradient": algorithm.gradient,
        "eta": weights.eta and weights.eta.floats[0],
    }
    for t, (step, u, c, w) in enumerate(zip(steps, *diagnostic.trajectory.weights, strict=True)):
        own = {"t": t, "u": u, "c": c, "w": w, "given_interest": step.interest}
        yield settings | step._asdict() | own | {"after": steps[min(t + 1, len(steps) - 1)]}

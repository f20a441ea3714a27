"""Known mistakes, each as a sentence and the parts of an `Imitation` that it changes.

Where two give the same iterates, as they may for an algorithm without F, the first is named. So the
narrower of two comes first.
"""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any

import numpy as np

from etdtheory.algorithms import DEFINITIONS
from etdtheory.comparison.audit.diagnostics import GAMMA, LAMBDA, THETA0
from etdtheory.comparison.audit.imitation import Parts, follow_on, moves
from etdtheory.formatting import decimal
from etdtheory.simulator.kernel.simd import within

Part = Callable[[Any], Any]
Mistake = tuple[str, Parts]

_CAPS = (1, 2, 5, 10, 20, 50, 100, 500, 1000, 10**4, 10**5, 10**6)
_F, _E, _BOTH = "the follow-on trace F", "the eligibility trace", "both traces"


def known_mistakes(longest: float) -> Iterator[Mistake]:
    """Every form of every mistake. `longest` is the greatest length of the learner's θ."""
    about_traces = _ratios, _discounts, _lambdas, _interest, _emphasis, _episodes
    for group in (*about_traces, _order, _gradient, _other_traces, _update):
        yield from group()
    yield from _ball(longest)
    yield from _clips()


def _always(value: Any) -> Part:
    return lambda s: value


def _in_traces(sentence: str, name: str, in_F: Part, in_e: Part | None = None) -> Iterator[Mistake]:
    """One mistake in the eligibility trace, in F, and in both. The sentence has {} for which."""
    F, e = {f"{name}_F": in_F}, {f"{name}_e": in_e or in_F}
    for where, parts in ((_E, e), (_F, F), (_BOTH, F | e)):
        yield sentence.format(where), parts


def _forms(sentence: str, *forms: Parts) -> Iterator[Mistake]:
    return ((sentence, parts) for parts in forms)


def _ratios() -> Iterator[Mistake]:
    one, bare = _always(1), {"z": lambda s: s.e}
    yield from _in_traces(
        "The ratio ρ is a step off in {}: this step's is used, where the previous step's belongs.",
        "ratio", lambda s: s.u, lambda s: s.c,
    )  # fmt: skip
    yield from _forms(
        "The ratio ρ is a step off in the update: the previous step's is used, and not this one's.",
        {"z": lambda s: s.last.w * s.e},
        {"z": lambda s: (s.last.w if s.t else 0) * s.e},
        {"z": lambda s: (s.last.w if s.gamma else 1) * s.e},
        {"ratio_e": _always(1), "e": lambda s: s.last.w * (s.kept + s.M * s.phi)} | bare,
    )
    yield from _in_traces("The ratio ρ is missing from {}.", "ratio", one)
    yield "The ratio ρ is missing from the update of θ.", bare
    yield f"The ratio ρ is missing from {_E} and from the update.", {"ratio_e": one} | bare
    yield "The ratio ρ is missing altogether.", {"ratio_e": one, "ratio_F": one} | bare
    yield (
        "The ratio ρ is applied twice: inside the trace, and again in the update.",
        {"z": lambda s: s.w**2 * s.e},
    )
    yield from _in_traces(
        "The ratio ρ is applied twice in {}.",
        "ratio", lambda s: s.last.u**2, lambda s: s.last.c**2,
    )  # fmt: skip
    yield (
        "The ratio ρ multiplies only the old trace, and is missing from the new features.",
        {"ratio_e": lambda s: s.c} | bare,
    )
    yield (
        "The ratio ρ multiplies only the new features, and is missing from the old trace.",
        {"ratio_e": one, "e": lambda s: s.kept + s.w * s.M * s.phi} | bare,
    )
    yield from _forms(
        "The ratio ρ multiplies the interest in F too, where it should multiply only the old F.",
        {"interest_F": lambda s: s.last.u * s.interest},
        {"interest_F": lambda s: s.u * s.interest, "ratio_F": lambda s: s.u},
    )
    yield (
        "The ratio ρ multiplies only the reward and the next value, and not the whole TD error.",
        {"error": lambda s: lambda x: s.w * (s.reward + s.next_gamma * s.next_phi @ x) - s.phi @ x}
        | bare,
    )
    yield "The ratio ρ is the target's chance π alone, with no division by μ.", _all(lambda s: s.pi)
    yield "The ratio ρ is upside down: it should be π/μ.", _all(lambda s: s.pi and s.mu / s.pi)
    yield "The plain ratio ρ is used in place of this algorithm's weights.", _all(_rho)
    yield f"The update uses the weight of {_E}, in place of its own.", {"w": lambda s: s.c}
    for cap in _CAPS[:9]:
        yield f"The ratio ρ is clipped at {cap} in the traces.", dict.fromkeys("uc", _capped(cap))
        yield f"The ratio ρ is clipped at {cap} everywhere.", _all(_capped(cap))


def _capped(cap: float) -> Part:
    return lambda s: min(s.rho, cap)


def _rho(s: Any) -> float:
    return s.rho


def _all(weight: Part) -> Parts:
    return dict.fromkeys("ucw", weight)


def _discounts() -> Iterator[Mistake]:
    off, own = "The discount γ is a step off in {}: ", {"gamma_next": lambda s: s.gamma}
    early = off + "next_gamma is used, where gamma belongs."
    late = off + "the previous step's gamma is used, and not this one's."
    yield from _in_traces(early, "gamma", lambda s: s.next_gamma)
    yield from _in_traces(early, "gamma", lambda s: s.gamma and s.next_gamma)
    yield from _in_traces(late, "gamma", lambda s: s.last.gamma)
    yield from _in_traces(late, "gamma", lambda s: s.gamma and s.last.gamma)
    yield off.format("the TD error") + "gamma is used, where next_gamma belongs.", own
    yield (
        "The discount γ is a step off everywhere: gamma and next_gamma have changed places.",
        own | dict.fromkeys(("gamma_F", "gamma_e"), lambda s: s.next_gamma),
    )
    yield from _in_traces("The discount γ is missing from {}.", "gamma", lambda s: bool(s.gamma))
    yield "The discount γ is missing from the TD error.", {"gamma_next": _always(1)}
    for gamma in (GAMMA, 0.95, 0.99, 1):
        for parts in _constant_discounts(_always(gamma)):
            yield f"The discount γ is always {gamma}, and not that of the state.", parts
    for parts in _constant_discounts(lambda s: s.start.next_gamma):
        yield "The discount γ is that of the first step throughout, and not the state's.", parts
    yield "F decays by γ, and β is ignored.", {"beta": lambda s: None if s.beta else s.beta}
    yield "F decays by γλ, where it should decay by γ.", {"gamma_F": lambda s: s.gamma * s.lambda_}


def _constant_discounts(gamma: Part) -> Iterator[Parts]:
    resets = {"gamma": lambda s: s.gamma and gamma(s)}
    yield resets | {"next_gamma": lambda s: s.next_gamma and gamma(s)}
    yield resets | {"next_gamma": gamma}
    yield {"gamma": gamma, "next_gamma": gamma}


def _lambdas() -> Iterator[Mistake]:
    for source, value in (
        ("next_lambda is used, where lambda_ belongs", lambda s: s.next_lambda),
        ("the previous step's lambda_ is used, and not this one's", lambda s: s.last.lambda_),
    ):
        e, M = {"lambda_e": value}, {"lambda_M": value}
        for where, parts in ((_E, e), ("the emphasis M", M), (f"{_E} and in M", e | M)):
            yield f"λ is a step off in {where}: {source}.", parts
    yield (
        f"γ and λ are a step off in {_E}: it decays by next_gamma and next_lambda.",
        {"gamma_e": lambda s: s.next_gamma, "lambda_e": lambda s: s.next_lambda},
    )
    yield (
        f"γ and λ are a step off in {_E}: it decays by those of the previous step.",
        {"gamma_e": lambda s: s.last.gamma, "lambda_e": lambda s: s.last.lambda_},
    )
    yield f"λ is missing from the decay of {_E}.", {"lambda_e": _always(1)}
    yield (
        "The trace decays by λ too, which this algorithm ignores.",
        {"full_traces": _always(False)},
    )
    yield (
        "There is no eligibility trace: each update uses this step's φ alone.",
        {"kept": _always(0)},
    )
    for constant in (0, 0.5, LAMBDA, 0.9, 1):
        parts = dict.fromkeys(("lambda_", "next_lambda"), _always(constant))
        yield f"λ is always {constant}, and not that of the state.", parts
    yield (
        "λ is that of the first step throughout, and not that of the state.",
        dict.fromkeys(("lambda_", "next_lambda"), lambda s: s.start.lambda_),
    )


def _interest() -> Iterator[Mistake]:
    yield "The interest is ignored: it is taken to be 1.", {"uses_interest": _always(False)}
    yield "The interest is ignored in F, which adds 1 at each step.", {"interest_F": _always(1)}
    yield (
        "The interest is ignored in the emphasis: M = λ + (1 − λ)F, where M = λi + (1 − λ)F.",
        {"M": lambda s: s.lambda_ + (1 - s.lambda_) * s.F},
    )
    yield (
        "The interest is used, which this algorithm does only with interest=true.",
        {"uses_interest": _always(True)},
    )
    yield from _forms(
        "The interest is a step off in F: the previous state's is added, and not this one's.",
        {"interest_F": lambda s: s.last.interest},
        {"interest_F": lambda s: s.last.interest if s.t else 1},
        {"interest_F": lambda s: s.last.interest if s.gamma else s.interest},
    )
    for first in (0, 1):
        sentence = f"F starts at {first}, where it should start at the first state's interest."
        yield from _forms(sentence, *_first_follow_on(first))


def _first_follow_on(F: float) -> Iterator[Parts]:
    """In every episode, in the first alone, or in all but the first."""
    yield {"interest_F": lambda s: s.interest if s.gamma else F}
    yield {"interest_F": lambda s: s.interest if s.t else F}
    yield {"interest_F": lambda s: s.interest if s.gamma or not s.t else F}


def _emphasis() -> Iterator[Mistake]:
    yield "The emphasis is M = F, where it should be M = λi + (1 − λ)F.", {"M": lambda s: s.F}
    yield from _forms(
        "There is no emphasis: F is missing from the eligibility trace, as in off-policy TD(λ).",
        {"M": lambda s: s.interest},
        {"M": _always(1)},
    )
    yield (
        "λ and 1 − λ have changed places in the emphasis, which should be M = λi + (1 − λ)F.",
        {"lambda_M": lambda s: 1 - s.lambda_},
    )
    yield (
        "The emphasis lacks its term λi, and should be M = λi + (1 − λ)F.",
        {"M": lambda s: (1 - s.lambda_) * s.F},
    )
    yield (
        "The emphasis M multiplies the update, where it should multiply φ inside the trace.",
        {"e": lambda s: s.kept + s.phi, "z": lambda s: s.w * s.M * s.e},
    )
    yield (
        "The emphasis M multiplies the whole trace, where it should multiply only φ.",
        {"e": lambda s: s.M * (s.kept + s.phi)},
    )
    yield from _forms(
        "There is emphasis, as in ETD(λ), which this algorithm does not have.",
        {"beta": _always(None)},
        {"beta": _always(None), "uses_interest": _always(True)},
    )
    yield "F has no window: it keeps all its terms.", {"window": _always(None)}
    yield (
        "F keeps one term too few: a window of n keeps the n + 1 newest.",
        {"window": lambda s: s.window and s.window - 1},
    )
    for cap in _CAPS[2:]:
        yield f"F is clipped at {cap:,}.", {"terms": _clipped(cap)}


def _clipped(cap: float) -> Part:
    return lambda s: np.minimum(follow_on(s).sum(keepdims=True), cap)


def _episodes() -> Iterator[Mistake]:
    constants = map(_always, (GAMMA, 0.95, 0.99, 1))
    for stand_in in (_latest_gamma, lambda s: s.gamma, lambda s: s.next_gamma, *constants):
        yield from _without_ends(stand_in)
    yield (
        "The last step of an episode is skipped, so its reward is never learned.",
        {"alpha": lambda s: s.alpha * bool(s.next_gamma)},
    )
    yield (
        "θ goes back to θ₀ at each episode, where only the traces should be reset.",
        {"last": lambda s: s.previous if s.gamma else _with(s.start, h=s.previous.h * bool(s.t))},
    )


def _latest_gamma(s: Any) -> float:
    return s.gamma or (_latest_gamma(s.last) if s.t else 0)


def _without_ends(stand_in: Part) -> Iterator[Mistake]:
    """The mistakes of code that has `stand_in` in place of a γ of 0."""
    kept = "Traces are kept across episodes: nothing resets {} where gamma is 0."
    yield from _in_traces(kept, "gamma", lambda s: s.gamma or stand_in(s))
    # The terminal value is that of its own features, of the last state, or of the next episode.
    gamma = {"gamma_next": lambda s: s.next_gamma or stand_in(s)}
    yield from _forms(
        "It bootstraps from a terminal state: where next_gamma is 0, no next value may count.",
        gamma,
        gamma | {"phi_next": lambda s: s.next_phi if s.next_gamma else s.phi},
        gamma | {"phi_next": lambda s: s.next_phi if s.next_phi.any() else s.phi},
        gamma | {"phi_next": lambda s: s.next_phi if s.next_phi.any() else s.after.phi},
    )


def _order() -> Iterator[Mistake]:
    yield "θ is yielded before the update, and not after it.", {"shown": lambda s: s.last.theta}
    yield "θ is updated before the trace has this step's φ.", {"z": lambda s: s.w * s.last.e}
    yield (
        "The emphasis uses the previous step's F: update F first.",
        {"M": lambda s: s.lambda_ * s.interest + (1 - s.lambda_) * s.last.F},
    )
    yield (
        "The trace decays after φ is added, where it should decay before.",
        {"e": lambda s: s.kept + s.gamma * s.lambda_ * s.M * s.phi},
    )
    yield (
        "The trace takes in next_phi, where phi belongs.",
        {"e": lambda s: s.kept + s.M * s.next_phi},
    )
    for order in list(permutations(range(len(THETA0))))[1:]:
        yield (
            "The entries of θ are in another order than the features.",
            {"shown": _in_order(order)},
        )
    yield (
        "θ starts at 0, and not at the θ₀ that is given.",
        {"last": lambda s: s.previous if s.t else _with(s.start, theta=0 * s.start.theta)},
    )
    yield from _forms(
        "θ is carried from one problem into the next, where it should start again at θ₀.",
        {"last": lambda s: s.previous},
        {"last": lambda s: s.previous if s.t else _with(s.start, theta=s.previous.theta)},
    )
    yield (
        "h is carried from one problem into the next, where it should start again at 0.",
        {"last": lambda s: s.previous if s.t else _with(s.start, h=s.previous.h)},
    )


def _other_traces() -> Iterator[Mistake]:
    yield from _forms(
        "The trace is a replacing one, where it should accumulate.",
        {"e": lambda s: np.where(s.phi != 0, s.M * s.phi, s.kept)},
        {"e": lambda s: np.where(s.phi > 0, s.M * s.phi, s.kept)},
        {"e": lambda s: np.where(s.phi == 1, s.M * s.phi, s.kept + s.M * s.phi)},
        {"e": lambda s: np.maximum(s.kept, s.M * s.phi)},
        {"e": lambda s: np.minimum(s.kept + s.M * s.phi, 1)},
    )
    yield (
        "A step with ρ = 0 is skipped, so the traces are not cut there.",
        {"last": _before_a_skip},
    )


def _before_a_skip(s: Any) -> Any:
    return s.start if not s.t else s.previous if s.previous.rho else s.previous.last


def _update() -> Iterator[Mistake]:
    yield "The update has the wrong sign.", {"alpha": lambda s: -s.alpha}
    for alpha in (1, 0.5, 0.1, 0.05, 0.01, 0.005, 0.001, 0.0001):
        yield f"The stepsize is always {alpha}, and not the given one.", {"alpha": _always(alpha)}
    yield (
        "The stepsize is divided by the number of features.",
        {"alpha": lambda s: s.alpha / len(s.phi)},
    )
    yield (
        "θ stays as it is where the interest is 0, though the trace should still move it.",
        {"alpha": lambda s: s.alpha * bool(s.given_interest)},
    )
    yield (
        "The TD error discounts the reward too, where γ should multiply only the next value.",
        {"reward": lambda s: s.next_gamma * s.reward},
    )
    yield (
        "The TD error reuses the previous step's next value, which is from before that update.",
        {"reward": lambda s: s.reward + (s.phi @ _last_move(s.previous) if s.t and s.gamma else 0)},
    )
    yield (
        "The TD error is computed again for each entry of θ, so it sees entries already updated.",
        {"moved": _entry_by_entry},
    )


def _last_move(s: Any) -> Any:
    return s.theta - s.last.theta


def _entry_by_entry(s: Any) -> tuple[Any, Any]:
    theta = s.last.theta.copy()
    for k in range(len(theta)):
        theta[k] = moves(s, theta, s.last.h)[0][k]
    return theta, moves(s, s.last.theta, s.last.h)[1]


def _in_order(order: tuple[int, ...]) -> Part:
    return lambda s: s.theta.take(order)


def _with(state: Any, **changes: Any) -> Any:
    return type(state)(**vars(state) | changes)


def _gradient() -> Iterator[Mistake]:
    for other in DEFINITIONS.values():
        if other.gradient:
            parts = {"gradient": _always(other.gradient), "eta": lambda s: s.eta or 1}
            yield f"The steps are those of {other.label}, which is another algorithm.", parts
    yield (
        "The second vector h has no effect, so this is off-policy TD(λ).",
        {"gradient": _always(None)},
    )
    for sentence, fade in (
        ("λ is a step off in the correction: lambda_ is used, where next_lambda belongs.",
         lambda s: s.next_gamma * (1 - s.lambda_)),
        ("The discount γ is a step off in the correction: gamma is used, where next_gamma belongs.",
         lambda s: s.gamma * (1 - s.next_lambda)),
        ("The correction lacks its factor 1 − λ.", lambda s: s.next_gamma),
        ("The correction lacks its factor γ.", lambda s: 1 - s.next_lambda),
        ("The correction has the wrong sign.", lambda s: s.next_gamma * (s.next_lambda - 1)),
    ):  # fmt: skip
        yield sentence, {"fade": fade}
    yield "The ratio ρ multiplies (φᵀh)φ too, which takes none.", {"fitted": _rho}
    yield "h has the stepsize α, where it should have ηα.", {"eta": _always(1)}
    yield (
        "h has the stepsize η, where it should have ηα.",
        {"eta": lambda s: (s.eta or 0) / s.alpha},
    )
    yield "θ is updated with the new h, where both steps use the old one.", {"moved": _h_first}
    yield "h is updated with the new θ, where both steps use the old one.", {"moved": _theta_first}
    yield "h is reset at each episode, where only the traces should be.", {"last": _without_h}


def _without_h(s: Any) -> Any:
    return s.start if not s.t else s.previous if s.gamma else _with(s.previous, h=s.start.h)


def _h_first(s: Any) -> tuple[Any, Any]:
    _, h = moves(s, s.last.theta, s.last.h)
    return moves(s, s.last.theta, h)[0], h


def _theta_first(s: Any) -> tuple[Any, Any]:
    theta, _ = moves(s, s.last.theta, s.last.h)
    return theta, moves(s, theta, s.last.h)[1]


def _ball(longest: float) -> Iterator[Mistake]:
    yield "θ is never projected onto the ball.", {"radius": _always(None)}
    yield (
        "Each entry of θ is clipped to the radius, where θ should be scaled back onto the ball.",
        {"theta": lambda s: np.clip(s.moved[0], -(s.radius or np.inf), s.radius or np.inf)},
    )
    yield (
        "θ is yielded before it is projected onto the ball, and not after.",
        {"shown": lambda s: s.moved[0]},
    )
    yield (
        f"θ is kept in a ball of radius {decimal(longest, 4)}. Give that radius to the audit.",
        {"theta": lambda s: within(s.moved[0], longest)},
    )


def _clips() -> Iterator[Mistake]:
    """Guards against large numbers. Beside far larger ones two bounds look alike: none is named."""
    for cap in _CAPS:
        yield from _clips_at(cap)


def _clips_at(cap: float) -> Iterator[Mistake]:
    def clip(x: Any) -> Any:
        return np.clip(x, -cap, cap)

    yield "The reward is clipped.", {"reward": lambda s: clip(s.reward)}
    yield (
        "The TD error is clipped.",
        {"error": lambda s: lambda x: clip(s.reward + (s.gamma_next * s.phi_next - s.phi) @ x)},
    )
    yield from _forms(
        "The eligibility trace is clipped.",
        {"e": lambda s: clip(s.kept + s.M * s.phi)},
        {"e": lambda s: clip(s.w * (s.kept + s.M * s.phi)) / (s.w or 1)},
    )
    yield from _forms(
        "The update of θ is clipped.",
        {"theta": lambda s: s.last.theta + clip(s.moved[0] - s.last.theta)},
        {"theta": lambda s: s.last.theta + within(s.moved[0] - s.last.theta, cap)},
    )
    yield "The entries of θ are clipped.", {"theta": lambda s: clip(s.moved[0])}

"""Holds the proof of the least K to a dense grid of K, on problems where F has a known law.

With a deterministic target and a uniform behavior, F is a geometric sum over the latest streak of
the target's actions. So C_K and b_K are series, which share nothing with the proof.
"""

import math
import sys

import numpy as np

import etdtheory as etd

_STATES, _ACTIONS, _GRID = 8, 2, 1500


def check(seed: int, gamma: float, psi: str) -> tuple[str, bool]:
    """How far the proof got, and whether the series agree with all that it claims."""
    rng, states = np.random.default_rng(seed), np.arange(_STATES)
    P = rng.dirichlet(np.full(_STATES, 0.2), (_STATES, _ACTIONS))
    R, Phi = rng.normal(1, 1, (_STATES, _ACTIONS)), rng.normal(size=(_STATES, 3))
    action = rng.integers(0, _ACTIONS, _STATES)
    policies = {"target": np.eye(_ACTIONS)[action], "behavior": "uniform"}
    problem = etd.Problem.from_arrays(P, R, **policies, features=Phi, gamma=gamma)
    result, analysis = etd.truncation(problem, psi=psi), etd.analyze(problem)
    if result.proven_Ks is None:
        return "no proof", True

    # A streak of k adds gain^k to F. Its chance is kept times gain^k, so as not to underflow.
    target, gain = P[states, action], gamma * _ACTIONS
    weights = [analysis.stationary]
    while len(weights) * math.log10(gain) < 303:
        weights.append(gamma * weights[-1] @ target)
    powers = gain ** np.arange(len(weights))
    before = np.r_[0, np.cumsum(powers)[:-1]]
    sizes = np.abs(Phi) if psi == "clip" else np.linalg.norm(Phi, axis=1)[:, None] / math.sqrt(3)

    def passes(K: float) -> bool:
        with np.errstate(over="ignore"):
            shares = ((K / sizes[..., None] - before) / powers).clip(0, 1)
        emphasized = (Phi * np.einsum("sjk,ks->sj", shares, weights)).T
        C, b = emphasized @ (gamma * target @ Phi - Phi), emphasized @ R[states, action]
        bias = np.linalg.norm(np.linalg.solve(C, -b) - analysis.theta)
        return bool(np.linalg.eigvals(C).real.max() < 0 and bias <= result.delta)

    low, below = result.proven_Ks[0], result.too_small_K
    span = max(297 - math.log10(low), 1e-3)
    Ks = low * 10 ** np.r_[0, np.geomspace(1e-4, span, _GRID)]
    right = all(map(passes, Ks)) and not (below and passes(below))
    if result.least_K_is_proven:
        return "least K proven", right
    if low > (result.least_K or 0):
        return "proven from a larger K", right
    return "proven from the least K, " + ("gap over 1%" if below else "none fails"), right


def main(problems: int = 20) -> int:
    wrong = 0
    for gamma in (0.9, 0.99):
        for psi in ("scale", "clip"):
            found = [check(seed, gamma, psi) for seed in range(problems)]
            kinds, counts = np.unique([kind for kind, _ in found], return_counts=True)
            misses = [seed for seed, (_, right) in enumerate(found) if not right]
            tally = "; ".join(f"{kind}: {n}" for kind, n in zip(kinds, counts, strict=True))
            print(f"γ = {gamma}, {psi}: {tally}. Contradicted: {misses}", flush=True)
            wrong += len(misses)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

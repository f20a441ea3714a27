"""Hold the verdicts on the eligibility trace against criteria that allow for cancellation.

Features have signs, so the gains alone do not tell whether e is bounded or has a variance. The
reference works on z = (e, F, 1) in fractions, and uses nothing of the package.
Run it with `python -m casestudies.checks.eligibility_verdicts [problems]`.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

import etdtheory as etd
from casestudies.checks.exact_reference import Array, Reference, identity, row_basis, sign

ALGORITHMS = [{}, {"algorithm": "td"}, {"beta": Fraction(1, 2)}, {"beta": 0}]


class TraceReference(Reference):
    @cached_property
    def _feeds_e(self) -> Array:
        """The states whose F ever enters e."""
        feeds = (self.lambda_ < 1) & (self.Phi != 0).any(axis=1)
        for _, (s, t, _, ratio, _) in product(feeds, self.steps):
            feeds[s] |= feeds[t] and ratio * self.beta[t] > 0
        return feeds

    def _carrier(self, t: int, ratio: Any) -> Array:
        """With F set to 0 where it has no effect on e, since it may have no variance there."""
        A = super()._carrier(t, ratio)
        A[-2] *= int(self._feeds_e[t])
        return A

    @cached_property
    def finite_variance(self) -> bool | None:
        """Whether the equations of E[zzᵀ; s] have a semidefinite solution. None if singular.

        True moments are one. And a run started with such moments keeps them, while its law tends
        to the stationary one, so Fatou's lemma bounds the true moments.
        """
        try:
            return all(sign(moments) != "neither" for moments in self.Z)
        except ZeroDivisionError:
            return None

    @cached_property
    def grows_on_a_cycle(self) -> bool:
        """Whether repeating some simple cycle takes e to infinity, there or later on.

        The means of z lie in the hull of its values, so paths from them are bounded if e is.
        """
        size, moves = len(self.b) + 2, [(s, t, self._carrier(t, r)) for s, t, _, r, _ in self.steps]
        means = self._fixed_point(lambda A: A, np.array([identity(size)[0] * 0] * len(self.f)), 1)
        reached = _closure([mean[None] for mean in means], [(s, t, A.T) for s, t, A in moves])
        seen = _closure([identity(size)[:-2]] * len(means), [(t, s, A) for s, t, A in moves])
        for s in range(len(means)):
            for A in _cycles(moves, [s], identity(size)):
                # A is triangular. This removes the parts of Aᵏz that fade or stay as they are.
                growing = A - identity(size)
                for gain in (A[0, 0], A[-2, -2]):
                    growing = growing @ (A - identity(size) * gain) if gain < 1 else growing
                if (seen[s] @ growing @ reached[s].T != 0).any():
                    return True
        return False


def _closure(rows: list[Array], moves: list[tuple[int, int, Array]]) -> list[Array]:
    """For each state, rows that span all that the moves make of these."""
    while True:
        before = sum(map(len, rows))
        for s, t, A in moves:
            rows[t] = row_basis(np.vstack([rows[t], rows[s] @ A]))
        if sum(map(len, rows)) == before:
            return rows


def _cycles(moves: list[tuple[int, int, Array]], path: list[int], A: Array) -> Iterator[Array]:
    """The products around the simple cycles that begin with `path`, at their least state."""
    for s, t, step in moves:
        if s == path[-1] and t == path[0]:
            yield step @ A
        elif s == path[-1] and t > path[0] and t not in path:
            yield from _cycles(moves, [*path, t], step @ A)


def arrays_of(seed: int) -> dict[str, Any]:
    """Few states and round numbers, so that terms cancel and gains multiply to exactly 1."""
    rng = np.random.default_rng(seed)
    N = int(rng.integers(2, 5))

    def per_state(*values: Any) -> Array:
        chosen = rng.choice(values, N if rng.random() < 0.7 else 1)
        return np.array([Fraction(x) for x in np.broadcast_to(chosen, N)])

    successors = np.c_[np.roll(np.arange(N), 1), rng.integers(N, size=N)]
    onward, interest = per_state("0", "1", "1/2", "3/4"), per_state("0", "1", "1")
    features = rng.choice([-2, -1, -1, 0, 1, 1, 2], (N, rng.integers(1, 3)))
    interest[0] = features[0, 0] = 1
    return {
        "P": np.eye(N, dtype=int)[successors],
        "R": np.zeros((N, 2, N), dtype=int),
        "layout": "state-first",
        "target": np.c_[onward, 1 - onward],
        "behavior": np.full((N, 2), Fraction(1, 2)),
        "features": features,
        "gamma": per_state("0", "1/2", "2/3", "9/10", "9/10", "1"),
        "lambda_": per_state("0", "1/2", "9/10", "1", "1"),
        "interest": interest,
    }


def verdicts(seed: int) -> Iterator[tuple[str, bool | None, bool | None]]:
    """Each question, with the package's answer and the reference's."""
    given = arrays_of(seed)
    problem = etd.Problem.from_arrays(**given)
    if not etd.analyze(problem).assumptions.hold_2_1:
        return
    for options in ALGORITHMS:
        true = TraceReference(given, **options)
        for arithmetic in ("exact", "float"):
            e = etd.analyze(problem, **options, arithmetic=arithmetic).traces.eligibility
            yield "finite variance", e.finite_variance, true.finite_variance
            yield "bounded", e.bounded, not true.grows_on_a_cycle


def is_wrong(ours: bool | None, true: bool | None) -> bool:
    return {ours, true} == {True, False}


def main(count: int) -> int:
    tally = Counter()
    for seed in range(count):
        for question, ours, true in verdicts(seed):
            tally[question, ours, true] += 1
            if is_wrong(ours, true):
                print("wrong:", question, seed, flush=True)
    print("| Question | Ours | Reference | Cases |\n|---|---|---|---|")
    for key, cases in sorted(tally.items(), key=str):
        print("|", *(f"{part} |" for part in (*key, cases)))
    return int(any(is_wrong(*answers) for _, *answers in tally))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))

"""Find the known mistakes that, acted out together, give a learner's θ at every step."""

from collections.abc import Sequence

import numpy as np

from etdtheory.comparison.audit.diagnostics import Diagnostic
from etdtheory.comparison.audit.imitation import Imitation, Parts
from etdtheory.comparison.audit.mistakes import known_mistakes
from etdtheory.simulator.kernel.memory import Floats

_MOST_TIES = 4
"""How many forms that explain equally much are followed up. The cost is a power of this."""


def name_mistakes(
    problems: Sequence[Diagnostic], thetas: Sequence[Floats], allowed: Sequence[Floats]
) -> tuple[str, ...]:
    """Their sentences, in the order in which they first show, or none if a step stays unexplained.

    `thetas` are the learner's on each problem, and `allowed` is how far each entry may be off.
    Each round adds a mistake that explains the most further problems. So several are found
    together only if they first show on different problems.
    """
    imitation, total = Imitation(problems), len(problems)

    def explained(changes: Parts, first: int = 0) -> int:
        """The place of the earliest problem, from `first` on, that these changes do not explain."""
        ours = imitation.thetas(changes, first)
        for k in range(first, total):
            rows = zip(thetas[k], allowed[k], strict=True)
            if not all((abs(next(ours) - theta) <= most).all() for theta, most in rows):
                return k
        return total

    longest = float(np.hypot.reduce(np.concatenate(thetas), axis=1).max())

    def completed(changes: Parts, done: int) -> tuple[str, ...]:
        """The mistakes to add to `changes`, which explain the first `done` problems."""
        reached = done + 1
        best: list[tuple[str, Parts]] = []
        for sentence, parts in known_mistakes(longest):
            both: Parts = {**changes, **parts}
            # Most fail on the problem at hand. The one before it is for what is carried over.
            if changes.keys() & parts.keys() or explained(both, max(done - 1, 0)) < reached:
                continue
            if (count := explained(both)) == total:
                return (sentence,)
            if count > reached:
                reached, best = count, []
            if count == reached:
                best.append((sentence, both))
        for sentence, both in best[:_MOST_TIES]:
            if others := completed(both, reached):
                return sentence, *others
        return ()

    return completed({}, done) if (done := explained({})) < total else ()

"""Find the known mistakes that, acted out together, give a learner's θ at every step."""

from collections.abc import Sequence

import numpy as np

from etdtheory.comparison.audit.diagnostics import Diagnostic
from etdtheory.comparison.audit.imitation import Imitation, Parts
from etdtheory.comparison.audit.mistakes import known_mistakes
from etdtheory.simulator.kernel.memory import Floats


def name_mistakes(
    problems: Sequence[Diagnostic], thetas: Sequence[Floats], allowed: Sequence[Floats]
) -> tuple[str, ...]:
    """Their sentences, in the order in which they first show, or none if a step stays unexplained.

    `thetas` are the learner's on each problem, and `allowed` is how far each entry may be off.
    Each round adds the mistake that explains the most further problems. So several are found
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
    sentences: list[str] = []
    changes: Parts = {}
    done = explained(changes)
    while done < total:
        best, reached = None, done
        for sentence, parts in known_mistakes(longest):
            both = {**changes, **parts}
            # Most fail on the problem at hand. The one before it is for what is carried over.
            if changes.keys() & parts.keys() or explained(both, max(done - 1, 0)) <= reached:
                continue
            if (count := explained(both)) > reached:
                best, reached = (sentence, both), count
            if reached == total:
                break
        if best is None:
            return ()
        sentences.append(best[0])
        changes, done = best[1], reached
    return tuple(sentences)

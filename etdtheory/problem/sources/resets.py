"""What Gymnasium's automatic resets and vector environments leave in a log.

They reset on the step after an episode's end. That step begins where the episode ended, pays
nothing, ignores its action and leads to the start, so it is no transition of the task.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem.values.mdp import Mask

_SAMPLE = 4096
_ENVIRONMENTS = 1024


class Seams(NamedTuple):
    """How each row of a log joins the one before it. Estimation and `replay` both go by this."""

    after_end: Mask
    lingers: Mask
    """It begins where an episode just ended, as a step that only resets does."""
    jumps: Mask
    """It begins afresh, though no flag ended the episode before."""

    @staticmethod
    def of(state: NDArray[Any], following: NDArray[Any], ended: Mask, stride: int = 1) -> "Seams":
        """`stride` environments take turns in the log."""
        after_end, moved = _later(ended, stride), np.zeros(len(state), dtype=bool)
        moved[stride:] = state[stride:] != following[:-stride]
        return Seams(after_end, after_end & ~moved, moved & ~after_end)

    def shows_resets(self, at_start: Mask) -> bool:
        """Whether a row lingers where no episode starts. If none does, all may be real steps."""
        return bool((self.lingers & ~at_start).any())

    @property
    def in_order(self) -> bool:
        """Whether few enough rows jump for the log to be in order of time."""
        return bool(4 * self.jumps.sum() <= (~self.after_end[1:]).sum())


def _later(flags: Mask, stride: int) -> Mask:
    return np.append(np.zeros(stride, dtype=bool), flags)[: len(flags)]


def environments_in(state: Indices, following: Indices, ended: Mask) -> int:
    """How many environments take turns in the log: row k + that many goes on from row k."""

    def jumps(stride: int) -> float:
        size = min(_SAMPLE, len(state) - stride)
        going = ~ended[:size]
        moved = state[stride : stride + size] != following[:size]
        return moved[going].sum() / max(going.sum(), 1)

    if len(state) < 16 or not jumps(1):
        return 1
    best = min(range(1, min(len(state) // 4, _ENVIRONMENTS) + 1), key=jumps)
    return best if jumps(best) < min(0.1, jumps(1) / 2) else 1


def reset_steps(
    state: Indices, following: Indices, seams: Seams, terminated: Mask, stride: int,
    autoreset: bool | None,
) -> Mask:  # fmt: skip
    """The rows that only reset, where no model says in which states episodes start."""
    after_end, idle, after_termination = seams.after_end, seams.lingers, _later(terminated, stride)
    if autoreset and (after_end & ~idle).sum() > idle.sum():
        raise ProblemError(
            "autoreset: after most ends of an episode, the next row does not begin where that "
            "episode ended and pay nothing. Leave autoreset out, or put the log in order of time."
        )
    telling = after_termination if after_termination.any() else after_end
    if autoreset is not None or 2 * idle[telling].sum() < max(telling.sum(), 1):
        return idle & bool(autoreset)
    at_start = np.isin(state, np.append(state[0], state[after_end & ~idle]))
    if not seams._replace(lingers=idle & telling).shows_resets(at_start):
        return np.zeros_like(idle)  # Episodes are logged as ending where the next one begins.
    acted_in = np.isin(state[idle & after_termination], state[~idle])
    if acted_in.size and not acted_in.any() and state[0] in following[idle]:
        return idle
    raise ProblemError(
        "After an episode ends, the next row begins in the same state and pays nothing. It could "
        "be the step that only resets, as with Gymnasium's Autoreset and vector environments, or "
        "a real transition. Pass autoreset=True to leave those rows out, or autoreset=False."
    )


def refuse_unflagged_resets(following: Indices, resets: Mask, unpaid: Mask) -> None:
    """Without `truncated`, the reset after a time limit looks like an unpaid step to the start."""
    if np.isin(following[unpaid], following[resets]).any():
        raise ProblemError(
            "The log has steps that only reset, and no `truncated` flags, so a reset after a time "
            "limit would count as a transition. Give the flags, all false if there was no limit."
        )

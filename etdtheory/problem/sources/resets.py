"""What Gymnasium's automatic resets and vector environments leave in a log.

They reset on the step after an episode's end. That step begins where the episode ended, pays
nothing, ignores its action and leads to the start, so it is no transition of the task.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError

Mask = NDArray[np.bool_]

_SAMPLE = 4096
_ENVIRONMENTS = 1024


def environments_in(state: NDArray[Any], following: NDArray[Any], ended: Mask) -> int:
    """How many environments take turns in the log: row k + that many goes on from row k."""

    def jumps(stride: int) -> float:
        size = min(_SAMPLE, len(state) - stride)
        going = ~ended[:size]
        return (state[stride : stride + size] != following[:size])[going].sum() / max(
            going.sum(), 1
        )

    if len(state) < 16 or not jumps(1):
        return 1
    best = min(range(1, min(len(state) // 4, _ENVIRONMENTS) + 1), key=jumps)
    return best if jumps(best) < min(0.1, jumps(1) / 2) else 1


def jumps_in(state: NDArray[Any], following: NDArray[Any], ended: Mask) -> Mask | None:
    """The rows after which the log begins afresh with no flag. None if it is out of order."""
    jumped = (state[1:] != following[:-1]) & ~ended[:-1]
    return None if 4 * jumped.sum() > (~ended[:-1]).sum() else jumped


def reset_steps(
    state: NDArray[Any],
    following: NDArray[Any],
    after_end: Mask,
    after_termination: Mask,
    idle: Mask,
    autoreset: bool | None,
) -> Mask:
    """The rows that only reset. `idle` marks those after an end that look as if they did."""
    if autoreset and (after_end & ~idle).sum() > idle.sum():
        raise ProblemError(
            "autoreset: after most ends of an episode, the next row does not begin where that "
            "episode ended and pay nothing. Leave autoreset out, or put the log in order of time."
        )
    telling = after_termination if after_termination.any() else after_end
    if autoreset is not None or 2 * idle[telling].sum() < max(telling.sum(), 1):
        return idle & bool(autoreset)
    starts = np.append(state[0], state[after_end & ~idle])
    if np.isin(state[idle & telling], starts).all():
        return np.zeros_like(idle)  # Episodes are logged as ending where the next one begins.
    acted_in = np.isin(state[idle & after_termination], state[~idle])
    if acted_in.size and not acted_in.any() and state[0] in following[idle]:
        return idle
    raise ProblemError(
        "After an episode ends, the next row begins in the same state and pays nothing. It could "
        "be the step that only resets, as with Gymnasium's Autoreset and vector environments, or "
        "a real transition. Pass autoreset=True to leave those rows out, or autoreset=False."
    )


def refuse_unflagged_resets(following: NDArray[Any], resets: Mask, unpaid: Mask) -> None:
    """Without `truncated`, the reset after a time limit looks like an unpaid step to the start."""
    if np.isin(following[unpaid], following[resets]).any():
        raise ProblemError(
            "The log has steps that only reset, and no `truncated` flags, so a reset after a time "
            "limit would count as a transition. Give the flags, all false if there was no limit."
        )

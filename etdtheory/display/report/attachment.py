"""The problem as a file inside the page, which loads back equal."""

import io
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, problem_to_arrays

MOST_MEGABYTES = 10
"""Of the problem's arrays, before they are compressed. More would make the page hard to send."""
_MOST_BYTES_AS_TEXT = 250_000


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes

    @property
    def address(self) -> str:
        return f"data:application/octet-stream;base64,{b64encode(self.content).decode()}"


def attach(problem: Problem) -> Attachment | None:
    """TOML for a small problem, a compressed NPZ for a larger one, and None for a huge one."""
    arrays = problem_to_arrays(problem)
    size = sum(array.nbytes for array in arrays.values())
    if size > MOST_MEGABYTES * 10**6:
        return None
    if size <= _MOST_BYTES_AS_TEXT:
        with suppress(ProblemError):  # TOML cannot hold a list with a gap.
            return Attachment("problem.toml", problem.to_toml().encode())
    np.savez_compressed(packed := io.BytesIO(), **arrays)
    return Attachment("problem.npz", packed.getvalue())

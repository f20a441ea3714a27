"""The sum of the iterates, from which their average is made."""

from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Active, Memory
from etdtheory.simulator.kernel.simd import fma, load, splat, store


@helper
def add_to_sum(
    memory: Memory, active: Active, run: int, k: int, j: int, counted: float, sparse: bool
) -> None:
    """Make block j of the sum hold `counted` iterates, before that block of θ moves.

    A dense block is added at every step. A sparse one may have stood still for many.
    """
    place, theta, sums = (run, k, j), memory.theta, memory.sums
    if sparse:
        missing, active.summed[run, k, j] = counted - active.summed[run, k, j], counted
        store(sums, place, fma(splat(missing), load(theta, place), load(sums, place)))
    elif counted:
        store(sums, place, load(theta, place) + load(sums, place))

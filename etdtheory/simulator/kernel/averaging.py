"""The sum of the iterates, and the snapshots that give their average."""

from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Active, Memory, Snapshots
from etdtheory.simulator.kernel.simd import fma, get, load, put, splat, store, where_above


@helper
def count_after(steps: int, burn_in: int) -> float:
    """How many iterates the average holds. Numba takes longer to compile `max` than this."""
    return float(steps - burn_in if steps > burn_in else 0)


@helper
def add_to_sum(
    memory: Memory, active: Active, run: int, k: int, j: int, counted: float, sparse: bool
) -> None:
    """Make block j of the sum hold `counted` iterates, before that block of θ moves.

    A dense block is added at every step. A sparse one may have stood still for many.
    """
    place, theta, sums = (run, k, j), memory.theta, memory.sums
    if sparse:
        missing = counted - active.summed[run, k, j]
        store(sums, place, fma(splat(missing), load(theta, place), load(sums, place)))
        active.summed[run, k, j] = counted
    elif counted:
        store(sums, place, load(theta, place) + load(sums, place))


@helper
def record(
    snapshots: Snapshots, mark: int, memory: Memory, active: Active, run: int, counted: float,
    blocks: int, sparse: bool,
) -> None:  # fmt: skip
    """Take a snapshot of one run. Until the burn-in is over, θ stands for its average."""
    theta, sums, e, F, gains, _ = memory
    put(snapshots.F, (mark, run), get(F, (run,)))
    for j in range(blocks):
        store(snapshots.e, (mark, run, j), load(e, (run, 0, j)))
        for k in range(gains.shape[1]):
            now, summed = load(theta, (run, k, j)), load(sums, (run, k, j))
            if sparse:
                summed = fma(splat(counted - active.summed[run, k, j]), now, summed)
            store(snapshots.theta, (mark, run, k, j), now)
            average = where_above(counted, 0.0, summed * splat(1 / counted), now)
            store(snapshots.average, (mark, run, k, j), average)

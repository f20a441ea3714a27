"""Eight floats as one Numba value, so that the kernel works on features a block at a time.

Numba's own vectoriser needs the feature count at compile time to do well on short rows, and it
reorders sums as it sees fit. With explicit blocks one compiled kernel serves every size, and the
order of each sum is fixed. LLVM splits a block into whatever registers the processor has.

An array of blocks is a C-contiguous float64 array whose last axis has length `WIDTH`. Where
settings go side by side, arrays of `tiles` and `lanes` take the place of blocks and of floats, and
every operation here takes those too (see `vectors`).
"""

import operator
from collections.abc import Callable
from functools import partial
from math import prod
from sys import float_info
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from etdtheory.simulator.kernel.compiling import helper, intrinsic
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.vectors import (
    LANE,
    LANES,
    Block,
    Lanes,
    Vector,
    common_type,
    entrywise,
    llvm_type,
    rows,
    shuffle,
    tile,
)
from etdtheory.simulator.kernel.vectors import WIDTH as WIDTH


def aligned_zeros(*shape: int) -> Floats:
    """An array that begins at a cache line, so that no vector in it straddles two."""
    size = prod(shape)
    memory = np.zeros(size + WIDTH)
    skip = -(memory.ctypes.data // memory.itemsize) % WIDTH
    return memory[skip : skip + size].reshape(shape)


def zero_blocks(*shape: int) -> Floats:
    return aligned_zeros(*shape, WIDTH)


def unblocked(blocks: Floats, n: int) -> Floats:
    """A view of the n floats in each row of blocks."""
    return blocks.reshape(*blocks.shape[:-2], prod(blocks.shape[-2:]))[..., :n]


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda x, y: kind if isinstance(kind := common_type(x, y), Vector) else None

    emit = entrywise(lambda builder, x, y: getattr(builder, instruction)(x, y))
    for operands in (Vector, Vector), (Vector, types.Float), (types.Float, Vector):
        lower_builtin(operation, *operands)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _entry_type(array: Any, plain: Any) -> Any:
    """An array of tiles or lanes has a structured type, since only that tells Numba a shape."""
    if not isinstance(array.dtype, types.Record):
        return plain
    entry: Any = array.dtype.typeof("values")
    return Lanes if entry.ndim == 1 else tile(entry.shape[0])


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    fields = context.data_model_manager[signature.args[0]]
    data, shape = (fields.get(builder, args[0], name) for name in ("data", "shape"))
    offset = context.get_constant(types.intp, 0)
    index = zip(cgutils.unpack_tuple(builder, args[1]), signature.args[1], strict=True)
    extents = cgutils.unpack_tuple(builder, shape)[: -1 if kind == Block else None]
    for (position, whole), extent in zip(index, extents, strict=True):
        position = context.cast(builder, position, whole, types.intp)
        offset = builder.add(builder.mul(offset, extent), position)
    entry = llvm_type(kind) if isinstance(kind, Vector) else ir.DoubleType()
    return builder.gep(builder.bitcast(data, entry.as_pointer()), [offset])


def _reading(plain: Any, array: Any, index: Any) -> Any:
    kind = _entry_type(array, plain)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args, kind), align=8)
        if not array.mutable:  # No store can change it, so it may be read before a loop.
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    return kind(array, index), emit


def _writing(plain: Any, array: Any, index: Any, value: Any) -> Any:
    kind = _entry_type(array, plain)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        widened = context.cast(builder, args[2], value, kind)
        builder.store(widened, _address(context, builder, signature, args, kind), align=8)

    return (types.void(array, index, value), emit) if common_type(value, kind) == kind else None


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The block or tile array[index], where `index` is a tuple."""
    return _reading(Block, array, index)


@intrinsic
def store(typing: Any, array: Any, index: Any, block: Any) -> Any:
    """array[index] = block."""
    return _writing(Block, array, index, block)


@intrinsic
def get(typing: Any, array: Any, index: Any) -> Any:
    """The float or lanes array[index], from an array with a number for each setting."""
    return _reading(types.float64, array, index)


@intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """array[index] = value, in an array with a number for each setting."""
    return _writing(types.float64, array, index, value)


@intrinsic
def forget(typing: Any) -> Any:
    """Make the compiler read arrays anew after this point, which costs no machine instruction.

    A tile fills the registers. If one were kept for a rare branch, the usual path would spill.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst", "singlethread")

    return types.void(), emit


@intrinsic
def align_stack(typing: Any) -> Any:
    """Begin the calling kernel's stack at a cache line.

    Otherwise a vector that it keeps there can straddle two pages, which is slow.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        slot = cgutils.alloca_once(builder, llvm_type(Block))
        slot.align = 8 * WIDTH
        # An empty instruction uses the slot, which the compiler would otherwise drop.
        builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r", [slot], side_effect=True)

    return types.void(), emit


@intrinsic
def keep_rolled(typing: Any) -> Any:
    """Keep the compiler from unrolling the loop that this is in, by an empty instruction."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void(), emit


def _operation(instruction: Callable[..., Any], *kinds: Any) -> Any:
    return (kind(*kinds), entrywise(instruction)) if (kind := common_type(*kinds)) else None


def _call(name: str, builder: Any, *operands: Any) -> Any:
    kind = operands[0].type
    name = f"llvm.{name}.{f'v{kind.count}' if isinstance(kind, ir.VectorType) else ''}f64"
    signature = ir.FunctionType(kind, [kind] * len(operands))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A block with `value` in every place. Lanes are left to broadcast over a tile."""
    kind = Lanes if value == Lanes else Block
    return kind(Lanes if value == Lanes else types.float64), entrywise(lambda builder, x: x)


@intrinsic
def fma(typing: Any, x: Any, y: Any, z: Any) -> Any:
    """x·y + z, rounded once where the processor can."""
    return _operation(partial(_call, "fmuladd"), x, y, z)


@intrinsic
def root(typing: Any, x: Any) -> Any:
    return _operation(partial(_call, "sqrt"), x)


@intrinsic
def where_above(typing: Any, x: Any, bound: Any, then: Any, otherwise: Any) -> Any:
    """`then` where x > bound, and `otherwise` elsewhere, as where x is NaN."""

    def select(builder: Any, x: Any, bound: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, bound), then, otherwise)

    return _operation(select, x, bound, then, otherwise)


@intrinsic
def any_above(typing: Any, x: Any, bound: Any) -> Any:
    """Whether x > bound for some setting."""
    kind = common_type(x, bound)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (left,), (right,) = (
            rows(builder, *each, kind) for each in zip(args, (x, bound), strict=True)
        )
        bits = ir.IntType(LANES if kind == Lanes else 1)
        above = builder.bitcast(builder.fcmp_ordered(">", left, right), bits)
        return builder.icmp_unsigned("!=", above, bits(0))

    return types.boolean(x, bound), emit


@helper
def clip(block: Any, bound: float) -> Any:
    """Each entry brought into [−bound, bound]. A NaN stays, so that divergence shows."""
    block = where_above(block, bound, bound, block)
    return where_above(-bound, block, -bound, block)


@intrinsic
def total(typing: Any, block: Any) -> Any:
    """The sum over the features, folded in halves. A short tile leaves out what would be zeros."""

    def of_block(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) > 0:
            low = shuffle(builder, vector, list(range(half)))
            vector = builder.fadd(low, shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, LANE(0))

    def of_tile(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms, half = rows(builder, args[0], block, block), WIDTH
        while (half := half // 2) > 0:
            low, high = terms[:half], terms[half:]
            terms = [*map(builder.fadd, low, high), *low[len(high) :]]
        return terms[0]

    return (types.float64(Block), of_block) if block == Block else (Lanes(block), of_tile)


_TINY = 2.0**-600
"""Scales down a vector whose squares would overflow."""
_LARGEST = float_info.max


@helper
def sum_of_squares(vectors: Floats, run: int, k: int, blocks: int, scale: float) -> float:
    squares = splat(0.0)
    for j in range(blocks):
        x = splat(scale) * load(vectors, (run, k, j))
        squares = squares + x * x
    return total(squares)


@helper
def inverse_norm(squares: float, vectors: Floats, run: int, k: int, blocks: int) -> float:
    """1/√squares, also for a finite vector whose sum of squares overflowed."""
    inverse = 1.0 / root(squares)
    if any_above(squares, _LARGEST):
        rescued = _TINY / root(sum_of_squares(vectors, run, k, blocks, _TINY))
        return where_above(squares, _LARGEST, rescued, inverse)
    return inverse


def within(vectors: Floats, radius: float | Floats) -> Floats:
    """Each vector on the last axis, scaled down to the radius if it is longer."""
    with np.errstate(all="ignore"):
        inverse = 1 / np.sqrt(np.einsum("...j,...j", vectors, vectors))
        if not inverse.all():  # Some squares overflowed.
            scaled = _TINY / np.linalg.norm(_TINY * vectors, axis=-1)
            inverse = np.where(inverse == 0, scaled, inverse)
        return vectors * np.minimum(radius * inverse, 1)[..., None]

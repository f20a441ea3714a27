"""Eight floats as one Numba value, so that the kernel works on features a block at a time.

Numba's own vectoriser needs the feature count at compile time to do well on short rows, and it
reorders sums as it sees fit. With explicit blocks one compiled kernel serves every size, and the
order of each sum is fixed. LLVM splits a block into whatever registers the processor has.

An array of blocks is a C-contiguous float64 array whose last axis has length `WIDTH`.
"""

import operator
from collections.abc import Callable
from math import inf, sqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from etdtheory.simulator.kernel.compiling import helper, intrinsic
from etdtheory.simulator.kernel.memory import Floats

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LANE = ir.IntType(32)


def zero_blocks(*shape: int) -> Floats:
    """An array of blocks, none of which straddles two cache lines."""
    size = int(np.prod(shape)) * WIDTH
    memory = np.zeros(size + WIDTH)
    skip = -(memory.ctypes.data // memory.itemsize) % WIDTH
    return memory[skip : skip + size].reshape(*shape, WIDTH)


def unblocked(blocks: Floats, n: int) -> Floats:
    """A view of the n floats in each row of blocks."""
    return blocks.reshape(*blocks.shape[:-2], blocks.shape[-2] * WIDTH)[..., :n]


class _BlockType(types.Type):
    pass


Block = _BlockType("Block")


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block_type: Any) -> None:
        super().__init__(manager, block_type, _VECTOR)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda x, y: Block if x == y == Block else None

    @lower_builtin(operation, _BlockType, _BlockType)
    def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(_LANE, len(lanes)), lanes)
    )


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.get_constant(types.intp, 0)
    index = zip(cgutils.unpack_tuple(builder, args[1]), signature.args[1], strict=True)
    extents = cgutils.unpack_tuple(builder, array.shape)[:-1]
    for (position, kind), extent in zip(index, extents, strict=True):
        position = context.cast(builder, position, kind, types.intp)
        offset = builder.add(builder.mul(offset, extent), position)
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [offset])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """array[index], where the tuple `index` covers every axis but the last."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return Block(array, index), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, block: Any) -> Any:
    """array[index] = block."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, index, Block), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A block with `value` in every place."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), args[0], _LANE(0))
        return _shuffle(builder, first, [0] * WIDTH)

    return Block(types.float64), emit


@intrinsic
def fma(typing: Any, x: Any, y: Any, z: Any) -> Any:
    """x·y + z, rounded once where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return Block(Block, Block, Block), emit


@intrinsic
def clip(typing: Any, block: Any, bound: Any) -> Any:
    """Each entry brought into [−bound, bound]. A NaN stays, so that divergence shows."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, high = args
        low = builder.fneg(high)
        x = builder.select(builder.fcmp_ordered("<", high, x), high, x)
        return builder.select(builder.fcmp_ordered(">", low, x), low, x)

    return Block(Block, Block), emit


@intrinsic
def total(typing: Any, block: Any) -> Any:
    """The sum of the entries, folded in halves."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) > 0:
            low = _shuffle(builder, vector, list(range(half)))
            vector = builder.fadd(low, _shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _LANE(0))

    return types.float64(Block), emit


_TINY = 2.0**-600
"""Scales down a vector whose squares would overflow."""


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
    if squares < inf:
        return 1 / sqrt(squares)
    return _TINY / sqrt(sum_of_squares(vectors, run, k, blocks, _TINY))


def within(vectors: Floats, radius: float | Floats) -> Floats:
    """Each vector on the last axis, scaled down to the radius if it is longer."""
    with np.errstate(all="ignore"):
        inverse = 1 / np.sqrt(np.einsum("...j,...j", vectors, vectors))
        if not inverse.all():  # Some squares overflowed.
            scaled = _TINY / np.linalg.norm(_TINY * vectors, axis=-1)
            inverse = np.where(inverse == 0, scaled, inverse)
        return vectors * np.minimum(radius * inverse, 1)[..., None]

"""Asking for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from etdtheory.simulator.kernel.compiling import intrinsic

_READ, _KEEP_NEAR, _DATA = (ir.IntType(32)(flag) for flag in (0, 3, 1))


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Start to bring the beginning of array[row] into the cache. It may be out of range."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        fields = context.make_array(array)(context, builder, args[0])
        stride = builder.extract_value(fields.strides, 0)
        offset = builder.mul(context.cast(builder, args[1], row, types.intp), stride)
        address = builder.gep(builder.bitcast(fields.data, cgutils.voidptr_t), [offset])
        operands = [address, _READ, _KEEP_NEAR, _DATA]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in operands])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, operands)

    return types.void(array, row), emit

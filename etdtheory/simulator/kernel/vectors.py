"""The types behind `simd`: what each holds in LLVM, and how two different ones are combined.

| Type    | Holds                                       |
|---------|---------------------------------------------|
| float   | one number of one setting                   |
| `Block` | eight features of one setting               |
| `Lanes` | one number of `LANES` settings              |
| `Tile`  | up to eight features, each as one `Lanes`   |

They broadcast as NumPy's arrays do, so a formula that is written for floats and blocks also serves
several settings at once. Each lane then does the very operations that one setting alone would.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_cast, models, register_model

WIDTH = 8
LANE = ir.IntType(32)

_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
LANES = 8 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 4
"""Settings side by side. With eight and no AVX-512, a tile would not fit the registers."""


class Vector(types.Type):
    """`height` counts a tile's features, and is 0 for a `Block` and for `Lanes`."""

    def __init__(self, name: str, height: int = 0) -> None:
        super().__init__(name)
        self.height = height

    def unify(self, context: Any, other: Any) -> Any:
        """A sum that starts as one type may go on as a wider one."""
        return common_type(self, other)


Block, Lanes = Vector("Block"), Vector("Lanes")


def tile(height: int) -> Vector:
    return Vector(f"Tile{height}", height)


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, llvm_type(kind))


def llvm_type(kind: Vector) -> Any:
    row = ir.VectorType(ir.DoubleType(), _width(kind))
    return ir.ArrayType(row, kind.height) if kind.height else row


def _width(kind: Vector) -> int:
    return WIDTH if kind == Block else LANES


def common_type(*kinds: Any) -> Any:
    """The type that these all broadcast to, or None if there is none."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Float)}
    if not all(isinstance(kind, Vector) for kind in vectors):
        return None
    if len(vectors) < 2:
        return vectors.pop() if vectors else types.float64
    return tile(min((kind.height for kind in vectors if kind.height), default=WIDTH))


def shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(LANE, len(lanes)), lanes)
    )


def rows(builder: Any, value: Any, kind: Any, wanted: Any) -> list[Any]:
    """A value broadcast to the type `wanted`, as a list of what an instruction takes at once."""
    if not isinstance(wanted, Vector):
        return [value]
    if not isinstance(kind, Vector):
        first = builder.insert_element(ir.Constant(llvm_type(Lanes), None), value, LANE(0))
        value = shuffle(builder, first, [0] * _width(wanted))
    elif kind.height:
        return cgutils.unpack_tuple(builder, value, wanted.height)
    elif kind == Block and wanted.height:
        return [shuffle(builder, value, [j] * LANES) for j in range(wanted.height)]
    return [value] * (wanted.height or 1)


def joined(builder: Any, parts: Sequence[Any], kind: Any) -> Any:
    """The value whose `rows` these are."""
    return cgutils.pack_array(builder, parts) if getattr(kind, "height", 0) else parts[0]


def entrywise(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's code generator for `instruction(builder, *operands)`, with broadcasting."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted = signature.return_type
        spread = (rows(builder, *each, wanted) for each in zip(args, signature.args, strict=True))
        parts = [instruction(builder, *operands) for operands in zip(*spread, strict=True)]
        return joined(builder, parts, wanted)

    return emit


@lower_cast(Vector, Vector)
@lower_cast(types.Float, Vector)
def _widen(context: Any, builder: Any, kind: Any, wanted: Vector, value: Any) -> Any:
    return joined(builder, rows(builder, value, kind, wanted), wanted)

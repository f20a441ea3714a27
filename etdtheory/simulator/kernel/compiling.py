"""How the kernels are compiled, and kept on disk for the next process."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn

from numba import extending, njit, types
from numba.core import config, ir
from numba.core.caching import FunctionCache
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing

from etdtheory.errors import ProblemError

intrinsic: Any = extending.intrinsic
"""Untyped, since an intrinsic is not called with the arguments that define it."""

# Kernels only borrow their arrays, so reference counting (`_nrt`) would be pure cost.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
HELPERS_DIGEST = sha256(b"".join(file.read_bytes() for file in _SOURCES)).hexdigest()[:12]
"""Numba's cache notices changes to a kernel's own file only, and not to those of its helpers."""


def kernel(function: Callable[..., Any], variant: str = "") -> Callable[..., Any]:
    """Compile `function` on first use, to run without the GIL.

    Numba names cache files and machine-code symbols after the function, so each variant gets a
    name of its own: processes that compile different variants at once then share no file.
    """
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _needs_the_compiler
    function.__qualname__ = f"{function.__name__}_{variant}_{HELPERS_DIGEST}"
    # Unless told otherwise, it would inherit `forceinline` from a helper that calls it.
    compiled: Any = njit(nogil=True, forceinline=False, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no writable folder: compile in every process.
        compiled._cache = _ForgivingCache(function)  # As `enable_caching` does, with our class.
    return compiled


def _needs_the_compiler(*arguments: Any) -> NoReturn:
    raise ProblemError(
        "The simulator uses vector instructions that only Numba's compiler has, and "
        "NUMBA_DISABLE_JIT turns that off. Unset it, in the environment or in .numba_config.yaml."
    )


class _ForgivingCache(FunctionCache):
    """The cache only saves time, so damaged files or a full disk cost no more than compiling."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._files = f"*{function.__qualname__}-*.nb[ic]"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise almost anything.
            self._discard()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # The index is written first, and may now point to older code.
            self._discard()

    def _discard(self) -> None:
        with suppress(OSError):
            for file in Path(self.cache_path).glob(self._files):
                file.unlink()


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` callable from kernels, at no cost per call.

    A branch on an argument that is a constant True or False is dropped before it is compiled. What
    only that branch uses may therefore be None.
    """
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
    return njit(pipeline_class=_HelperCompiler, **options, **_OPTIONS)(function)


@register_pass(mutates_CFG=False, analysis_only=False)
class _FixFlags(FunctionPass):
    """Numba drops the branches that constants rule out, but takes no argument for a constant."""

    _name = "etdtheory_fix_flags"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        for line in blocks[min(blocks)].find_insts(ir.Assign):
            kind = state.args[line.value.index] if isinstance(line.value, ir.Arg) else None
            if isinstance(kind, types.BooleanLiteral):
                line.value = ir.Const(kind.literal_value, line.loc)
        state.func_ir._definitions = build_definitions(blocks)
        return True


class _HelperCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_FixFlags, IRProcessing)
        passes.finalize()
        return [passes]

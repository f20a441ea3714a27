"""How the kernels are compiled, and kept on disk for the next process."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import extending, njit

intrinsic: Any = extending.intrinsic
"""Untyped, since an intrinsic is not called with the arguments that define it."""

# Kernels only borrow their arrays, so reference counting (`_nrt`) would be pure cost.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SHARED = "compiling", "draws", "memory", "norms", "simd", "skipping"
HELPERS_DIGEST = sha256(
    b"".join(Path(__file__).with_stem(name).read_bytes() for name in _SHARED)
).hexdigest()[:12]
"""Numba's cache notices changes to a kernel's own file only. These are the others it depends on."""


def kernel(function: Callable[..., Any], variant: str = "") -> Callable[..., Any]:
    """Compile `function` on first use, to run without the GIL.

    Numba names cache files and machine-code symbols after the function, so each variant gets a
    name of its own: processes that compile different variants at once then share no file.
    """
    function.__qualname__ = f"{function.__name__}_{variant}_{HELPERS_DIGEST}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no writable folder: compile in every process.
        compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` callable from kernels, at no cost per call."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
    return njit(**options, **_OPTIONS)(function)

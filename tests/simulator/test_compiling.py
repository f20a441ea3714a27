import subprocess
import sys
from importlib import import_module

from numba.core import caching
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

import etdtheory as etd
from etdtheory.simulator import compiling
from etdtheory.simulator.kernel import update_kernel
from tests.random_problems import random_problem


def test_a_new_size_compiles_nothing():
    for features in 1, 2, 8, 9, 17, 100:
        etd.simulate(random_problem(0, features=features), stepsize=0.001, steps=3, runs=features)
    assert [len(update_kernel(kind, False, False).signatures) for kind in ("narrow", "dense")] == [
        1,
        1,
    ]


def test_the_next_process_finds_the_kernel_on_disk():
    etd.simulate(etd.load("two-state"), stepsize=0.1, steps=1)
    script = (
        "import etdtheory as etd; etd.simulate(etd.load('five-state'), stepsize=0.1, steps=1);"
        "from etdtheory.simulator.kernel import update_kernel;"
        "print(len(update_kernel('narrow', False, False).stats.cache_misses))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "0", done.stderr


def test_the_cache_watches_every_file_that_lends_code_to_a_kernel():
    """Numba alone would serve a stale kernel after such a file changed."""
    lenders = set()
    for name in "kernel", "sampler", "alias", "estimation", *compiling._SHARED:
        module = import_module(f"etdtheory.simulator.{name}")
        for value in vars(module).values():
            if isinstance(value, Dispatcher | _Intrinsic) and value.__module__ != module.__name__:
                lenders.add(value.__module__.rpartition(".")[2])
    assert {"simd", "norms"} <= lenders <= set(compiling._SHARED)
    assert compiling.HELPERS_DIGEST in update_kernel("narrow", False, False).py_func.__qualname__


def test_kernels_work_without_a_writable_folder(monkeypatch):
    def unwritable(locator):
        raise PermissionError

    def answer(x):
        return x + 2

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", unwritable)
    compiled = compiling.kernel(answer)
    assert (compiled(1), compiled.stats.cache_path) == (3, None)

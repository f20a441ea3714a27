import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import caching, config
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

import etdtheory as etd
from etdtheory.simulator.kernel import compiling
from etdtheory.simulator.kernel.update import Form, update_kernel
from tests.random_problems import random_problem


def test_a_new_size_compiles_nothing():
    for features in 1, 2, 8, 9, 17, 100:
        etd.simulate(random_problem(0, features=features), stepsize=0.001, steps=3, runs=features)
    assert [len(update_kernel(Form(kind)).signatures) for kind in ("narrow", "dense")] == [
        1,
        1,
    ]


def test_the_next_process_finds_the_kernel_on_disk():
    etd.simulate(etd.load("two-state"), stepsize=0.1, steps=1)
    script = (
        "import etdtheory as etd; etd.simulate(etd.load('five-state'), stepsize=0.1, steps=1);"
        "from etdtheory.simulator.kernel.update import Form, update_kernel;"
        "print(len(update_kernel(Form('narrow')).stats.cache_misses))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "0", done.stderr


def test_the_cache_watches_every_file_that_lends_code_to_a_kernel():
    """Numba alone would serve a stale kernel after such a file changed."""
    homes = {
        Path(sys.modules[value.__module__].__file__)
        for name, module in list(sys.modules.items())
        if name.startswith("etdtheory")
        for value in vars(module).values()
        if isinstance(value, Dispatcher | _Intrinsic)
    }
    assert len(homes) > 3 and homes <= set(compiling._SOURCES)
    assert compiling.HELPERS_DIGEST in update_kernel(Form("narrow")).py_func.__qualname__


def test_kernels_work_without_a_writable_folder(monkeypatch):
    def unwritable(locator):
        raise PermissionError

    def answer(x):
        return x + 2

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", unwritable)
    compiled = compiling.kernel(answer)
    assert (compiled(1), compiled.stats.cache_path) == (3, None)


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Each call stands for a new process, with the cache in `tmp_path`."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))

    def fresh():
        def answer(x):
            return x + 2

        return compiling.kernel(answer)

    return fresh


@pytest.mark.parametrize(("files", "kept"), [("*.nbi", 0), ("*.nbc", 0), ("*.nb?", 40)])
def test_a_damaged_cache_is_made_anew(fresh_kernel, tmp_path, files, kept):
    fresh_kernel()(1)
    for file in tmp_path.rglob(files):
        file.write_bytes(file.read_bytes()[:kept])
    for hits in 0, 1:
        compiled = fresh_kernel()
        assert (compiled(1), len(compiled.stats.cache_hits)) == (3, hits)


def test_a_full_disk_leaves_no_half_of_a_cache(fresh_kernel, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", full)
    assert fresh_kernel()(1) == 3
    assert not list(tmp_path.rglob("*.nb?"))


def test_without_the_compiler_saved_runs_open_and_new_ones_say_why_not():
    script = (
        "import sys, etdtheory as etd, etdtheory.cli; print(etd.load_runs(sys.argv[1]).clock);"
        "etdtheory.cli.main('simulate five-state --stepsize 0.1'.split())"
    )
    command = [sys.executable, "-c", script, Path(__file__).with_name("runs-format-1.npz")]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "transitions\n", 1)
    assert "NUMBA_DISABLE_JIT" in done.stderr

"""`etd.NAME` has its real type for editors and type checkers, and is imported only on first use."""

import inspect
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import etdtheory as etd

ROOT = Path(__file__).parent.parent


def test_importing_the_package_loads_nothing_else():
    code = "import sys, etdtheory; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = done.stdout.split()
    assert [name for name in loaded if name.startswith(("etdtheory.", "numpy", "flint"))] == []


@cache
def editors_python():
    """A process of its own, which the modules that pytest has imported cannot mislead."""
    return pytest.importorskip("jedi").create_environment(sys.executable)


@pytest.mark.parametrize("name", etd.__all__)
def test_an_editor_finds_the_definition(name):
    jedi = pytest.importorskip("jedi")
    source, project = f"import etdtheory as etd\netd.{name}", jedi.Project(ROOT)
    script = jedi.Script(source, project=project, environment=editors_python())
    (found,) = script.infer()
    assert found.module_path == Path(inspect.getfile(inspect.unwrap(getattr(etd, name))))


def test_mypy_sees_real_types(tmp_path):
    mypy = pytest.importorskip("mypy.api")
    lines = ["import etdtheory as etd", "etd.analyse", "etd.analyze('five-state')"]
    lines += [f"reveal_type(etd.{name})" for name in etd.__all__]
    # Other libraries' types do not matter here, and reading them would take most of the time.
    settings = tmp_path / "mypy.ini"
    settings.write_text(f"[mypy]\nmypy_path = {ROOT}\nfollow_imports = silent\n")
    options = ["--config-file", settings, "--cache-dir", tmp_path, "--no-site-packages"]
    said = mypy.run([*map(str, options), "-c", "\n".join(lines)])[0]
    assert 'no attribute "analyse"' in said and 'expected "Problem"' in said
    assert said.count('Revealed type is "def') == len(etd.__all__)

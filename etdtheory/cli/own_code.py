"""Algorithms and learners as they are typed. FILE.py:NAME takes one from a user's own file."""

import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from etdtheory.algorithms import Algorithm, read_algorithm
from etdtheory.errors import ProblemError
from etdtheory.problem import reading
from etdtheory.problem.messages import nearest, shown, unexpected

_ALGORITHM = "etd.Algorithm('capped', follow_on=lambda pi, mu: min(pi / mu, 2))"
_LEARNER = "mine(steps, theta, stepsize)"


def typed_algorithm(text: str) -> Algorithm:
    if not _is_in_a_file(text):
        return read_algorithm(text)
    return _from_file("--algorithm", text, Algorithm, "algorithm", _ALGORITHM)


def typed_learner(text: str) -> Callable[..., Any]:
    return _from_file("the learner", text, Callable, "function", _LEARNER)


def typed_entry(text: str) -> str | Algorithm | Callable[..., Any]:
    """Read one of `compare`'s list. Other text stays as it is, since it may hold alternatives."""
    if not _is_in_a_file(text):
        return text
    return _from_file("--algorithm", text, (Algorithm, Callable), "learner or algorithm", _LEARNER)


def _is_in_a_file(text: str) -> bool:
    """A file with no name after it counts too, so that the error can ask for one."""
    return any(part.endswith(".py") for part in text.strip().lower().rsplit(":", 1))


def _from_file(where: str, text: str, kinds: Any, noun: str, example: str) -> Any:
    """Return what FILE.py:NAME names, which must be an instance of the `kinds`."""
    path, _, name = text.strip().rpartition(":")
    if not path.lower().endswith(".py"):
        raise unexpected(where, text, "a Python file and a name in it, as in mine.py:NAME")
    with reading(path) as file:
        names = _run_file(file)
        found = {key: value for key, value in names.items() if isinstance(value, kinds)}
        if name in found:
            return found[name]
        if name in names or not found:
            raise ProblemError(f"{shown(name)} is no {noun}. Define it as in {example}.")
        raise ProblemError(f"it has no {noun} {shown(name)}. {nearest(name, found)}")


def _run_file(file: Path) -> dict[str, object]:
    """Run a user's Python file, and return its names. Nothing else in the package runs one.

    An import would keep bytecode, which misses a quick edit that leaves the file's size the same.
    """
    source, module = file.read_bytes(), ModuleType("etdtheory_users_file")
    module.__file__ = str(file)
    # Dataclasses look their module up. Once it is gone again, its functions pickle by value.
    sys.modules[module.__name__] = module
    # It may import files beside it, also later from inside a function.
    sys.path.append(str(file.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):  # What it prints would spoil --json.
            exec(compile(source, str(file), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}: " for frame in frames if frame.filename == str(file)]
        raise ProblemError(f"{''.join(lines[-1:])}{type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
    return vars(module)

"""The options that say which algorithm is meant, and in which arithmetic its theory is computed."""

import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from etdtheory.algorithms import DEFINITIONS, Algorithm, read_algorithm
from etdtheory.cli.loading import typed_value
from etdtheory.cli.options import OptionGroup, option
from etdtheory.errors import ProblemError
from etdtheory.problem import reading
from etdtheory.problem.messages import nearest, shown, unexpected


def typed_algorithm(text: str) -> Algorithm:
    """Read an algorithm's text, or take it from the user's file if the text is FILE.py:NAME."""
    path, _, name = text.strip().rpartition(":")
    if name.lower().endswith(".py"):
        raise unexpected("--algorithm", text, "the file and a name in it, as in mine.py:NAME")
    if not path.lower().endswith(".py"):
        return read_algorithm(text)
    with reading(path) as file:
        names = _run_file(file)
        found = {key: value for key, value in names.items() if isinstance(value, Algorithm)}
        if name in found:
            return found[name]
        if name in names or not found:
            example = "etd.Algorithm('capped', follow_on=lambda pi, mu: min(pi / mu, 2))"
            raise ProblemError(f"{shown(name)} is no algorithm. Define it as in {example}.")
        raise ProblemError(f"it has no algorithm {shown(name)}. {nearest(name, found)}")


def typed_learner(where: str, text: str) -> Callable[..., Any]:
    """Take a user's own learner function from FILE.py:NAME."""
    path, _, name = text.strip().rpartition(":")
    if not path.lower().endswith(".py"):
        raise unexpected(where, text, "a Python file and a function in it, as in mine.py:NAME")
    with reading(path) as file:
        found = {key: value for key, value in _run_file(file).items() if callable(value)}
        if name not in found:
            offer = nearest(name, found) if found else "Define it as mine(steps, theta, stepsize)."
            raise ProblemError(f"it has no function {shown(name)}. {offer}")
        return found[name]


def typed_entry(text: str) -> str | Algorithm | Callable[..., Any]:
    """For `compare`: text is left as it is, and FILE.py:NAME may be an algorithm or a learner."""
    path, _, name = text.strip().rpartition(":")
    if not path.lower().endswith(".py"):
        return typed_algorithm(text) if name.lower().endswith(".py") else text
    with reading(path) as file:
        names = _run_file(file).items()
        found = {key: x for key, x in names if callable(x) or isinstance(x, Algorithm)}
        if name not in found:
            offer = nearest(name, found) if found else "Define it as mine(steps, theta, stepsize)."
            raise ProblemError(f"it has no learner or algorithm {shown(name)}. {offer}")
        return found[name]


def _run_file(file: Path) -> dict[str, object]:
    """Run a user's Python file, and return its names. Nothing else in the package runs one.

    An import would keep bytecode, which misses a quick edit that leaves the file's size the same.
    """
    source, module = file.read_bytes(), ModuleType("etdtheory_users_file")
    module.__file__ = str(file)
    # Dataclasses look their module up. Once it is gone again, its functions pickle by value.
    sys.modules[module.__name__] = module
    before = sys.path.copy()
    sys.path.append(str(file.resolve().parent))  # It may import files beside it.
    try:
        with redirect_stdout(sys.stderr):  # What it prints would spoil --json.
            exec(compile(source, str(file), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}: " for frame in frames if frame.filename == str(file)]
        raise ProblemError(f"{''.join(lines[-1:])}{type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
        sys.path[:] = before
    return vars(module)


def algorithms_help() -> str:
    """The table that ends a command's help, made from the algorithms' own definitions."""
    # The line \b keeps Typer from filling the paragraph that it starts.
    lines = ['Algorithms, whose options go in brackets, as in "etd(ceiling=1, window=4)":\n\n\b']
    for name, definition in DEFINITIONS.items():
        lines.append(f"{name:<16}{definition.label} ({definition.source})")
        for each in definition.options:
            default = "" if each.default is None else f" [default: {each.default}]"
            lines.append(f"  {each.name:<14}{each.meaning}{default}")
    return "\n".join([*lines, f"{'FILE.py:NAME':<16}your own etd.Algorithm; the file is run"])


def _read_beta(text: str | None) -> Any:
    if text is None:
        return None
    # Without brackets, a list would look like one of `simulate`'s sweeps.
    if not text.strip() or ("," in text and not text.lstrip().startswith(("[", "{"))):
        raise unexpected("--beta", text, "one number, as in 0.9, or one for each state in brackets")
    return typed_value("beta", text.strip())


def _known_arithmetic(name: str) -> str:
    if name not in ("auto", "exact", "float"):
        raise unexpected("arithmetic", name, "'auto', 'exact' or 'float'")
    return name


Beta = Annotated[
    str | None,
    option(
        "--beta",
        "B",
        "ETD(λ,β): the follow-on trace decays by B, not γ. A number, or [one for each state].",
        callback=_read_beta,
    ),
]
Arithmetic = Annotated[
    str,
    option(
        "--arithmetic",
        "auto|exact|float",
        "Fractions, or floats with proven bounds. auto goes by the problem's size.",
    ),
]
# A script may pass the same options to every command, also to those that have no use for this one.
UnusedArithmetic = Annotated[
    str, typer.Option("--arithmetic", hidden=True, callback=_known_arithmetic)
]


@dataclass(frozen=True)
class MethodOptions(OptionGroup):
    """The fields are named as the keywords of `analyze`, `noise`, `verify` and the rest."""

    algorithm: Annotated[
        Any,
        option(
            "--algorithm",
            "NAME",
            "One of those listed below.",
            parser=str,
            callback=typed_algorithm,
        ),
    ] = "etd"
    beta: Beta = None
    arithmetic: Arithmetic = "auto"

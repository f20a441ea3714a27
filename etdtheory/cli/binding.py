"""Turns a command into the flat list of options that Typer wants.

A parameter whose type is a subclass of `OptionGroup` stands for that class's fields, and one whose
type is `Problem` for the parameters of `load_problem`. Where two have the same name, they are one
option, and the command's own declaration comes first.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args

import typer

from etdtheory.cli.loading import load_problem
from etdtheory.cli.options import OptionGroup
from etdtheory.problem import Problem, read_exact, read_number
from etdtheory.problem.messages import unexpected
from etdtheory.status import with_status_line


def _read_whole(where: str, text: str) -> int:
    if (number := read_exact(where, text)).q != 1:
        raise unexpected(where, text, "a whole number")
    return int(number.p)


# Typer would read numbers with Python's own `float` and `int`, which take neither 1/2 nor 1e6.
_READERS: dict[object, Callable[[str, str], float]] = {
    float: read_number,
    float | None: read_number,
    int: _read_whole,
    int | None: _read_whole,
}


def _unused_seed(seed: Annotated[int, typer.Option("--seed", hidden=True)] = 0) -> None:
    """A script may pass the same options to every command, also to those that make no runs."""


def bound(command: Callable[..., int | None]) -> Callable[..., None]:
    """Return a function for Typer that reads the options, runs the command and exits."""
    declared: dict[str, inspect.Parameter] = {}
    readers = {}
    for option in [*_options(command), *_options(_unused_seed)]:
        if option.name not in declared:
            kind, *details = get_args(option.annotation) or [None]
            if kind in _READERS:
                readers[option.name] = _READERS[kind]
                option = option.replace(annotation=Annotated[str | None, *details])
            declared[option.name] = option.replace(kind=option.KEYWORD_ONLY)

    def run(**given: Any) -> None:
        for name, read in readers.items():
            if given[name] is not None:
                given[name] = read(f"--{name.replace('_', '-')}", given[name])
        status = with_status_line(_call)(command, given)
        print(end="", flush=True)  # Here Typer ends quietly if the reader has closed the pipe.
        raise typer.Exit(status or 0)

    run.__doc__ = command.__doc__
    run.__annotations__ = {name: option.annotation for name, option in declared.items()}
    run.__signature__ = inspect.Signature(list(declared.values()))  # type: ignore[attr-defined]
    return run


def _maker(parameter: inspect.Parameter) -> Callable[..., object] | None:
    """What makes the parameter's value from several options, or None if it is one option."""
    kind = parameter.annotation
    if kind is Problem:
        return load_problem
    return kind if isinstance(kind, type) and issubclass(kind, OptionGroup) else None


def _options(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    yield from (parameter for parameter in parameters if not _maker(parameter))
    for maker in filter(None, map(_maker, parameters)):
        yield from _options(maker)


def _call(function: Callable[..., Any], given: dict[str, Any]) -> Any:
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        maker = _maker(parameter)
        arguments[name] = _call(maker, given) if maker else given[name]
    return function(**arguments)

"""Every option that is a number is read as numbers in problem files are."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

from etdtheory.problem import read_exact, read_number
from etdtheory.problem.messages import unexpected


def _read_whole(where: str, text: str) -> int:
    if (number := read_exact(where, text)).q != 1:
        raise unexpected(where, text, "a whole number")
    return int(number.p)


_READERS: dict[Any, Callable[[str, str], Any]] = {
    float: read_number,
    float | None: read_number,
    int: _read_whole,
    int | None: _read_whole,
}


def with_numbers(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, with its `float` and `int` options taken as text such as 1/2 or 1e6.

    Typer would read them with Python's own `float` and `int`.
    """
    readers, declared = {}, []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        kind, *option = get_args(parameter.annotation) or [None]
        if kind in _READERS:
            readers[name] = _READERS[kind]
            parameter = parameter.replace(annotation=Annotated[str | None, *option])
        declared.append(parameter)

    @wraps(command)
    def reading(**options: Any) -> Any:
        for name, read in readers.items():
            if options[name] is not None:
                options[name] = read(f"--{name.replace('_', '-')}", options[name])
        return command(**options)

    reading.__annotations__ = {each.name: each.annotation for each in declared}
    reading.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    return reading

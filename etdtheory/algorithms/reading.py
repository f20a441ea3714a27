"""An algorithm from its text, such as `vtrace(ceiling=2)`, or from plain data. Nothing is run."""

import re
from collections.abc import Mapping
from typing import Any

from etdtheory.algorithms.algorithm import Algorithm, AlgorithmLike
from etdtheory.algorithms.definition import BETA
from etdtheory.algorithms.named import DEFINITIONS
from etdtheory.algorithms.own import own_definition, rule_from_data
from etdtheory.errors import ProblemError
from etdtheory.problem import read_inline_table, read_value
from etdtheory.problem.messages import nearest, shown, unexpected
from etdtheory.problem.rates import plain_rate

_TEXT = re.compile(r"([^()]*)(?:\((.*)\))?", re.DOTALL)
_MARK = re.compile(r""""(?:[^"\\]|\\.)*+"|[][(){},]""")


def read_algorithm(algorithm: AlgorithmLike = "etd", beta: Any = None) -> Algorithm:
    """The algorithm that a public function's `algorithm` and `beta` name together."""
    if isinstance(algorithm, str):
        algorithm = _from_text(algorithm.strip())
    elif isinstance(algorithm, Mapping):
        algorithm = _from_data(dict(algorithm))
    elif not isinstance(algorithm, Algorithm):
        raise unexpected("algorithm", algorithm, "text such as 'etd' or 'td', or an Algorithm")
    if beta is None:
        return algorithm
    if BETA.name in algorithm.options and algorithm.beta != plain_rate(beta):
        raise ProblemError(f"beta is given twice: {shown(str(algorithm))} has its own. Keep one.")
    return algorithm.replace(beta=beta)


def split_algorithms(text: str) -> list[str]:
    """The texts in a list such as `td,etd(beta=0, window=2)`, which may stand in brackets."""
    return _parts(text.strip("[], "))


def _parts(text: str) -> list[str]:
    """Split at the commas that are outside all brackets and quotation marks."""
    parts, depth, start = [], 0, 0
    for mark in _MARK.finditer(text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and depth == 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in (*parts, text[start:])]


def _from_text(text: str) -> Algorithm:
    if not (match := _TEXT.fullmatch(text)):
        raise unexpected("algorithm", text, "a name with any options in brackets: etd(ceiling=1)")
    name, inside = match[1].strip(), (match[2] or "").strip()
    definition = DEFINITIONS.get(re.sub("[_ ]", "-", name.lower()))
    if definition is None:
        raise ProblemError(
            f"algorithm: there is none called {shown(name)}. {nearest(name, DEFINITIONS)} For your "
            "own, use an etd.Algorithm."
        )
    algorithm, options = Algorithm.of(definition), {}
    letters = {option.letter: option.name for option in definition.options}
    for part in _parts(inside) if inside else ():
        key, _, value = (piece.strip() for piece in part.partition("="))
        if not value:
            example = f"{definition.name}({definition.options[0].name}=1)"
            raise unexpected("algorithm", text, f"options with names and values, as in {example}")
        option = algorithm.option(letters.get(key, key.lower()))
        if option.name in options:
            raise ProblemError(f"algorithm: {shown(text)} gives {option.name} twice. Keep one.")
        read = read_inline_table if value.startswith("{") else read_value
        options[option.name] = read(option.name, value) if option.kind == "rate" else value
    return algorithm.replace(**options)


def _from_data(data: dict[str, Any]) -> Algorithm:
    if not {"name", "weights"} <= set(data):
        raise unexpected("algorithm", data, "the name and the weights of a saved algorithm")
    algorithm = Algorithm.of(own_definition(data.pop("name"), rule_from_data(data.pop("weights"))))
    return algorithm.replace(**{algorithm.option(key).name: x for key, x in data.items()})

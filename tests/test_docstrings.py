"""What `help()` shows for each public function and result. The examples run as doctests."""

import inspect
import re
from importlib import import_module
from pkgutil import resolve_name, walk_packages

import pytest

import etdtheory as etd
from etdtheory.result import Result
from tests.test_released_names import CALLABLES


def results():
    for package in ("theory", "simulator", "comparison"):
        path = import_module(f"etdtheory.{package}").__path__
        for module in walk_packages(path, f"etdtheory.{package}."):
            import_module(module.name)
    return [kind for kind in Result.__subclasses__() if kind.__module__.startswith("etdtheory.")]


PUBLIC = [resolve_name(f"etdtheory.{name}") for name in sorted({*etd.__all__, *CALLABLES})]


@pytest.mark.parametrize("public", [*PUBLIC, *results()], ids=lambda each: each.__qualname__)
def test_the_docstring_has_a_sentence_its_parameters_and_an_example(public):
    text = inspect.cleandoc(public.__doc__ or "")
    assert text.split("\n\n")[0].endswith((".", "?")), "It starts with a whole sentence."
    assert ">>> " in text, "It has an example."
    if inspect.isroutine(public) or public is etd.Algorithm:
        # A parameter has an entry of its own, or is named in a sentence.
        named = re.findall(r"\w+", " ".join(re.findall(r"^ +[\w*, ]+:\s|`\w+`", text, re.M)))
        parameters = inspect.signature(public).parameters.values()
        assert [x.name for x in parameters if x.name not in named and x.kind != x.VAR_KEYWORD] == []

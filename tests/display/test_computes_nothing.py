"""`display` is given results. The import contracts cannot say so, as they go by whole modules."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import etdtheory as etd

PUBLIC = {name for name in etd.__all__ if name.islower()}
# This reads a fact off a result, and solves nothing.
HARMLESS = {"has_uneven_interest"}


def computes(module, name):
    if module.startswith(("etdtheory.theory", "etdtheory.simulator")):
        return inspect.isroutine(getattr(import_module(module), name)) and name not in HARMLESS
    return not module.startswith("etdtheory.display") and name in PUBLIC | {"rest_point"}


def test_display_imports_no_function_that_analyses_or_simulates():
    files = list(Path(etd.__file__).with_name("display").rglob("*.py"))
    found = [
        (file.name, alias.name)
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if computes(node.module, alias.name)
    ]
    assert files and found == []

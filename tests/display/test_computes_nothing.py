"""`display` is given results. The import contracts cannot say so, as they go by whole modules."""

import ast
from pathlib import Path

import etdtheory as etd

COMPUTING = {name for name in etd.__all__ if name.islower()} | {
    *("best_fit", "mean_update", "predict_noise", "solve_ode", "stream", "stream_traces")
}


def test_display_imports_no_function_that_analyses_or_simulates():
    files = list(Path(etd.__file__).with_name("display").rglob("*.py"))
    found = [
        (file.name, alias.name)
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and not node.module.startswith("etdtheory.display")
        for alias in node.names
        if alias.name in COMPUTING
    ]
    assert files and found == []

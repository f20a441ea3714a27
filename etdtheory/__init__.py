"""The theory of constrained emphatic TD learning (Yu, arXiv 1511.07471), ready to run."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that a program pays for Numba or SymPy only if it needs them.
_HOMES = {
    "Answer": "answer",
    "NoAnswer": "errors",
    "ProblemError": "errors",
    "Problem": "problem",
    "load": "problem",
    "examples": "problem",
    "epsilon_greedy": "problem",
    "epsilon_mixed": "problem",
    "greedy_optimal": "problem",
    "aggregation": "problem",
    "tile_coding": "problem",
    "garnet": "problem",
    "analyze": "theory.analysis",
    "noise": "comparison.advice",
    "scan": "theory.parametric.scan",
    "closed_forms": "theory.parametric.closed_forms",
    "simulate": "simulator",
    "sweep": "simulator",
    "sample": "simulator",
    "replay": "simulator",
    "least_squares": "simulator",
    "load_runs": "simulator",
    "verify": "comparison.verify",
    "truncation": "comparison.truncation",
    "theorem": "comparison.theorems",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'etdtheory' has no attribute {name!r}")
    return getattr(import_module(f"etdtheory.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

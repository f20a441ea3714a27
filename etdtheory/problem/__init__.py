"""One immutable, validated `Problem`, its readers, and the built-in problems."""

from etdtheory.problem.algorithm import Algorithm, choose_algorithm
from etdtheory.problem.files import whole_file, write_whole
from etdtheory.problem.loading import example_text, examples, load
from etdtheory.problem.model import Problem
from etdtheory.problem.parameters import Parameter

__all__ = [
    "Algorithm",
    "Parameter",
    "Problem",
    "choose_algorithm",
    "example_text",
    "examples",
    "load",
    "whole_file",
    "write_whole",
]

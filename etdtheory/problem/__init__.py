"""One immutable, validated `Problem`, its readers, and the built-in problems."""

from etdtheory.problem.algorithm import Algorithm, choose_algorithm
from etdtheory.problem.feature_maps import aggregation, tile_coding
from etdtheory.problem.files import whole_file, write_whole
from etdtheory.problem.garnets import garnet
from etdtheory.problem.loading import example_text, examples, load
from etdtheory.problem.matrix_files import MATRIX_SUFFIXES, read_matrix, read_table
from etdtheory.problem.model import Problem
from etdtheory.problem.parameters import Parameter
from etdtheory.problem.policies import epsilon_greedy, epsilon_mixed, greedy_optimal
from etdtheory.problem.typed import read_list, read_number, read_value

__all__ = [
    "MATRIX_SUFFIXES",
    "Algorithm",
    "Parameter",
    "Problem",
    "aggregation",
    "choose_algorithm",
    "epsilon_greedy",
    "epsilon_mixed",
    "example_text",
    "examples",
    "garnet",
    "greedy_optimal",
    "load",
    "read_list",
    "read_matrix",
    "read_number",
    "read_table",
    "read_value",
    "tile_coding",
    "whole_file",
    "write_whole",
]

"""One immutable, validated `Problem`, its readers, and the built-in problems.

The readers in `files/` and `sources/` give a plain draft of a problem's keys. `checking/` reads its
`values/` and gives the fields of the `Problem` in `model.py`. Other packages import from here, or
from `arguments`, `limits`, `messages` and `rates`.
"""

from etdtheory.problem.arguments import read_exact, read_flag, read_list, read_number, read_value
from etdtheory.problem.files.csv_writing import csv_line, write_csv
from etdtheory.problem.files.disk import (
    PathLike,
    as_path,
    own_ledger,
    plan_output,
    reading,
    whole_file,
    write_whole,
)
from etdtheory.problem.files.matrices import read_matrix, read_table
from etdtheory.problem.files.numpy_files import read_npz
from etdtheory.problem.files.stored import as_toml, parse, read_inline_table, read_keys
from etdtheory.problem.helpers.features import aggregation, tile_coding
from etdtheory.problem.helpers.garnets import garnet
from etdtheory.problem.helpers.policies import epsilon_greedy, epsilon_mixed, greedy_optimal
from etdtheory.problem.loading import (
    example_text,
    examples,
    load,
    problem_from_arrays,
    problem_to_arrays,
)
from etdtheory.problem.model import Problem, episode_advice
from etdtheory.problem.plain import plain_keys
from etdtheory.problem.rates import rewritten
from etdtheory.problem.sources.resets import Seams
from etdtheory.problem.values.mdp import ReadOnlyArrays
from etdtheory.problem.values.names import is_missing
from etdtheory.problem.values.numbers.cells import read_flags
from etdtheory.problem.values.parameters import Parameter, undeclared

__all__ = [
    "Parameter",
    "PathLike",
    "Problem",
    "ReadOnlyArrays",
    "Seams",
    "aggregation",
    "as_path",
    "as_toml",
    "csv_line",
    "episode_advice",
    "epsilon_greedy",
    "epsilon_mixed",
    "example_text",
    "examples",
    "garnet",
    "greedy_optimal",
    "is_missing",
    "load",
    "own_ledger",
    "parse",
    "plain_keys",
    "plan_output",
    "problem_from_arrays",
    "problem_to_arrays",
    "read_exact",
    "read_flag",
    "read_flags",
    "read_inline_table",
    "read_keys",
    "read_list",
    "read_matrix",
    "read_npz",
    "read_number",
    "read_table",
    "read_value",
    "reading",
    "rewritten",
    "tile_coding",
    "undeclared",
    "whole_file",
    "write_csv",
    "write_whole",
]

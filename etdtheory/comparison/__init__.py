"""Theory against runs. Each folder, and each of the files below, answers one question.

| Folder or file  | Its question                                                   |
|-----------------|----------------------------------------------------------------|
| `verify`        | Do runs end up where the theory, or the user, says?            |
| `truncation`    | Where do truncated runs come to rest, and which K is enough?   |
| `theorems`      | Do runs behave as one of the paper's results says?             |
| `audit`         | Does a user's learner take the right steps?                    |
| `compare`       | Which algorithm learns best, each at its best settings?        |
| `illustrations` | Which further analyses and runs does a figure need?            |
| `advice.py`     | Which stepsize and length work? It uses `trials` and `trade`.  |
| `fit.py`        | Can the standard errors of `least_squares` be believed?        |

They share the other modules: the settings of an `experiment`, the `destination` of its runs,
`estimates` over runs, and the `doubts` that keep runs from telling, which rest on `sizes` and
`time_scales`. What is decided here is data, and `display` puts it into words.
"""

from importlib import import_module
from types import ModuleType


def wording(view: str) -> ModuleType:
    """Reach up to a module of `display.views`, for a result's attributes that are sentences."""
    return import_module(f"etdtheory.display.views.{view}")

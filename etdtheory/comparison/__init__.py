"""Theory against runs. Each folder answers one question.

| Folder       | Its question                                                   |
|--------------|----------------------------------------------------------------|
| `verify`     | Do runs end up where the theory, or the user, says?            |
| `truncation` | Where do truncated runs come to rest, and which K is enough?   |
| `theorems`   | Do runs behave as one of the paper's results says?             |
| `noise`      | Does the theory's advice on a stepsize and a length work?      |

They share the modules beside them: the settings of an `experiment`, the `destination` of its runs,
`estimates` over runs, and the `doubts` that keep runs from telling, which rest on `sizes` and
`time_scales`. What is decided here is data, and `display` puts it into words.
"""

from importlib import import_module
from types import ModuleType


def wording(view: str) -> ModuleType:
    """Reach up to a module of `display.views`, for a result's attributes that are sentences."""
    return import_module(f"etdtheory.display.views.{view}")

"""The algorithms that have names. Each file here holds one `DEFINITION`, and needs no listing."""

from importlib import import_module
from pkgutil import iter_modules

from etdtheory.algorithms.definition import Definition

_FOUND: list[Definition] = [
    import_module(f"{__name__}.{module.name}").DEFINITION for module in iter_modules(__path__)
]
_FOUND.sort(key=lambda x: (not x.emphatic, x.name != "td", x.gradient is not None, x.name))
DEFINITIONS = {each.name: each for each in _FOUND}
"""By name, with the paper's own two first and the gradient methods last."""

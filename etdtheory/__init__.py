"""The theory of constrained emphatic TD learning (Yu, arXiv 1511.07471), ready to run.

`load` gives a problem, `analyze` its theory, `simulate` its runs, and `verify` compares the two.

>>> import etdtheory as etd
>>> etd.analyze(etd.load("five-state")).radius.recommended
10.0
"""

from lazy_loader import attach_stub

__version__ = "0.1.0"

# The names are listed in __init__.pyi, where editors and type checkers see them. Each is imported
# on first use, so that a program pays for Numba or SymPy only if it needs them.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)

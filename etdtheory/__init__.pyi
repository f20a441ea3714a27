from .algorithms import Algorithm as Algorithm
from .answer import Answer as Answer
from .comparison.advice import noise as noise
from .comparison.theorems import theorem as theorem
from .comparison.truncation import truncation as truncation
from .comparison.verify import verify as verify
from .errors import NoAnswer as NoAnswer
from .errors import ProblemError as ProblemError
from .problem import Problem as Problem
from .problem import aggregation as aggregation
from .problem import epsilon_greedy as epsilon_greedy
from .problem import epsilon_mixed as epsilon_mixed
from .problem import examples as examples
from .problem import garnet as garnet
from .problem import greedy_optimal as greedy_optimal
from .problem import load as load
from .problem import tile_coding as tile_coding
from .simulator import least_squares as least_squares
from .simulator import load_runs as load_runs
from .simulator import replay as replay
from .simulator import sample as sample
from .simulator import simulate as simulate
from .simulator import sweep as sweep
from .theory.analysis import analyze as analyze
from .theory.parametric.closed_forms import closed_forms as closed_forms
from .theory.parametric.scan import scan as scan

__version__: str

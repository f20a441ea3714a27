"""The explorer's sliders: where each may stand, and the problem that their positions make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.problem import Parameter, Problem
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import default_radius
from etdtheory.theory.radii import round_above

ALGORITHMS = ("ETD(λ)", "ETD(λ,β)", "TD(λ)")
TRUNCATIONS = {"none": None, "trace (3.3)": "trace", "increment (3.4)": "increment"}
_HUNDREDTHS = [k / 100 for k in range(101)]
_ROUND = (1, 1.5, 2, 3, 4, 5, 7)


@dataclass(frozen=True)
class Slider:
    label: str
    start: float
    stops: tuple[float, ...]


def sliders(analysis: Analysis, radius: float | None = None) -> dict[str, Slider]:
    """Those that every problem has, starting where this analysis stands."""
    problem, beta = analysis.problem, analysis.algorithm.beta
    radius = radius or default_radius(analysis)
    pull = 1.0 if analysis.C is None else float(np.abs(analysis.C).sum(axis=1).max())
    stepsize = round_above(1e-3 / max(pull, 0.2))
    decay = 0.5 if beta is None else float(analysis.weights.decay.floats.max())
    return {
        "lambda": _rate_slider("λ", problem, problem.lambda_.floats),
        "gamma": _rate_slider("γ", problem, problem.gamma.floats),
        "beta": _slider("β, for ETD(λ,β)", decay, _HUNDREDTHS),
        "radius": _slider("radius", radius, _decades(radius, below=2, above=1)),
        "stepsize": _slider("stepsize α", stepsize, _decades(stepsize, below=2, above=2)),
        "K": _slider("K, when truncating", 10, _decades(10, below=2, above=2)),
    }


def parameter_sliders(problem: Problem) -> dict[str, Slider]:
    return {name: _parameter_slider(name, each) for name, each in problem.parameters.items()}


def moved(sliders: Mapping[str, Slider], positions: Mapping[str, float]) -> dict[str, float]:
    """The positions that have changed. A slider left alone keeps the problem's exact number."""
    return {name: at for name, at in positions.items() if at != sliders[name].start}


def changed(
    problem: Problem, rates: Mapping[str, float], parameters: Mapping[str, float]
) -> Problem:
    """The problem with these parameters, and with γ and λ scaled to these largest values."""
    problem = problem.replace(parameters=parameters) if parameters else problem
    keys = {}
    for name, own in (("gamma", problem.gamma), ("lambda", problem.lambda_)):
        if name in rates:
            shape = problem.expand(own.floats, fill=0)
            keys[name] = shape / shape.max() * rates[name] if shape.any() else rates[name]
    return problem.replace(**keys) if keys else problem


def _slider(label: str, start: float, stops: Iterable[float]) -> Slider:
    start = float(f"{start:.6g}")
    return Slider(label, start, tuple(sorted({start, *(float(f"{x:.6g}") for x in stops)})))


def _rate_slider(letter: str, problem: Problem, rates: Floats) -> Slider:
    rates = rates[: problem.end]
    label = letter if rates.min() == rates.max() else f"largest {letter}"
    return _slider(label, rates.max(), _HUNDREDTHS)


def _parameter_slider(name: str, parameter: Parameter) -> Slider:
    value = float(parameter.value)
    low = value - max(1, abs(value)) if parameter.min is None else float(parameter.min)
    high = value + max(1, abs(value)) if parameter.max is None else float(parameter.max)
    # Rounding may have pushed an end such as 2/3 outside the range.
    stops = [float(f"{stop:.6g}") for stop in np.linspace(low, high, 101)]
    return _slider(name, value, [stop for stop in stops if low <= stop <= high])


def _decades(middle: float, below: int, above: int) -> list[float]:
    power = int(np.floor(np.log10(middle)))
    stops = [k * 10.0**p for p in range(power - below, power + above) for k in _ROUND]
    return [*stops, 10.0 ** (power + above)]

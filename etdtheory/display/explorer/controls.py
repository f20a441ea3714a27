"""The explorer's controls: where each may stand, and the scene that their positions make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import DEFINITIONS, Algorithm, Option
from etdtheory.comparison.illustrations.scene import Scene
from etdtheory.problem import Parameter, Problem
from etdtheory.problem.rates import read_numbers
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import default_radius
from etdtheory.theory.radii import round_above

TRUNCATIONS = {"none": None, "trace (3.3)": "trace", "increment (3.4)": "increment"}
_HUNDREDTHS = [k / 100 for k in range(101)]
_ROUND = (1, 1.5, 2, 3, 4, 5, 7)

Positions = Mapping[str, float]


@dataclass(frozen=True)
class Slider:
    label: str
    start: float
    stops: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Controls:
    """They start where this analysis stands. A slider left alone keeps the exact number."""

    analysis: Analysis
    radius: float | None = None
    arithmetic: str = "auto"
    seed: int = 0

    @cached_property
    def algorithms(self) -> dict[str, Algorithm]:
        """The choices by their labels. The first is the one that was asked for."""
        first = self.analysis.algorithm
        others = [each for each in DEFINITIONS.values() if each != first.definition]
        others = [each for each in others if not each.gradient]  # They have no portrait in θ.
        # A label may be read as markup, so a user's name for an algorithm is kept out of it.
        label = "your own" if first.is_own else first.definition.label
        return {label: first} | {each.label: Algorithm.of(each) for each in others}

    @cached_property
    def sliders(self) -> dict[str, Slider]:
        """Those that every problem has."""
        problem, C = self.analysis.problem, self.analysis.C
        radius = self.radius or default_radius(self.analysis)
        pull = 1.0 if C is None else float(np.abs(C).sum(axis=1).max())
        stepsize = round_above(1e-3 / max(pull, 0.2))
        return {
            "lambda": _rate_slider("λ", problem, problem.lambda_.floats),
            "gamma": _rate_slider("γ", problem, problem.gamma.floats),
            "radius": _slider("radius", radius, _decades(radius, below=2, above=1)),
            "stepsize": _slider("stepsize α", stepsize, _decades(stepsize, below=2, above=2)),
            "K": _slider("K, when truncating", 10, _decades(10, below=2, above=2)),
        }

    @cached_property
    def parameter_sliders(self) -> dict[str, Slider]:
        parameters = self.analysis.problem.parameters
        return {name: _parameter_slider(name, each) for name, each in parameters.items()}

    def option_sliders(self, algorithm: Algorithm) -> dict[str, Slider]:
        """A slider for each number in the algorithm's definition."""
        numbers = (each for each in algorithm.definition.options if each.kind != "flag")
        return {o.name: _slider(o.letter, self._start(algorithm, o), o.stops) for o in numbers}

    def _start(self, algorithm: Algorithm, option: Option) -> float:
        if (value := algorithm.value(option)) is None:
            return option.start
        if option.kind == "rate":
            return self.analysis.weights.decay.floats.max()
        return read_numbers(self.analysis.problem, [value], lambda _: option.name).floats[0]

    @staticmethod
    def switches(algorithm: Algorithm) -> dict[str, bool]:
        """For each option that the algorithm can do without, whether it starts switched on."""
        optional = (each for each in algorithm.definition.options if each.default is None)
        return {
            o.name: algorithm.uses_interest if o.kind == "flag" else o.name in algorithm.options
            for o in optional
        }

    def scene(
        self,
        algorithm: Algorithm | None = None,
        *,
        switches: Mapping[str, bool] | None = None,
        options: Positions | None = None,
        positions: Positions | None = None,
        parameters: Positions | None = None,
        truncate: str | None = None,
    ) -> Scene:
        """Return the scene with the controls at these positions, and otherwise where they start."""
        algorithm = algorithm or self.analysis.algorithm
        sliders = self.option_sliders(algorithm)
        values: dict[str, float | None] = {**_moved(sliders, options)}
        for name, on in (self.switches(algorithm) | dict(switches or {})).items():
            if name not in sliders:
                values[name] = on
            elif not on:
                values[name] = None
            elif name not in algorithm.options:
                values.setdefault(name, sliders[name].start)
        moved = _moved(self.sliders, positions)
        at = {name: slider.start for name, slider in self.sliders.items()} | moved
        return Scene(
            self.analysis.problem,
            algorithm.replace(**values),
            at["radius"],
            at["stepsize"],
            rates=moved,
            parameters=_moved(self.parameter_sliders, parameters),
            truncate=truncate,
            K=at["K"] if truncate else None,
            arithmetic=self.arithmetic,
            seed=self.seed,
        )


def _moved(sliders: Mapping[str, Slider], positions: Positions | None) -> dict[str, float]:
    return {name: at for name, at in (positions or {}).items() if at != sliders[name].start}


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

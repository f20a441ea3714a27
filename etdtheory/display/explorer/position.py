"""The controls that apply at some settings, and the scene that those settings make."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from etdtheory.algebra.numbers import Numbers
from etdtheory.algorithms import DEFINITIONS, Algorithm, Option
from etdtheory.comparison.illustrations.scene import GradientScene, Scene, with_usual_values
from etdtheory.display.explorer.control import OFF, Control, Settings, slider
from etdtheory.errors import ProblemError
from etdtheory.formatting import exact_text
from etdtheory.problem import Parameter, Problem, read_exact
from etdtheory.problem.arguments import positive
from etdtheory.problem.rates import read_decay, read_numbers

_TRUNCATIONS = {OFF: "nothing", "trace": "the trace (3.3)", "increment": "the increment (3.4)"}
_RATES = {"lambda": ("λ", "how far the eligibility trace reaches"), "gamma": ("γ", "the discount")}
_RESERVED = {"lesson", "step", "problem", "algorithm", "radius", "stepsize", "truncate", "K"}
_HUNDREDTHS = [k / 100 for k in range(101)]
_ROUND = (1, 1.5, 2, 3, 4, 5, 7)


@dataclass(frozen=True, eq=False)
class Controls:
    """Where the controls of one problem start."""

    problem: Problem
    algorithm: Algorithm
    starts: Settings = field(default_factory=dict)
    """Of the radius, the stepsize, `truncate` and K, where the usual ones are not wanted."""
    arithmetic: str = "auto"
    seed: int = 0

    @cached_property
    def algorithms(self) -> dict[str, Algorithm]:
        named = {name: Algorithm.of(each) for name, each in DEFINITIONS.items()}
        return named | {self.first: self.algorithm}

    @property
    def first(self) -> str:
        """The key of the algorithm that was asked for."""
        return "own" if self.algorithm.is_own else self.algorithm.definition.name

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The problem's parameters, each under the name of its control."""
        options = (o.name for each in self.algorithms.values() for o in each.definition.options)
        taken = _RESERVED.union(options)
        return {f"parameter.{x}" if x in taken else x: x for x in self.problem.parameters}

    @cached_property
    def for_runs(self) -> dict[str, Control]:
        starts = with_usual_values(self.problem, self.algorithm, self.arithmetic, self.starts)

        def sized(name: str, label: str, meaning: str, above: int) -> Control:
            start = starts[name]
            stops = _decades(positive(name, start), below=2, above=above)
            return slider(name, label, "Runs", meaning, read_exact(name, start), stops)

        truncate = Control("truncate", "truncate", "Runs", "what K bounds", OFF)
        return {
            "radius": sized("radius", "radius", "of the ball that θ is kept in", above=1),
            "stepsize": sized("stepsize", "α", "the stepsize", above=2),
            "truncate": replace(truncate, choices=tuple(_TRUNCATIONS.items())).at(self.starts),
            "K": sized("K", "K", "the bound of the truncation", above=3),
        }


@dataclass(frozen=True, eq=False)
class Position:
    """The controls at some settings. Settings of controls that do not apply there are ignored."""

    start: Controls
    given: Settings = field(default_factory=dict)

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Those that apply, in the order of the page."""
        rates = {name: self._rate(name) for name in _RATES if name not in self.start.parameters}
        if self._chosen.definition.full_traces:
            rates.pop("lambda", None)
        found = [self._choice, rates.get("lambda"), *self._options(), rates.get("gamma")]
        found += [*self._parameters, *self._for_runs()]
        return {each.name: each.at(self.given) for each in found if each}

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those that apply, in one spelling."""
        return {name: each.value for name, each in self.controls.items() if name in self.given}

    @cached_property
    def changes(self) -> dict[str, Any]:
        """What the settings change in the problem, as for `--set`."""
        changes: dict[str, Any] = self._moved_parameters()
        for name in _RATES.keys() & self.settings.keys() - self.start.parameters.keys():
            changes[name] = _scaled(self._problem, name, self.settings[name])
        return dict(sorted(changes.items()))

    @cached_property
    def scene(self) -> Scene:
        """Raises `ProblemError` if the settings make none."""
        for control in self.controls.values():
            if control.error:
                raise ProblemError(control.error)
        start, at = self.start, {name: each.value for name, each in self.controls.items()}
        for name in ("radius", "stepsize", "K"):
            positive(name, at.get(name, 1))
        keys = {name: x for name, x in self.changes.items() if name not in start.problem.parameters}
        problem = self._with_parameters()
        options = {
            each.name: None if at[each.name] == OFF else at[each.name]
            for each in self._chosen.definition.options
            if each.name in self.settings
        }
        return (GradientScene if self._chosen.gradient else Scene)(
            problem.replace(**keys) if keys else problem,
            self._chosen.replace(**options),
            at["stepsize"],
            at.get("radius"),
            at["truncate"] if "K" in at else None,
            at.get("K"),
            start.arithmetic,
            start.seed,
        )

    @cached_property
    def _choice(self) -> Control:
        labels = tuple((key, x.definition.label) for key, x in self.start.algorithms.items())
        return Control("algorithm", "algorithm", "Algorithm", "", self.start.first, choices=labels)

    @cached_property
    def _chosen(self) -> Algorithm:
        return self.start.algorithms.get(self._choice.at(self.given).value, self.start.algorithm)

    @cached_property
    def _parameters(self) -> list[Control]:
        declared = self.start.problem.parameters
        return [
            _parameter(key, name, declared[name]) for key, name in self.start.parameters.items()
        ]

    def _moved_parameters(self) -> dict[str, str]:
        moved = (each.at(self.given) for each in self._parameters if each.name in self.given)
        return {each.label: each.value for each in moved}

    def _with_parameters(self) -> Problem:
        moved, problem = self._moved_parameters(), self.start.problem
        return problem.replace(parameters=moved) if moved else problem

    @cached_property
    def _problem(self) -> Problem:
        """A rate or an option that is left alone may follow a parameter, and shows its value."""
        with suppress(ProblemError):
            return self._with_parameters()
        return self.start.problem

    def _rate(self, name: str) -> Control:
        (letter, meaning), rates = _RATES[name], _own_rates(self._problem, name)
        label = letter if min(rates) == max(rates) else f"largest {letter}"
        group = "Algorithm" if name == "lambda" else "Problem"
        return slider(name, label, group, meaning, max(rates), _HUNDREDTHS)

    def _options(self) -> Iterator[Control]:
        algorithm, interest = self._chosen, self._problem.interest.floats[: self._problem.end]
        for option in algorithm.definition.options:
            if option.kind != "flag":
                yield self._number(option)
            elif option.name != "interest" or (interest != 1).any():
                on = (
                    algorithm.uses_interest
                    if option.name == "interest"
                    else algorithm.value(option)
                )
                words = option.name, option.letter, "Algorithm", option.meaning
                yield Control(*words, str(bool(on)).lower(), ticks=("false", "true"))

    def _number(self, option: Option) -> Control:
        value, label = self._chosen.value(option), option.letter
        start = read_exact(option.name, option.start)
        with suppress(ProblemError):  # The scene says what is wrong.
            if isinstance(value, list | dict):
                start = max(read_decay(self._problem, value)[1].exact())
                label = label if option.name in self.given else f"largest {label}"
            elif value is not None:
                start = read_numbers(self._problem, [value], lambda _: option.name).exact()[0]
        found = slider(option.name, label, "Algorithm", option.meaning, start, option.stops)
        if option.default is not None:
            return found
        return replace(found, value=OFF if value is None else found.value, ticks=(OFF, found.value))

    def _for_runs(self) -> Iterator[Control]:
        controls = self.start.for_runs
        if self._chosen.gradient:
            yield controls["stepsize"]
            return
        truncates = controls["truncate"].at(self.given).value in _TRUNCATIONS.keys() - {OFF}
        yield from (each for name, each in controls.items() if name != "K" or truncates)


def _own_rates(problem: Problem, name: str) -> list[fmpq]:
    rates: Numbers = problem.gamma if name == "gamma" else problem.lambda_
    return list(rates.exact()[: problem.end])


def _scaled(problem: Problem, name: str, largest: str) -> str | list[str]:
    """Rates that keep their proportions between the states, as one number where they are alike."""
    rates = _own_rates(problem, name)
    if min(rates) == max(rates):
        return largest
    factor = read_exact(name, largest) / max(rates)
    if problem.dynamics.states.kind == "pair":  # Rates are given for states, and not for pairs.
        problem = problem.replace(values="state", features="tabular", theta0=None)
        rates = _own_rates(problem, name)
    texts = [exact_text(rate * factor) for rate in rates]
    places = problem.expand(np.arange(len(texts)), fill=len(texts)).astype(int)
    return np.array([*texts, "0"])[places].tolist()


def _parameter(key: str, name: str, parameter: Parameter) -> Control:
    value = parameter.value
    reach = max(fmpq(1), abs(value))
    low = value - reach if parameter.min is None else parameter.min
    high = value + reach if parameter.max is None else parameter.max
    # Rounding may push an end such as 2/3 outside the range.
    stops = np.linspace(float(low), float(high), 101)
    inside = [stop for stop in stops if low <= read_exact(name, f"{stop:.6g}") <= high]
    return slider(key, name, "Problem", "a parameter of the problem", value, inside)


def _decades(middle: float, below: int, above: int) -> list[float]:
    power = int(np.floor(np.log10(middle)))
    stops = [k * 10.0**p for p in range(power - below, power + above) for k in _ROUND]
    return [*stops, 10.0 ** (power + above)]

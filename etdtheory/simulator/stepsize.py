"""Stepsize sequences α_t, and whether each meets Assumption 3.1."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from etdtheory.problem.arguments import positive, whole
from etdtheory.problem.messages import unexpected
from etdtheory.simulator.kernel.memory import Floats


@dataclass(frozen=True)
class StepsizeAssumption:
    """Whether the stepsizes tend to 0, sum to infinity and vary slowly (Assumption 3.1)."""

    holds: bool
    reason: str


class Stepsize(ABC):
    """A sequence α_t. Its `str` is text that `read_stepsize` reads back."""

    @abstractmethod
    def at(self, steps: ArrayLike) -> Floats:
        """α_t for each t in `steps`."""

    @abstractmethod
    def elapsed(self, steps: ArrayLike) -> Floats:
        """α_0 + … + α_{t−1}: the time on the ODE's clock at which step t begins."""

    @property
    @abstractmethod
    def assumption(self) -> StepsizeAssumption: ...


StepsizeLike = float | Fraction | str | Stepsize
"""What `read_stepsize` reads."""


class Constant(float, Stepsize):
    def at(self, steps: ArrayLike) -> Floats:
        return np.full(np.shape(steps), float(self))

    def elapsed(self, steps: ArrayLike) -> Floats:
        return float(self) * np.asarray(steps, dtype=np.float64)

    @property
    def assumption(self) -> StepsizeAssumption:
        return StepsizeAssumption(
            False, "it is constant, so the theorems on constant stepsizes apply"
        )


@dataclass(frozen=True)
class Polynomial(Stepsize):
    """α_t = initial / (1 + t/delay)^power."""

    initial: float
    delay: float
    power: float

    def at(self, steps: ArrayLike) -> Floats:
        return self.initial * (1 + np.asarray(steps) / self.delay) ** -self.power

    def elapsed(self, steps: ArrayLike) -> Floats:
        # Past the first terms, the integral between midpoints is the sum to about 8 digits.
        steps, summed = np.asarray(steps), 4096
        head = np.concatenate([[0], np.cumsum(self.at(np.arange(summed)))])
        edge, rise = self.delay + summed - 0.5, 1 - self.power
        log_ratio = np.log1p(np.maximum(steps - summed, 0) / edge)
        tail = np.expm1(rise * log_ratio) / rise if rise else log_ratio
        return head[np.minimum(steps, summed).astype(int)] + self.at(summed - 0.5) * edge * tail

    @property
    def assumption(self) -> StepsizeAssumption:
        return _by_power(self.power, 1)

    def __str__(self) -> str:
        return f"{_text(self.initial)}/(1+t/{_text(self.delay)})^{_text(self.power)}"


@dataclass(frozen=True)
class Piecewise(Stepsize):
    """α = initial / k^power on the k-th interval, which has length·k steps, for k = 1, 2, …"""

    initial: float
    length: int
    power: float

    def _interval(self, steps: ArrayLike) -> Floats:
        units = np.asarray(steps) // self.length
        return np.floor((1 + np.sqrt(1 + 8.0 * units)) / 2)

    def at(self, steps: ArrayLike) -> Floats:
        return self.initial * self._interval(steps) ** -self.power

    def elapsed(self, steps: ArrayLike) -> Floats:
        k = self._interval(steps)
        each = self.initial * self.length * np.arange(1, k.max(initial=1)) ** (1 - self.power)
        before = np.concatenate([[0], np.cumsum(each)])[k.astype(int) - 1]
        return before + (np.asarray(steps) - self.length * k * (k - 1) / 2) * self.at(steps)

    @property
    def assumption(self) -> StepsizeAssumption:
        return _by_power(self.power, 2)

    def __str__(self) -> str:
        return f"{_text(self.initial)}/k^{_text(self.power)} for {self.length}*k steps"


def _by_power(power: float, most: int) -> StepsizeAssumption:
    if power > most:
        reason = (
            f"with a power above {most} the stepsizes have a finite sum, so runs can stop short"
        )
        return StepsizeAssumption(False, reason)
    return StepsizeAssumption(True, "the stepsizes tend to 0, sum to infinity and vary slowly")


def _text(number: float) -> str:
    return repr(number).removesuffix(".0")


_VARIABLE = re.compile("[a-df-z]")
"""Any letter but the e of an exponent, which makes the text a sequence."""
_NUMBER = r"(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\([^()tk]+\))"
"""A decimal, or any number in brackets, such as (2/3)."""
_POWER = rf"(?:\^(?P<power>{_NUMBER}))?"
_POLYNOMIAL = re.compile(
    rf"(?P<top>{_NUMBER})/\((?P<left>{_NUMBER}\+)?t(?:/(?P<delay>{_NUMBER}))?"
    rf"(?(left)|(?P<right>\+{_NUMBER}))\){_POWER}"
)
_PIECEWISE = re.compile(rf"(?P<top>{_NUMBER})/k{_POWER}for(?P<length>{_NUMBER})\*?k(?:steps)?")


def read_stepsize(value: object) -> Stepsize:
    """Read a number, "0.1/(1+t/1000)^0.7", "1/(t+10)" or "0.1/k^0.7 for 100*k steps".

    >>> read_stepsize("1/(t+10)").at([0, 10]).tolist()
    [0.1, 0.05]
    """
    if isinstance(value, Constant):
        value = float(value)
    elif isinstance(value, Stepsize):
        value = str(value)
    text = "".join(value[:200].lower().split()) if isinstance(value, str) else ""
    if not _VARIABLE.search(text):
        return Constant(positive("stepsize", value))
    text = text.replace("**", "^")
    found = _POLYNOMIAL.fullmatch(text) or _PIECEWISE.fullmatch(text)
    if found is None:
        raise unexpected(
            "stepsize",
            value,
            "a number above 0, or a sequence such as '0.1/(1+t/1000)^0.7' "
            "or '0.1/k^0.7 for 100*k steps'",
        )
    top = positive("stepsize", found["top"])
    power = positive("the stepsize's power", found["power"] or 1)
    if found.re is _PIECEWISE:
        return Piecewise(top, whole("the stepsize's interval", found["length"], 1), power)
    offset = positive("the stepsize's offset", (found["left"] or found["right"]).strip("+"))
    delay = positive("the stepsize's delay", found["delay"] or 1)
    with np.errstate(all="ignore"):
        initial = positive("the first stepsize", top / np.float64(offset) ** power)
    return Polynomial(initial, offset * delay, power)

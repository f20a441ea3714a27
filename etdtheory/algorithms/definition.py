"""What a file in `named/` states about its algorithm: a name, a label, options and weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from etdtheory.algebra.numbers import Numbers
from etdtheory.algorithms.gradient import Gradient
from etdtheory.errors import ProblemError
from etdtheory.formatting import valued
from etdtheory.problem import as_toml, read_exact, read_flag, read_number
from etdtheory.problem.messages import unexpected
from etdtheory.problem.rates import plain_rate

Weight = Callable[[Any, Any], Any]
"""Takes the target's and the behavior's chance of an action, π and μ, and gives a number ≥ 0.

A named algorithm's weight gets `Numbers` for all actions at once, or single numbers where there are
symbols. So it is written with *, / and the `minimum` and `maximum` below, which serve both.
"""


def minimum(a: Any, b: Any) -> Any:
    return a.minimum(b) if isinstance(a, Numbers) else min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return a.maximum(b) if isinstance(a, Numbers) else max(a, b)


class Rule(NamedTuple):
    """The weights u, c and w. None stands for the ratio ρ = π/μ."""

    follow_on: Weight | None = None
    eligibility: Weight | None = None
    update: Weight | None = None


@dataclass(frozen=True)
class Option:
    """A setting of an algorithm, as in `vtrace(ceiling=2)`. A number is never below 0."""

    name: str
    letter: str
    """What labels call it."""
    meaning: str
    default: float | None = None
    """None means that the algorithm does without it."""
    kind: Literal["number", "whole", "rate", "flag"] = "number"
    """A number may be an expression in a problem's parameters. A rate may also differ by state."""
    most: int | None = None
    stops: tuple[float, ...] = ()
    """The positions of a slider."""
    start: float = 1
    """Where a slider starts, or a symbol stands, if the option has no value."""

    def read(self, value: Any) -> Any:
        """The value in one spelling. Rates and expressions are checked once there is a problem."""
        if value is None or self.kind == "rate" or self.is_free(value):
            return value
        if self.kind == "flag":
            return read_flag(self.name, value)
        try:
            number = read_exact(self.name, value)
        except ProblemError:
            if self.kind == "number" and isinstance(value, str):
                return value.strip()
            raise
        above = self.most is not None and number > self.most
        if number < 0 or above or (self.kind == "whole" and number.q != 1):
            raise unexpected(self.name, number, self.expected)
        if number.q == 1 and number < 10**15:
            return int(number)
        near = read_number(self.name, number)
        is_short = read_exact(self.name, near) == number and len(repr(near)) < 16
        return near if is_short else str(number)

    def is_free(self, value: object) -> bool:
        """Whether the value is left to the problem's parameter of the option's own name."""
        return self.kind != "flag" and isinstance(value, str) and value == self.name

    @property
    def expected(self) -> str:
        number = "a whole number" if self.kind == "whole" else "a number"
        return f"{number} from 0 " + ("up" if self.most is None else f"to {self.most:,}")

    def typed(self, value: Any) -> str:
        """As it stands between an algorithm's brackets."""
        if isinstance(value := plain_rate(value), dict):
            return f"{self.name}={as_toml({k: x for k, x in value.items() if x is not None})}"
        text = str(value).removesuffix(".0").replace("'", "")
        return f"{self.name}={text.lower() if self.kind == 'flag' else text}"

    def worded(self, value: Any) -> str:
        """As it stands in a label."""
        if self.kind == "flag":
            return self.letter if value else f"no {self.letter}"
        value = plain_rate(value)
        return f"a free {self.letter}" if self.is_free(value) else valued(self.letter, value)


def steps(size: float, last: float) -> tuple[float, ...]:
    """Even stops for a slider, from 0."""
    return tuple(round(k * size, 6) for k in range(round(last / size) + 1))


# `Weights` itself acts on these three, so a definition only has to list those that it takes.
BETA = Option(
    "beta", "β", "the decay of the follow-on trace, in place of γ",
    kind="rate", most=1, stops=steps(0.01, 1), start=0.5,
)  # fmt: skip
WINDOW = Option(
    "window", "window", "how many steps the follow-on trace looks back",
    kind="whole", most=100_000, stops=(*range(21), 30, 50, 70, 100, 200, 500, 1000), start=4,
)  # fmt: skip
INTEREST = Option("interest", "interest", "whether to use the problem's interest", kind="flag")
COMMON = (BETA, WINDOW, INTEREST)
ETA = Option(
    "eta", "η", "the stepsize of the second vector h, over that of θ",
    default=1, stops=tuple(2.0**k for k in range(-6, 9)),
)  # fmt: skip


@dataclass(frozen=True)
class Definition:
    name: str
    label: str
    source: str
    rule: Callable[..., Rule] = Rule
    """Takes the options by name, apart from η and the `COMMON` ones."""
    options: tuple[Option, ...] = ()
    emphatic: bool = False
    """Without emphasis β is 0, and the interest is 1 unless the option `interest` is set."""
    within_ratios: bool = False
    """Whether u and c are never above ρ, so that the traces fade wherever those with ρ do."""
    full_traces: bool = False
    """Whether λ is 1 whatever the problem says, as the weight c takes its place."""
    gradient: Gradient | None = None
    """The steps of a gradient method, which take the place of w δ e. It has the option `ETA`."""

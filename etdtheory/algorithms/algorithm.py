"""An algorithm as a value, with its text, its labels and its plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from etdtheory.algorithms.definition import (
    BETA,
    COMMON,
    ETA,
    INTEREST,
    WINDOW,
    Definition,
    Option,
    Rule,
    Weight,
)
from etdtheory.algorithms.gradient import Gradient
from etdtheory.algorithms.named import DEFINITIONS
from etdtheory.algorithms.own import OwnRule, own_definition
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem.messages import nearest, shown
from etdtheory.problem.rates import plain_rate
from etdtheory.result import Record


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Algorithm(Record):
    """A relative of ETD(λ), which every function takes as its `algorithm`.

        F′ = β′ u F + i′,       e′ = γ′ λ′ c e + M′ φ′,       θ′ = θ + α w δ e

    Each weight is a function of `pi` and `mu`, the target's and the behavior's chance of the action
    taken. It gets them as fractions, with `mu` above 0, and gives a number from 0 up. A weight that
    is left out is the ratio `pi / mu`.

    Args:
        name: What reports call the algorithm.
        follow_on: The weight u, in the follow-on trace F.
        eligibility: The weight c, in the eligibility trace e.
        update: The weight w, in the update of θ.
        beta: The decay of F, as one number or one for each state. It is γ unless given, and 0 turns
            the emphasis off.
        window: If given, F keeps only its `window` + 1 newest terms.
        interest: Whether to use the problem's interest. If false, it is 1 in every state.

    Example:
        >>> import etdtheory as etd
        >>> mine = etd.Algorithm("capped at 1", follow_on=lambda pi, mu: min(pi / mu, 1))
        >>> mine.label, mine.is_plain_etd
        ('capped at 1', False)
    """

    definition: Definition
    options: Mapping[str, Any]
    """The values that differ from the definition's defaults."""

    def __init__(
        self,
        name: str,
        follow_on: Weight | None = None,
        eligibility: Weight | None = None,
        update: Weight | None = None,
        beta: Any = None,
        *,
        window: int | None = None,
        interest: bool = True,
    ) -> None:
        definition = own_definition(name, Rule(follow_on, eligibility, update))
        self._define(definition, {"beta": beta, "window": window, "interest": interest})

    @classmethod
    def of(cls, definition: Definition, **options: Any) -> "Algorithm":
        """The algorithm with this definition and these values of its options."""
        algorithm = cls.__new__(cls)
        algorithm._define(definition, options)
        return algorithm

    def _define(self, definition: Definition, given: Mapping[str, Any]) -> None:
        vars(self)["definition"] = definition
        options = {}
        for name, value in given.items():
            option = self.option(name)
            value = option.read(value)
            default = definition.emphatic if option == INTEREST else option.default
            if value is not None and (default is None or value != default):
                options[name] = value
        vars(self)["options"] = options

    def replace(self, **options: Any) -> "Algorithm":
        """Copy it with other values of some options, such as `window=4`. None is the default."""
        return self.of(self.definition, **{**self.options, **options})

    def option(self, name: str) -> Option:
        """The option of this name. Raises `ProblemError` if the algorithm has none."""
        known = {option.name: option for option in self.definition.options}
        if name == BETA.name and name not in known:
            raise ProblemError("beta belongs to ETD(λ,β). Leave it out, or use the algorithm etd.")
        if name not in known:
            owner = self.definition.name
            raise ProblemError(f"{owner} has no option {shown(name)}. {nearest(name, known)}")
        return known[name]

    def takes(self, name: str) -> bool:
        """Whether the algorithm has an option of this name."""
        return any(option.name == name for option in self.definition.options)

    def value(self, option: Option) -> Any:
        """The option's value as plain data, or its default."""
        return plain_rate(self.options.get(option.name, option.default))

    @property
    def beta(self) -> Any:
        """β as plain data, or None if it was not given."""
        return self.value(BETA)

    @property
    def window(self) -> int | None:
        return self.value(WINDOW)

    @property
    def uses_interest(self) -> bool:
        return self.options.get(INTEREST.name, self.definition.emphatic)

    @property
    def gradient(self) -> Gradient | None:
        """The steps of θ and h if it is a gradient method, and otherwise None."""
        return self.definition.gradient

    @property
    def own_options(self) -> list[Option]:
        """The options on which the weights depend."""
        return [option for option in self.definition.options if option not in (*COMMON, ETA)]

    @property
    def is_own(self) -> bool:
        """Whether a user defined it."""
        return isinstance(self.definition.rule, OwnRule)

    @property
    def uses_ratios(self) -> bool:
        """Whether it is ETD(λ), ETD(λ,β) or TD(λ): every weight is ρ, and F has no window."""
        if self.gradient:
            return False
        rule = self.definition.rule(**{each.name: self.value(each) for each in self.own_options})
        return rule == Rule() and self.window is None and not self.definition.full_traces

    @property
    def is_plain_etd(self) -> bool:
        """Whether it is ETD(λ) itself, which Theorems 2.1 and 5.1 and Proposition 5.1 need."""
        return self.definition.emphatic and BETA.name not in self.options and self.uses_ratios

    @property
    def weight_word(self) -> str:
        """What reports call m. TD(λ) keeps the paper's word, as it is ETD(λ,β) with β = 0."""
        return "emphasis" if self.definition.emphatic or self.uses_ratios else "weight"

    @property
    def weighted_word(self) -> str:
        """What reports call the states in which m is above 0."""
        return {"emphasis": "emphasized", "weight": "weighted"}[self.weight_word]

    def unsupported(self, what: str) -> NoAnswer:
        """The error for something, such as "the covariance", that has no formula here."""
        return NoAnswer(f"There is no formula yet for {what} under {self.full_label}.")

    def refuse_gradient(self, what: str) -> None:
        """Raise `NoAnswer` if it is a gradient method, for which there is no `what`."""
        if self.gradient:
            raise NoAnswer(
                f"{self.full_label} is a gradient method, which moves a second vector beside θ. "
                f"etdtheory has no {what} for it. `check` gives its solution and its stability."
            )

    @property
    def name(self) -> str:
        """The text that names it, apart from β, which travels beside it as `beta`."""
        return self._text(with_beta=False)

    def __str__(self) -> str:
        return self._text(with_beta=True)

    def _text(self, with_beta: bool) -> str:
        typed = [
            option.typed(self.options[option.name])
            for option in self.definition.options
            if option.name in self.options and (with_beta or option != BETA)
        ]
        return self.definition.name + (f"({', '.join(typed)})" if typed else "")

    @property
    def label(self) -> str:
        """What sentences call it. It says that there is a β, and `full_label` says which."""
        return self._label(with_beta=False)

    @property
    def full_label(self) -> str:
        return self._label(with_beta=True)

    def _label(self, with_beta: bool) -> str:
        label = self.definition.label
        if BETA.name in self.options and not self.is_own:
            label = label.replace("(λ)", "(λ,β)")
        with_beta = with_beta and not BETA.is_free(self.beta)
        worded = [
            option.worded(self.value(option))
            for option in self.definition.options
            if self.value(option) is not None and (with_beta or option != BETA)
        ]
        return f"{label} with {' and '.join(worded)}" if worded else label

    def to_dict(self) -> dict[str, Any]:
        """The keys with which a result's JSON says what was analysed."""
        return {"algorithm": self.name, "beta": self.beta}

    def to_data(self) -> str | dict[str, Any]:
        """Plain data that `read_algorithm` takes back, together with `beta`.

        For a named algorithm it is the `name`. A user's own must first become a table of its
        weights, as `Weights.portable` is.
        """
        if not isinstance(rule := self.definition.rule, OwnRule):
            return self.name
        options = {name: value for name, value in self.options.items() if name != BETA.name}
        return {"name": self.definition.name, **options, "weights": rule.to_data()}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Algorithm):
            return NotImplemented
        return (self.definition, self.to_dict()) == (other.definition, other.to_dict())

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Algorithm {str(self)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        definition = self.definition if self.is_own else self.definition.name
        return _restored, (definition, self.options)


def _restored(definition: Definition | str, options: Mapping[str, Any]) -> Algorithm:
    named = DEFINITIONS[definition] if isinstance(definition, str) else definition
    return Algorithm.of(named, **options)


AlgorithmLike = Algorithm | str | Mapping[str, Any]
"""An algorithm, its text, or the plain data of `Algorithm.to_data`."""

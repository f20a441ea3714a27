"""The options that ask for a variant of the usual answer: a truncated one, or closed forms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from etdtheory.cli.loading import Changes, assignments
from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import OptionGroup, Seed, option
from etdtheory.cli.output import progress_bar
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.gradient.analysis import GradientAnalysis

if TYPE_CHECKING:
    from etdtheory.comparison.truncation.rest_point import RestPoint
    from etdtheory.theory.parametric.closed_forms import ClosedForms

Truncate = Annotated[
    str | None,
    option(
        "--truncate", "trace|increment", "Bound the trace (3.3), or the step of θ (3.4), by --K."
    ),
]
Psi = Annotated[
    str | None,
    option(
        "--psi", "scale|clip", "Scale to length √n·K, for n features (the default), or clip to ±K."
    ),
]


@dataclass(frozen=True)
class VariantOptions(OptionGroup):
    """The fields are named as the keywords of `verify` and `theorem`."""

    truncate: Truncate = None
    K: Annotated[str | None, option("--K", "K", "The truncation's bound.")] = None
    psi: Psi = None
    perturbation: Annotated[
        float, option("--perturbation", "SD", "Add Gaussian noise to each update (3.7).")
    ] = 0
    seed: Seed = 0

    @property
    def truncates(self) -> bool:
        return (self.truncate, self.K, self.psi) != (None, None, None)

    def rest_point(
        self,
        analysis: Analysis | GradientAnalysis,
        radius: str | None = None,
        budget: str | None = None,
    ) -> "RestPoint | None":
        """Estimate where the truncated variant comes to rest, or give None without a truncation.

        A perturbation has mean 0, and leaves the mean ODE as it is. With none of the options
        given, the simulator is not even imported.
        """
        if not (self.truncates or self.perturbation):
            return None
        analysis.algorithm.refuse_gradient("truncated or perturbed variant")
        assert isinstance(analysis, Analysis)
        from etdtheory.comparison.truncation.rest_point import rest_point
        from etdtheory.simulator import Variant

        variant = Variant.read(self.truncate, self.K, self.psi, self.perturbation)
        if variant.truncate is None:
            return None
        with progress_bar("Sampling traces") as progress:
            return rest_point(analysis, variant, radius, budget, self.seed, progress)


@dataclass(frozen=True)
class SymbolicOptions(OptionGroup):
    """The options with which `check` and `matrices` give closed forms in place of numbers."""

    method: MethodOptions
    variant: VariantOptions
    changes: Changes = None
    symbolic: Annotated[
        bool,
        typer.Option("--symbolic", help="Keep as symbols the parameters that --set leaves alone."),
    ] = False
    symbols: Annotated[
        list[str] | None,
        option(
            "--symbol",
            "NAME",
            "Keep just this as a symbol: a parameter, gamma, lambda, or a number of the "
            "algorithm, such as beta. May be repeated.",
        ),
    ] = None

    @property
    def asked(self) -> bool:
        return bool(self.symbolic or self.symbols or self.method.arithmetic == "symbolic")

    def closed_forms(self, problem: Problem) -> "ClosedForms":
        method = self.method
        method.algorithm.refuse_gradient("closed forms")
        if method.arithmetic not in ("auto", "exact", "symbolic"):
            expected = "auto or exact, as closed forms are exact"
            raise unexpected("--arithmetic", method.arithmetic, expected)
        if self.variant.truncates:
            raise ProblemError("A truncated variant has no closed form. Leave out --symbolic.")
        from etdtheory.theory.parametric.closed_forms import closed_forms

        fixed = assignments("--set", self.changes).keys() & problem.parameters.keys()
        return closed_forms(
            problem, method.algorithm, method.beta, symbols=self.symbols or None, fixed=fixed
        )

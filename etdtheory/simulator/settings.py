"""The settings that, with a problem, decide a set of runs.

The public functions read their keywords once, with `choose_settings`. Other code makes and passes
the typed values themselves, and derives one from another with `dataclasses.replace`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from math import inf, sqrt
from typing import Any, Literal

import numpy as np

from etdtheory.algorithms import Algorithm, read_algorithm, weights_of
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import finite_array, positive, read_seed, real, whole
from etdtheory.problem.messages import nearest, unexpected
from etdtheory.problem.rates import plain_lambda, require_problem
from etdtheory.result import Record
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.simd import within
from etdtheory.simulator.stepsize import Constant, Stepsize, read_stepsize

MOST_RUNS = 10**7

Truncated = Literal["trace", "increment"]
Psi = Literal["scale", "clip"]


@dataclass(frozen=True)
class Variant(Record):
    """The paper's changes to the update: truncation, (3.3) or (3.4), and perturbation (3.7).

    The default is no change. `truncate`, `K` and `psi` are all set, or all None.
    """

    truncate: Truncated | None = None
    K: float | None = None
    psi: Psi | None = None
    perturbation: float = 0.0

    @staticmethod
    def read(
        truncate: object = None, K: object = None, psi: object = None, perturbation: object = None
    ) -> "Variant":
        """Check these settings as a user gave them."""
        if not isinstance(psi, str | None) or psi not in (None, "scale", "clip"):
            raise unexpected("psi", psi, "'scale' or 'clip'")
        noise = 0.0 if perturbation is None else positive("perturbation", perturbation, True)
        if truncate is None:
            if K is not None or psi == "clip":
                raise ProblemError(
                    f"{'psi' if K is None else 'K'} belongs to a truncated variant. Set truncate "
                    "to 'trace' or 'increment', or leave it out."
                )
            return Variant(perturbation=noise)
        if not isinstance(truncate, str) or truncate not in ("trace", "increment"):
            raise unexpected("truncate", truncate, "'trace' or 'increment'")
        if K is None:
            raise ProblemError(f"K is missing: truncating the {truncate} needs a bound K above 0.")
        part: Truncated = "trace" if truncate == "trace" else "increment"
        return Variant(
            part, positive("K", K, most=1e300), "clip" if psi == "clip" else "scale", noise
        )

    def bound(self, n: int) -> float:
        """Return the most that ψ_K leaves of n entries: the length √n·K, or K in each entry."""
        return (sqrt(n) if self.psi == "scale" else 1) * (self.K or inf)

    def psi_K(self, vectors: Floats) -> Floats:
        """Return ψ_K of each vector on the last axis, or the vectors if nothing is truncated."""
        if self.K is None:
            return vectors
        bound = self.bound(vectors.shape[-1])
        return np.clip(vectors, -bound, bound) if self.psi == "clip" else within(vectors, bound)


@dataclass(frozen=True, eq=False, kw_only=True)
class TraceSettings(Record):
    """What decides the trajectories and the traces, which do not depend on θ.

    `simulate` describes each. None means the problem's own value, or the usual start.
    """

    json_keys = "algorithm=algorithm.name beta lambda_ steps runs seed burn_in start e0 F0"

    algorithm: Algorithm = field(default_factory=read_algorithm)
    lambda_: Any = None
    steps: int = 100_000
    runs: int = 32
    seed: int = 0
    burn_in: int = 0
    start: str | None = None
    e0: Floats | None = None
    F0: Floats | None = None

    @property
    def label(self) -> str:
        """The algorithm's name in reports."""
        return self.algorithm.label

    @property
    def beta(self) -> Any:
        """The algorithm's β as plain data, or None."""
        return self.algorithm.beta

    def summary(self) -> dict[str, Any]:
        """Return the settings as reports give them, with the algorithm by its name alone."""
        return super().to_dict()

    def to_dict(self) -> dict[str, Any]:
        """Return plain data that `simulate` takes back. A user's algorithm is a table in it."""
        return self.summary() | {"algorithm": self.algorithm.to_data()}

    def learning(
        self,
        stepsize: Stepsize,
        radius: float | None = None,
        variant: Variant | None = None,
        theta0: Floats | None = None,
    ) -> "Settings":
        """Return the settings of a learner that has these trajectories and traces."""
        own = {each.name: getattr(self, each.name) for each in fields(TraceSettings)}
        variant = variant or Variant()
        return Settings(**own, stepsize=stepsize, radius=radius, variant=variant, theta0=theta0)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TraceSettings):
            return NotImplemented
        return self.algorithm == other.algorithm and self.summary() == other.summary()

    def __hash__(self) -> int:
        return hash((self.steps, self.runs, self.seed))


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings(TraceSettings):
    """All the settings of some runs. `simulate` describes each."""

    json_keys = """algorithm=algorithm.name beta lambda_ stepsize=_written_stepsize radius
        *variant steps runs seed burn_in start theta0 e0 F0"""

    stepsize: Stepsize
    """A constant one is also a float."""
    radius: float | None = None
    variant: Variant = field(default_factory=Variant)
    theta0: Floats | None = None

    def __post_init__(self) -> None:
        if self.radius is not None:
            self.algorithm.refuse_gradient("ball, and so no radius,")
        if self.variant != Variant():
            self.algorithm.refuse_gradient("truncated or perturbed variant")

    truncate = property(lambda self: self.variant.truncate)
    K = property(lambda self: self.variant.K)
    psi = property(lambda self: self.variant.psi)
    perturbation = property(lambda self: self.variant.perturbation)

    @property
    def _written_stepsize(self) -> float | str:
        return float(self.stepsize) if isinstance(self.stepsize, Constant) else str(self.stepsize)


TRACE_KEYS = "beta", *(each.name for each in fields(TraceSettings))
VARIANT_KEYS = tuple(each.name for each in fields(Variant))
LEARNING_KEYS = "stepsize", "radius", "theta0", *VARIANT_KEYS


def choose_settings(problem: Problem, **given: object) -> Settings:
    """Read the keywords of `simulate`, and refuse impossible ones by name."""
    return choose_learning(problem, choose_traces(problem, given, LEARNING_KEYS), given)


def choose_learning(problem: Problem, traces: TraceSettings, given: Mapping[str, Any]) -> Settings:
    """Read the keywords that bear on θ alone."""
    return traces.learning(
        read_stepsize(given.get("stepsize")),
        read_radius(given.get("radius")),
        Variant.read(*map(given.get, VARIANT_KEYS)),
        _vectors("theta0", given.get("theta0"), traces.runs, problem.n_features),
    )


def choose_traces(
    problem: Problem, given: Mapping[str, Any], others: Sequence[str] = ()
) -> TraceSettings:
    """Read the keywords that bear on the traces. The caller reads the `others`."""
    require_problem(problem)
    for name in given:
        if name not in (known := (*TRACE_KEYS, *others)):
            raise ProblemError(f"There is no setting {name!r} here. {nearest(name, known)}")
    given = vars(TraceSettings()) | dict(given)
    steps, runs = whole("steps", given["steps"], 0), whole("runs", given["runs"], 1, MOST_RUNS)
    start, F0 = given["start"], _vectors("F0", given["F0"], runs)
    if F0 is not None and F0.min() < 0:
        raise unexpected("F0", F0.min(), "a follow-on trace that is 0 or more")
    return TraceSettings(
        # As a table, a user's algorithm can be saved, and sent to workers that lack its code.
        algorithm=weights_of(problem, given["algorithm"], given.get("beta")).portable,
        lambda_=plain_lambda(problem, given["lambda_"]),
        steps=steps,
        runs=runs,
        seed=read_seed(given["seed"]),
        burn_in=whole("burn_in", given["burn_in"], 0, max(steps - 1, 0)),
        start=None if start is None else problem.states[state_index(problem, "start", start)],
        e0=_vectors("e0", given["e0"], runs, problem.n_features),
        F0=F0,
    )


def _vectors(name: str, value: object, runs: int, *shape: int) -> Floats | None:
    """Read one array of this shape for all the runs, or one for each."""
    return None if value is None else finite_array(name, value, shape, (runs, *shape))


def read_radius(radius: object) -> float | None:
    """An infinite radius means no ball, as None does."""
    in_words = isinstance(radius, str) and radius.strip().lower() in ("inf", "infinity")
    if radius is None or in_words or real("radius", radius) == inf:
        return None
    return positive("radius", radius)


def state_index(problem: Problem, where: str, state: object) -> int:
    """Text is a state's name, and a whole number is its position in `problem.states`."""
    if isinstance(state, str):
        try:
            return problem.index(state)
        except ProblemError as error:
            raise ProblemError(f"{where}: {str(error).removeprefix('index: ')}") from None
    return whole(where, state, 0, problem.n_states - 1)


def with_lambdas(problem: Problem, settings: Sequence[TraceSettings]) -> list[Problem]:
    """Return the problem with each setting's λ."""
    made = {repr(None): problem}
    for each in settings:
        if repr(each.lambda_) not in made:
            made[repr(each.lambda_)] = problem.replace(lambda_=each.lambda_)
    return [made[repr(each.lambda_)] for each in settings]

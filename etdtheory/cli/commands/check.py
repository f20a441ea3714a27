from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import etdtheory as etd
from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import option, output_file
from etdtheory.cli.output import Output
from etdtheory.cli.variants import SymbolicOptions, VariantOptions
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.any_algorithm import analyze
from etdtheory.theory.certificate import require_covered

if TYPE_CHECKING:
    from etdtheory.theory.thresholds.guarantees import Guarantees

Radius = Annotated[str | None, option("--radius", "R", "Say which guarantees this radius has.")]
Latex = Annotated[bool, typer.Option("--latex", help="Print a proposition, as a LaTeX document.")]
CertificateFile = Annotated[
    Path | None,
    option(
        "--certificate",
        "FILE.json",
        "Write the claims with their proofs, for the program that `etdtheory checker` prints.",
        callback=output_file("--certificate", ".json"),
    ),
]


def command(
    problem: Problem,
    method: MethodOptions,
    symbolic: SymbolicOptions,
    variant: VariantOptions,
    output: Output,
    radius: Radius = None,
    as_latex: Latex = False,
    certificate: CertificateFile = None,
) -> int:
    """Decide the assumptions, and find θ* and the radius to use.

    With --truncate, also estimate where the truncated variant comes to rest. The exit status is 1
    unless every assumption is shown to hold, and any --radius is shown to make θ* the limit.
    """
    if as_latex and (output.as_json or variant.truncates):
        raise ProblemError("--latex goes with neither --json nor --truncate. Leave one out.")
    if symbolic.asked and (as_latex or radius is not None):
        raise ProblemError(
            "--radius and --latex need numbers, not symbols. "
            "For formulas in LaTeX, use `etdtheory matrices --symbolic --latex`."
        )
    if as_latex or radius is not None:
        method.algorithm.refuse_gradient("radius or proposition")
    if certificate is not None:
        require_covered(method.algorithm)
        if symbolic.asked or variant.truncates or method.arithmetic == "float":
            raise ProblemError(
                "--certificate is for exact numbers without truncation, so it goes with none of "
                "--symbolic, --symbol, --truncate and --arithmetic float."
            )
    if symbolic.asked:
        if output.plot:
            raise ProblemError("--plot: closed forms have no figure. Use `etdtheory scan --plot`.")
        output.show(forms := symbolic.closed_forms(problem))
        return 0 if forms.assumptions.hold else 1
    analysis = analyze(problem, **vars(method))
    writers = []
    if certificate is not None:
        proof = analysis.certificate()
        writers.append(partial(proof.save, certificate))
        analysis = cast(Analysis, proof.analysis)  # It is exact, even if `auto` chose floats.
    try:
        ball = None if radius is None else etd.guarantees(analysis, radius)
        rest = variant.rest_point(analysis, radius)
    except NoAnswer:
        output.show(analysis, *writers, latex=_proposition(analysis) if as_latex else None)
        raise
    latex = _proposition(analysis, ball) if as_latex else None
    output.show(analysis if ball is None else ball, *writers, rest_point=rest, latex=latex)
    return 0 if analysis.assumptions.hold and (ball is None or ball.enough) else 1


def _proposition(analysis: object, ball: "Guarantees | None" = None) -> str:
    from etdtheory.display.proposition import proposition

    assert isinstance(analysis, Analysis)  # A gradient method has been refused.
    return proposition(analysis, ball)

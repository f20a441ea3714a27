import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

from etdtheory.algorithms import split_algorithms
from etdtheory.cli.batches import Workers, listed
from etdtheory.cli.method import Beta, UnusedArithmetic
from etdtheory.cli.options import Radius, Seed, option, output_file
from etdtheory.cli.output import Output, progress_bar
from etdtheory.cli.own_code import typed_entry
from etdtheory.problem import Problem, read_table

Text = str | None


def command(
    problem: Problem,
    output: Output,
    workers: Workers,
    algorithm: Annotated[
        Text,
        option(
            "--algorithm",
            "NAME,…",
            "Of those listed below, your own learner as FILE.py:NAME, or all. An option with "
            'alternatives, as in "tdc(eta=1|4)", is tuned too. [default: td,etd,vtrace, and tdrc '
            "if there is no --radius]",
        ),
    ] = None,
    stepsize: Annotated[
        Text, option("--stepsize", "A,…", "By default, powers of two that suit the features.")
    ] = None,
    lambda_: Annotated[
        Text, option("--lambda", "L,…", "By default 0, 0.5, 0.9 and the problem's own.")
    ] = None,
    steps: Annotated[int, option("--steps", "N", "The length of each run.")] = 20_000,
    runs: Annotated[int | None, option("--runs", "N", "Of each setting. [default: 50]")] = None,
    seed: Seed = 0,
    run_features: Annotated[
        Path | None,
        option("--run-features", "FILE", "A .npy or .json array of runs × states × features."),
    ] = None,
    beta: Beta = None,
    radius: Radius = None,
    every: Annotated[
        int | None, option("--every", "N", "Measure the error once in so many steps.")
    ] = None,
    save: Annotated[
        Path | None,
        option(
            "--save",
            "FILE.csv",
            "Write a tidy table, with a row for each setting.",
            callback=output_file("--save", ".csv"),
        ),
    ] = None,
    arithmetic: UnusedArithmetic = "auto",
) -> None:
    """Find the algorithm, λ and stepsize with the least error over a budget of steps."""
    from etdtheory.comparison.compare import compare

    entries = None if algorithm is None else list(map(typed_entry, split_algorithms(algorithm)))
    features = None if run_features is None else read_table(run_features)
    with (
        workers.executor() as executor,
        progress_bar("Comparing") as progress,
        redirect_stdout(sys.stderr),  # What a learner prints would spoil --json.
    ):
        study = compare(
            problem,
            entries,
            stepsize=None if stepsize is None else listed(stepsize),
            lambda_=None if lambda_ is None else listed(lambda_),
            steps=steps,
            runs=runs,
            seed=seed,
            features=features,
            beta=beta,
            radius=radius,
            every=every,
            threads=workers.threads,
            executor=executor,
            progress=progress,
        )
    output.show(study, *([partial(study.save, save)] if save else []))

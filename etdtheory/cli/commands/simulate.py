from functools import partial
from typing import Annotated, Any

from etdtheory.algorithms import split_algorithms
from etdtheory.cli.batches import Workers, listed
from etdtheory.cli.method import Beta, UnusedArithmetic
from etdtheory.cli.options import Save, Seed, option
from etdtheory.cli.output import Output, progress_bar
from etdtheory.cli.own_code import typed_algorithm
from etdtheory.problem import Problem, plan_output, read_list
from etdtheory.problem.messages import unexpected

Text = str | None


def command(
    problem: Problem,
    output: Output,
    workers: Workers,
    stepsize: Annotated[
        str, option("--stepsize", "A,…", "0.01, 0.1/(1+t/1000)^0.7, or 0.1/k^0.7 for 100*k steps.")
    ],
    radius: Annotated[
        Text, option("--radius", "R,…", "Of the ball that θ is kept in. none is no ball.")
    ] = None,
    algorithm: Annotated[str, option("--algorithm", "NAME,…", "Of those listed below.")] = "etd",
    beta: Beta = None,
    lambda_: Annotated[Text, option("--lambda", "L,…", "λ, in place of the problem's.")] = None,
    steps: Annotated[str, option("--steps", "N", "The length of each run.")] = "100000",
    runs: Annotated[str, option("--runs", "N", "Independent runs of each setting.")] = "32",
    burn_in: Annotated[str, option("--burn-in", "N", "Iterates left out of the average.")] = "0",
    record: Annotated[
        Text, option("--record", "N|T,T,…", "For --plot and --save: how many steps, or which.")
    ] = None,
    seed: Seed = 0,
    truncate: Annotated[
        Text,
        option("--truncate", "trace|increment,…", "Bound the trace, or the step of θ, by --K."),
    ] = None,
    K: Annotated[Text, option("--K", "K,…", "The bound of the truncation.")] = None,
    psi: Annotated[
        Text,
        option("--psi", "scale|clip,…", "Scale the length down (the default), or clip each entry."),
    ] = None,
    perturbation: Annotated[
        Text, option("--perturbation", "SD,…", "Add Gaussian noise to each update.")
    ] = None,
    start: Annotated[Text, option("--start", "STATE", "The first state.")] = None,
    theta0: Annotated[Text, option("--theta0", "[…]", "The first iterate.")] = None,
    e0: Annotated[Text, option("--e0", "[…]", "The first eligibility trace.")] = None,
    F0: Annotated[Text, option("--F0", "F", "The first follow-on trace.")] = None,
    save: Save = None,
    arithmetic: UnusedArithmetic = "auto",
) -> None:
    """Sample runs. Lists, such as --stepsize 0.01,0.001, make a sweep on shared trajectories."""
    from etdtheory.simulator.simulation import Job, sweep_settings
    from etdtheory.simulator.storage import size_on_disk

    axes = {"stepsize": stepsize, "radius": radius, "lambda_": lambda_}
    axes |= {"truncate": truncate, "K": K, "psi": psi, "perturbation": perturbation}
    settings: dict[str, Any] = {name: listed(x) for name, x in axes.items() if x is not None}
    settings["algorithm"] = list(map(typed_algorithm, split_algorithms(algorithm)))
    for name, text in ("theta0", theta0), ("e0", e0):
        settings[name] = None if text is None else read_list(f"--{name}", text)
    settings |= {"steps": steps, "runs": runs, "burn_in": burn_in, "seed": seed, "beta": beta}
    settings |= {"start": start, "F0": F0}
    files, recorded = save or [], _recorded(record, wanted=bool(save or output.plot))
    job = Job.of(problem, sweep_settings(problem, settings), recorded, workers.threads)
    for file in files:
        plan_output(file, "--save", size_on_disk(job.problems, job.settings, job.steps, file))
    if output.plot and len(job.steps) < 2:
        raise unexpected("--plot", len(job.steps), "at least two recorded steps to draw")
    with workers.executor() as executor, progress_bar("Simulating") as progress:
        results = job.run(executor, progress)
    output.show(results, *(partial(results.save, file) for file in files))


def _recorded(record: str | None, wanted: bool) -> Any:
    if record is None:
        return None if wanted else 0
    return listed(record) if "," in record or "[" in record else record

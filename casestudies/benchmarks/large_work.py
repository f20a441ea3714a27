"""Work that can be had at any size, on random problems. Files go in the current folder."""

from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import etdtheory as etd
from casestudies.benchmarks.small_work import RUN, Work


class Case(NamedTuple):
    size: int
    unit: str
    prepare: Callable[[int], Work]
    """From a size to the work that is timed."""
    rehearsal: int = 20
    """A size that costs next to nothing."""


def _problem(states: int, features: int = 6) -> Any:
    """The behavior is near the target, so that the traces have finite variance."""
    keys = {"gamma": 0.8, "lambda_": 0.3, "target": [0.4, 0.35, 0.25]}
    return etd.garnet(states, 3, 3, features, seed=11, **keys)


def _file(states: int, suffix: str) -> str:
    if not Path(name := f"{states}.{suffix}").exists():
        _problem(states).save(name)
    return name


def _saving(suffix: str) -> Callable[[int], Work]:
    return lambda states: partial(_problem(states).save, f"{states}.{suffix}")


def _loading(suffix: str) -> Callable[[int], Work]:
    return lambda states: partial(etd.load, _file(states, suffix))


def _command(line: str) -> Callable[[int], Work]:
    from etdtheory.cli import main

    def run(path: str) -> None:
        with open("printed", "w") as file, redirect_stdout(file), suppress(SystemExit):
            main(line.format(path).split())
        assert Path("printed").stat().st_size

    return lambda states: partial(run, _file(states, "npz"))


def _lake(states: int) -> Work:
    import gymnasium
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(isqrt(states), 0.9, seed=0))
    return partial(etd.Problem.from_gymnasium, lake, gamma=0.9)


def _log(steps: int) -> Work:
    data = etd.sample(_problem(max(steps // 200, 3)), steps)
    log = data.states[:-1], data.actions, data.rewards, data.states[1:]
    keys = {"target": "uniform", "features": "tabular", "gamma": 0.9}
    return partial(etd.Problem.from_transitions, *log, **keys)


def _replay(steps: int) -> Work:
    data = etd.sample(problem := _problem(1000), steps)
    return partial(etd.replay, problem, data.states, data.actions, data.rewards, **RUN)


def _saved_runs(name: str, runs: int) -> Work:
    return partial(etd.simulate(_problem(30), steps=100, runs=runs, **RUN).save, name)


def _loaded_runs(runs: int) -> Work:
    _saved_runs("runs.npz", runs)()
    return partial(etd.load_runs, "runs.npz")


def _figure(runs: int) -> Work:
    from etdtheory.display.figures import style

    result = etd.simulate(_problem(300), steps=1000, runs=runs, **RUN)
    return lambda: style.save(result.plot().figure, "runs.png")


def _report(states: int) -> Work:
    from etdtheory.display.report import write_report

    return partial(write_report, etd.verify(_problem(states), budget=1e6), "report.html")


def _simulation(sized: str, **fixed: Any) -> Callable[[int], Work]:
    return lambda size: partial(etd.simulate, _problem(1000), **RUN, **fixed, **{sized: size})


def _by_states(work: Callable[[Any], Any], size: int = 10_000, features: int = 6) -> Case:
    """The time includes making the result's report."""
    return Case(size, "states", lambda N: partial(_reported, work, _problem(N, features)), 3)


def _by_features(work: Callable[[Any], Any], size: int = 20) -> Case:
    return Case(size, "features", lambda n: partial(_reported, work, _problem(3 * n, n)), 1)


def _reported(work: Callable[[Any], Any], problem: Any) -> str:
    return str(work(problem))


def _budgeted(name: str, *arguments: str, **settings: Any) -> Callable[[Any], Any]:
    """With the default budget, except in a rehearsal."""

    def work(problem: Any) -> Any:
        budget = {"budget": 1e5} if problem.n_states == 3 else {}
        return getattr(etd, name)(*arguments, problem, **settings | budget)

    return work


_short = partial(_simulation, "runs", steps=100, record=2)

CASES = {
    "Save TOML": Case(2000, "states", _saving("toml")),
    "Load TOML": Case(2000, "states", _loading("toml")),
    "Save JSON": Case(10_000, "states", _saving("json")),
    "Load JSON": Case(10_000, "states", _loading("json")),
    "Save NPZ": Case(10_000, "states", _saving("npz")),
    "Load NPZ": Case(10_000, "states", _loading("npz")),
    "Import FrozenLake": Case(2500, "states", _lake),
    "Count a log": Case(200_000, "steps", _log, 1000),
    "`check`": Case(10_000, "states", _command("check {}")),
    "`check --json`": Case(10_000, "states", _command("check {} --json")),
    "`check --plot`": Case(10_000, "states", _command("check {} --plot check.png")),
    "`matrices --json` in floats, N² entries": Case(
        200, "states", _command("matrices {} --json --arithmetic float")
    ),
    "`limit`": Case(10_000, "states", _command("limit {} --radius 0.01")),
    "`noise`": Case(10_000, "states", _command("noise {}")),
    "Limit set, by features": _by_features(lambda p: etd.analyze(p).limit_set(0.1), 50),
    "Noise, by features": _by_features(lambda p: etd.noise(p), 50),
    "Closed forms in γ": _by_states(lambda p: etd.closed_forms(p, symbols=["gamma"]), 4, 2),
    "Scan over λ": _by_states(lambda p: etd.scan(p, "lambda"), 4, 2),
    "One run": Case(10**7, "steps", _simulation("steps", runs=1)),
    "Runs of 100 steps": Case(10_000, "runs", _short()),
    "The same, perturbed": Case(10_000, "runs", _short(perturbation=1)),
    "Sample": Case(10**6, "steps", lambda steps: partial(etd.sample, _problem(1000), steps)),
    "Replay": Case(100_000, "steps", _replay),
    "Least squares, n² a step": _by_features(lambda p: etd.least_squares(p, steps=10_000)),
    "Save runs as NPZ": Case(1000, "runs", partial(_saved_runs, "runs.npz")),
    "Load runs": Case(1000, "runs", _loaded_runs),
    "Save runs as CSV": Case(100, "runs", partial(_saved_runs, "runs.csv")),
    "Figure of runs": Case(100, "runs", _figure),
    "Report": Case(10_000, "states", _report),
    "Verify": _by_states(_budgeted("verify")),
    "Verify, by features": _by_features(_budgeted("verify")),
    "Truncation": _by_states(_budgeted("truncation")),
    "Truncation, by features": _by_features(_budgeted("truncation"), 10),
    "Theorem 2.3": _by_states(_budgeted("theorem", "2.3")),
    "Theorem 2.3, by features": _by_features(_budgeted("theorem", "2.3")),
    "Theorem 3.4": _by_states(_budgeted("theorem", "3.4")),
    "Theorem 3.7, by features": _by_features(_budgeted("theorem", "3.7")),
}

"""Work that can be had at any size, on random problems. Files go in the current folder."""

from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.small_work import RUN, Work
from etdtheory.checker import prove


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


def _heavy(states: int, features: int = 6) -> Any:
    """The behavior is so far from the target that the traces have infinite variance."""
    return _problem(states, features).replace(gamma=0.9, target=[0.7, 0.2, 0.1])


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


def _radius_table(rows: int) -> Work:
    gammas = [f"{k}/{rows}" for k in range(rows)]
    return partial(_reported, partial(etd.radius_table, over={"gamma": gammas}), _problem(30))


def _safe_radius(steps: int, features: int) -> Work:
    log = np.random.default_rng(0).normal(size=(steps, features))
    return lambda: str(etd.safe_radius(log, gamma=0.9, reward_bound=1))


def _certificate(problem: Any) -> Any:
    return etd.analyze(problem, arithmetic="exact").certificate().to_dict()


def _counterexample(tries: int) -> Work:
    """The claim is true, so every try is used."""
    return partial(etd.counterexample, lambda p: etd.analyze(p).stable, tries=tries)


def _export(pictures: int) -> Work:
    values = ",".join(f"{k}/{pictures}" for k in range(pictures))
    return _command(f"explore {{}} --export page.html --over lambda={values}")(30)


def _simulation(sized: str, **fixed: Any) -> Callable[[int], Work]:
    return lambda size: partial(etd.simulate, _problem(1000), **RUN | fixed | {sized: size})


def _by_states(
    work: Callable[[Any], Any], size: int = 10_000, features: int = 6, make: Any = _problem
) -> Case:
    """The time includes making the result's report."""
    return Case(size, "states", lambda N: partial(_reported, work, make(N, features)), 3)


def _by_features(work: Callable[[Any], Any], size: int = 20, make: Any = _problem) -> Case:
    return Case(size, "features", lambda n: partial(_reported, work, make(3 * n, n)), 1)


def _reported(work: Callable[[Any], Any], problem: Any) -> str:
    return str(work(problem))


def _budgeted(name: str, *arguments: str, **settings: Any) -> Callable[[Any], Any]:
    """With the default budget, except in a rehearsal."""

    def work(problem: Any) -> Any:
        budget = {"budget": 1e5} if problem.n_states == 3 else {}
        return getattr(etd, name)(*arguments, problem, **settings | budget)

    return work


def _analysis(algorithm: str) -> Callable[[Any], Any]:
    return lambda problem: etd.analyze(problem, algorithm)


def _trade(problem: Any) -> Any:
    """A rehearsal takes `two-state`, since trial runs on a small random problem can be long."""
    return etd.noise(etd.load("two-state") if problem.n_states == 3 else problem)


def _comparison(problem: Any) -> Any:
    return etd.compare(problem, steps=1000, runs=10)


def _reweighted(problem: Any, steps: int = 10_000) -> Any:
    return etd.least_squares(problem, reweighted=True, steps=steps, runs=4)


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
    "`noise` under heavy tails": _by_states(_trade, 1000, make=_heavy),
    "`noise` under heavy tails, by features": _by_features(_trade, 5, _heavy),
    "Analysis, by features": _by_features(_analysis("etd"), 100),
    "Analysis of V-trace": _by_states(_analysis("vtrace")),
    "Analysis of V-trace, by features": _by_features(_analysis("vtrace"), 50),
    "Analysis of ETD with a window": _by_states(_analysis("etd(window=8)")),
    "Analysis of TDC": _by_states(_analysis("tdc")),
    "Analysis of TDC, by features": _by_features(_analysis("tdc"), 50),
    "Analysis of HTD, by features": _by_features(_analysis("htd"), 50),
    "Radius table": Case(20, "rows", _radius_table, 2),
    "Radius table, by states": _by_states(lambda p: etd.radius_table(p, {"lambda": [0, 0.5, 1]})),
    "Safe radius from a log": Case(500_000, "steps", partial(_safe_radius, features=8), 10_000),
    "Safe radius, by features": Case(30, "features", partial(_safe_radius, 100_000), 2),
    "Certificate": _by_states(_certificate, 20),
    "Certificate, by features": _by_features(_certificate, 4),
    "Checker": Case(20, "states", lambda N: partial(prove, _certificate(_problem(N))), 3),
    "Counterexample search": Case(10, "tries", _counterexample, 5),
    "Limit set, by features": _by_features(lambda p: etd.analyze(p).limit_set(0.1), 50),
    "Noise, by features": _by_features(lambda p: etd.noise(p), 50),
    "Closed forms in γ": _by_states(lambda p: etd.closed_forms(p, symbols=["gamma"]), 4, 2),
    "Scan over λ": _by_states(lambda p: etd.scan(p, "lambda"), 4, 2),
    "One run": Case(10**7, "steps", _simulation("steps", runs=1)),
    "One run of TDC": Case(
        10**6, "steps", _simulation("steps", runs=1, algorithm="tdc", radius=None)
    ),
    "Runs, by features": _by_features(lambda p: etd.simulate(p, steps=10_000, **RUN), 50),
    "Compare": _by_states(_comparison, 1000),
    "Compare, by features": _by_features(_comparison),
    "Runs of 100 steps": Case(10_000, "runs", _short()),
    "The same, perturbed": Case(10_000, "runs", _short(perturbation=1)),
    "Sample": Case(10**6, "steps", lambda steps: partial(etd.sample, _problem(1000), steps)),
    "Replay": Case(100_000, "steps", _replay),
    "Least squares, by features": _by_features(lambda p: etd.least_squares(p, steps=10_000)),
    "Reweighted least squares": Case(
        10_000, "steps", lambda steps: partial(_reweighted, _heavy(1000), steps)
    ),
    "Reweighted least squares, by states": _by_states(_reweighted, 1000, make=_heavy),
    "Reweighted least squares, by features": _by_features(_reweighted, 10, _heavy),
    "Save runs as NPZ": Case(1000, "runs", partial(_saved_runs, "runs.npz")),
    "Load runs": Case(1000, "runs", _loaded_runs),
    "Save runs as CSV": Case(100, "runs", partial(_saved_runs, "runs.csv")),
    "Figure of runs": Case(100, "runs", _figure),
    "Report": Case(10_000, "states", _report),
    "Explorer export": Case(2, "pictures", _export, 2),
    "Verify": _by_states(_budgeted("verify")),
    "Verify, by features": _by_features(_budgeted("verify")),
    "Truncation": _by_states(_budgeted("truncation")),
    "Truncation, by features": _by_features(_budgeted("truncation"), 10),
    "Theorem 2.3": _by_states(_budgeted("theorem", "2.3")),
    "Theorem 2.3, by features": _by_features(_budgeted("theorem", "2.3")),
    "Theorem 3.4": _by_states(_budgeted("theorem", "3.4")),
    "Theorem 3.7, by features": _by_features(_budgeted("theorem", "3.7")),
}

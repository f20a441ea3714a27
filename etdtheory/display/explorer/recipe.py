"""The commands and the Python that give what the explorer shows."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from etdtheory.algorithms import Algorithm
from etdtheory.comparison.illustrations.scene import RECORDS, RUNS, Scene
from etdtheory.comparison.illustrations.scene_runs import BUDGET
from etdtheory.display.explorer.position import Position
from etdtheory.problem import read_value
from etdtheory.problem.messages import plain_spelling


@dataclass(frozen=True)
class Typed:
    """A value as it was typed for a command, with what it was read as."""

    text: str
    value: Any = None
    """None if `text` is the name of a file that holds the value."""

    @property
    def python(self) -> str:
        return f"read_table({self.text!r})" if self.value is None else repr(self.value)


@dataclass(frozen=True)
class Origin:
    """How the problem and the algorithm were asked for."""

    source: str
    changes: Mapping[str, Typed] = field(default_factory=dict)
    """Those of `--set`."""
    tables: Mapping[str, Typed] = field(default_factory=dict)
    """Those of `--target`, `--behavior` and `--features`."""
    env_args: Mapping[str, str] = field(default_factory=dict)
    algorithm: str = ""
    """FILE.py:NAME, for a user's own."""
    as_defined: Algorithm | None = None
    """That algorithm as its file defines it."""


@dataclass(frozen=True)
class Recipe:
    origin: Origin
    position: Position
    steps: int | None
    """The length of the runs, or None if there are none."""

    @property
    def _scene(self) -> Scene:
        return self.position.scene

    @property
    def _changes(self) -> dict[str, Typed]:
        moved, declared = self.position.changes, self._scene.problem.parameters
        kept = {
            name: typed
            for name, typed in self.origin.changes.items()
            if name in declared or plain_spelling(name).rstrip("_") not in moved
        }
        texts = {name: _text(value) for name, value in moved.items()}
        return kept | {name: Typed(text, read_value(name, text)) for name, text in texts.items()}

    def shell(self) -> str:
        """For a POSIX shell."""
        scene, origin = self._scene, self.origin
        if (method := self._method()) is None:
            return "# No command can change these options of your own algorithm. Use the Python."
        # A source that starts with a dash would be taken for an option.
        shared = ["./" * origin.source.startswith("-") + origin.source]
        for name, typed in self._changes.items():
            shared += ["--set", f"{name}={typed.text}"]
        for name, text in origin.env_args.items():
            shared += ["--env-arg", f"{name}={text}"]
        shared += _options({name: typed.text for name, typed in origin.tables.items()} | method)
        theory = {"arithmetic": None if scene.arithmetic == "auto" else scene.arithmetic}
        ball = {"radius": scene.radius, "truncate": scene.truncate, "K": scene.K}
        seed = {"seed": scene.seed or None}
        commands: dict[str, dict[str, Any]] = {"check": theory}
        if self.steps is not None:
            if scene.radius is not None:
                estimate = {"budget": BUDGET, **seed} if scene.truncate else {}
                commands["limit"] = theory | ball | estimate
            length = {"stepsize": scene.stepsize, "steps": self.steps, "runs": RUNS}
            commands["simulate"] = ball | length | seed
        commands["explore"] = theory | ball | {"stepsize": scene.stepsize} | seed
        return "\n".join(
            shlex.join(["etdtheory", name, *shared, *_options(options)])
            for name, options in commands.items()
        )

    def _method(self) -> dict[str, str | None] | None:
        algorithm, defined = self._scene.algorithm, self.origin.as_defined
        beta = None if algorithm.beta is None else _text(algorithm.beta)
        if not algorithm.is_own:
            return {"algorithm": algorithm.name, "beta": beta}
        assert defined is not None
        if algorithm == defined:
            return {"algorithm": self.origin.algorithm}
        if algorithm.replace(beta=None) == defined:
            return {"algorithm": self.origin.algorithm, "beta": beta}
        return None

    def python(self) -> str:
        body = "\n".join(self._statements())
        imports = ["import runpy"] * self._scene.algorithm.is_own + ["import etdtheory as etd"]
        if any(x.value is None for x in (*self._changes.values(), *self.origin.tables.values())):
            imports.append("from etdtheory.problem import read_table")
        return "\n".join([*imports, "", body])

    def _statements(self) -> Iterator[str]:
        scene, origin, algorithm = self._scene, self.origin, self._scene.algorithm
        loading = [repr(origin.source), *(f"{k}={x.python}" for k, x in origin.tables.items())]
        if changes := ", ".join(f"{k!r}: {x.python}" for k, x in self._changes.items()):
            loading.append(f"settings={{{changes}}}")
        if origin.env_args:
            loading.append(f"env_args={dict(origin.env_args)!r}")
        yield f"problem = etd.load({', '.join(loading)})"
        if algorithm.is_own:
            path, _, name = origin.algorithm.rpartition(":")
            options = {"beta": algorithm.beta, "window": algorithm.window}
            own = _keywords(options | {"interest": algorithm.uses_interest})
            yield f"own = runpy.run_path({path!r})[{name!r}]"
            yield f"method = dict(algorithm=own.replace({own}))"
        else:
            beta = {} if algorithm.beta is None else {"beta": algorithm.beta}
            yield f"method = dict({_keywords({'algorithm': algorithm.name} | beta)})"
        theory = "" if scene.arithmetic == "auto" else f", arithmetic={scene.arithmetic!r}"
        yield f"analysis = etd.analyze(problem, **method{theory})"
        if self.steps is None:
            return
        shared: dict[str, Any] = {"seed": scene.seed}
        if scene.radius is not None:
            shared["radius"] = read_value("radius", scene.radius)
            yield f"limit = analysis.limit_set({shared['radius']!r})"
        if scene.K is not None:
            shared |= {"truncate": scene.truncate, "K": read_value("K", scene.K)}
            estimate = _keywords(shared | {"budget": BUDGET})
            yield f"rest = etd.truncation(problem, **method{theory}, {estimate}).points[0]"
        length = {"stepsize": scene.alpha, "steps": self.steps, "runs": RUNS, "record": RECORDS}
        yield f"runs = etd.simulate(problem, **method, {_keywords(shared | length)})"


def _options(values: Mapping[str, Any]) -> list[str]:
    return [word for k, x in values.items() if x is not None for word in (f"--{k}", str(x))]


def _keywords(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())


def _text(value: Any) -> str:
    """A number, a list or a table by state, as an option takes it."""
    if isinstance(value, dict):
        pairs = (" = ".join(json.dumps(x, ensure_ascii=False) for x in p) for p in value.items())
        return f"{{{', '.join(pairs)}}}"
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)

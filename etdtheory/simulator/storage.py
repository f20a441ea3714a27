"""Runs on disk: NPZ, which loads back, and tidy CSV."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from etdtheory import __version__
from etdtheory.algorithms import read_algorithm
from etdtheory.errors import ProblemError
from etdtheory.problem import (
    PathLike,
    Problem,
    ReadOnlyArrays,
    as_path,
    csv_line,
    limits,
    parse,
    problem_from_arrays,
    problem_to_arrays,
    read_npz,
    reading,
    whole_file,
)
from etdtheory.problem.messages import shown, unexpected
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.settings import Settings, choose_settings, with_lambdas

FORMAT = 2
"""The version of both files' layout. Format 1 counted the restart of an episode as a step."""

_ARRAYS = ("final", "average", "steps", "theta", "averages", "diverged")
_PROBLEM = "problem/"
_SHORTEST_ROW = 64
"""Bytes in a row of the CSV file, with every cell as short as it can be."""


@dataclass(frozen=True, eq=False, repr=False)
class Stored(ReadOnlyArrays):
    """All that is kept of one setting's runs, in memory and on disk. `Runs` describes it."""

    problem: Problem
    settings: Settings
    final: Floats
    average: Floats
    steps: NDArray[np.int64]
    theta: Floats
    averages: Floats
    diverged: NDArray[np.bool_]
    episodes: NDArray[np.int64] | None

    @property
    def clock(self) -> Literal["transitions", "transitions and restarts"]:
        """What the steps count. Only episodic runs saved in format 1 counted restarts too."""
        return "transitions and restarts" if self.episodes is None else "transitions"


def save(results: Sequence[Stored], path: PathLike, is_sweep: bool) -> None:
    if (suffix := as_path(path).suffix.lower()) not in (".npz", ".csv"):
        raise unexpected("path", str(path), "a name that ends in .npz or .csv")
    if not results:
        raise ProblemError("The sweep is empty, so there is nothing to save.")
    if len({runs.clock for runs in results}) > 1:
        raise ProblemError("These runs count their steps differently, so save them one by one.")
    with whole_file(path, "runs") as file:
        if suffix == ".npz":
            _write_npz(results, is_sweep, file)
        else:
            _write_csv(results, file)


def size_on_disk(
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    steps: NDArray[np.int64],
    path: PathLike,
) -> int:
    """The fewest bytes that runs recorded at `steps` will take. Refuses what `save` would."""
    if Path(path).suffix.lower() == ".npz":
        return _checked_size(_preamble(problems, settings, {}), problems[0], settings, len(steps))
    records = len(np.union1d(steps, [settings[0].steps]))
    return len(settings) * settings[0].runs * records * problems[0].n_features * _SHORTEST_ROW


def _write_npz(results: Sequence[Stored], is_sweep: bool, file: IO[bytes]) -> None:
    first, settings = results[0], [runs.settings for runs in results]
    header = {"sweep": is_sweep, "clock": first.clock}
    arrays = _preamble([runs.problem for runs in results], settings, header)
    _checked_size(arrays, first.problem, settings, len(first.steps))
    try:
        for name in [*_ARRAYS, "episodes"] if first.clock == "transitions" else _ARRAYS:
            each = [getattr(runs, name) for runs in results]
            # Stacking copies, which one setting does not need.
            arrays[name] = np.stack(each) if len(each) > 1 else each[0][None]
    except ValueError:
        raise ProblemError("These runs differ in size, so save them one by one.") from None
    np.savez(file, **arrays)


def _preamble(
    problems: Sequence[Problem], settings: Sequence[Settings], header: dict[str, Any]
) -> dict[str, Any]:
    """The arrays that hold the header, the settings and the problem."""
    header = {"format": FORMAT, "version": __version__, **header}
    header["settings"] = [each.summary() for each in settings]
    # A user's algorithm is a table of its weights, which is written once for all its settings.
    own = list(dict.fromkeys(each.algorithm for each in settings if each.algorithm.is_own))
    header["algorithms"] = [each.to_data() for each in own]
    for each, written in zip(settings, header["settings"], strict=True):
        if each.algorithm.is_own:
            written["algorithm"] = own.index(each.algorithm)
    # The others differ from this problem in λ at most, which their settings hold.
    problem = problems[min(range(len(settings)), key=lambda k: settings[k].lambda_ is not None)]
    arrays = {_PROBLEM + name: array for name, array in problem_to_arrays(problem).items()}
    return {"runs": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}


def _checked_size(
    preamble: dict[str, Any], problem: Problem, settings: Sequence[Settings], records: int
) -> int:
    per_run = 16 * (records + 1) * problem.n_features + 9  # θ, averages, `diverged` and `episodes`.
    size = len(settings) * (settings[0].runs * per_run + 8 * records)
    size += sum(array.nbytes for array in preamble.values())
    if size > limits.ARRAY_BYTES - 2**20:
        raise ProblemError(
            f"The runs take {size / 2**30:.1f} GB, and an .npz file of over "
            f"{limits.ARRAY_BYTES >> 30} GB would not load back. Record fewer steps, or save the "
            "settings one by one."
        )
    return size


def load(path: PathLike) -> tuple[list[Stored], bool]:
    """Return what `save` wrote to an .npz file, and whether that was a sweep."""
    with reading(path, "runs") as file:
        arrays = read_npz(file)
        if "runs" not in arrays:
            raise ProblemError("it holds no saved runs. `simulate --save FILE.npz` writes some.")
        try:
            return _from_arrays(arrays)
        except ProblemError:
            raise
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ProblemError(f"the saved runs are damaged ({shown(str(error))}).") from None


def _from_arrays(arrays: dict[str, NDArray[Any]]) -> tuple[list[Stored], bool]:
    header = parse(arrays["runs"].tobytes().decode(), ".json")
    if header["format"] not in (1, FORMAT):
        raise ProblemError(
            f"its format is {shown(header['format'])}, and this release reads formats up to "
            f"{FORMAT}. Upgrade etdtheory."
        )
    keys = {k.removeprefix(_PROBLEM): v for k, v in arrays.items() if k.startswith(_PROBLEM)}
    problem = problem_from_arrays(keys)
    own = [read_algorithm(each) for each in header.get("algorithms", [])]
    for each in header["settings"]:
        if isinstance(each["algorithm"], int):
            each["algorithm"] = own[each["algorithm"]]
    settings = [choose_settings(problem, **each) for each in header["settings"]]
    count, runs, records = len(settings), settings[0].runs, arrays["steps"].shape[-1]
    last, recorded = (count, runs, problem.n_features), (count, runs, records, problem.n_features)
    shapes = last, last, (count, records), recorded, recorded, (count, runs)

    def checked(name: str, shape: tuple[int, ...], kind: str) -> NDArray[Any]:
        if (arrays[name].shape, arrays[name].dtype.kind) != (shape, kind):
            raise ValueError(f"{name} does not fit the settings")
        return arrays[name]

    columns: list[Any] = list(map(checked, _ARRAYS, shapes, "ffiffb"))
    if problem.end is None:  # Without episodes, the two clocks are the same.
        columns.append(np.zeros((count, runs), np.int64))
    elif header["format"] > 1 and header["clock"] == "transitions":
        columns.append(checked("episodes", (count, runs), "i"))
    else:
        columns.append([None] * count)
    return list(map(Stored, with_lambdas(problem, settings), settings, *columns)), header["sweep"]


def _write_csv(results: Sequence[Stored], file: IO[bytes]) -> None:
    """A row for each setting, run, recorded step and feature. The last step is always there."""
    names = [name.rstrip("_") for name in results[0].settings.summary()]
    columns = ["setting", "problem", *names, "version", "format", "clock", "run", "diverged"]
    columns += ["step", "feature", "theta", "average"]
    # The byte-order mark tells spreadsheets that names are in UTF-8.
    file.write(csv_line(columns).encode("utf-8-sig") + b"\r\n")
    for number, runs in enumerate(results):
        steps, n, settings = runs.steps.tolist(), runs.problem.n_features, runs.settings.summary()
        ending = [] if runs.settings.steps in steps else [runs.settings.steps]
        for run, lost in enumerate(runs.diverged):
            cells = [number, runs.problem.name, *_settings_of(settings, run), __version__, FORMAT]
            start = csv_line([*cells, runs.clock, run, int(lost)])
            theta, averages = (
                map(_number, np.append(recorded[run], last[run][: n * len(ending)]).tolist())
                for recorded, last in ((runs.theta, runs.final), (runs.averages, runs.average))
            )
            places = (f"{step},{j}" for step in steps + ending for j in range(n))
            rows = zip(places, theta, averages, strict=True)
            file.writelines(f"{start},{place},{x},{mean}\r\n".encode() for place, x, mean in rows)


def _settings_of(settings: dict[str, Any], run: int) -> Iterator[Any]:
    """Long lists would be repeated on every row, and the NPZ has them."""
    for name, value in settings.items():
        if name in ("theta0", "e0", "F0") and value is not None:
            each_run = isinstance(value if name == "F0" else value[0], list)
            value = value[run] if each_run else value
        if isinstance(value, list | dict):
            value = json.dumps(value) if len(value) <= 16 else f"{len(value)} values"
        yield value


def _number(value: float) -> str:
    return repr(value) if value == value else ""

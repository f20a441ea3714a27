"""Serves the explorer from this process, on loopback and behind a token."""

import runpy
import secrets
import socket
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from etdtheory.display.explorer import controls
from etdtheory.display.explorer.controls import Slider
from etdtheory.display.explorer.scene import ONE_AT_A_TIME, Scene
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis

_HOST = "127.0.0.1"


@dataclass(frozen=True, eq=False)
class Opening:
    """Where the controls stand when a page opens."""

    problem: Problem
    algorithm: str
    sliders: dict[str, Slider]
    parameters: dict[str, Slider]
    arithmetic: str
    seed: int
    beta: Any

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        radius: float | None = None,
        arithmetic: str = "auto",
        seed: int = 0,
    ) -> "Opening":
        problem, label = analysis.problem, analysis.algorithm.label
        common, own = controls.sliders(analysis, radius), controls.parameter_sliders(problem)
        return cls(problem, label, common, own, arithmetic, seed, analysis.algorithm.beta)

    def scene(
        self,
        algorithm: str | None = None,
        positions: Mapping[str, float] | None = None,
        parameters: Mapping[str, float] | None = None,
        truncate: str | None = None,
    ) -> Scene:
        """With the controls at these positions, and otherwise where they start."""
        starts = {name: slider.start for name, slider in self.sliders.items()}
        positions = {**starts, **(positions or {})}
        return Scene(
            self.problem,
            algorithm or self.algorithm,
            positions,
            controls.moved(self.sliders, positions),
            controls.moved(self.parameters, parameters or {}),
            truncate,
            self.arithmetic,
            self.seed,
            self.beta,
        )


_served: list[Opening] = []


def opening() -> Opening:
    """For the notebook, which marimo runs in a thread of the process that serves it."""
    return _served[-1]


def serve(start: Opening, port: int | None = None, browser: bool = True) -> None:
    """Until Ctrl-C."""
    if find_spec("marimo") is None:
        raise ProblemError('The explorer needs marimo: pip install "marimo>=0.18"')
    if port is not None:
        _check_free(port)
    for truncate in (None, "trace"):  # Compiles both kernels, so that no control has to wait.
        start.scene(truncate=truncate).picture()
    _served.append(start)
    notebook = Path(__file__).with_name("notebook.py")
    sys.argv = ["marimo", "run", str(notebook), "--host", _HOST, "--no-sandbox"]
    # Some releases of marimo derive their own token from the notebook's text. This list is not
    # the process's command line, so other users cannot read ours there.
    sys.argv += ["--token", "--token-password", secrets.token_hex(16)]
    sys.argv += [] if port is None else ["--port", str(port)]
    sys.argv += [] if browser else ["--headless"]
    try:
        runpy.run_module("marimo", run_name="__main__")
    finally:
        # A tab's thread that is still inside Matplotlib would abort the process as Python exits.
        ONE_AT_A_TIME.acquire(timeout=10)


def _check_free(port: int) -> None:
    """marimo would print the address, token and all, before it found the port taken."""
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        raise ProblemError(f"port {port} is taken or not allowed. Choose another.") from None

"""Serves the explorer from this process, on loopback and behind a token."""

import runpy
import secrets
import socket
import sys
from importlib.util import find_spec
from pathlib import Path

from etdtheory.display.explorer.controls import Controls
from etdtheory.display.explorer.page import ONE_AT_A_TIME, picture
from etdtheory.errors import ProblemError

_HOST = "127.0.0.1"
served: list[Controls] = []
"""The last is for the notebook, which marimo runs in a thread of the process that serves it."""


def serve(controls: Controls, port: int | None = None, browser: bool = True) -> None:
    """Serve the page until Ctrl-C."""
    if find_spec("marimo") is None:
        raise ProblemError('The explorer needs marimo: pip install "marimo>=0.18"')
    if port is not None:
        _check_free(port)
    for truncate in (None, "trace"):  # Compiles both kernels, so that no control has to wait.
        picture(controls.scene(truncate=truncate))
    served.append(controls)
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

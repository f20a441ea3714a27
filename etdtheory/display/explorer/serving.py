"""Serves the explorer on loopback, under a path that nobody else can guess."""

import asyncio
import json
import logging
import secrets
import socket
import tempfile
import webbrowser
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from html import escape
from pathlib import Path
from threading import Event, Thread
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from etdtheory.display.explorer.frame import Frame, Outcome
from etdtheory.display.explorer.page import Explorer
from etdtheory.errors import NoAnswer, ProblemError

_HOST = "127.0.0.1"
_HEADERS = [
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
]
_FIGURES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
_ELSEWHERE = "Open the whole address that `etdtheory explore` printed. Each start has a new one."


def serve(explorer: Explorer, fragment: str, port: int | None, browser: bool) -> None:
    """Print the address, which ends in the `fragment`, and serve the page until Ctrl-C."""
    try:
        listener = socket.create_server((_HOST, port or 0))
    except OSError:
        raise ProblemError(f"port {port} is taken or not allowed. Choose another.") from None
    token = secrets.token_hex(16)
    address = f"http://{_HOST}:{listener.getsockname()[1]}/{token}/{fragment}"
    config = uvicorn.Config(
        _Site(explorer, token).app(), headers=_HEADERS, log_level="error", lifespan="off"
    )
    with listener, tempfile.TemporaryDirectory() as private:
        print(f"The explorer is at {address}\nCtrl-C stops it.", flush=True)
        if browser:
            _open(address, Path(private))
        _Server(config).run([listener])


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Nothing that is being computed is worth waiting for, or reporting as cut short."""
        logging.getLogger("uvicorn.error").disabled = True


def _open(address: str, private: Path) -> None:
    """Other users can read a browser's command line, so the token goes by a private file."""
    door = private / "explorer.html"
    link = escape(address)
    door.write_text(f'<meta http-equiv="refresh" content="0;url={link}">', encoding="utf-8")
    Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()


class _Site:
    def __init__(self, explorer: Explorer, token: str) -> None:
        self._token, self._page = token, explorer.page()
        # Matplotlib cannot be shared, so one thread has the theory and the drawing. Runs have
        # another, and so never hold up a verdict, not even while Numba compiles them.
        self._theory, self._runs = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._frame = lru_cache(8)(lambda settings: explorer.frame(dict(settings)))

    def app(self) -> Starlette:
        # A page of another site could point its own name at this computer, and is refused by it.
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
        return Starlette(
            routes=[Route("/{token}/{what:path}", self._answer)],
            middleware=[hosts],
            exception_handlers={404: _refuse},
        )

    async def _answer(self, request: Request) -> Response:
        token, what = request.path_params["token"], request.path_params["what"]
        if not secrets.compare_digest(token.encode(), self._token.encode()):
            return _refuse()
        if what == "alive":
            return Response(status_code=204)
        if what == "":
            return HTMLResponse(self._page)
        kind = what.removeprefix("figure.")
        if what not in ("theory", "runs") and kind not in _FIGURES:
            return _refuse()
        try:
            frame = await self._in_turn(self._prepared, tuple(request.query_params.items()))
            outcome = None if what == "theory" else await self._run(frame, request)
            if kind in _FIGURES:
                figure = await self._in_turn(frame.figure, outcome, kind, True)
                return Response(figure, media_type=_FIGURES[kind])
            data = await self._in_turn(frame.data, outcome)
            return Response(json.dumps(data), media_type="application/json")
        except (NoAnswer, ProblemError, _Unwanted) as error:
            return PlainTextResponse(str(error), 400)

    def _prepared(self, settings: tuple[tuple[str, str], ...]) -> Frame:
        frame = self._frame(settings)
        frame.prepare()
        return frame

    async def _in_turn(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._theory.submit(work, *arguments))

    async def _run(self, frame: Frame, request: Request) -> Outcome:
        """Make the runs, but give them up once the page has moved on."""
        unwanted = Event()

        def progress(*_: object) -> None:
            if unwanted.is_set():
                raise _Unwanted

        job = self._runs.submit(frame.run, progress)
        waiting = asyncio.wrap_future(job)
        while not (await asyncio.wait([waiting], timeout=0.02))[0]:
            if await request.is_disconnected():
                unwanted.set()
                waiting.cancel()
                raise _Unwanted
        return waiting.result()


class _Unwanted(Exception):
    """The page that asked for some runs no longer waits for them."""


def _refuse(*_: object) -> Response:
    return PlainTextResponse(_ELSEWHERE, 404)

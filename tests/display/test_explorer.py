"""On two states, TD's C is negative definite iff λ > 4/9, or at λ = 0 iff γ < 5/6, and that of
ETD(0,β) iff β > 1/3 (computed in exact arithmetic)."""

import re
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

import etdtheory as etd
from etdtheory.algorithms import read_algorithm
from etdtheory.display.explorer.controls import Controls
from etdtheory.display.explorer.page import picture, verdicts
from tests.cli.running import run

TD = read_algorithm("td")


def controls(name, algorithm="etd", beta=None, **keys):
    return Controls(etd.analyze(etd.load(name, **keys), algorithm, beta))


def scene(name, *algorithm, **positions):
    return controls(name).scene(*algorithm, **positions)


@pytest.mark.parametrize(
    ("rates", "definite"),
    [({"lambda": 0.44}, False), ({"lambda": 0.45}, True), ({"gamma": 0.83}, True), ({}, False)],
)
def test_the_sliders_cross_the_critical_values(rates, definite):
    analysis = scene("two-state", TD, positions=rates).analysis
    assert (analysis.definiteness == "definite") == definite


def test_gamma_keeps_its_shape_across_states():
    assert scene("five-state", positions={"gamma": 0.5}).analysis.problem.gamma.floats.tolist() == [
        *(0, 0.5, 0.5, 0.5, 0)
    ]
    walk = scene("random-walk", positions={"gamma": 0.5, "lambda": 0.25}).analysis.problem
    assert walk.gamma.floats.tolist() == [0.5] * 5 + [0]
    assert walk.lambda_.floats[0] == 0.25


def test_a_slider_left_alone_keeps_the_exact_number():
    start = controls("two-state", "td", gamma="5/6")
    untouched = {name: slider.start for name, slider in start.sliders.items()}
    assert start.scene(positions=untouched).analysis.C[0, 0] == 0


def test_beta_stays_as_given_until_its_slider_is_moved():
    start = controls("two-state", beta="1/3")
    assert start.scene().analysis.C[0, 0] == 0
    assert start.scene(options={"beta": 0.34}).analysis.definiteness == "definite"
    assert start.scene(switches={"beta": False}, options={"beta": 0.34}).algorithm.is_plain_etd
    listed = controls("two-state", beta=[0.9, 0])
    assert listed.scene().analysis.weights.decay.floats.tolist() == [0.9, 0]


def test_an_algorithms_controls_come_from_its_definition():
    start = controls("two-state")
    vtrace = start.algorithms["V-trace(λ)"]
    assert list(start.option_sliders(vtrace)) == ["ceiling"]
    moved = start.scene(vtrace, options={"ceiling": 2}, switches={"interest": True})
    assert moved.algorithm == read_algorithm("vtrace(ceiling=2, interest=true)")
    assert start.scene(switches={"window": True}).algorithm == read_algorithm("etd(window=4)")


def test_every_stop_of_a_parameter_is_in_its_range():
    start = controls("kolter", parameters={"p": {"value": "1/2", "min": "1/3", "max": "2/3"}})
    stops = start.parameter_sliders["p"].stops
    for p in (stops[0], stops[-1]):
        assert float(start.scene(parameters={"p": p}).analysis.problem.parameters["p"].value) == p


def test_settings_with_no_answer_say_why():
    endless = scene("two-state", positions={"gamma": 1})
    assert "Assumption 2.1 fails" in verdicts(endless)[0]
    assert "No runs" in picture(endless)
    assert "make no problem" in verdicts(scene("kolter", parameters={"p": 2}))[0]


def test_a_ball_too_small_is_the_headline():
    first = verdicts(scene("five-state", positions={"radius": 2}))[0]
    assert "θ* does not fit" in first.split("</p>")[0] and "headline good" not in first


@pytest.mark.parametrize(("K", "says"), [(2, "gets stuck on the sphere"), (1000, "settles near")])
def test_a_truncation_is_the_headline(K, says):
    """C_K is 0 at K = 4, and negative above (computed from the geometric law of F)."""
    first, rest = verdicts(scene("two-state", truncate="trace", positions={"K": K}))
    assert f"truncated variant {says}" in first.split("</p>")[0]
    assert "leads to" not in first and "leads to" in rest.split("Without truncation")[1]


def test_the_runs_take_the_controls():
    settings = scene("baird", switches={"beta": True}, truncate="trace").runs.settings.to_dict()
    assert (settings["beta"], settings["truncate"], settings["K"]) == (0.5, "trace", 10)


def test_a_port_that_is_taken_is_refused():
    pytest.importorskip("marimo")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("explore", "two-state", "--no-browser", "--port", taken.getsockname()[1])
    assert outcome.status == 2
    assert "is taken" in outcome.err


def test_without_marimo_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "marimo", None)
    outcome = run("explore", "two-state")
    assert outcome.status == 2
    assert "pip install" in outcome.err


def test_each_server_gets_a_token_of_its_own(monkeypatch):
    pytest.importorskip("marimo")
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: None)
    monkeypatch.setattr("etdtheory.display.explorer.serving.ONE_AT_A_TIME", threading.Semaphore(2))
    monkeypatch.setattr("etdtheory.display.explorer.serving.picture", lambda _: "")
    tokens = set()
    for _ in range(2):
        assert run("explore", "two-state", "--no-browser").status == 0
        tokens.add(sys.argv[sys.argv.index("--token-password") + 1])
    assert [len(token) for token in tokens] == [32, 32]


@pytest.fixture
def address(browser):
    pytest.importorskip("marimo")
    command = [sys.executable, "-m", "etdtheory", "explore", "two-state", "--no-browser"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(r"http\S+", line))
            )
            yield address
            psutil = pytest.importorskip("psutil")
            sockets = psutil.Process(server.pid).net_connections()
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            server.send_signal(signal.SIGINT)
            assert server.wait(timeout=20) in (0, 130)
        finally:
            server.kill()


def test_moving_a_control_flips_the_verdict(address, page):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    place = urlsplit(address)
    assert place.hostname in ("localhost", "127.0.0.1")
    page.goto(f"http://{place.netloc}")
    assert "login" in page.url

    page.goto(address)
    headline, picture = page.locator(".headline"), page.get_by_alt_text("phase portrait")
    expect(headline).to_contain_text("ETD(λ) leads to one solution")
    before = picture.get_attribute("src")

    page.get_by_role("checkbox", name="beta").click()
    expect(headline).to_contain_text("ETD(λ,β) leads to one solution")

    page.get_by_role("radio").nth(1).click()
    expect(headline).to_contain_text("TD(λ) is not stable")
    expect(picture).not_to_have_attribute("src", before)

    page.get_by_role("slider").first.press("End")  # λ = 1
    expect(headline).to_contain_text("path of TD(λ) leads to one solution")
    assert picture.evaluate("image => image.naturalWidth") > 500

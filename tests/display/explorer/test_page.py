"""The page in Chromium. One server answers all the tests, and the last one stops it."""

import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.cli.running import run

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)
ODD = "<img src=x onerror=alert(1)></script>$x$"


@pytest.fixture(scope="module")
def server(browser):
    pytest.importorskip("uvicorn")
    command = [sys.executable, "-m", "etdtheory", "explore", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    # A shell starts background jobs with Ctrl-C ignored, and the server would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **pipes) as server:
        signal.signal(signal.SIGINT, before)
        server.address = re.search(r"http\S+", server.stdout.readline())[0]
        yield server
        server.kill()


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.set_default_timeout(60_000)
    page.on("pageerror", (errors := []).append)
    yield page
    assert errors == []


def settled(page):
    expect(page.locator("#answer")).to_have_attribute("data-stage", "final")
    return page.locator("#caption").inner_text()


def slider(page, name):
    return page.locator(f"[data-name={name}]").get_by_role("slider")


def box(page, name):
    return page.locator(f"[data-name={name}]").get_by_role("textbox")


def type_in(page, name, text):
    box(page, name).fill(text)
    box(page, name).press("Enter")


def opacity(page):
    return page.locator("#answer").evaluate("answer => +getComputedStyle(answer).opacity")


def test_two_sliders_moved_during_a_computation_both_count(server, page):
    page.goto(f"{server.address}#problem=baird")
    before = settled(page)
    page.route("**/theory?*", lambda route: held.append(route), times=1)
    held = []
    page.get_by_role("checkbox", name="β").check()
    slider(page, "gamma").press("Home")
    slider(page, "radius").press("End")
    assert opacity(page) < 0.5 and page.locator("#caption").inner_text() == before
    expect(page.locator("#keep")).to_be_disabled()

    page.route("**/runs?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/runs?*"):
        held.pop().continue_()
    assert opacity(page) == 1 and "being made" in page.locator("#runs").inner_text()
    expect(page.locator("#caption")).to_contain_text("β = 0.5 · γ = 0 · radius = 100")
    expect(page.locator("#second")).to_contain_text("radius 100")

    # These runs arrive after the controls have moved on, and must not be shown.
    slider(page, "radius").press("Home")
    held.pop().continue_()
    assert "β = 0.5 · γ = 0 · radius = 0.1 · α = 0.0002 · 16 runs" in settled(page)
    assert [box(page, name).input_value() for name in ("gamma", "radius")] == ["0", "0.1"]


def test_a_reload_and_a_second_tab_keep_the_settings(server, page, browser):
    page.goto(server.address)
    page.get_by_role("link", name="two-state").click()
    page.get_by_role("combobox", name="algorithm").select_option("td")
    expect(page.locator("#headline")).to_contain_text("TD(λ) is not stable")
    type_in(page, "lambda", "2/3")
    caption = settled(page)
    assert "TD(λ) · λ = 2/3" in caption and page.locator("#headline.good").count() == 1
    page.reload()
    assert settled(page) == caption and box(page, "lambda").input_value() == "2/3"
    with browser.new_context() as stranger:
        (tab := stranger.new_page()).goto(page.url)
        assert settled(tab) == caption

    page.get_by_role("button", name="Keep and share").click()
    expect(page.locator("#shell")).to_contain_text(
        "check two-state --set lambda=2/3 --algorithm td"
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="PNG").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_bad_value_is_marked_and_stays_text(server, page):
    page.goto(f"{server.address}#problem=two-state")
    settled(page)
    box(page, "gamma").fill(ODD)
    assert opacity(page) < 0.5
    box(page, "gamma").press("Enter")
    settled(page)
    expect(box(page, "gamma")).to_have_attribute("aria-invalid", "true")
    assert page.locator("img:visible").count() == 0 and opacity(page) == 1
    page.goto(f"{server.address}#problem=nonsense")
    expect(page.locator("#second")).to_contain_text("no built-in problem")
    assert page.locator(".control").count() == 0


def test_a_lessons_notice_stands_only_beside_its_picture(server, page):
    page.goto(server.address)
    page.get_by_role("link", name="What the ball does").click()
    page.get_by_role("button", name="3", exact=True).click()
    assert "radius = 10" in settled(page) and not page.locator("#notice").is_visible()
    page.get_by_role("button", name="Set the radius to 2").click()
    page.reload()
    expect(page.get_by_text("To one point on the sphere, where")).to_be_visible()
    expect(page.locator("#headline")).to_contain_text("θ* does not fit")
    slider(page, "radius").press("End")
    assert not page.locator("#notice").is_visible()


def test_all_is_on_one_screen_and_grows_with_it(server, page):
    page.goto(f"{server.address}#lesson=trade-offs&step=4")
    page.locator("#apply").click()
    settled(page)
    slider(page, "K").press("ArrowRight")
    assert page.locator("#then").is_visible() and not page.locator("#notice").is_visible()
    settled(page)
    widths = []
    for width, height in (960, 720), (1280, 720), (1920, 1080):
        page.set_viewport_size({"width": width, "height": height})
        side = page.locator("aside").bounding_box()
        for part in "#headline", "#figure", "#runs", "#facts", "#notice", "#controls":
            at = page.locator(part).bounding_box()
            assert at["x"] + at["width"] <= width and at["y"] + at["height"] <= height
        figure = page.locator("#figure").bounding_box()
        assert figure["x"] >= side["width"]
        widths.append(figure["width"])
    assert widths[0] < widths[1] < widths[2] / 1.4


def test_an_exported_file_works_with_the_network_off(page, tmp_path):
    options = "--over=lambda=0,0.5", "--over=gamma=0.5,0.9", "--stepsize=0.01"
    file, start = tmp_path / "td.html", ("two-state", "--algorithm=td", f"--set=name={ODD}")
    assert run("explore", *start, "--export", file, *options).status == 0
    page.context.set_offline(True)
    page.on("request", (requests := []).append)
    page.goto(file.as_uri())
    assert settled(page).startswith(f"{ODD} · TD(λ) · λ = 0 · γ = 0.9")
    expect(page.locator("#headline")).to_contain_text("not stable")
    expect(page.locator("#details")).to_contain_text(ODD)
    picture = page.locator("#figure").get_attribute("src")
    slider(page, "lambda").press("End")
    type_in(page, "gamma", "1/2")
    page.reload()
    assert "λ = 0.5 · γ = 0.5" in settled(page)
    expect(page.locator("#headline")).to_contain_text("leads to one solution")
    assert page.locator("#figure").get_attribute("src") != picture
    assert page.locator("#figure").evaluate("x => x.decode().then(() => x.naturalWidth)") > 500
    type_in(page, "gamma", "0.7")
    expect(page.locator("#headline")).to_contain_text("no answer for these settings")
    page.goto(f"{file.as_uri()}#gamma=0.7&stale=1")
    page.reload()
    expect(box(page, "gamma")).to_have_attribute("aria-invalid", "true")
    type_in(page, "gamma", "0.9")
    assert "γ = 0.9" in settled(page) and page.locator("img").count() == 1
    assert {urlsplit(request.url).scheme for request in requests} <= {"file", "data"}


def test_an_exported_lesson_needs_no_server(page, tmp_path):
    (lesson := tmp_path / "mine.toml").write_text(
        f"title = '{ODD}'\n[[steps]]\nquestion = 'Why?'\nset.gamma = 1\nnotice = '{ODD}'", "utf-8"
    )
    file = tmp_path / "mine.html"
    assert run("explore", "two-state", "--lesson", lesson, "--export", file).status == 0
    page.context.set_offline(True)
    page.goto(file.as_uri())
    assert "γ = 0.9" in settled(page) and not page.locator("#notice").is_visible()
    page.get_by_role("button", name="Show me").click()
    expect(page.locator("#headline")).to_contain_text("Assumption 2.1 fails")
    assert page.locator("#notice").inner_text() == page.locator("#title").inner_text() == ODD


def test_only_this_computer_and_only_with_the_token(server):
    place = urlsplit(server.address)

    def status(path, host=place.netloc):
        connection = HTTPConnection(place.hostname, place.port)
        connection.request("GET", path, headers={"Host": host})
        with connection.getresponse() as reply:
            assert reply.getheader("Access-Control-Allow-Origin") is None
            return reply.status

    assert status(f"{place.path}theory?problem=kolter") == 200
    assert status(f"{place.path}theory?problem=kolter", host="elsewhere.example") == 400
    assert status(f"{place.path}theory?problem=pyproject.toml") == 400
    assert [status(x) for x in ("/", "/theory/", f"/{'0' * 32}/theory?problem=kolter")] == [404] * 3
    sockets = pytest.importorskip("psutil").Process(server.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_stopped_server_looks_stopped(server, page):
    page.goto(f"{server.address}#problem=two-state")
    settled(page)
    server.send_signal(signal.SIGINT)
    assert server.wait(timeout=20) == 130 and server.stderr.read() == ""
    expect(page.get_by_role("alert")).to_contain_text("has stopped")
    assert page.locator("#explorer").evaluate("explorer => explorer.inert")

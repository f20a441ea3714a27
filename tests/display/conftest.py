import shutil
from urllib.parse import urlsplit

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"none of {', '.join(BROWSERS)} is on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab in which any request that would leave this computer is stopped, and fails the test."""
    page, stopped = browser.new_page(viewport={"width": 1440, "height": 1000}), []

    def stop(route):
        stopped.append(route.request.url)
        route.abort()

    def leaves(url):
        return url.startswith("http") and urlsplit(url).hostname not in ("127.0.0.1", "localhost")

    page.route(leaves, stop)
    yield page
    page.close()
    assert stopped == []

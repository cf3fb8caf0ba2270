"""Headless Chromium, with a record of what a page logs and asks for."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import unavailable

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        unavailable("The report was NOT opened in a browser: chromium is not on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def opened(browser, path, width=1280, height=900):
    """The page. On leaving, fails if it logged anything, threw, or asked for anything but itself."""
    faults = []
    with browser.new_page(viewport={"width": width, "height": height}, offline=True) as page:
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri(), timeout=120_000)
        yield page
    assert faults == []


def drawn_charts(page):
    """Wait until every chart on show has a line in it. Gives their number."""
    expect(page.locator(".version:visible h2").first).to_be_visible(timeout=120_000)
    charts = page.locator("[data-chart]:visible")
    n = charts.count()
    expect(charts.filter(has=page.locator(".scatterlayer .js-line"))).to_have_count(n, timeout=120_000)
    return n

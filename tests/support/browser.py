"""A real browser for every test: the fixtures `page`, `tablet` and `browser`. They skip where there is none."""

import contextlib
import os
import shutil
import time

import pytest

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
LAPTOP, TABLET, PHONE = ({"width": w, "height": h} for w, h in ((1440, 900), (820, 1180), (390, 844)))
PATIENCE = 120_000  # milliseconds; only a failing test waits this long
# No name resolves but this machine's, so a page that needs the internet fails here as it would on a robot.
FLAGS = ("--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")


@pytest.fixture(scope="module")
def browser():
    """One for each file: Playwright's event loop must not outlast the tests that expect it."""
    playwright = pytest.importorskip("playwright.sync_api", reason="browser tests need `pip install playwright`")
    path = os.environ.get("PREDIMEM_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("there is no browser; run `apt install chromium-headless-shell`, or set PREDIMEM_BROWSER")
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=path, args=FLAGS) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """At a laptop's width. An error in one of its scripts fails the test."""
    yield from _page(browser, viewport=LAPTOP)


@pytest.fixture
def tablet(browser):
    """A page on a touch screen."""
    yield from _page(browser, viewport={"width": 800, "height": 840}, has_touch=True)


def _page(browser, **device):
    errors = []
    with browser.new_context(reduced_motion="reduce", **device) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        yield context.new_page()
    assert not errors


def tap(page, x, y, times=1):
    """The touches carry their own times, so that they are a double tap however slow the machine is."""
    session, start = page.context.new_cdp_session(page), time.time()
    for step in range(2 * times):
        touch = (
            {"type": "touchEnd", "touchPoints": []}
            if step % 2
            else {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
        )
        session.send("Input.dispatchTouchEvent", touch | {"timestamp": start + 0.06 * step})


def until(page, done, act=lambda: None):
    """Acts again and again, as a person would whose press was refused because the machine had stalled."""
    end = time.monotonic() + PATIENCE / 1000
    while not done():
        assert time.monotonic() < end, page.inner_text("body")
        with contextlib.suppress(pytest.importorskip("playwright.sync_api").TimeoutError):
            act()
        for _ in range(20):
            if done():
                return
            page.wait_for_timeout(100)

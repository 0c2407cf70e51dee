"""One server and one browser for all of these tests.

Their scope is this package, because Playwright's event loop would break `asyncio.run` elsewhere.
"""

import os
import threading

import pytest
from playwright.sync_api import expect

from support.lab_page import TIMEOUT_MS, LabPage
from support.lab_server import BROWSERS, LabServer, chromium, find_browser

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="package")
def browser():
    if not find_browser():
        give_up = pytest.fail if os.environ.get("XAIWS_REQUIRE_BROWSER") else pytest.skip
        give_up(f"The browser tests need one of these on PATH: {', '.join(BROWSERS)}.")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    with LabServer(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture(scope="package")
def pages():
    return {}


@pytest.fixture
def open_page(browser, server, pages, xai, request):
    """Gives a page of each kind. A failed test's page is dropped, so that the next starts clean."""
    server.set_kernel_env(xai.env | {"XAIWS_RETRY_BASE_DELAY_MS": "1"})
    failures, used = request.session.testsfailed, []

    def get(**kind):
        kind = {"extension": True} | kind
        used.append(repr(kind))
        if used[-1] not in pages:
            pages[used[-1]] = LabPage(browser, server, **kind)
        return pages[used[-1]]

    yield get
    for kind in used:
        page = pages[kind]
        errors, page.errors = page.errors, []
        page.close()
        if request.session.testsfailed > failures or page.notebook7:
            pages.pop(kind).context.close()
        assert not [error for error in errors if "xaiws-jupyter" in error or "blob:" in error]


@pytest.fixture
def lab(open_page):
    return open_page()


@pytest.fixture
def gate():
    """Holds a reply back until it is set."""
    gate = threading.Event()
    yield gate
    gate.set()

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """Closed after its module, because Playwright keeps an event loop running and the grader forks."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. Any console message, dialog, or request for something else fails the test."""
    faults, pages = [], []

    def open_page(html, **options):
        path = tmp_path / "index.html"
        path.write_text(html, "utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: _is_our_page(request, tmp_path) or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def _is_our_page(request, folder):
    return request.is_navigation_request() and request.url.startswith(folder.as_uri())

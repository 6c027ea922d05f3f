"""Real Chromium, for the tests of pages."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML from a file. The test fails if the page logs or requests anything."""
    page = browser.new_page(offline=True, has_touch=True)
    page.set_default_timeout(20_000)
    problems, ours = [], (tmp_path.as_uri(), "data:")
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(ours) or problems.append(request.url))

    def open_page(markup, size=(1920, 1080)):
        file = tmp_path / f"page{len(list(tmp_path.iterdir()))}.html"
        file.write_text(markup, "utf-8")
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(file.as_uri())
        page.screenshot(clip={"x": 0, "y": 0, "width": 1, "height": 1})  # waits for a paint
        return page

    yield open_page
    page.close()
    assert problems == []

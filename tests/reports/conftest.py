import shutil

import pytest


@pytest.fixture(scope="session")
def visit():
    """Opens a page in Chromium, and fails on any error, dialog, request or sideways scroll."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def visit(path, width):
            page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: trouble.append(what))
            page.on("request", lambda r: r.url == path.as_uri() or trouble.append(r.url))
            page.goto(path.as_uri())
            assert trouble == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("script").count() == 0
            return page

        yield visit

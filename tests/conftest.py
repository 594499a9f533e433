import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["GRAPHWARD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def fixed_seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real datasets. Tests that ask for it are skipped without it."""
    folder = Path(os.environ.get("GRAPHWARD_DATA", "missing"))
    if not (folder / "Cora").is_dir():
        pytest.skip("set GRAPHWARD_DATA to a folder with the real datasets")
    return folder.resolve()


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

"""Headless Chromium, for the scripts that look at pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


@contextmanager
def open_page():
    """Yields a blank page, and a list that collects whatever it complains of."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET
        )
        page, errors = browser.new_page(), []
        page.on("console", lambda it: errors.append(it.text))
        page.on("pageerror", lambda it: errors.append(it.message))
        page.on("dialog", lambda it: (errors.append("a dialog"), it.dismiss()))
        yield page, errors

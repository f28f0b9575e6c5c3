"""Ways to use the console in a browser.

With EARBENCH_PICTURES set to a folder, `look` saves each page there: the guide's pictures come from this.
"""

import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

from tests.app.console import PASSWORD


def look(page, name):
    page.wait_for_load_state()
    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()
    if folder := os.environ.get("EARBENCH_PICTURES"):
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=Path(folder, f"console-{name}.png"), full_page=True)
        size = page.viewport_size
        page.set_viewport_size({"width": 768, "height": 1024})
        page.screenshot(path=Path(folder, f"tablet-{name}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
        page.set_viewport_size(size)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def send(page, name, within=None):
    """Press a button that leads to a new page."""
    with page.expect_navigation():
        press(within or (dialog if (dialog := page.get_by_role("dialog")).count() else page), name)


def sign_in(page):
    page.get_by_label("Name").fill("Assistant")
    page.get_by_label("Password").fill(PASSWORD)
    send(page, "Sign in")


def as_file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def reshape(desk, change):
    form = desk.query_selector("#editor")
    change()
    form.wait_for_element_state("hidden")

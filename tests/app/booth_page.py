"""Drives the booth page as a participant would."""

import json
from pathlib import Path

import numpy as np
from axe_playwright_python.sync_playwright import Axe

RECORDER = Path(__file__).with_name("recorder.js").read_text()
TRIAL = "main[data-state=answer] .trial"


def wait_for_state(page, *states):
    page.wait_for_selector(",".join(f"main[data-state={state}]" for state in states), timeout=60_000)
    return page.get_attribute("main", "data-state")


def title(page):
    wait_for_state(page, "answer", "done")
    return page.inner_text("h1")


def choose(page):
    wait_for_state(page, "answer")
    page.locator("button[data-choice]").first.click()


def turn_pages(page):
    """Until a trial is on the screen."""
    while True:
        page.wait_for_selector("main[data-state=answer], main[data-state=listen]", timeout=60_000)
        if page.locator(".trial").count():
            return
        choose(page)


def answer_trials(page, count):
    for _ in range(count):
        turn_pages(page)
        choose(page)
        page.wait_for_selector("main:not([data-state=wait])")


def violations(page):
    return [(found["id"], found["nodes"][0]["html"]) for found in Axe().run(page).response["violations"]]


def recording_page(browser, rate_hz=48_000):
    """A tab whose speakers are recorded. The recorder's worklet needs the content security policy lifted."""
    page = browser.new_context(bypass_csp=True).new_page()
    page.add_init_script(f"{RECORDER}; recorder.rateHz = {rate_hz};")
    return page


def recorded(page):
    """The frame at which the record starts, and its samples."""
    blocks = json.loads(page.evaluate("JSON.stringify(recorder.blocks.splice(0))"))
    if not blocks:
        return 0, np.zeros(0)
    first = blocks[0][0]
    samples = np.zeros(blocks[-1][0] + 128 - first)
    for frame, block in blocks:
        samples[frame - first : frame - first + 128] = block
    return first, samples


def wait_for_audio_clock(page, seconds):
    until = page.evaluate("recorder.context.currentTime") + seconds
    page.wait_for_function(f"recorder.context.currentTime > {until}")

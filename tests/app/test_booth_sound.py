"""What reaches the speakers of a real browser, and when."""

import numpy as np
import pytest
import soundfile

from tests.app.booth_page import (
    choose,
    recorded,
    recording_page,
    title,
    turn_pages,
    wait_for_audio_clock,
    wait_for_state,
)
from tests.app.harness import earbench
from tests.app.studies import rhymes, tracked_rhymes

LONG = "lead_s = 4"


@pytest.fixture
def tab(browser):
    page = recording_page(browser)
    yield page
    page.context.close()


def wait_for_sound(page):
    page.wait_for_function("recorder.blocks.length > 10")


@pytest.mark.parametrize("rate_hz", [44_100, 48_000, 96_000])
def test_the_speakers_get_the_servers_samples_and_the_response_time_is_from_onset(
    lab, server, browser, tmp_path, rate_hz
):
    person = lab.start(rhymes(1, settings="lead_s = 0.4"))
    page = recording_page(browser, rate_hz)
    page.goto(server.link(person))
    turn_pages(page)
    wait_for_state(page, "answer")
    wait_for_audio_clock(page, 1.2)
    page.keyboard.press("ArrowLeft")
    wait_for_state(page, "done")
    first, played = recorded(page)
    key = page.evaluate("recorder.lastKey")
    page.context.close()

    earbench("replay", "study", person.code, 1, "-o", tmp_path / "sent.wav")
    sent, sent_rate_hz = soundfile.read(tmp_path / "sent.wav")
    (row,) = lab.export()
    assert sent_rate_hz == int(row["rate_hz"]) == rate_hz
    # A start time in seconds can miss its frame by a rounding error, which leaves a trace of 1e-18 at each end.
    played = np.round(played * 2**23) / 2**23
    np.testing.assert_array_equal(np.trim_zeros(played), np.trim_zeros(sent))

    start_s = (first + np.flatnonzero(played)[0] - np.flatnonzero(sent)[0]) / rate_hz
    key_s = key["contextTime"] + (key["pageTimeMs"] - key["performanceTime"]) / 1000
    assert float(row["rt_s"]) == pytest.approx(key_s - start_s - 0.4, abs=0.03)


def test_the_two_clocks_are_not_mixed(server, page):
    page.goto(server.tour_link)
    heard_s = page.evaluate(
        "import('/static/booth/player.js').then((m) => m.heardAt({contextTime: 2, performanceTime: 60000}, 60850))"
    )
    assert heard_s - 2.1 == pytest.approx(0.75)


def test_drawings_follow_the_audio_clock(lab, server, tab):
    person = lab.start(
        '[[blocks]]\nparadigm = "cvcv"\ntrials_per_cell = 1\nsettings = {repeats = 2, gap_s = 0.5}'
    )
    cues = person.to_trial()["cues"]
    tab.goto(server.link(person))
    title(tab)
    tab.evaluate(
        """window.shown = [];
        new MutationObserver((changes) => {
          if (!changes.some((change) => change.target.matches(".stage") && change.target.querySelector("svg"))) return;
          const stamp = recorder.context.getOutputTimestamp();
          const heard = stamp.contextTime + (performance.now() - stamp.performanceTime) / 1000;
          shown.push([heard, document.querySelector(".stage .line").getAttribute("d")]);
        }).observe(document.querySelector("main"), {subtree: true, childList: true})"""
    )
    turn_pages(tab)
    wait_for_state(tab, "answer")
    start_s = recorded(tab)[0] / 48_000
    shown = tab.evaluate("shown")
    assert [line for _, line in shown] == [cue["picture"]["line"] for cue in cues]
    lags_s = [heard_s - start_s - cue["at_s"] for (heard_s, _), cue in zip(shown, cues, strict=True)]
    # Never early. How late depends on the machine's load, so that is the benchmark's to measure.
    assert min(lags_s) > -0.03
    assert np.median(lags_s) < cues[0]["until_s"]


def test_stop_silences_at_once_and_the_trial_is_interrupted_not_answered(lab, server, tab):
    tab.goto(server.link(lab.start(tracked_rhymes(1, settings=LONG))))
    turn_pages(tab)
    wait_for_sound(tab)
    stopped_s = tab.evaluate("document.querySelector('#stop').click(), recorder.context.currentTime")
    assert title(tab) == "Stopped"
    wait_for_audio_clock(tab, 0.5)
    first, played = recorded(tab)
    assert (first + len(played)) / 48_000 < stopped_s + 0.05

    turn_pages(tab)
    choose(tab)
    wait_for_state(tab, "done")
    rows = lab.export()
    assert [(row["interrupted"], bool(row["response"]), row["track_value"]) for row in rows] == [
        ("1", False, "0"),
        ("0", True, "0"),
    ]


def test_stop_also_silences_a_sound_that_was_answered_early(lab, server, tab):
    tab.goto(server.link(lab.start(rhymes(2, settings="tail_s = 5"))))
    turn_pages(tab)
    wait_for_state(tab, "answer")
    with tab.expect_response("**/audio?*"):
        choose(tab)
    wait_for_audio_clock(tab, 0.5)
    stopped_s = tab.evaluate("document.querySelector('#stop').click(), recorder.context.currentTime")
    wait_for_audio_clock(tab, 0.5)
    first, played = recorded(tab)
    assert (first + len(played)) / 48_000 < stopped_s + 0.05


def test_audio_that_suspends_in_mid_sound_interrupts_the_trial(lab, server, tab):
    tab.goto(server.link(person := lab.start(tracked_rhymes(1, settings=LONG))))
    turn_pages(tab)
    wait_for_sound(tab)
    tab.evaluate("recorder.context.suspend()")
    assert title(tab) == "Ready?"
    assert [(row["interrupted"], row["response"]) for row in lab.export()] == [("1", "")]
    assert person.stored(person.step()).track_value == 0


def test_audio_that_never_starts_gives_a_prompt_and_no_answer(lab, server, page):
    person = lab.start(rhymes(1))
    step = person.to_trial()
    page.add_init_script(
        """Object.defineProperty(AudioContext.prototype, "state", {get: () => "suspended"});
        AudioContext.prototype.resume = () => new Promise(() => {});"""
    )
    page.goto(server.link(person))
    for _ in range(2):
        choose(page)
        assert title(page) == "Ready?"
    assert (lab.export(), person.stored(step).plays) == ([], 0)


def test_a_refused_sound_is_explained_and_nothing_plays(lab, server, tab):
    person = lab.start(rhymes(1), comfort_limit_db_spl=40)
    person.to_trial()
    tab.goto(server.link(person))
    choose(tab)
    assert title(tab) == "That sound was left out"
    assert len(recorded(tab)[1]) == 0

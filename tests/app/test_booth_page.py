"""The booth page in a real browser, against a real server process."""

from app.booth.routes import BOOTH_COOKIE
from app.store.models import BoothRow, ParticipantRow, TrialRow
from tests.app.booth_page import answer_trials, choose, title, turn_pages, violations, wait_for_state
from tests.app.harness import earbench
from tests.app.studies import rhymes, tracked_rhymes


def test_the_tour_from_the_printed_link_to_a_report(lab, server, page, tmp_path):
    """Over plain http from a name that is not localhost, with no request to any other host."""
    origin, requested, checked = server.url.replace("127.0.0.1", "lab.test"), [], set()
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.tour_link.replace(server.url, origin))
    assert (title(page), page.evaluate("isSecureContext")) == ("Set the volume", False)
    while True:
        if (heading := title(page)) not in checked:
            checked.add(heading)
            assert violations(page) == []
        if wait_for_state(page, "answer", "done") == "done":
            break
        choose(page)
    assert all(url.startswith(origin) for url in requested)

    rows = lab.export("tour")
    assert {row["paradigm"] for row in rows} == {"repetition", "rise_fall", "cvcv", "drt", "bubbles"}
    assert all(row["audio_sha256"] and row["response"] and float(row["rt_s"]) > 0 for row in rows)
    earbench("analyze", lab.folder / "export.csv", "-o", tmp_path / "report")
    assert "image/svg+xml" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")


def test_a_dropped_network_is_explained_and_loses_nothing(lab, server, page):
    page.goto(server.link(lab.start(rhymes(20))))
    answer_trials(page, 6)
    wait_for_state(page, "answer")
    page.context.set_offline(True)
    choose(page)
    wait_for_state(page, "offline")
    assert "Your answers are safe" in page.inner_text("main")
    assert violations(page) == []
    page.wait_for_timeout(10_000)
    assert len(lab.export()) == 6
    page.context.set_offline(False)
    assert title(page) == "Ready?"
    answer_trials(page, 12)
    wait_for_state(page, "answer")

    page.context.set_offline(True)
    choose(page)
    assert wait_for_state(page, "offline", "done") == "offline"
    page.context.set_offline(False)
    wait_for_state(page, "done")
    assert [(row["trial"], row["interrupted"]) for row in lab.export()] == [
        (str(n), "0") for n in range(1, 21)
    ]


def test_an_answer_given_while_the_server_is_down_survives_a_closed_tab(lab, server, page):
    link = server.link(lab.start(rhymes(2)))
    page.goto(link)
    turn_pages(page)
    wait_for_state(page, "answer")
    word = page.locator("button[data-choice]").first.inner_text()
    server.kill()
    choose(page)
    wait_for_state(page, "offline")
    again = page.context.new_page()
    page.close()
    server.start()
    again.goto(link)
    assert title(again) == "Ready?"
    assert [row["response"] for row in lab.export()] == [word]


def test_a_new_browser_and_server_resume_the_same_trial_after_setting_the_volume(lab, server, page, browser):
    person = lab.start(tracked_rhymes(8))
    for _ in range(7):
        person.answer()
    page.goto(server.link(person))
    turn_pages(page)
    wait_for_state(page, "answer")
    before = person.stored(person.step())
    page.close()
    server.kill()
    server.start()
    with browser.new_context() as context:
        again = context.new_page()
        again.goto(server.link(person))
        assert title(again) == "Set the volume"
        answer_trials(again, 1)
        wait_for_state(again, "done")
    last = lab.export()[-1]
    assert (last["trial"], last["track_value"], last["plays"]) == ("8", "-7", "2")
    assert last["audio_sha256"] == before.audio_sha256


def test_a_new_browser_sets_the_volume_though_it_comes_during_a_pause_and_at_a_question(lab, server, page):
    question = '[[blocks]]\nquestions = [{name = "tired", ask = "Tired?"}]'
    person = lab.start(rhymes(1) + question + rhymes(1, block='name = "again"'))
    person.answer()
    lab.change(ParticipantRow, hold="paused")
    page.goto(server.link(person))
    wait_for_state(page, "paused")
    lab.change(ParticipantRow, hold=None)
    assert title(page) == "Set the volume"
    choose(page)
    assert title(page) == "Tired?"


def test_after_a_long_gap_volume_and_instructions_return_even_to_a_tab_that_stayed_open(lab, server, page):
    def an_hour_passes():
        page.evaluate("((now) => { Date.now = () => now() + 3600_000; })(Date.now)")

    def assert_reminded():
        for heading in ("Set the volume", "Which word?"):
            assert title(page) == heading
            choose(page)
        wait_for_state(page, "answer")

    page.goto(server.link(lab.start(rhymes(2))))
    turn_pages(page)
    wait_for_state(page, "answer")
    an_hour_passes()
    choose(page)
    assert_reminded()
    page.keyboard.press("Escape")
    assert title(page) == "Stopped"
    an_hour_passes()
    choose(page)
    assert_reminded()
    choose(page)
    wait_for_state(page, "done")
    assert [row["interrupted"] for row in lab.export()] == ["0", "1", "0"]


def test_a_booth_that_loses_its_calibration_plays_nothing_until_the_volume_is_set(lab, server, page):
    """At its calibrated volume, nominal levels would come out 20 dB too loud."""
    person, channel = lab.start(rhymes(2)), {"full_scale_db_spl": 120}
    cookie = {"name": BOOTH_COOKIE, "value": lab.calibrate(channel, channel), "url": server.url}
    page.context.add_cookies([cookie])
    page.goto(server.link(person))
    assert title(page) == "Welcome"
    turn_pages(page)
    wait_for_state(page, "answer")
    page.keyboard.press("Escape")
    assert title(page) == "Stopped"
    lab.change(BoothRow, token="another computer")
    choose(page)
    assert (title(page), person.stored(person.step()).plays) == ("Set the volume", 0)
    answer_trials(page, 1)
    assert [row["calibrated"] for row in lab.export()] == ["1", "0"]


def test_a_sound_that_cannot_be_made_is_explained(lab, server, page):
    person = lab.start(rhymes(1))
    lab.change(TrialRow, recipe=person.stored(person.to_trial()).recipe | {"paradigm": "removed"})
    page.goto(server.link(person))
    choose(page)
    wait_for_state(page, "fault")
    assert "no paradigm 'removed'" in page.inner_text("main")


def test_a_lost_reply_stores_one_row_and_the_markup_tells_no_answer(lab, server, page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.goto(server.link(lab.start('[[blocks]]\nparadigm = "rise_fall"\ntrials_per_cell = 1')))
    markup = set()
    for _ in range(2):
        turn_pages(page)
        wait_for_state(page, "answer")
        markup.add(page.inner_html("main"))
        page.route("**/step/*", lose_the_reply, times=1)
        choose(page)
        page.wait_for_selector("main:not([data-state=wait])")
    wait_for_state(page, "done")
    assert (len(markup), sorted(row["expected"] for row in lab.export())) == (1, ["fall", "rise"])


def test_a_reload_comes_back_to_the_same_trial(lab, server, page):
    page.goto(server.link(lab.start(rhymes(1, settings="tail_s = 3"))))
    for _ in range(4):
        turn_pages(page)
        wait_for_state(page, "answer")
        page.reload()
        assert title(page) == "Ready?"
    answer_trials(page, 1)
    wait_for_state(page, "done")
    assert [(row["trial"], row["interrupted"], row["plays"]) for row in lab.export()] == [("1", "0", "5")]


def test_a_hidden_tab_interrupts_its_trial(lab, server, page):
    page.goto(server.link(lab.start(rhymes(1))))
    turn_pages(page)
    wait_for_state(page, "answer")
    with page.expect_response("**/step/*"):
        page.evaluate(
            """Object.defineProperty(document, "hidden", {value: true});
            document.dispatchEvent(new Event("visibilitychange"));"""
        )
    assert (title(page), [row["interrupted"] for row in lab.export()]) == ("Ready?", ["1"])


def test_two_tabs_on_one_link_store_one_answer_a_trial(lab, server, page):
    person = lab.start(rhymes(2))
    person.to_trial()
    tabs = [page, page.context.new_page()]
    for tab in tabs:
        tab.goto(server.link(person))
        turn_pages(tab)
        wait_for_state(tab, "answer")
    words = [button.inner_text() for button in page.locator("button[data-choice]").all()]
    for tab, word in zip(tabs, words, strict=True):
        tab.click(f"button[data-choice={word}]")
        wait_for_state(tab, "answer")
    choose(tabs[1])
    wait_for_state(tabs[1], "done")
    choose(tabs[0])
    wait_for_state(tabs[0], "done")
    rows = lab.export()
    assert (len(rows), rows[0]["response"]) == (2, words[0])


def test_the_keyboard_does_everything_and_a_held_key_answers_once(lab, server, page):
    page.goto(server.link(lab.start(rhymes(2))))
    for heading in ("Set the volume", "Which word?"):
        assert title(page) == heading
        page.keyboard.press("Enter")
    wait_for_state(page, "answer")
    word = page.locator("button[data-choice]").last.inner_text()
    page.keyboard.down("ArrowRight")
    wait_for_state(page, "answer")
    for _ in range(5):
        page.keyboard.down("ArrowRight")
    assert page.get_attribute("main", "data-state") == "answer"
    assert [row["response"] for row in lab.export()] == [word]
    page.keyboard.press("Escape")
    assert title(page) == "Stopped"


def test_touch_on_a_phone_in_another_language_with_text_that_looks_like_markup(lab, server, browser):
    top = 'language = "de"\ntitle = "</title><b>x"\ntext = {continue = "</script><b>Weiter", stop = "Halt"}'
    person = lab.start(rhymes(1, top=top, block='text.question = "<i>Welches Wort?"'))
    with browser.new_context(
        viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True
    ) as context:
        page = context.new_page()
        page.goto(server.link(person))
        for _ in range(2):
            wait_for_state(page, "answer")
            page.get_by_role("button", name="</script><b>Weiter").tap()
        assert (title(page), page.title(), page.inner_text("#stop")) == (
            "<i>Welches Wort?",
            "</title><b>x",
            "Halt",
        )
        assert page.get_attribute("html", "lang") == "de"
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator("button[data-choice]").first.tap()
        wait_for_state(page, "done")


def test_a_paced_trial_without_an_answer_is_missing_not_wrong(lab, server, page):
    page.goto(server.link(lab.start('[[blocks]]\nparadigm = "drt"\ntrials_per_cell = 2')))
    turn_pages(page)
    wait_for_state(page, "done")
    assert [(row["response"], row["correct"], row["interrupted"]) for row in lab.export()] == [
        ("", "", "0")
    ] * 2


def test_the_example_ends_with_its_answer_and_practice_gives_feedback(lab, server, page):
    page.goto(server.link(lab.start(rhymes(1, block="practice = 1"))))
    choose(page)
    assert title(page) == "Which word?"
    page.click("text=Play an example")
    page.wait_for_selector("text=The answer here is:")
    turn_pages(page)
    wait_for_state(page, "answer")
    with page.expect_response("**/step/*") as reply:
        choose(page)
    marked = page.wait_for_selector("button.expected").get_attribute("data-choice")
    assert [marked] == reply.value.json()["feedback"]["expected"] == [lab.export()[0]["expected"]]

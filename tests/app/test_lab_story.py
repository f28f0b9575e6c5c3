"""The console in a real browser, as an assistant would use it. Every page must pass axe-core."""

import io
import re
import zipfile

import pytest
import soundfile
from playwright.sync_api import Expect

from app.studies.reading import study_source
from auditory.corpus import bundled
from auditory.sound import Sound
from tests.app.console import PASSWORD, Console
from tests.app.console_page import as_file, follow, look, press, reshape, send, sign_in
from tests.app.harness import read_rows

expect = Expect()
expect.set_options(timeout=30_000)
FULL_SCALE_DB_SPL = {"left": 108.0, "right": 106.5}
PAIRS = [("veal", "feel"), ("meat", "beat"), ("zoo", "sue")]


@pytest.fixture
def new_page(browser):
    """Each is a computer of its own. A script error or a breach of the content policy fails the test."""
    contexts, faults = [], []

    def opened():
        contexts.append(context := browser.new_context(viewport={"width": 1320, "height": 820}))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()
    assert not faults


def recordings_zip():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for word in (word for pair in PAIRS for word in pair):
            sound = bundled("rhyme")[word].sound.placed(at_s=0.5, duration_s=2).resampled(44_100)
            soundfile.write(wav := io.BytesIO(), sound.samples, sound.rate_hz, format="WAV")
            archive.writestr(f"takes/{word}.wav", wav.getvalue())
    return file.getvalue()


def meter_reading(page, url):
    """What a meter would show for this file, played through the booth's earphones."""
    cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())
    wav = page.request.get(url.replace("lab.test", "127.0.0.1"), headers={"Cookie": cookies}).body()
    samples, rate_hz = soundfile.read(io.BytesIO(wav))
    (reading,) = (
        Sound(channel, rate_hz).fast_max_db_spl - 100 + FULL_SCALE_DB_SPL[ear]
        for ear, channel in zip(FULL_SCALE_DB_SPL, samples.T, strict=True)
        if channel.any()
    )
    return reading


def test_the_whole_story(server, new_page, tmp_path):
    desk, booth = new_page(), new_page()
    url = server.url.replace("127.0.0.1", "lab.test")
    make_first_account(desk, url + re.search(r"/lab/welcome/\S+", server.printed)[0])
    pair_and_calibrate(desk, booth, url)
    upload_recordings(desk)
    build_study(desk)
    enrol(desk)
    watch_session(desk, booth)

    follow(desk, "Studies")
    look(desk, "studies")
    follow(desk, "pilot")
    follow(desk, "Data")
    press(desk, "Make the report")
    with desk.expect_download(timeout=120_000) as download:
        press(desk.locator("#trials"), "Download")
    download.value.save_as(tmp_path / "trials.csv")
    rows = [row for row in read_rows(tmp_path / "trials.csv") if row["interrupted"] == "0"]
    assert len(rows) == 4
    assert {(row["participant"], row["calibrated"], row["calibration"]) for row in rows} == {
        ("A01", "1", "1")
    }
    assert {row["item"] for row in rows} <= {word for pair in PAIRS for word in pair}
    assert sorted(row["snr_db"] for row in rows) == ["-3", "-3", "6", "6"]

    expect(desk.get_by_role("link", name="Open the report")).to_be_visible(timeout=180_000)
    look(desk, "data")
    with desk.expect_popup() as report:
        desk.get_by_role("link", name="Open the report").click()
    expect(report.value.get_by_role("heading", level=1)).to_contain_text("pilot")


def make_first_account(desk, link):
    desk.goto(link)
    look(desk, "welcome")
    desk.get_by_label("Your name").fill("Assistant")
    desk.get_by_label("New password").fill(PASSWORD)
    desk.get_by_label("The same again").fill("something else")
    press(desk, "Make the account")
    expect(desk.get_by_role("alert")).to_contain_text("differ")
    desk.get_by_label("The same again").fill(PASSWORD)
    send(desk, "Make the account")
    look(desk, "start")


def pair_and_calibrate(desk, booth, url):
    follow(desk, "Set up a booth")
    look(desk, "no-booths")
    press(desk, "Add a booth")
    send(desk, "Add")
    look(desk, "pairing")
    booth.goto(f"{url}/station")
    look(booth, "station-code")
    booth.get_by_label("Type the code").fill(desk.locator("#code").inner_text().lower())
    send(booth, "Pair")
    look(booth, "station")
    expect(desk.get_by_text("Go to the booth")).to_be_visible()

    follow(booth, "Calibrate")
    look(booth, "sign-in")
    sign_in(booth)
    look(booth, "prepare")
    send(booth, "Begin")
    for step in range(4):
        play = booth.get_by_role("button", name="Play the tone")
        with booth.expect_response("**/tone?*") as tone:
            play.click()
        expect(play).to_have_attribute("aria-pressed", "true")
        reading = meter_reading(booth, tone.value.url)
        booth.get_by_label("The meter reads").fill(f"{reading:.1f}")
        if step == 1:
            look(booth, "calibrate")
        send(booth, "Next")
    booth.get_by_label("Frequency response").set_input_files(
        as_file("response.csv", b"Frequency (Hz);Level (dB)\n100;97,5\n1000;100\n8000;103\n")
    )
    look(booth, "calibration-end")
    send(booth, "Save the calibration")
    expect(booth.get_by_text("left 108.0, right 106.5 dB SPL")).to_be_visible()
    look(booth, "booth")
    send(booth, "Sign out and wait for listeners")


def upload_recordings(desk):
    follow(desk, "Recordings")
    desk.get_by_label("Name of the set").fill("Our pairs")
    desk.get_by_label("Sound files").set_input_files(as_file("takes.zip", recordings_zip()))
    table = "word 1,word 2\n" + "\n".join(",".join(pair) for pair in PAIRS)
    desk.get_by_label("Table of words").set_input_files(as_file("pairs.csv", f"{table}\nbee,vee".encode()))
    press(desk, "Upload")
    expect(desk.get_by_role("alert")).to_contain_text("bee")
    desk.get_by_text("What the table looks like").click()
    look(desk, "recordings")
    desk.get_by_label("Table of words").set_input_files(as_file("pairs.csv", table.encode()))
    send(desk, "Upload")
    with desk.expect_response("**/recordings/our-pairs/0") as sound:
        press(desk, "Play veal")
    assert sound.value.ok
    look(desk, "recording-set")


def build_study(desk):
    follow(desk, "Studies")
    follow(desk, "New study")
    desk.locator("input[value=drt]").check()
    desk.get_by_label("Name of the study").fill("pilot")
    look(desk, "presets")
    send(desk, "Make the study")

    reshape(desk, lambda: desk.get_by_label("How Noise varies").select_option("Fixed"))
    reshape(desk, lambda: desk.locator("[id='blocks.0.settings.material']").select_option("our-pairs"))
    desk.locator("[id='blocks.0.within.snr_db']").fill("-3, 50")
    expect(desk.locator("#summary")).to_contain_text("above the ceiling")
    desk.locator("[id='blocks.0.within.snr_db']").fill("-3, 6")
    expect(desk.locator("#summary dd").first).to_have_text("18")
    look(desk, "design")

    desk.get_by_text("More settings of the task").click()
    desk.get_by_role("switch", name="Paced").uncheck()
    desk.get_by_text("Trials, practice and rests").click()
    desk.get_by_label("Trials per cell").fill("2")
    desk.get_by_role("spinbutton", name="Practice", exact=True).fill("0")
    reshape(desk, lambda: press(desk, "Add block"))
    desk.get_by_role("textbox", name="Consent").fill("Darf Müller <b>zuhören</b>?")
    expect(desk.locator("#summary dd").first).to_have_text("4")
    for closed in desk.locator("details").all():
        closed.evaluate("details => details.open = true")
    look(desk, "design-whole")
    reshape(desk, lambda: press(desk, "Edit as text"))
    expect(desk.get_by_label("The study file")).to_have_value(re.compile("^# The Diagnostic Rhyme Test"))
    look(desk, "design-text")
    send(desk, "Save")
    look(desk, "study")

    follow(desk, "Hear")
    with desk.expect_navigation():
        desk.get_by_label("SNR").select_option("6")
    with desk.expect_response("**/hear/sound?*") as sound:
        press(desk, "Play")
    assert sound.value.ok
    assert desk.get_by_alt_text("Spectrogram").evaluate(
        "image => image.decode().then(() => image.naturalWidth)"
    )
    look(desk, "hear")
    with desk.expect_popup() as try_out:
        press(desk, "Try it yourself")
    expect(try_out.value.get_by_text("Darf Müller <b>zuhören</b>?")).to_be_visible()
    try_out.value.close()


def enrol(desk):
    follow(desk, "Listeners")
    look(desk, "no-listeners")
    press(desk, "Import a list")
    with desk.expect_download() as example:
        desk.get_by_role("link", name="Download an example").click()
    desk.get_by_label("The list").set_input_files(example.value.path())
    send(desk, "Import")
    press(desk, "Enrol")
    desk.get_by_label("How many?").fill("3")
    look(desk, "enrol")
    send(desk, "Enrol")
    send(desk, "Make an open link")
    expect(desk.locator("tbody tr")).to_have_count(7)
    look(desk, "listeners")
    follow(desk, "QR cards")
    look(desk, "cards")


def watch_session(desk, booth):
    def choose():
        booth.locator("main[data-state=answer] button[data-choice]").first.click()

    follow(desk, "Live")
    desk.get_by_label("Listener for Booth 1").select_option(label="A01 · pilot")
    send(desk, "Send")
    expect(booth.get_by_text("Darf Müller")).to_be_visible()
    choose()
    expect(booth.get_by_text("The volume has been set for you")).to_be_visible()
    expect(desk.get_by_text("Running", exact=True)).to_be_visible()
    press(desk, "Note")
    desk.get_by_label("What happened?").fill("=1+1, and a cough")
    send(desk, "Add the note")
    press(desk, "Pause")
    expect(desk.get_by_text("Paused", exact=True)).to_be_visible()
    choose()
    expect(booth.get_by_text("The experimenter has paused")).to_be_visible()
    press(desk, "Resume")
    while (
        booth.wait_for_selector("main:is([data-state=answer], [data-state=done])").get_attribute("data-state")
        != "done"
    ):
        choose()
    expect(desk.get_by_text("Finished", exact=True)).to_be_visible()
    follow(desk, "A01")
    expect(desk.locator("#log")).to_contain_text("=1+1, and a cough")
    look(desk, "listener")

    follow(desk, "Live")
    desk.get_by_label("Listener for Booth 1").select_option(label="A02 · pilot")
    send(desk, "Send")
    expect(booth.get_by_text("Darf Müller")).to_be_visible()
    send(desk, "Take out")
    expect(booth.get_by_text("Please make yourself comfortable")).to_be_visible()


def test_watching_three_booths(lab, server, new_page):
    console, desk = Console(lab), new_page()
    lab.add(study_source("drt-adaptive")[0], "rhyme-in-noise")
    listeners = [lab.enrol("rhyme-in-noise") for _ in range(5)]
    for number in (1, 2, 3):
        browser = console.booth(f"Booth {number}", calibrated=True)
        if number < 3:
            console.send(listeners[number - 1], browser)
    for turn in range(70):
        listeners[0].answer(right=turn % 7 not in (3, 5))
    for _ in range(20):
        step = listeners[1].to_trial()
        listeners[1].post(step, step["choices"][0]["id"])
    listeners[2].answer()

    desk.goto(f"{server.url}/lab/")
    sign_in(desk)
    first, second = (desk.get_by_role("region", name=f"Booth {number}") for number in (1, 2))
    expect(first).to_contain_text("gone silent")
    for browser in console.booths:
        browser.get("/api/station")
    expect(first).not_to_contain_text("gone silent")
    expect(first.locator("polyline")).to_have_count(6)
    expect(second.locator(".alerts")).to_contain_text("The same button")
    look(desk, "live")

    # What is being typed or chosen outlasts the page's updates.
    desk.get_by_label("Listener for Booth 3").select_option(label="P005 · rhyme-in-noise")
    press(first, "Note")
    first.get_by_label("What happened?").fill("Half a sent")
    listeners[0].answer()
    expect(first).to_contain_text("trial 66")
    expect(first.get_by_label("What happened?")).to_have_value("Half a sent")
    press(first.get_by_role("dialog"), "Cancel")
    expect(desk.get_by_label("Listener for Booth 3").locator(":checked")).to_contain_text("P005")

    press(second, "Move")
    second.get_by_role("dialog").get_by_label("Booth").select_option("Booth 1")
    press(second.get_by_role("dialog"), "Move")
    expect(second.get_by_role("dialog").get_by_role("alert")).to_contain_text("P001 is still in Booth 1")
    second.get_by_role("dialog").get_by_label("Booth").select_option("Booth 3")
    send(desk, "Move")
    expect(desk.get_by_role("region", name="Booth 3")).to_contain_text("P002")

    for name, path in {
        "booths": "booths",
        "team": "team",
        "staircase": "studies/rhyme-in-noise/edit",
    }.items():
        desk.goto(f"{server.url}/lab/{path}")
        look(desk, name)
    desk.goto(server.url + console.open_link("rhyme-in-noise") + "?PROLIFIC_PID=5f3a")
    look(desk, "join")
    send(desk, "Continue")
    expect(desk.get_by_text("Set the volume")).to_be_visible()

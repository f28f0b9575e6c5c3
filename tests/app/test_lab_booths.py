import io
import time
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.lab.levels import Measurement
from app.lab.tables import read_response
from app.lab.web import Upload
from app.store.models import now
from auditory.errors import EarbenchError
from auditory.sound import Sound
from tests.app.console import Console, sound_of
from tests.app.postgresql import on_both_databases

STUDY = '[[blocks]]\nparadigm = "drt"\ntrials_per_cell = 2\nsettings = { noise_db_spl = 60, snr_db = -40 }'


def levels_db_fs(response):
    sound = sound_of(response)
    channels = sound.samples.reshape(len(sound), -1).T
    return [Sound(channel, sound.rate_hz).level_db_spl - 100 for channel in channels]


def next_trial_db_fs(participant):
    return levels_db_fs(participant.client.get(participant.to_trial()["audio"]))


@given(st.floats(60, 139.9), st.floats(0, 40))
def test_measuring_finds_the_full_scale_through_room_noise_and_never_passes_the_ceiling(
    full_scale, room_db_spl
):
    measurement = Measurement()
    while not measurement.confirmed:
        tone_db_spl = full_scale + measurement.tone_db_fs
        assert tone_db_spl < 85
        assert measurement.readings < 5
        measurement = measurement.after(10 * np.log10(10 ** (tone_db_spl / 10) + 10 ** (room_db_spl / 10)))
    assert measurement.full_scale_db_spl == pytest.approx(full_scale, abs=0.25)


def test_a_mistyped_reading_is_caught(lab):
    booth = Console(lab).booth()
    booth.do(f"{booth.path}/calibrate/start", transducer="headphones")
    first_step, first_db_fs = booth.step(), booth.tone_db_fs()
    assert first_db_fs == pytest.approx(-56, abs=0.1)
    assert "out of range" in booth.read(540).json["error"]
    booth.read(5.4)  # for 54
    assert booth.tone_db_fs() - first_db_fs < 25.1
    assert "out of date" in booth.refused(f"{booth.path}/calibrate/reading", step=first_step, reading=54)
    booth.read(110 + booth.tone_db_fs())
    assert booth.step().startswith("left")
    assert "not complete" in booth.refused(f"{booth.path}/calibrate/save")


@on_both_databases
def test_a_calibration_follows_the_browser_and_is_recorded(lab):
    console, listener = Console(lab), lab.start(STUDY, ear="left")
    booth = console.booth()
    assert "its own computer" in console.refused(f"{booth.path}/calibrate/start", transducer="headphones")
    booth.calibrate(110)
    assert next_trial_db_fs(listener) == [pytest.approx(-40, abs=0.2), -np.inf]
    listener.answer()

    console.send(listener, booth)
    assert booth.link == f"/booth/{listener.token}"
    assert next_trial_db_fs(listener) == [pytest.approx(-50, abs=0.2), -np.inf]
    listener.answer()
    assert [(row["calibrated"], row["calibration"]) for row in lab.export()] == [("0", ""), ("1", "1")]
    preview = "/lab/studies/study/hear/sound"
    assert levels_db_fs(booth.get(preview))[0] == pytest.approx(
        levels_db_fs(console.get(preview))[0] - 10, abs=0.1
    )


def test_a_booth_is_free_again_soon_after_its_listener_finishes(lab, monkeypatch):
    console, first, second = Console(lab), lab.start(STUDY), lab.enrol()
    booth = console.booth()
    console.send(first, booth)
    assert "P001 is still in Booth 1" in console.not_sent(second, booth)
    first.finish()
    assert booth.link
    monkeypatch.setattr("app.lab.seating.now", lambda: now() + timedelta(seconds=21))
    assert booth.link is None
    assert "finished" in console.not_sent(first, booth)
    console.send(second, booth)
    assert booth.link.endswith(second.token)


def test_pairing_another_computer_drops_the_first_and_its_calibration(lab):
    console = Console(lab)
    booth = console.booth(calibrated=True)
    booth.do(f"{booth.path}/pair")
    assert "Not calibrated" not in console.text("booths")
    console.do(f"{booth.path}/pair")
    assert "Not calibrated" in console.text("booths")
    assert booth.get("/api/station").json == {"link": None, "paired": False}
    for _ in range(20):
        assert booth.client.post("/station", data={"code": "AAAAAA"}).status_code == 400
    assert "too many tries" in booth.client.post("/station", data={"code": "AAAAAA"}).text


def test_a_booth_that_would_clip_is_refused_before_the_session(lab):
    console, listener = Console(lab), lab.start(STUDY)
    booth = console.booth()
    booth.calibrate(70)
    assert "Turn its volume up" in console.not_sent(listener, booth)
    booth.calibrate(80, response=(io.BytesIO(b"frequency,level\n100,-30\n1000,0\n8000,0"), "dip.csv"))
    assert "Turn its volume up" in console.not_sent(listener, booth)
    booth.calibrate(80)
    console.send(listener, booth)
    assert next_trial_db_fs(listener)[0] == pytest.approx(-20, abs=0.2)


def test_each_listener_gets_the_calibration_of_their_equipment(lab):
    console, plain = Console(lab), lab.start(STUDY)
    implanted = lab.enrol(transducer="loudspeaker", ear="left")
    booth = console.booth(calibrated=True)
    assert "has not been calibrated" in console.not_sent(implanted, booth)
    booth.calibrate(95, "loudspeaker", others_hold="on")
    for listener, level_db_fs in ((plain, -45), (implanted, -35)):
        console.send(listener, booth)
        assert next_trial_db_fs(listener) == pytest.approx([level_db_fs] * 2, abs=0.2)
        console.do(f"{console.page_of(listener)}/leave")
    # The loudspeaker was used last, but the experimenter may have put the headphones on.
    assert levels_db_fs(booth.get("/lab/studies/study/hear/sound"))[0] == pytest.approx(-45, abs=0.2)


def test_a_booth_keeps_its_calibration_while_a_listener_is_in_it(lab):
    console, listener = Console(lab), lab.start(STUDY)
    booth = console.booth(calibrated=True)
    console.send(listener, booth)
    for action in ("code", "pair", "remove"):
        assert "P001 is in Booth 1" in console.refused(f"{booth.path}/{action}")
    assert next_trial_db_fs(listener)[0] == pytest.approx(-45, abs=0.2)


def test_readings_that_were_left_lying_cannot_be_saved(lab, monkeypatch):
    booth = Console(lab).booth()
    booth.measure()
    later = time.time() + 3600
    monkeypatch.setattr("time.time", lambda: later)
    assert "not complete" in booth.refused(f"{booth.path}/calibrate/save")


@pytest.mark.parametrize("how", ["sent", "by hand", "unfinished calibration"])
def test_a_volume_that_may_have_been_turned_must_be_confirmed(lab, how):
    console, plain, streaming = Console(lab), lab.start(STUDY), lab.enrol(transducer="bluetooth")
    booth = console.booth(calibrated=True)
    if how == "sent":
        console.send(streaming, booth)
        console.do(f"{console.page_of(streaming)}/leave")
    elif how == "by hand":
        booth.get(f"/booth/{streaming.token}")
    else:
        booth.do(f"{booth.path}/calibrate/start", transducer="headphones")
    assert "changed the volume" in console.not_sent(plain, booth)
    console.do(f"{booth.path}/volume")
    console.send(plain, booth)
    assert next_trial_db_fs(plain)[0] == pytest.approx(-45, abs=0.2)


@pytest.mark.parametrize(
    "table",
    [
        "frequency,level\n100,-30\n1000,2\n8000,4.5",
        "Freq (Hz);SPL (dB);Phase (degrees)\n8000;92,5;10\n100;58;20\n1000;90;30",
        "Hz\tLeft dB\tRight dB\n100\t−14\t-20\n1000\t0\t0\n8000\t2.5\t2.5",
    ],
)
def test_a_response_counts_from_1_khz_and_its_boost_is_bounded(table):
    wanted = [(100, -12), (1000, 0), (8000, 2.5)]
    assert read_response(Upload("r.csv", table.encode())) == {"left": wanted, "right": wanted}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("kHz,dB\n0.1,0\n1,0\n8,0", "in Hz"),
        ("frequency,Correction (dB)\n100,0\n2000,-9", "not a correction"),
        ("frequency,left EQ,right EQ\n100,0,0\n2000,-9,-9", "not a correction"),
        ("frequency,left\n100,0\n2000,0", "two headed"),
        ("frequency,level\n100,0\n1000,loud\n2000,0", "loud"),
        ("frequency,level\n100,0\n100,1\n2000,0", "twice"),
        ("frequency,level\n100,0\n1000,0\n2000,75", "mistyped"),
        ('frequency,level\n100,0\n"1,000",0\n2000,0', "two numbers"),
    ],
)
def test_a_doubtful_response_is_refused(table, cause):
    with pytest.raises(EarbenchError, match=cause):
        read_response(Upload("r.csv", table.encode()))

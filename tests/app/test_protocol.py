"""The step protocol, on a real database."""

import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.booth.routes import BOOTH_COOKIE, MAX_REQUESTS_PER_MINUTE
from app.running.delivery import Route, deliver
from app.store.models import EventRow, ParticipantRow, ReplyRow, TrackRow, db, now
from auditory.sound import Sound
from tests.app.harness import Participant, earbench
from tests.app.postgresql import on_both_databases
from tests.app.studies import rhymes, tracked_rhymes


def rows_of(lab, table):
    with lab.app.app_context():
        return db.session.query(table).all()


def heard(person, step, rate_hz=48_000):
    response = person.client.get(step["audio"], query_string={"rate": rate_hz})
    assert response.status_code == 200, response.json
    return Sound(*soundfile.read(io.BytesIO(response.data)))


def pair_with_booth(lab, person, left, right):
    person.client.set_cookie(BOOTH_COOKIE, lab.calibrate(left, right))


@on_both_databases
def test_a_session_runs_from_volume_through_practice_and_rests_to_the_end(lab):
    person = lab.start(rhymes(4, block="practice = 1\nrest_every = 2"))
    seen, step = [], person.step()
    while step["kind"] != "done":
        seen.append(step.get("title", "practice" if step.get("practice") else "trial"))
        step = person.post(step, step["choices"][0]["id"]).json
        assert ("feedback" in step) == (seen[-1] == "practice")
    assert seen == [
        *("Set the volume", "Which word?", "practice", "End of practice"),
        *("trial", "trial", "Time for a rest", "trial", "trial"),
    ]
    assert step["progress"] == 1
    rows = lab.export()
    assert [(row["trial"], row["practice"]) for row in rows] == [
        (str(n), str(int(n == 1))) for n in range(1, 6)
    ]
    assert all(row["correct"] == str(int(row["response"] == row["expected"])) for row in rows)


@on_both_databases
def test_the_same_answer_counts_once_and_another_is_refused(lab):
    person = lab.start(tracked_rhymes())
    step = person.to_trial()
    first, other = (choice["id"] for choice in step["choices"])
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: Participant(lab, person.token, "").post(step, first), range(6)))
    assert {(reply.status_code, reply.json["id"]) for reply in replies} == {(200, step["id"] + 1)}
    assert person.post(step, first).json["id"] == step["id"] + 1
    assert person.post(step, other).status_code == 409
    assert person.post({"id": step["id"] + 2}, first).status_code == 409
    assert [row["response"] for row in lab.export()] == [first]
    assert [track.trials for track in rows_of(lab, TrackRow)] == [1]


@on_both_databases
def test_interleaved_tracks_export_in_order_and_end_honestly(lab):
    track = 'per = ["part"]\norder = "alternating"'
    toml = tracked_rhymes(3, block='within.part = ["whole", "rest"]', track=track)
    person = lab.start(toml.replace("start = 0", "start = 10").replace("[1]", "[2]"))
    person.to_trial()
    with lab.app.app_context():  # a study file gives all of a block's staircases one start
        db.session.query(TrackRow).filter_by(name="rest").update({"value": -10})
        db.session.commit()
    for turn in range(6):
        person.answer(right=turn % 2 == 0)
    rows = lab.export()
    assert [(row["track"], row["track_value"], row["snr_db"], row["correct"]) for row in rows[:4]] == [
        *(("whole", "10", "10", "1"), ("rest", "-10", "-10", "0")),
        *(("whole", "8", "8", "1"), ("rest", "-8", "-8", "0")),
    ]
    assert [(row["track_outcome"], row["track_threshold"]) for row in rows[4:]] == [
        ("too few reversals", "")
    ] * 2
    assert person.step()["kind"] == "done"


@pytest.mark.parametrize(("right", "bound"), [(False, "easiest"), (True, "hardest")])
def test_answers_at_a_bound_are_stored_as_given_and_give_no_threshold(lab, right, bound):
    toml = tracked_rhymes(500).replace("[1]", "[40]").replace("max_at_bound = 10000", "")
    lab.start(toml).finish(right)
    rows = lab.export()
    at_bound = ("-40", "1") if right else ("15", "0")
    assert [(row["track_value"], row["correct"]) for row in rows[1:]] == [at_bound] * 5
    assert (rows[-1]["track_outcome"], rows[-1]["track_threshold"]) == (f"stuck at the {bound} value", "")


def test_a_second_tracked_block_has_tracks_of_its_own(lab):
    person = lab.start(tracked_rhymes(2) + tracked_rhymes(3, block='name = "again"'))
    person.finish()
    assert [row["track_value"] for row in lab.export()] == ["0", "-1", "0", "-1", "-2"]
    assert sorted((track.block, track.trials) for track in rows_of(lab, TrackRow)) == [
        ("again", 3),
        ("drt", 2),
    ]


def test_a_staircase_can_move_a_processors_setting_in_whole_numbers(lab):
    toml = tracked_rhymes(4, settings='processing = "vocoded"', track="multiply = true")
    for old, new in {
        '"snr_db"': '"processing_channels"',
        "start = 0": "start = 12",
        "-40": "1",
        "[1]": "[1.5]",
    }.items():
        toml = toml.replace(old, new)
    person = lab.start(toml)
    channels = [person.stored(person.answer()).recipe["processor"]["channels"] for _ in range(4)]
    assert channels == [int(row["processing_channels"]) for row in lab.export()] == [12, 8, 5, 4]


def test_practice_interrupted_and_unanswered_trials_leave_the_track_alone(lab):
    person = lab.start(tracked_rhymes(block="practice = 1").replace("paced = false", ""))
    person.answer()
    person.post(person.to_trial(), None, interrupted=True)
    person.post(person.to_trial(), None)
    person.answer()
    person.answer()
    rows = lab.export()
    assert [row["snr_db"] for row in rows] == ["0", "0", "0", "0", "-1"]
    assert [(row["interrupted"], row["correct"]) for row in rows[1:3]] == [("1", ""), ("0", "")]
    assert rows[1]["item"] == rows[2]["item"]
    assert rows[2]["rt_s"] == rows[2]["response"] == ""


def test_a_paced_test_waits_for_a_listener_who_has_gone(lab):
    person = lab.start(rhymes(20).replace("paced = false", ""))
    for _ in range(4):
        step = person.post(person.to_trial(), None).json
    assert step["title"] == "Are you still there?"


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{}", b'{"choice": null}', b'{"choice": "nonsense"}', b'{"choice": 1}', b"[" * 50_000],
    ids=lambda body: body[:25].decode(),
)
def test_a_bad_answer_is_refused_and_changes_nothing(lab, body):
    person = lab.start(rhymes())
    step = person.to_trial()
    reply = person.client.post(f"{person.url}/{step['id']}", data=body)
    assert (reply.status_code, bool(reply.json["error"])) == (400, True)
    assert person.step()["id"] == step["id"]


def test_bad_numbers_and_sizes_are_refused(lab):
    person = lab.start(rhymes())
    step = person.to_trial()
    choice = step["choices"][0]["id"]
    assert [person.post(step, choice, rt_s=rt_s).status_code for rt_s in (float("nan"), "soon", 1e99)] == [
        400
    ] * 3
    assert person.post(step, choice, text="x").status_code == 400
    assert person.post(step, choice, padding="x" * 100_000).status_code == 413
    assert {
        person.client.get(f"{step['audio']}?rate={rate}").status_code for rate in (0, "x", "nan", 10**9)
    } == {400}


def test_a_link_that_floods_is_slowed_and_others_are_not(lab):
    flooding, calm = lab.start(rhymes()), lab.enrol()
    statuses = [
        flooding.client.get(f"/booth/{flooding.token}").status_code
        for _ in range(2 * MAX_REQUESTS_PER_MINUTE + 2)
    ]
    assert statuses[0] == 200
    assert 429 in statuses
    assert calm.step()["kind"] == "page"


def test_a_link_reaches_only_its_own_step(lab):
    person, other = lab.start(rhymes()), lab.enrol()
    assert len(person.token) >= 32
    step = person.answer()
    assert person.client.get(step["audio"]).status_code == 409
    assert person.client.get(person.step()["audio"].replace(person.token, other.token)).status_code == 409
    for url in (f"/booth/{person.token[:-1]}", f"/api/booth/{person.code}/step", "/api/booth/%00/step"):
        assert person.client.get(url).status_code == 404


@pytest.mark.parametrize("name", ["repetition", "rise_fall", "bubbles", "huggins", "antiphase"])
def test_trials_whose_answers_differ_look_the_same(lab, name):
    person = lab.start(
        f'[[blocks]]\nparadigm = "{name}"\n' + ("" if name == "bubbles" else "trials_per_cell = 4")
    )
    looks, answers = set(), set()
    while (step := person.to_trial())["kind"] == "trial":
        audio = person.client.get(step["audio"])
        assert step["audio"] == f"{person.url}/{step['id']}/audio"
        view = {key: value for key, value in step.items() if key not in ("id", "audio", "progress", "volume")}
        looks.add((json.dumps(view), str(audio.headers), len(audio.data)))
        answers.add(person.stored(step).expected)
        person.answer()
    assert (len(looks), len(answers) > 1) == (1, True)


def test_either_word_of_a_pair_looks_the_same(lab):
    person = lab.start(rhymes(192).replace("paced = false", ""))
    looks = {}
    while (step := person.to_trial())["kind"] == "trial":
        pair = frozenset(choice["id"] for choice in step["choices"])
        view = {
            key: value
            for key, value in step.items()
            if key not in ("id", "audio", "progress", "choices", "volume")
        }
        audio = person.client.get(step["audio"])
        looks.setdefault(pair, set()).add((json.dumps(view), str(audio.headers), len(audio.data)))
        person.answer()
    assert (len(looks), {len(look) for look in looks.values()}) == (96, {1})


@on_both_databases
@pytest.mark.parametrize(("transducer", "calibrated"), [("headphones", "1"), ("bluetooth", "0")])
def test_replay_gives_the_very_file_that_was_sent(lab, tmp_path, transducer, calibrated):
    person = lab.start(rhymes(), transducer=transducer, ear="left")
    pair_with_booth(
        lab, person, {"full_scale_db_spl": 104, "response": [[250, -3], [4000, 5]]}, {"full_scale_db_spl": 99}
    )
    step = person.to_trial()
    sent = [person.client.get(f"{step['audio']}?rate=44100").data for _ in range(2)]
    person.answer()
    earbench("replay", "study", person.code, 1, "-o", tmp_path / "again.wav")
    (row,) = lab.export()
    assert sent[0] == sent[1] == (tmp_path / "again.wav").read_bytes()
    assert (row["audio_sha256"], row["plays"], row["calibrated"]) == (
        hashlib.sha256(sent[0]).hexdigest(),
        "2",
        calibrated,
    )
    assert "never played" in earbench("replay", "study", person.code, 2, "-o", tmp_path / "x.wav", fails=True)


@pytest.mark.parametrize("rate_hz", [44_100, 48_000, 96_000])
def test_a_sound_keeps_its_level_and_length_at_any_rate(lab, rate_hz):
    person = lab.start(rhymes(settings="noise_db_spl = 70\nsnr_db = -40"))
    step = person.to_trial()
    sound, reference = heard(person, step, rate_hz), heard(person, step, 22_050)
    assert sound.rate_hz == rate_hz
    assert sound.duration_s == pytest.approx(reference.duration_s, abs=1e-4)
    assert sound.level_db_spl == pytest.approx(70, abs=0.1)


@pytest.mark.parametrize("rate_hz", [44_100, 48_000, 96_000])
def test_a_tone_is_delivered_with_its_length_pitch_and_level(rate_hz):
    wav = deliver(Sound.tone(1000, 0.5, 22_050, level_db_spl=70), Route(rate_hz), limit_db_spl=85)
    tone = Sound(*soundfile.read(io.BytesIO(wav)))
    assert (tone.rate_hz, tone.duration_s) == (rate_hz, 0.5)
    assert np.abs(np.fft.rfft(tone.samples)).argmax() / tone.duration_s == 1000
    assert tone.level_db_spl == pytest.approx(70, abs=0.1)


def test_a_gap_of_400_ms_reaches_the_page_as_19200_frames(lab):
    person = lab.start('[[blocks]]\nparadigm = "huggins"\nsettings.gap_s = 0.4')
    strides = np.diff(np.flatnonzero(heard(person, person.to_trial()).samples[:, 0]))
    # The ramps on both sides end in a sample or two of zero.
    assert strides[strides > 100] == pytest.approx([19_200 + 4] * 2, abs=2)


def test_calibration_follows_the_paired_browser_and_sets_each_ear(lab):
    person = lab.start(rhymes())
    step = person.to_trial()
    nominal_db = heard(person, step).level_db_spl
    pair_with_booth(lab, person, {"full_scale_db_spl": 110}, {"full_scale_db_spl": 97})
    left, right = (Sound(ear, 48_000).level_db_spl for ear in heard(person, step).samples.T)
    assert (left - nominal_db, right - nominal_db) == pytest.approx((-10, 3), abs=0.01)
    assert heard(Participant(lab, person.token, ""), step).level_db_spl == nominal_db


def test_one_ear_and_the_bluetooth_lead_in(lab):
    person = lab.start(rhymes(), ear="right", transducer="bluetooth")
    step = person.to_trial()
    left, right = (Sound(ear, 48_000) for ear in heard(person, step).samples.T)
    assert left.peak == 0
    assert (
        20 < right.cut(0, step["lead_in_s"]).level_db_spl < 30 < right.cut(step["lead_in_s"], 9).level_db_spl
    )


def test_the_volume_sound_starts_low_and_reaches_the_loudest_trial(lab):
    person = lab.start(rhymes(30))
    reference = heard(person, person.step())
    loudest_db = 0
    while (step := person.to_trial())["kind"] == "trial":
        loudest_db = max(loudest_db, heard(person, step).fast_max_db_spl)
        person.answer()
    assert reference.cut(0, 0.5).fast_max_db_spl < reference.fast_max_db_spl - 12
    assert loudest_db <= reference.fast_max_db_spl < loudest_db + 5


def test_a_comfort_limit_holds_for_every_sound_and_the_refusal_is_logged(lab):
    person = lab.start(rhymes(), comfort_limit_db_spl=55)
    volume = person.step()
    assert heard(person, volume).fast_max_db_spl <= 55.01
    example = person.post(volume, "continue").json
    assert [person.client.get(step["audio"]).status_code for step in (example, person.to_trial())] == [
        422,
        422,
    ]
    assert [event.kind for event in rows_of(lab, EventRow)] == ["refused"] * 2


def test_a_sound_that_would_clip_in_a_weak_booth_is_refused(lab):
    person = lab.start(rhymes())
    pair_with_booth(lab, person, {"full_scale_db_spl": 65}, {"full_scale_db_spl": 100})
    assert person.client.get(person.to_trial()["audio"]).status_code == 422


def test_after_a_long_gap_the_instructions_return_and_a_new_session_starts(lab):
    person = lab.start(rhymes())
    person.answer()
    before = person.step()
    lab.change(ParticipantRow, answered_at=now() - timedelta(days=7))
    after = person.step()
    assert [page["title"] for page in after.pop("reminders")] == ["Set the volume", "Which word?"]
    assert after == before
    person.finish()
    assert [row["session"] for row in lab.export()] == ["1", "2", "2"]


def test_a_pause_keeps_the_answer_in_flight_and_then_the_place(lab):
    person = lab.start(rhymes())
    step = person.to_trial()
    lab.change(ParticipantRow, hold="paused")
    held = person.post(step, step["choices"][0]["id"]).json
    assert (held["title"], held["choices"], len(lab.export())) == ("Paused", [], 1)
    lab.change(ParticipantRow, hold=None)
    assert (person.step()["kind"], person.step()["id"]) == ("trial", step["id"] + 1)
    lab.change(ParticipantRow, hold="stopped")
    assert person.step()["kind"] == "done"


def test_consent_and_questions_are_stored_and_declining_ends_it(lab):
    top = """completion_code = "C0DE"
[[blocks]]
consent = "May we?"
[[blocks]]
questions = [{name = "hand", ask = "Hand?", choices = ["left", "right"]}, {name = "note", ask = "Else?"}]"""
    agreeing, declining = lab.start(rhymes(1, top=top)), lab.enrol()
    step = agreeing.post(agreeing.post(agreeing.step(), "agree").json, "left").json
    agreeing.post(step, "continue", text="Müller, θ")
    agreeing.finish()
    end = declining.post(declining.step(), "decline").json
    assert "C0DE" in agreeing.step()["body"]
    assert (end["kind"], "C0DE" in end["body"]) == ("done", False)
    assert [reply.response for reply in rows_of(lab, ReplyRow)] == ["agree", "left", "Müller, θ", "decline"]


@pytest.mark.parametrize(("right", "event", "trials"), [(True, "passed", 3), (False, "failed", 2)])
def test_a_failed_check_can_end_the_session(lab, right, event, trials):
    person = lab.start(rhymes(2, block='name = "check"\npass_mark = 2\nif_failed = "end"') + rhymes(1))
    person.finish(right)
    assert ([row.kind for row in rows_of(lab, EventRow)], len(lab.export())) == ([event], trials)


@on_both_databases
def test_settings_freeze_at_the_first_session_and_a_change_makes_a_version(lab):
    assert lab.add(rhymes(1, settings="snr_db = 1")).number == 1
    early, late = lab.enrol(), lab.enrol()
    assert lab.add(rhymes(1, settings="snr_db = 2")).number == 1
    early.step()
    assert lab.add(rhymes(1, settings="snr_db = 2 # the same")).number == 1
    assert lab.add(rhymes(1, settings="snr_db = 3")).number == 2
    early.finish()
    late.finish()
    assert [(row["study_version"], row["snr_db"]) for row in lab.export()] == [("1", "2"), ("2", "3")]


@on_both_databases
def test_simultaneous_enrolment_keeps_groups_balanced(lab):
    lab.add(rhymes(1, top="between.snr_db = [0, 3, 6]"))
    with ThreadPoolExecutor(8) as pool:
        people = list(pool.map(lambda _: lab.enrol(), range(24)))
        list(pool.map(Participant.finish, people))
    rows = lab.export()
    assert len({row["participant"] for row in rows}) == 24
    assert np.unique([row["snr_db"] for row in rows], return_counts=True)[1].tolist() == [8, 8, 8]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(["right", "wrong", "interrupt", "repeat", "contradict", "reload", "junk"]),
        max_size=25,
    )
)
def test_any_run_of_requests_stores_each_answer_once_and_the_track_replays(lab, actions):
    person, expected, last = lab.start(tracked_rhymes()), [], None
    for action in actions:
        step = person.to_trial()
        if action in ("right", "wrong"):
            last = person.answer(action == "right")
            expected.append(str(int(action == "right")))
        elif action == "interrupt":
            person.post(step, None, interrupted=True)
            expected.append("")
        elif action == "junk":
            assert person.post(step, "junk").status_code == 400
        elif action == "reload":
            assert person.client.get(step["audio"]).data == person.client.get(person.step()["audio"]).data
        elif last:
            given_before = person.stored(last).response
            choice = next(
                c["id"] for c in last["choices"] if (c["id"] == given_before) == (action == "repeat")
            )
            assert person.post(last, choice).status_code == (200 if action == "repeat" else 409)
    rows = [row for row in lab.export() if row["participant"] == person.code]
    assert [row["correct"] for row in rows] == expected
    steps = [{"1": -1, "0": 1, "": 0}[correct] for correct in expected]
    assert [float(row["track_value"]) for row in rows] == np.cumsum([0, *steps])[:-1].tolist()

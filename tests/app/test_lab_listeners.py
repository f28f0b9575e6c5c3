import io
import sqlite3
import time
import zipfile
from contextlib import closing
from datetime import timedelta

import pytest

from app.store import results, studies
from app.store.models import now
from tests.app.console import Console
from tests.app.postgresql import on_both_databases

STUDY = 'completion_code = "C0DE"\n[[blocks]]\nparadigm = "drt"\ntrials_per_cell = 30'
STAIRCASE = """
[[blocks]]
paradigm = "drt"
track = { rule = "transformed", setting = "snr_db", start = 0, easiest = 4, hardest = -20, steps = [4] }
"""


def enrolled(lab):
    with lab.app.app_context():
        rows = results.participants_of(studies.find_study("study").id)
        return [(row.code, row.transducer, row.ear, row.comfort_limit_db_spl) for row in rows]


def listed(text):
    return {"table": (io.BytesIO(text.encode()), "list.csv")}


def made(console, product):
    console.do(f"studies/study/make/{product}")
    while "Being made" in (page := console.text("studies/study/data") + console.text("studies/study")):
        time.sleep(0.2)
    return console.get(f"/lab/studies/study/download/{product}"), page


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_a_list_is_imported_as_a_spreadsheet_saves_it(lab):
    console = Console(lab)
    lab.add(STUDY)
    table = "Spring study\n\nParticipant ID;Name;Listens through;Ear;Comfort limit (dB SPL)\n"
    table += "007;x;Bluetooth;L;82,5\n7;y;;;\n;;;;\nMüller;z;speaker;Right ear;90 dB\n"
    console.do("studies/study/listeners/import", **listed(table))
    assert enrolled(lab) == [
        ("007", "bluetooth", "left", 82.5),
        ("7", None, "both", None),
        ("Müller", "loudspeaker", "right", 90),
    ]
    assert "not stored: Name" in console.text("studies/study/listeners")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("A1\nA2\nA3", "headed “id”"),
        ("id,ear\nA1,left\nA2,middle", "listener A2: “middle”"),
        ("id,ear\nA1,left\n,right", "no ID"),
        ("id\nA1\na1", "already"),
        ("id,limit\nA1,90\nA2,55", "above a comfort limit of 55"),
        ("id,UCL\nA1,55", "above a comfort limit of 55"),
        ("id,Max. level (dB)\nA1,55", "above a comfort limit of 55"),
        ("id,code\nA1,B1", "both “id” and “code”"),
    ],
)
def test_a_bad_list_enrols_nobody(lab, table, cause):
    console = Console(lab)
    lab.add(STUDY)
    assert cause in console.refused("studies/study/listeners/import", **listed(table))
    assert not enrolled(lab)


@on_both_databases
def test_ids_stay_text_and_can_be_found(lab):
    console = Console(lab)
    lab.add(STUDY)
    console.do("studies/study/listeners", codes="<b>x\r\n\r\n=1+1, 50%", ear="left")
    console.do("studies/study/listeners", count=60)
    assert b"<b>x" not in console.get("/lab/studies/study/listeners").data + console.get("/lab/").data
    assert "'=1+1,http://localhost/booth/" in console.text("studies/study/listeners/links.csv")
    found = console.text("studies/study/listeners?search=%25&status=waiting")
    assert "50%" in found
    assert "P004" not in found
    assert "51–63 of 63" in console.text("studies/study/listeners?page=2")


def test_a_recruiters_id_does_not_open_someone_elses_session(lab):
    console, first, other = Console(lab), lab.app.test_client(), lab.app.test_client()
    lab.add(STUDY)
    link = console.open_link()
    assert 'value="5f3a"' in first.get(f"{link}?PROLIFIC_PID=5f3a").text
    assert not enrolled(lab)
    own = first.post(link, data={"code": "5f3a"}).location
    for code in ("5f3a", "5F3A "):
        assert "already been used" in other.post(link, data={"code": code}).text
    assert first.post(link, data={"code": "5F3A"}).location == own
    assert other.post(link, data={"code": " "}).status_code == 400
    console.do("studies/study/open")
    assert other.post(link, data={"code": "late"}).status_code == 404
    assert [code for code, *_ in enrolled(lab)] == ["5f3a"]


@on_both_databases
def test_pause_stop_and_exclusion_reach_the_listener_and_the_data(lab):
    console, listener = Console(lab), lab.start(STUDY)
    page = console.page_of(listener)
    listener.answer()
    for action, title in (("pause", "Paused"), ("stop", "Thank you"), ("resume", None)):
        console.do(f"{page}/{action}")
        assert listener.step().get("title") == title
        assert ("P001</a>" in console.text("")) == (action != "stop")
    assert "reason" in console.refused(f"{page}/exclude", reason=" ")
    console.do(f"{page}/exclude", reason="A cold")
    assert lab.export()[0]["excluded"] == "1"
    assert "A cold" in console.text(page)
    console.do(f"{page}/include")
    assert lab.export()[0]["excluded"] == "0"


def test_alerts_come_when_there_is_cause(lab, monkeypatch):
    console, listener = Console(lab), lab.start(STAIRCASE)
    for right in (True, True, False):
        listener.answer(right)
    assert '<ul class="alerts" aria-live="polite"></ul>' in console.text("")
    listener.answer(right=False)
    listener.post(listener.to_trial(), None, interrupted=True)
    monkeypatch.setattr("app.lab.watching.now", lambda: now() + timedelta(minutes=3))
    for alert in ("at its easiest value", "interrupted in 1 of the last 5", "No answer for 3 min"):
        assert alert in console.text("")


def test_withdrawal_leaves_no_trace_in_the_data_folder(lab, data_folder):
    console = Console(lab)
    lab.add(STUDY)
    leaving, staying = lab.enrol(code="leaving-4711"), lab.enrol(code="staying-0815")
    page = console.page_of(leaving)
    for listener in (leaving, staying) * 3:
        listener.answer()
    console.do(f"{page}/note", note="tinnitus since May")
    response, _ = made(console, "sessions")
    assert b"tinnitus" in response.data
    assert response.headers["Cache-Control"] == "no-store"
    response.close()
    assert "sessions.csv" in files_holding(data_folder, "leaving-4711")

    assert "Nothing was erased" in console.refused(f"{page}/withdraw", code="staying-0815")
    console.do("studies/study/make/trials")
    console.do(f"{page}/withdraw", code="leaving-4711")
    for trace in ("leaving-4711", "tinnitus", leaving.token):
        assert not files_holding(data_folder, trace)
    assert leaving.client.get(leaving.url).status_code == 404
    assert [row["participant"] for row in lab.export()] == ["staying-0815"] * 3


@on_both_databases
def test_withdrawal_takes_staircases_and_frees_the_booth(lab):
    console, listener = Console(lab), lab.start(STAIRCASE)
    console.send(listener, booth := console.booth())
    listener.answer()
    console.do(f"{console.page_of(listener)}/withdraw", code="p001")
    assert (lab.export(), booth.link) == ([], None)
    assert "Once the first listener" in console.text("studies/study/data")
    console.do("studies/study/try")
    console.do("studies/study/delete")
    assert "No studies yet" in console.text("studies")


def test_erasure_is_finished_once_a_long_reader_lets_go(lab, data_folder, monkeypatch):
    console = Console(lab)
    lab.add(STUDY)
    page = console.page_of(lab.enrol(code="leaving-4711"))
    monkeypatch.setattr("app.lab.pages.listener._ERASE_TRIES", 1)
    with closing(sqlite3.connect(data_folder / "earbench.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM participant").fetchall()
        console.do(f"{page}/withdraw", code="leaving-4711")
        assert "still in its log file" in console.text("studies/study/listeners")
    assert "still in its log file" not in console.text("studies/study/listeners")
    assert not files_holding(data_folder, "leaving-4711")


def test_a_download_is_made_in_the_background_and_says_when_it_is_old(lab):
    console, listener = Console(lab), lab.start(STUDY)
    listener.answer()
    response, page = made(console, "bids")
    assert any(
        name.endswith("participants.tsv") for name in zipfile.ZipFile(io.BytesIO(response.data)).namelist()
    )
    assert "changes since" not in page
    listener.answer()
    assert "changes since" in console.text("studies/study/data")


def test_a_job_that_fails_says_why(lab):
    console = Console(lab)
    lab.add(STUDY)
    console.do("studies/study/make/rehearsal", listeners="many")
    response, page = made(console, "rehearsal")
    assert response.status_code == 404
    assert "Listeners: give whole numbers" in page

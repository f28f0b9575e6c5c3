"""Faults on real server processes. EARBENCH_KILLS sets how often the server is killed."""

import http.client
import json
import os
import random
import re
import resource
import sqlite3
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import text

from app.adaptive import TrackState
from app.factory import create_app
from app.running import catalogue
from app.store import sessions
from app.store.backup import move
from app.store.engines import database_url, open_engine, sqlite_url
from app.store.models import db
from auditory.errors import EarbenchError
from tests.app.booth_page import answer_trials, choose, title, wait_for_state
from tests.app.harness import Lab, Server, earbench, read_rows
from tests.app.postgresql import PostgreSQL, on_both_databases, on_postgresql
from tests.app.studies import rhymes, tracked_rhymes

KILLS = int(os.environ.get("EARBENCH_KILLS", "3"))
ENDLESS = tracked_rhymes(10_000, track='per = ["feature"]')


def request(url, body=None):
    """The status and the body, or a status of 0 if the server is not there."""
    data = None if body is None else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(url, data, timeout=60) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()
    except (OSError, http.client.HTTPException):
        return 0, b""


class Listener:
    """Answers as fast as it can, sends each answer twice at once, and notes what was acknowledged."""

    def __init__(self, person, servers):
        self.person, self.servers, self.acknowledged = person, servers, []
        self.turned_away = 0
        self.random = random.Random(person.code)

    def run(self, stop):
        step = self.person.to_trial()
        with ThreadPoolExecutor(2) as twice:
            while not stop.is_set():
                request(self.random.choice(self.servers).url + step["audio"])
                body = {"choice": self.random.choice(step["choices"])["id"], "rt_s": step["id"]}
                urls = [
                    f"{self.random.choice(self.servers).url}{self.person.url}/{step['id']}" for _ in range(2)
                ]
                replies = list(twice.map(request, urls, [body] * 2))
                while not any(status == 200 for status, _ in replies):
                    assert {status for status, _ in replies} <= {0, 503}
                    self.turned_away += 1
                    if stop.wait(0.1):
                        return
                    replies = list(twice.map(request, urls, [body] * 2))
                assert {status for status, _ in replies} <= {0, 200, 503}
                self.acknowledged.append((str(step["id"]), body["choice"]))
                step = json.loads(next(reply for status, reply in replies if status == 200))


@contextmanager
def listeners_at_work(lab, servers):
    """Yields a function that waits until every listener has got further, or been turned away. Then checks the books."""
    lab.add(ENDLESS)
    listeners, stop = [Listener(lab.enrol(), servers) for _ in range(4)], threading.Event()
    with ThreadPoolExecutor(len(listeners)) as pool:
        working = [pool.submit(listener.run, stop) for listener in listeners]

        def await_answers(*, turned_away=False):
            def counts():
                return [one.turned_away if turned_away else len(one.acknowledged) for one in listeners]

            before, deadline = counts(), time.monotonic() + 120
            while any(now == then for now, then in zip(counts(), before, strict=True)):
                assert not [work.result() for work in working if work.done()]
                assert time.monotonic() < deadline
                time.sleep(0.005)

        try:
            await_answers()
            yield await_answers
            await_answers()
        finally:
            stop.set()
        for work in working:
            work.result()
    with lab.app.app_context():
        db.engine.dispose()
    rows = lab.export()
    for listener in listeners:
        own = [row for row in rows if row["participant"] == listener.person.code]
        assert [(row["rt_s"], row["response"]) for row in own] == listener.acknowledged
        assert_tracks_replay(lab, listener.person, own)


def assert_tracks_replay(lab, person, rows):
    with lab.app.app_context():
        participant = sessions.participant_by_token(person.token)
        rule = catalogue.version(participant.version_id).design.study.tasks[0].track
        for track in sessions.tracks_of(participant.id, "drt"):
            state = rule.begin()
            for row in (row for row in rows if row["track"] == track.name):
                assert float(row["track_value"]) == state.value
                state = rule.advance(state, row["correct"] == "1")
            stored = TrackState(track.value, track.trials, track.reversals, memory=track.memory)
            assert json.dumps(vars(stored)) == json.dumps(vars(state))


@contextmanager
def unable_to_write(server):
    """From now on the worker can write no byte to any file."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux limits another process's file size")
    hard = server.worker.rlimit(resource.RLIMIT_FSIZE)[1]
    server.worker.rlimit(resource.RLIMIT_FSIZE, (0, hard))
    yield
    server.worker.rlimit(resource.RLIMIT_FSIZE, (hard, hard))


@pytest.fixture
def small_disk():
    """A filesystem of 128 MB, in a folder that PostgreSQL's user can reach too."""
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True, check=False).returncode:
            pytest.skip("mounting a filesystem is not allowed here")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast, pytest.raises(OSError, match="No space"):
        while True:
            ballast.write(bytes(2**20))
    yield
    (disk / "ballast").unlink()


@on_both_databases
def test_a_killed_server_loses_no_acknowledged_answer_and_doubles_none(lab, server):
    with listeners_at_work(lab, [server]) as await_answers:
        for kill in range(KILLS):
            time.sleep(random.Random(kill).random() / 10)
            server.worker.kill()
            server.kill()
            server.start()
            await_answers()


@on_postgresql
def test_two_servers_outlast_a_database_crash(lab, server, postgresql):
    with Server() as second, listeners_at_work(lab, [server, second]):
        postgresql.crash()
        try:
            assert request(f"{server.url}/health")[0] == 503
        finally:
            postgresql.start()


@on_postgresql
def test_two_servers_take_turns_within_one_session(lab, server):
    person = lab.start(tracked_rhymes(6))
    step = person.to_trial()
    with Server() as second:
        for turn in range(6):
            one, other = (server, second) if turn % 2 else (second, server)
            assert request(one.url + step["audio"]) == request(other.url + step["audio"])
            status, reply = request(
                f"{other.url}{person.url}/{step['id']}", {"choice": person.stored(step).expected}
            )
            step = json.loads(reply)
    assert (status, step["kind"]) == (200, "done")
    assert [row["track_value"] for row in lab.export()] == ["0", "-1", "-2", "-3", "-4", "-5"]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_full_disk_loses_nothing_and_spoils_no_backup(kind, small_disk, tmp_path, monkeypatch):
    monkeypatch.setenv("EARBENCH_DATA", str(small_disk / "data"))
    backup = small_disk / "backup.zip"
    with ExitStack() as stack:
        if kind == "postgresql":
            cluster = stack.enter_context(PostgreSQL(inside=small_disk))
            monkeypatch.setenv("EARBENCH_DATABASE_URL", cluster.new_database())
        lab, server = Lab(create_app(), tmp_path), stack.enter_context(Server())
        earbench("backup", "-o", backup)
        earlier = backup.read_bytes()
        with listeners_at_work(lab, [server]) as await_answers, filled(small_disk):
            await_answers(turned_away=True)
            assert re.search("full|No space|I/O", earbench("backup", "-o", backup, fails=True))
    assert backup.read_bytes() == earlier


@on_both_databases
def test_while_nothing_can_be_written_the_participant_sees_a_calm_message_and_then_goes_on(
    lab, server, page, request
):
    on_sqlite = "EARBENCH_DATABASE_URL" not in os.environ
    page.goto(server.link(lab.start(rhymes(2))))
    answer_trials(page, 1)
    wait_for_state(page, "answer")
    with unable_to_write(server) if on_sqlite else request.getfixturevalue("postgresql").read_only():
        with page.expect_response("**/step/*") as reply:
            choose(page)
        wait_for_state(page, "offline")
        assert (reply.value.status, page.inner_text("h1")) == (503, "One moment, please")
        assert len(lab.export()) == 1
    wait_for_state(page, "done")
    assert (title(page), len(lab.export())) == ("Thank you", 2)


def test_restoring_and_moving_wait_until_the_server_is_stopped(lab, server, tmp_path):
    earbench("backup", "-o", tmp_path / "backup.zip")
    assert "Stop the server" in earbench("restore", tmp_path / "backup.zip", "--replace", fails=True)
    with pytest.raises(EarbenchError, match="Stop the server"):
        move(open_engine(database_url()), sqlite_url(tmp_path / "moved.sqlite"))
    server.kill()
    earbench("restore", tmp_path / "backup.zip", "--replace")


@on_both_databases
def test_a_backup_taken_while_sessions_run_is_whole(lab, server, tmp_path, monkeypatch):
    with listeners_at_work(lab, [server]) as await_answers:
        await_answers()
        earbench("backup", "-o", tmp_path / "backup.zip")
    final = lab.export()
    monkeypatch.setenv("EARBENCH_DATA", str(tmp_path / "elsewhere"))
    monkeypatch.delenv("EARBENCH_DATABASE_URL", raising=False)
    earbench("restore", tmp_path / "backup.zip")
    earbench("export", "study", "-o", tmp_path / "restored.csv")
    restored = read_rows(tmp_path / "restored.csv")
    assert len(restored) >= 8
    assert all(row in final for row in restored)
    with closing(sqlite3.connect(tmp_path / "elsewhere" / "earbench.sqlite")) as connection:
        assert connection.execute("SELECT sum(trials) FROM track").fetchone() == (len(restored),)


@on_both_databases
def test_commits_wait_for_the_disk(lab):
    with lab.app.app_context():
        sqlite = db.engine.name == "sqlite"
        setting = db.session.scalar(text("PRAGMA synchronous" if sqlite else "SHOW synchronous_commit"))
    assert setting == (2 if sqlite else "on")


def test_the_log_names_faults_and_no_token(lab, tmp_path):
    person = lab.start(rhymes())
    step, server = person.to_trial(), Server()
    server.start(stderr=subprocess.PIPE)
    try:
        assert request(f"{server.url}/health") == (200, b'{"status":"ok"}\n')
        assert request(f"{server.url}{person.url}/{step['id']}", {"choice": "junk"})[0] == 400
        with lab.app.app_context():
            db.session.execute(text("UPDATE trial SET recipe = '{}'"))
            db.session.commit()
        assert request(server.url + step["audio"])[0] == 500
    finally:
        server.process.kill()
    log = server.process.communicate()[1]
    assert "POST /api/booth/<token>/step/" in log
    assert "Traceback" in log
    assert person.token not in log

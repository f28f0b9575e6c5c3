import re
import subprocess
import sys
from datetime import timedelta

import pytest

from app.lab import accounts, entry_path
from app.store.models import now
from tests.app.console import PASSWORD, Browser, Console
from tests.app.harness import earbench
from tests.app.postgresql import on_both_databases

STUDY = '[[blocks]]\nparadigm = "drt"\ntrials_per_cell = 2'


def console_routes(lab):
    """Each route's method, and a path to it that names things which exist."""
    values = {"name": "study", "product": "trials", "action": "pause", "file": "report.html", "_rest": "x"}
    urls = lab.app.url_map.bind("localhost")
    for rule in lab.app.url_map.iter_rules():
        if rule.rule.startswith("/lab/") and rule.endpoint not in ("lab.sign_in", "lab.welcome"):
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                yield method, urls.build(rule.endpoint, {a: values.get(a, 1) for a in rule.arguments}, method)


def test_a_stranger_sees_nothing_and_a_form_from_elsewhere_changes_nothing(lab):
    console, stranger = Console(lab), lab.app.test_client()
    lab.start(STUDY)
    console.booth()
    routes = list(console_routes(lab))
    assert len(routes) > 50
    for method, path in routes:
        response = stranger.open(path, method=method)
        if method == "GET":
            assert response.location.startswith("/lab/sign-in"), path
        else:
            assert response.status_code == 401, path
            assert "open too long" in console.client.post(path).text, path


@on_both_databases
def test_the_first_link_works_once(lab):
    with lab.app.app_context():
        link = entry_path()
    visitor = Browser(lab)
    assert "no account yet" in visitor.text("sign-in")
    assert link not in visitor.text("sign-in")
    assert visitor.get("/lab/welcome/wröng").status_code == 404
    assert "10 to" in visitor.refused(link.removeprefix("/lab/"), name="a", password="short", again="short")
    Console(lab)
    assert (
        visitor.post(link.removeprefix("/lab/"), name="b", password=PASSWORD, again=PASSWORD).status_code
        == 404
    )
    with lab.app.app_context():
        assert entry_path() == "/lab/"
        assert accounts.named("ASSISTANT").password_hash.startswith("scrypt:")


def test_guessing_is_limited_for_a_while(lab, monkeypatch):
    Console(lab)
    visitor = Browser(lab)
    reasons = {
        visitor.refused("sign-in", name=name, password="guess") for name in ["assistant", "nobody"] * 5
    }
    assert reasons == {"That name and password do not match."}
    assert visitor.post("sign-in", name="assistant", password=PASSWORD).status_code == 429

    colleague = Browser(lab)
    colleague.client.environ_base["REMOTE_ADDR"] = "192.0.2.7"
    colleague.sign_in()
    monkeypatch.setattr("app.store.accounts.now", lambda: now() + timedelta(minutes=11))
    visitor.sign_in()


@pytest.mark.parametrize(
    ("asked", "reached"),
    [("/lab/booths", "/lab/booths"), ("//example.org/x", "/lab/"), ("/booth/x", "/lab/")],
)
def test_signing_in_leads_only_into_the_console(lab, asked, reached):
    Console(lab)
    assert Browser(lab).do(f"sign-in?next={asked}", name=" Assistant", password=PASSWORD) == reached


def test_a_forgotten_password_is_reset_from_the_command_line(lab):
    console = Console(lab)
    assert "assistant" in earbench("account", "reset", "asistant", fails=True)
    link = earbench("account", "reset", "Assistant").split("/lab/")[1].strip()
    assert console.get("/lab/").status_code == 302
    assert "do not match" in console.refused("sign-in", name="assistant", password=PASSWORD)
    console.do(link, password="a brand new one", again="a brand new one")
    assert "Live" in console.text("")
    assert console.get(f"/lab/{link}").status_code == 404


def test_a_colleague_is_invited_and_removed(lab):
    console, colleague = Console(lab), Browser(lab)
    console.do("team", name="Second")
    link = re.search(r"welcome/[\w-]+", console.text("team"))[0]
    assert link not in console.text("team")
    colleague.do(link, password=PASSWORD, again=PASSWORD)
    assert earbench("account", "list").split() == ["assistant", "second"]
    assert "your own" in console.refused("team/1/remove")
    console.do("team/2/remove")
    assert colleague.get("/lab/").status_code == 302


def test_a_new_password_signs_other_browsers_out(lab):
    console, other = Console(lab), Browser(lab)
    other.sign_in()
    console.refused("team/password", old="not this one", password="a brand new one", again="a brand new one")
    console.do("team/password", old=PASSWORD, password="a brand new one", again="a brand new one")
    assert (console.get("/lab/").status_code, other.get("/lab/").status_code) == (200, 302)


def test_the_server_starts_without_the_heavy_libraries():
    code = "import sys; from app.factory import create_app; create_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "app.lab.pages.data" in loaded
    assert not {"pandas", "matplotlib", "numba"} & set(loaded.split())

import shutil

import pytest
from playwright.sync_api import sync_playwright

from app.factory import create_app
from app.store.models import db
from tests.app.harness import Lab, Server
from tests.app.postgresql import PostgreSQL


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """No test touches the user's own data."""
    monkeypatch.setenv("EARBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("EARBENCH_DATABASE_URL", raising=False)
    return tmp_path / "data"


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as cluster:
        yield cluster


@pytest.fixture
def database(request, monkeypatch):
    """SQLite, unless the test is marked `on_both_databases` or `on_postgresql`."""
    if getattr(request, "param", "sqlite") == "postgresql":
        monkeypatch.setenv("EARBENCH_DATABASE_URL", request.getfixturevalue("postgresql").new_database())


@pytest.fixture
def lab(tmp_path, database):
    """The app on a fresh database, in this process."""
    app = create_app()
    yield Lab(app, tmp_path)
    with app.app_context():
        db.engine.dispose()


@pytest.fixture
def server(lab):
    """`earbench serve` as a process of its own, on the database of `lab`."""
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        # A name for loopback that is not a secure context, as on a lab's network.
        quiet.append("--host-resolver-rules=MAP lab.test 127.0.0.1")
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A browser tab. A script error on it fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors

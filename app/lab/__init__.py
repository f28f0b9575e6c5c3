"""The experimenter's console, under /lab/. Imports wait until they are needed, so that `worker` starts light."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flask import Flask

_PAGES = (
    *("sign_in", "team", "live", "studies", "editor", "preview", "listeners", "listener"),
    *("booths", "calibration", "recordings", "data"),
)


def install(app: "Flask") -> None:
    """Add the console's routes and guards, and the two doors for participants that belong to it."""
    from app.lab import guards, join, station, web

    guards.install(app)
    for name in _PAGES:
        import_module(f"app.lab.pages.{name}")
    for blueprint in (web.console, station.blueprint, join.blueprint):
        app.register_blueprint(blueprint)


def entry_path() -> str:
    """Where the experimenter starts: the one-time link, until the first account exists. Needs an app context."""
    from app.store.accounts import first_account_token

    token = first_account_token()
    return f"/lab/welcome/{token}" if token else "/lab/"

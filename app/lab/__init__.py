"""The experimenter's console, under /lab/."""

from flask import Flask


def install(app: Flask) -> None:
    """Add the console's routes and guards."""


def entry_path() -> str:
    """Where the experimenter starts. Needs an app context."""
    return "/lab/"

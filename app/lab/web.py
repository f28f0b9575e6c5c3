"""What all of the console's pages share: the blueprint, and ways to read a request and to answer it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from werkzeug import Response

from app.store import rows, studies
from app.store.models import StudyRow
from auditory.errors import EarbenchError

MAX_ID = 2_000_000_000
ID = f"int(max={MAX_ID})"
_THIS_COMPUTER = {"localhost", "127.0.0.1", "::1"}

console = Blueprint("lab", __name__, url_prefix="/lab")


class Upload(NamedTuple):
    name: str
    data: bytes


@dataclass(frozen=True)
class Paging:
    size: int

    @property
    def number(self) -> int:
        return min(max(request.args.get("page", 1, int), 1), MAX_ID // self.size)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    def url(self, number: int) -> str:
        asked: dict[str, Any] = {
            key: request.args[key] for key in ("search", "status") if key in request.args
        }
        return url_for(str(request.endpoint), **(request.view_args or {}), **asked, page=number)


def show(template: str, **values: Any) -> str:
    return render_template(f"lab/{template}.html", **values)


def done(message: str, endpoint: str | None = None, **values: Any) -> Response:
    """Say what happened, on the page named or else on the one that the form was on."""
    if message:
        flash(message)
    return redirect(url_for(endpoint, **values) if endpoint else console_path(request.referrer), 303)


def console_path(url: str | None) -> str:
    """The URL's path and query if they lie within the console, so that no link can lead elsewhere."""
    parts = urlsplit(url or "")
    if not parts.path.startswith("/lab/"):
        return url_for("lab.live")
    return f"{parts.path}?{parts.query}" if parts.query else parts.path


def found(table: type[rows.Row], row_id: int) -> rows.Row:
    return (rows.find(table, row_id) if 0 < row_id <= MAX_ID else None) or abort(404)


def study_named(name: str) -> StudyRow:
    return studies.find_study(name) or abort(404)


def text_field(name: str, what: str, *, limit: int, needed: bool = True) -> str:
    text = request.form.get(name, "").replace("\r\n", "\n").strip()
    if needed and not text:
        raise EarbenchError(f"Please fill in {what}.")
    if len(text) > limit:
        raise EarbenchError(f"Please keep {what} to {limit:,} characters.")
    return text


def number_field(name: str, what: str) -> float:
    number = request.form.get(name, math.nan, float)
    if not math.isfinite(number):
        raise EarbenchError(f"Please give {what} as a number.")
    return number


def upload(name: str) -> Upload | None:
    file = request.files.get(name)
    return Upload(file.filename, file.read()) if file and file.filename else None


def public_url(path: str) -> str:
    """An address for other computers, even when the console is open on the server itself."""
    from app.serving import server_url

    use_servers = is_local(request.host_url) and not is_local(server_url())
    return (server_url() if use_servers else request.host_url).rstrip("/") + path


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in _THIS_COMPUTER

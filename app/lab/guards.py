"""Every request to the console passes here first, and every refusal leaves from here."""

from dataclasses import dataclass
from datetime import timedelta

from flask import Flask, abort, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user
from flask_wtf.csrf import CSRFError, CSRFProtect, generate_csrf
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from app.lab import words
from app.lab.accounts import TooManyAttemptsError
from app.lab.aside import BusyError
from app.lab.spool import spool_files
from app.lab.web import console, is_local, public_url, show
from app.recordings import MAX_UPLOAD_BYTES
from app.store import accounts
from app.store.models import AccountRow
from auditory.errors import EarbenchError

MAX_FORM_BYTES = 4_000_000
_MAX_FORM_PARTS = 20_000
_OPEN = {"lab.sign_in", "lab.welcome"}
_STATUS = {TooManyAttemptsError: 429, BusyError: 503}
_EXPLANATIONS = {
    401: "You have been signed out. Sign in again in another tab, then come back and try once more.",
    404: "There is nothing here. It may have been removed, or the address may be mistyped.",
}

_csrf = CSRFProtect()


@dataclass(eq=False)
class User(UserMixin):
    account: AccountRow

    def get_id(self) -> str:
        return self.account.key


def install(app: Flask) -> None:
    app.config.update(
        SESSION_COOKIE_NAME="earbench_lab",
        SESSION_COOKIE_PATH="/lab",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=12),
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
    )
    _csrf.init_app(app)
    LoginManager(app, add_context_processor=False).user_loader(_user_with_key)
    app.jinja_env.globals.update(current_user=current_user, public_url=public_url, words=words)
    app.jinja_env.tests["local"] = is_local


def _user_with_key(key: str) -> User | None:
    account = accounts.find_account(key=key)
    return User(account) if account else None


def _is_from_script() -> bool:
    """The console's own script sends forms, so that a refusal can be shown beside what was typed."""
    return "X-Earbench" in request.headers


@console.before_request
def _admit() -> Response | None:
    if request.endpoint not in _OPEN and not current_user.is_authenticated:
        if request.method != "GET" or _is_from_script():
            abort(401)
        return redirect(url_for("lab.sign_in", next=request.full_path.rstrip("?")))
    request.max_content_length = request.max_form_memory_size = MAX_FORM_BYTES
    request.max_form_parts = _MAX_FORM_PARTS
    if request.endpoint == "lab.add_recordings":
        request.max_content_length = MAX_UPLOAD_BYTES
        spool_files()
    _csrf.protect()
    if "\0" in "".join([request.path, *request.values.values()]):
        raise EarbenchError("That text holds a character that cannot be stored.")
    return None


@console.after_request
def _leave_redirect_to_script(response: Response) -> Response:
    if _is_from_script() and response.status_code == 303:
        response.set_data(jsonify(location=response.headers.pop("Location")).data)
        response.status_code, response.mimetype = 200, "application/json"
    return response


@console.route("/<path:_rest>", methods=["GET", "POST"])
def missing(_rest: str) -> str:
    abort(404)


@console.errorhandler(EarbenchError)
def _refuse(error: EarbenchError) -> ResponseReturnValue:
    return _refusal(str(error), _STATUS.get(type(error), 400))


@console.errorhandler(HTTPException)
def _explain(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    if isinstance(error, CSRFError):
        return _refusal(
            "This page had been open too long, so nothing was changed. Please try once more.", status
        )
    if status == 413:
        return _refusal(
            f"That is too large. The limit is {words.size(request.max_content_length or 0)}.", status
        )
    return _refusal(_EXPLANATIONS.get(status, "That request was not understood."), status)


def _refusal(message: str, status: int) -> ResponseReturnValue:
    if _is_from_script():
        return jsonify(error=message, csrf_token=generate_csrf()), status
    return show("refusal", message=message, status=status), status

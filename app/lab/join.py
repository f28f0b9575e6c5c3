"""A study's open link, by which remote listeners enrol themselves with a recruiter's ID."""

import hashlib
from datetime import timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.lab.accounts import count_attempt
from app.running import catalogue
from app.store import roster, sessions, studies
from app.store.models import ParticipantRow, StudyRow
from app.studies.schema import Study
from auditory.errors import EarbenchError

_ID_ARGUMENTS = ("id", "participant", "prolific_pid", "workerid", "survey_code")
_JOINS_PER_ADDRESS = 500  # in ten minutes. A class, or everyone behind a proxy, shares one address.
_COOKIE_LASTS = timedelta(days=90)

blueprint = Blueprint("join", __name__)


@blueprint.route("/join/<token>", methods=["GET", "POST"])
def page(token: str) -> ResponseReturnValue:
    """Only a press of the button enrols, because mail and chat programs open links by themselves."""
    request.max_content_length = 10_000
    if not (row := token.isprintable() and roster.study_open_at(token)):
        return render_template("notice.html", title="Sorry", message="This study is not open."), 404
    study = catalogue.version(studies.latest_version(row.id).id).design.study
    if request.method != "POST":
        given = {name.lower(): value for name, value in request.args.items()}
        code = next((given[name] for name in _ID_ARGUMENTS if name in given), "")
        return render_template("lab/join.html", study=study, code=code)

    code = request.form["code"].strip()
    cookie = "earbench_" + hashlib.sha256(code.casefold().encode()).hexdigest()[:12]
    try:
        listener = _returning(row, cookie) or _enrolled(row, study, code)
    except EarbenchError as error:
        return render_template("lab/join.html", study=study, code=code, error=error), 400
    response = redirect(url_for("booth.page", token=listener.token), 303)
    response.set_cookie(
        cookie, listener.token, _COOKIE_LASTS, path=request.path, httponly=True, secure=request.is_secure
    )
    return response


def _returning(row: StudyRow, cookie: str) -> ParticipantRow | None:
    """An ID is no secret, so only the browser that began a session can come back to it."""
    listener = sessions.participant_by_token(request.cookies.get(cookie, ""))
    return listener if listener and listener.study_id == row.id else None


def _enrolled(row: StudyRow, study: Study, code: str) -> ParticipantRow:
    count_attempt(f"join {request.remote_addr}", limit=_JOINS_PER_ADDRESS)
    try:
        catalogue.checked_codes([code])
    except EarbenchError as error:
        raise EarbenchError(study.text["join"]) from error
    try:
        return catalogue.enrol(row, [code])[0]
    except EarbenchError as error:
        raise EarbenchError(study.text["join_taken"]) from error

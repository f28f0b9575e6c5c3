"""A study's listeners: enrolling them, and handing out their links."""

import io
import re
from typing import Any

from flask import request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from app.export.csv_file import CsvCells
from app.lab import tables, words
from app.lab.aside import aside
from app.lab.watching import Watch
from app.lab.web import Paging, console, done, number_field, public_url, show, study_named, upload
from app.running import catalogue
from app.store import erasure, roster, studies
from app.store.connection import transaction
from app.store.models import ParticipantRow, StudyRow
from app.studies.survey import Survey
from auditory.errors import EarbenchError

_LISTENERS = "/studies/<name>/listeners"
_ROWS, _CARDS = Paging(50), Paging(60)


@console.app_template_global()
def booth_url(listener: ParticipantRow) -> str:
    return public_url(url_for("booth.page", token=listener.token))


@console.get(_LISTENERS)
def listeners(name: str) -> str:
    study = study_named(name)
    search, status = request.args.get("search", "").strip(), request.args.get("status", "")
    found, total = roster.listeners_of(
        study.id, search=search, status=status, start=_ROWS.start, limit=_ROWS.size
    )
    return show(
        "listeners",
        study=study,
        version=studies.latest_version(study.id),
        listeners=[(Watch(listener), status) for listener, status in found],
        total=total,
        paging=_ROWS,
        counts=roster.status_counts().get(study.id, {}),
        is_erasing=not erasure.empty_log(),
    )


@console.post(_LISTENERS)
def enrol(name: str) -> ResponseReturnValue:
    study = study_named(name)
    typed = re.split(r"[\n\t,;]", request.form.get("codes", ""))
    codes: list[str | None] = [code for code in typed if code.strip()]
    if not codes:
        count = number_field("count", "how many listeners to enrol")
        if not (count.is_integer() and 1 <= count <= catalogue.MAX_ENROLMENT):
            raise EarbenchError(f"You can enrol 1 to {catalogue.MAX_ENROLMENT:,} listeners at once.")
        codes = [None] * int(count)
    enrolled = catalogue.enrol(study, codes, **typed_profile(_survey(study)))
    if len(enrolled) == 1:
        return done(f"{enrolled[0].code} is enrolled.", ".listener", listener_id=enrolled[0].id)
    return done(f"{len(enrolled):,} listeners are enrolled.", ".listeners", name=name)


@console.post(f"{_LISTENERS}/import")
def import_listeners(name: str) -> ResponseReturnValue:
    study = study_named(name)
    if not (file := upload("table")):
        raise EarbenchError("Please choose the file that holds the list.")
    listed = aside(tables.read_listeners, file, _survey(study))
    with transaction():
        enrolled = studies.add_participants(study.id, catalogue.checked_codes(listed.codes))
        for listener, profile in zip(enrolled, listed.profiles, strict=True):
            assign(listener, profile)
    unused = f" These columns were not stored: {', '.join(listed.unused_columns)[:300]}." * bool(
        listed.unused_columns
    )
    return done(f"{words.count(len(enrolled), 'listener')} enrolled.{unused}", ".listeners", name=name)


@console.get(f"{_LISTENERS}/links.csv")
def links(name: str) -> Response:
    found, _ = roster.listeners_of(study_named(name).id)
    start = public_url(url_for("booth.page", token=""))
    CsvCells().write(
        file := io.StringIO(), [("id", "link"), *((row.code, start + row.token) for row, _ in found)]
    )
    csv = file.getvalue().encode("utf-8-sig")
    return Response(csv, mimetype="text/csv", headers={"Content-Disposition": "attachment"})


@console.get(f"{_LISTENERS}/cards")
def cards(name: str) -> str:
    study = study_named(name)
    found, total = roster.listeners_of(study.id, status="waiting", start=_CARDS.start, limit=_CARDS.size)
    return show("cards", study=study, listeners=[row for row, _ in found], total=total, paging=_CARDS)


@console.post("/studies/<name>/open")
def set_open(name: str) -> ResponseReturnValue:
    study = study_named(name)
    with transaction():
        study.open_token = (study.open_token or studies.new_token()) if "open" in request.form else None
    return done("The open link is on." if study.open_token else "The open link is closed for good.")


def typed_profile(survey: Survey) -> dict[str, Any]:
    transducer, ear, limit = (request.form.get(name, "") for name in ("transducer", "ear", "limit"))
    return tables.profile(transducer, ear, limit, survey)


def assign(listener: ParticipantRow, profile: dict[str, Any]) -> None:
    for name, value in profile.items():
        setattr(listener, name, value)


def _survey(study: StudyRow) -> Survey:
    return Survey(**studies.latest_version(study.id).survey)

"""Studies: the list, starting one, and each one's overview."""

import re
import secrets
import tomllib
from datetime import timedelta
from itertools import takewhile

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from app.lab import aside, jobs
from app.lab.form.document import rewritten
from app.lab.web import console, done, show, study_named, text_field, upload
from app.store import results, roster, rows
from app.store import studies as stored
from app.store.connection import transaction
from app.store.models import ParticipantRow, now
from app.studies.reading import parse_study, preset_names, study_source
from auditory.errors import EarbenchError

_TRY_OUTS_KEPT = timedelta(days=1)


@console.get("/studies")
def studies() -> str:
    listed = [(study, stored.latest_version(study.id)) for study in roster.all_studies()]
    return show("studies", studies=listed, counts=roster.status_counts())


@console.get("/new-study")
def new_study() -> str:
    presets = {name: _opening_comment(study_source(name)[0]) for name in preset_names()}
    return show("new_study", presets=presets, copied=request.args.get("copy"))


@console.post("/new-study")
def add_study() -> ResponseReturnValue:
    name = "-".join(text_field("name", "the study's name", limit=60).split())
    if not re.fullmatch(r"\w[\w-]*", name):
        raise EarbenchError("A study's name may hold letters, digits, spaces, - and _.")
    if name.casefold() in map(str.casefold, stored.study_names()):
        raise EarbenchError(f"There is already a study named {name}. Please choose another name.")
    source = _starting_point()
    parse_study(source, name)
    if "name" in (table := tomllib.loads(source)):
        source = rewritten(source, table | {"name": name})
    aside.add_study(source, name)
    return done(f"{name} is ready to run as it is. Change whatever you like.", ".edit", name=name)


@console.get("/studies/<name>")
def study(name: str) -> str:
    study = study_named(name)
    return show(
        "study",
        study=study,
        versions=results.versions_of(study.id)[::-1],
        counts=roster.status_counts().get(study.id, {}),
        jobs=jobs.jobs_of(study),
    )


@console.get("/studies/<name>/version/<int:number>.toml")
def study_file(name: str, number: int) -> Response:
    versions = {version.number: version for version in results.versions_of(study_named(name).id)}
    source = (versions.get(number) or abort(404)).source
    return Response(source, mimetype="application/toml", headers={"Content-Disposition": "attachment"})


@console.post("/studies/<name>/try")
def try_out(name: str) -> ResponseReturnValue:
    """Without a seat, a participant is no part of the data and freezes nothing."""
    study, token = study_named(name), stored.new_token()
    with transaction():
        roster.drop_try_outs(now() - _TRY_OUTS_KEPT)
        rows.add(ParticipantRow(study_id=study.id, code=f"try-out {secrets.token_hex(6)}", token=token))
    return redirect(url_for("booth.page", token=token), 303)


@console.post("/studies/<name>/delete")
def delete_study(name: str) -> ResponseReturnValue:
    study = study_named(name)
    with transaction():
        stored.lock_study(study.id)
        if not roster.drop_unused_study(study.id):
            raise EarbenchError("Listeners have started this study, so it cannot be deleted.")
    jobs.discard(study)
    return done(f"{name} is deleted.", ".studies")


def _opening_comment(source: str) -> str:
    """A preset's first two sentences say what it is for."""
    lines = takewhile(lambda line: line.startswith("#"), source.splitlines())
    text = " ".join(line.lstrip("# ") for line in lines).replace("`", "")
    return " ".join(re.split(r"(?<=[.?]) ", text)[:2])


def _starting_point() -> str:
    if file := upload("file"):
        try:
            return file.data.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise EarbenchError(f"{file.name} is not a study file: those are UTF-8 text.") from error
    if "copy" in request.form:
        return stored.latest_version(study_named(request.form["copy"]).id).source
    if request.form.get("preset") not in preset_names():
        raise EarbenchError("Please choose a preset to start from.")
    return study_source(request.form["preset"])[0]

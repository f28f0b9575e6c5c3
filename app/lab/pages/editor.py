"""Changing a study, in a form or as TOML. Until it is saved, the draft lives in the page alone."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager

from flask import request
from flask.typing import ResponseReturnValue

from app.lab import words
from app.lab.aside import add_study, aside
from app.lab.form.changes import reshaped, submitted
from app.lab.form.layout import MODES, StudyForm
from app.lab.web import console, done, show, study_named
from app.paradigms import paradigm, paradigm_names
from app.store import roster, studies
from app.store.models import StudyRow
from app.studies.reading import parse_study
from app.studies.schema import Study
from app.studies.survey import Survey, survey
from auditory.errors import EarbenchError

_EDIT = "/studies/<name>/edit"
_KEY = re.compile(r"^(?:blocks\[(\d+)\])?((?:\.?\w+(?:\[\d+\])?)*): ", re.MULTILINE)


@console.get(_EDIT)
def edit(name: str) -> str:
    study = study_named(name)
    version = studies.latest_version(study.id)
    return _editor(study, version.source, based_on=version.digest, as_text=False)


@console.post(f"{_EDIT}/reshape")
def reshape(name: str) -> str:
    """The editor again, after a change that alters which controls it has."""
    study, source, action = study_named(name), _draft(), request.form.get("action", "")
    if action == "form":
        parse_study(source, name)
    elif action != "text":
        source = reshaped(source, action, request.form)
    return _editor(study, source, based_on=request.form["based_on"], as_text=action == "text")


@console.post(f"{_EDIT}/check")
def check(name: str) -> str:
    study = study_named(name)
    try:
        with _in_the_forms_words():
            return show("summary", survey=_surveyed(study, _parsed(study, _draft())))
    except EarbenchError as error:
        return show("summary", fault=error)


@console.post(_EDIT)
def save(name: str) -> ResponseReturnValue:
    study, source = study_named(name), _draft()
    before = studies.latest_version(study.id)
    if before.digest != request.form["based_on"]:
        raise EarbenchError(
            "Someone has saved this study since you opened it. Load the page again to see their changes; "
            "“Edit as text” lets you copy yours first."
        )
    with _in_the_forms_words():
        parsed = _parsed(study, source)
        if roster.unstarted_with_limit_below(study.id, parsed.ceiling_db_spl):
            _surveyed(study, parsed)
        number = add_study(source, name)
    news = f" as version {number}. Listeners who have started stay on theirs" * (number > before.number)
    return done(f"Saved{news}.", ".study", name=name)


def _draft() -> str:
    source = request.form["source"].replace("\r\n", "\n")
    return source if "as_text" in request.form else submitted(source, request.form)


def _parsed(row: StudyRow, source: str) -> Study:
    study = parse_study(source, row.name)
    if study.name != row.name:
        raise EarbenchError(f"This study's name is {row.name}. For another name, make a copy of it.")
    return study


def _surveyed(row: StudyRow, study: Study) -> Survey:
    measured = aside(survey, study)
    if limited := roster.unstarted_with_limit_below(row.id, measured.loudest_db_spl):
        raise EarbenchError(
            f"The study would reach {measured.loudest_db_spl:g} dB SPL, above the comfort limit of "
            f"{', '.join(listener.code for listener in limited[:5])}. Lower its levels."
        )
    return measured


@contextmanager
def _in_the_forms_words() -> Iterator[None]:
    """Refusals speak of a study file's keys, which someone who uses the form has never seen."""
    try:
        yield
    except EarbenchError as error:
        if "as_text" in request.form:
            raise
        text = _KEY.sub(_as_labels, str(error)).replace("this key is needed", "please fill this in")
        raise type(error)(words.with_labels(text[:1].upper() + text[1:])) from error


def _as_labels(key: re.Match[str]) -> str:
    """`blocks[2].settings.snr_db` is "Block 2, SNR" on the form."""
    parts = [
        part
        for part in re.sub(r"\[(\d+)\]", r" \1", key[2]).split(".")
        if part not in ("", "settings", "within")
    ]
    labels = ["Staircase" if part == "track" else words.label(part) for part in parts]
    return ", ".join([f"Block {key[1]}"] * bool(key[1]) + labels) + ": "


def _editor(study: StudyRow, source: str, *, based_on: str, as_text: bool) -> str:
    return show(
        "editor",
        study=study,
        version=studies.latest_version(study.id),
        source=source,
        based_on=based_on,
        form=None if as_text else StudyForm(tomllib.loads(source)),
        modes=MODES,
        tasks={name: paradigm(name).text["title"] for name in paradigm_names()},
    )

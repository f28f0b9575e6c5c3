"""One listener: their profile and record, and what the experimenter can do to their session."""

import io
import time

from flask import request
from flask.typing import ResponseReturnValue
from flask_login import current_user
from werkzeug import Response

from app.lab import jobs, seating
from app.lab.pages.listeners import assign, booth_url, typed_profile
from app.lab.watching import Watch
from app.lab.web import ID, console, done, found, show, text_field
from app.running.sitting import Sitting
from app.store import booths, erasure, roster
from app.store.connection import transaction
from app.store.models import ParticipantRow, StudyRow
from auditory.errors import EarbenchError

_LISTENER = f"/listeners/<{ID}:listener_id>"
_HOLDS = {"pause": "paused", "resume": None, "stop": "stopped"}
_ERASE_TRIES, _ERASE_WAIT_S = 8, 0.25


@console.get(_LISTENER)
def listener(listener_id: int) -> str:
    listener = found(ParticipantRow, listener_id)
    return show(
        "listener",
        watch=Watch(listener),
        study=found(StudyRow, listener.study_id),
        scores=roster.scores_by_block(listener.id),
        tracks=roster.all_tracks(listener.id),
        replies=roster.replies_of(listener.id),
        events=roster.events_of(listener.id, 200),
        booths=[booth for booth in booths.all_booths() if booth.token],
    )


@console.get(f"{_LISTENER}/qr.svg")
def qr_code(listener_id: int) -> Response:
    import segno

    # Choosing the best mask takes most of the time, and gains little on a random token.
    code = segno.make(booth_url(found(ParticipantRow, listener_id)), error="m", micro=False, mask=2)
    code.save(file := io.BytesIO(), kind="svg", omitsize=True, light="white")
    return Response(file.getvalue(), mimetype="image/svg+xml")


@console.post(f"{_LISTENER}/profile")
def set_profile(listener_id: int) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    profile = typed_profile(Sitting(listener, None).version.survey)
    if listener.booth_id and (profile["transducer"], profile["ear"]) != (listener.transducer, listener.ear):
        raise EarbenchError(
            f"Take {listener.code} out of the booth first, because its calibration depends on this."
        )
    with transaction():
        assign(listener, profile)
        seating.log(listener, "profile", f"changed {_by_whom()}")
    return done("The profile is saved.")


@console.post(f"{_LISTENER}/<any(pause, resume, stop):action>")
def hold(listener_id: int, action: str) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    if listener.finished_at:
        raise EarbenchError(f"{listener.code} has finished already.")
    with transaction():
        listener.hold = _HOLDS[action]
        if action == "stop":
            listener.booth_id = None
        seating.log(listener, listener.hold or "resumed", _by_whom())
    return done(f"{listener.code} is stopped. Their answers so far are kept." * (action == "stop"))


@console.post(f"{_LISTENER}/leave")
def leave_booth(listener_id: int) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    with transaction():
        listener.booth_id = None
    return done(f"The booth is free. {listener.code} can go on later, from the same trial.")


@console.post(f"{_LISTENER}/note")
def add_note(listener_id: int) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    with transaction():
        seating.log(listener, "note", text_field("note", "the note", limit=5000))
    return done(f"The note is in the log of {listener.code}.")


@console.post(f"{_LISTENER}/exclude")
def exclude(listener_id: int) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    with transaction():
        listener.excluded_because = text_field("reason", "the reason", limit=1000)
        seating.log(listener, "excluded", f"{listener.excluded_because} ({_by_whom()})")
    return done(
        f"{listener.code} is left out of the analysis. Their rows stay in the data, marked as excluded."
    )


@console.post(f"{_LISTENER}/include")
def include(listener_id: int) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    with transaction():
        listener.excluded_because = None
        seating.log(listener, "included", _by_whom())
    return done(f"{listener.code} counts in the analysis again.")


@console.post(f"{_LISTENER}/withdraw")
def withdraw(listener_id: int) -> ResponseReturnValue:
    listener = found(ParticipantRow, listener_id)
    if request.form.get("code", "").strip().casefold() != listener.code.casefold():
        raise EarbenchError(f"Nothing was erased. To go ahead, type {listener.code}.")
    study = found(StudyRow, listener.study_id)
    with transaction():
        erasure.erase_participant(listener.id)
    jobs.discard(study)
    for _ in range(_ERASE_TRIES):  # a cancelled export takes a moment to let go of the database
        if erasure.empty_log():
            break
        time.sleep(_ERASE_WAIT_S)
    return done(
        "The listener's data are erased. Files that were downloaded or backed up earlier still hold them.",
        ".listeners",
        name=study.name,
    )


def _by_whom() -> str:
    return f"by {current_user.account.name}"

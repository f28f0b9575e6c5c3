"""The first page: every booth and every running session, and what to do next."""

from flask import request
from flask.typing import ResponseReturnValue

from app.lab import seating
from app.lab.watching import Watch
from app.lab.web import Paging, console, done, found, show
from app.running.sitting import LONG_GAP
from app.store import booths, erasure, roster
from app.store.models import BoothRow, ParticipantRow, now
from auditory.errors import EarbenchError

_PAGING = Paging(12)
_OFFERED = 200


@console.get("/")
def live() -> str:
    erasure.empty_log()
    occupants = [(booth, booths.occupant_of(booth.id)) for booth in booths.all_booths()]
    elsewhere, total = roster.running_elsewhere(now() - LONG_GAP, start=_PAGING.start, limit=_PAGING.size)
    studies, counts, sendable = roster.all_studies(), roster.status_counts(), roster.sendable(_OFFERED)
    return show(
        "live",
        booths=[(booth, listener and Watch(listener)) for booth, listener in occupants],
        elsewhere=[Watch(listener) for listener in elsewhere],
        total=total,
        paging=_PAGING,
        sendable=sendable,
        more_sendable=sum(map(len, sendable.values())) == _OFFERED,
        own_study=next((study for study in studies if study.name != "tour"), None),
        own_counts=[counts.get(study.id, {}) for study in studies if study.name != "tour"],
    )


@console.post("/send")
def send() -> ResponseReturnValue:
    listener_id, booth_id = (request.form.get(name, 0, int) for name in ("listener", "booth"))
    if not (listener_id and booth_id):
        raise EarbenchError("Please choose a listener and a booth.")
    return done(seating.send(found(ParticipantRow, listener_id), found(BoothRow, booth_id)), ".live")

"""Pairing a browser with a booth, and sending listeners there."""

import secrets
from datetime import timedelta

from flask import request
from werkzeug import Response

from app.booth.routes import BOOTH_COOKIE
from app.lab import levels
from app.running.delivery import Calibration
from app.running.sitting import Sitting
from app.store import booths, rows, sessions
from app.store.connection import transaction
from app.store.models import BoothRow, EventRow, ParticipantRow, now
from app.store.studies import new_token
from auditory.errors import EarbenchError

#: A meter can be held to these. What reaches an implant by cable or Bluetooth cannot be measured.
MEASURABLE = ("headphones", "loudspeaker")
_CODE_LASTS = timedelta(minutes=30)
_CODE_LETTERS = "ACDEFHJKMNPRTUVWXY3479"  # none that can be taken for another
_COOKIE_LASTS = timedelta(days=400)  # the most that browsers allow
_SILENT_AFTER = timedelta(seconds=20)
_THANKS_SHOWN_FOR = timedelta(seconds=20)


def offer_code(booth: BoothRow) -> None:
    booth.pairing_code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))
    booth.pairing_until = now() + _CODE_LASTS


def current_code(booth: BoothRow) -> str | None:
    return booth.pairing_code if booth.pairing_until and now() < booth.pairing_until else None


def require_empty(booth: BoothRow) -> None:
    if (listener := booths.occupant_of(booth.id)) and not listener.finished_at:
        raise EarbenchError(
            f"{listener.code} is in {booth.name}. Take them out of it first, on the Live page."
        )


def pair(booth: BoothRow) -> None:
    """Make this browser the booth's, which it must then `remember`. Another's calibration no longer holds."""
    require_empty(booth)
    with transaction():
        if not (booth.token and booth.token == request.cookies.get(BOOTH_COOKIE)):
            booth.token, booth.calibration, booth.calibration_ids = new_token(), None, {}
            booth.volume_in_doubt = False
        booth.pairing_code = booth.pairing_until = None


def remember(booth: BoothRow, response: Response) -> Response:
    response.set_cookie(
        BOOTH_COOKIE, str(booth.token), _COOKIE_LASTS, httponly=True, samesite="Lax", secure=request.is_secure
    )
    return response


def is_connected(booth: BoothRow) -> bool:
    return bool(booth.seen_at and now() - booth.seen_at < _SILENT_AFTER)


def present_in(booth: BoothRow) -> ParticipantRow | None:
    """The listener whose page the booth should show."""
    listener = booths.occupant_of(booth.id)
    has_left = listener and listener.finished_at and now() - listener.finished_at > _THANKS_SHOWN_FOR
    return None if has_left else listener


def send(listener: ParticipantRow, booth: BoothRow) -> str:
    """Refuses whatever would otherwise go wrong in mid-session. Returns what to tell the experimenter."""
    if listener.finished_at or listener.hold == "stopped":
        raise EarbenchError(f"{listener.code} has {'finished' if listener.finished_at else 'been stopped'}.")
    if not booth.token:
        raise EarbenchError(f"{booth.name} has no computer yet. Pair one on the booth's page.")
    sitting = Sitting(listener, None)
    levels.require_comfortable(sitting.version.survey, listener.comfort_limit_db_spl)
    with transaction():
        booths.lock_booth(booth)
        if (occupant := booths.occupant_of(booth.id)) and occupant.id != listener.id:
            if not occupant.finished_at:
                raise EarbenchError(f"{occupant.code} is still in {booth.name}. Take them out of it first.")
            occupant.booth_id = None
        _require_suitable(booth, sitting)
        put_in_force(booth, sitting.equipment.transducer)
        listener.booth_id = booth.id
        log(listener, "sent", booth.name)
    nominal = "" if booth.calibration else " Levels are nominal: the listener sets the volume."
    silent = "" if is_connected(booth) else " The booth is not connected yet: open its waiting page."
    return f"{listener.code} is sent to {booth.name}.{nominal}{silent}"


def log(listener: ParticipantRow, kind: str, text: str) -> None:
    rows.add(EventRow(participant_id=listener.id, kind=kind, text=text))


def put_in_force(booth: BoothRow, transducer: str) -> None:
    """Without a calibration for the transducer, the listener is asked to turn the volume that the others rely on."""
    calibration_id = booth.calibration_ids.get(transducer)
    booth.calibration = sessions.calibration_by_id(calibration_id) if calibration_id else None
    booth.volume_in_doubt |= bool(booth.calibration_ids and not calibration_id)


def _require_suitable(booth: BoothRow, sitting: Sitting) -> None:
    transducer = sitting.equipment.transducer
    if transducer not in MEASURABLE or not booth.calibration_ids:
        return
    if transducer not in booth.calibration_ids:
        raise EarbenchError(
            f"{sitting.participant.code} listens through {transducer}, for which {booth.name} has not been "
            "calibrated. Calibrate it for that, or choose another booth."
        )
    if booth.volume_in_doubt:
        raise EarbenchError(
            f"A listener may have changed the volume in {booth.name}. Put it back, and say so on the booth's page."
        )
    calibration = sessions.calibration_by_id(booth.calibration_ids[transducer])
    levels.require_playable(
        sitting.version.survey,
        Calibration(**calibration.channels),
        ear=sitting.played_ear,
        booth_name=booth.name,
    )

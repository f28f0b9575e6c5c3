"""Sounds that the experimenter plays in the console. The ceiling holds for them as for any other."""

from werkzeug import Response

from app.booth.routes import paired_booth, requested_rate_hz, wav_response
from app.running.delivery import Calibration, Route, deliver
from app.store import sessions
from auditory.sound import Sound


def played_here(sound: Sound, *, limit_db_spl: float) -> Response:
    """A booth's computer is turned up, and nobody has said what is plugged in: take its strongest equipment."""
    booth = paired_booth()
    current = map(sessions.calibration_by_id, booth.calibration_ids.values() if booth else ())
    strongest = max(
        (Calibration(**row.channels) for row in current),
        key=lambda both: max(both.left.full_scale_db_spl, both.right.full_scale_db_spl),
        default=None,
    )
    route = Route(requested_rate_hz(), calibration=strongest)
    return wav_response(deliver(sound, route, limit_db_spl=limit_db_spl))

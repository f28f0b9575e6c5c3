"""Sounds that the experimenter plays in the console. The ceiling holds for them as for any other."""

from werkzeug import Response

from app.booth.routes import paired_booth, requested_rate_hz, wav_response
from app.running.delivery import Calibration, Route, deliver
from app.store import booths
from auditory.sound import Sound


def played_here(sound: Sound, *, limit_db_spl: float) -> Response:
    """A booth's computer is turned up for its calibration, so there the calibration applies."""
    booth = paired_booth()
    row = (booth.calibration or booths.calibrations_of(booth)[0]) if booth and booth.calibration_ids else None
    route = Route(requested_rate_hz(), calibration=Calibration(**row.channels) if row else None)
    return wav_response(deliver(sound, route, limit_db_spl=limit_db_spl))

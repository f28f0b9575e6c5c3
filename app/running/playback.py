"""The sounds of a sitting, and the same sounds again for the record."""

import math
from functools import lru_cache
from threading import Thread
from typing import cast

from app.running.course import Design
from app.running.delivery import Calibration, Ear, Route, TooLoudError, deliver, reference_sound, sha256
from app.running.sitting import Sitting, StaleStepError
from app.store import sessions
from app.store.connection import transaction
from app.store.models import CalibrationRow, EventRow, TrialRow
from app.studies.conditions import all_factors, render
from app.studies.kept_files import located
from auditory.corpus import SPEECH_RATE_HZ
from auditory.errors import EarbenchError
from auditory.sound import Sound


def trial_wav(sitting: Sitting, step_id: int, rate_hz: int) -> bytes:
    """The sound of the trial in hand. What was sent is recorded before it leaves."""
    participant = sitting.participant
    row = sessions.trial_at(participant.id, step_id) if step_id == participant.step else None
    if not row or participant.hold:
        raise StaleStepError("The session is not at that trial.")
    wav = _delivered(sitting, render(row.recipe), rate_hz)
    with transaction():
        sessions.record_play(
            participant.id,
            step_id,
            audio_sha256=sha256(wav),
            rate_hz=rate_hz,
            ear=sitting.played_ear,
            lead_in_s=sitting.lead_in_s,
            calibration_id=sitting.calibration and sitting.calibration.id,
        )
    return wav


def volume_wav(sitting: Sitting, rate_hz: int) -> bytes:
    loudest_db_spl = min(sitting.version.survey.loudest_db_spl, _limit_db_spl(sitting))
    return _delivered(sitting, reference_sound(loudest_db_spl), rate_hz)


def example_wav(sitting: Sitting, rate_hz: int) -> bytes:
    if not (block := sitting.course.current_task(sitting.progress)):
        raise StaleStepError("The session is not at a task.")
    return _delivered(sitting, render(sitting.course.example_recipe(block)), rate_hz)


@lru_cache(maxsize=64)
def warm_up(design: Design) -> None:
    """A processor's first use loads or compiles code for seconds. Do that while the instructions are read."""

    def process_a_tone() -> None:
        for block in design.study.tasks:
            for name in all_factors(design.study, block).get("processing", [block.settings["processing"]]):
                located(design.study.processors[name])(Sound.tone(1000, 0.5, SPEECH_RATE_HZ, level_db_spl=60))

    Thread(target=process_a_tone, daemon=True).start()


def replayed_wav(row: TrialRow) -> bytes:
    """The file that was sent for a stored trial, made again from its recipe and checked against its hash."""
    if not (row.audio_sha256 and row.rate_hz):
        raise EarbenchError(f"Trial {row.number} was never played.")
    calibration = sessions.calibration_by_id(row.calibration_id) if row.calibration_id else None
    route = _route(row.rate_hz, row.ear, row.lead_in_s, calibration)
    wav = deliver(render(row.recipe), route, limit_db_spl=math.inf)
    if sha256(wav) != row.audio_sha256:
        raise EarbenchError(f"Trial {row.number} comes out differently here than when it was played.")
    return wav


def _route(
    rate_hz: int, ear: str | None, lead_in_s: float | None, calibration: CalibrationRow | None
) -> Route:
    channels = Calibration(**calibration.channels) if calibration else None
    return Route(rate_hz, cast(Ear, ear), lead_in_s or 0, channels)


def _limit_db_spl(sitting: Sitting) -> float:
    comfort = sitting.participant.comfort_limit_db_spl
    return min(sitting.study.ceiling_db_spl, math.inf if comfort is None else comfort)


def _delivered(sitting: Sitting, sound: Sound, rate_hz: int) -> bytes:
    route = _route(rate_hz, sitting.played_ear, sitting.lead_in_s, sitting.calibration)
    try:
        return deliver(sound, route, limit_db_spl=_limit_db_spl(sitting))
    except TooLoudError as error:
        with transaction():
            sessions.add(EventRow(participant_id=sitting.participant.id, kind="refused", text=str(error)))
        raise

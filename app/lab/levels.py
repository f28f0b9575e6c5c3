"""Measuring a booth, and whether a study can be played to a listener there."""

import math
from dataclasses import dataclass

import numpy as np

from app.running.delivery import Calibration, Channel, Ear, Route, deliver
from app.studies.survey import Survey
from auditory.errors import EarbenchError
from auditory.sound import Sound

CEILING_DB_SPL = 85.0
MIN_FULL_SCALE_DB_SPL, MAX_FULL_SCALE_DB_SPL = 60.0, 140.0
MIN_COMFORT_DB_SPL, MAX_COMFORT_DB_SPL = 20.0, 110.0
_AIM_DB_SPL = 70.0
_MAX_RISE_DB = 25.0
_HIGHEST_DB_FS = -6.0
_AGREEMENT_DB = 1.0
_TONE_HZ, _TONE_S, _SWELL_S = 1000, 12.0, 1.5


@dataclass(frozen=True)
class Measurement:
    """One channel on its way to being calibrated. Each reading predicts the next, until one comes true.

    Before any reading the equipment is taken to be the strongest allowed, so the first tone is safe on all.
    """

    full_scale_db_spl: float = MAX_FULL_SCALE_DB_SPL
    tone_db_fs: float = CEILING_DB_SPL - 1 - MAX_FULL_SCALE_DB_SPL
    readings: int = 0
    confirmed: bool = False

    @property
    def expected_db_spl(self) -> float:
        return self.full_scale_db_spl + self.tone_db_fs

    def after(self, reading_db_spl: float) -> "Measurement":
        full_scale = round(reading_db_spl - self.tone_db_fs, 2)
        if not MIN_FULL_SCALE_DB_SPL <= full_scale <= MAX_FULL_SCALE_DB_SPL:
            advice = "down" if full_scale > MAX_FULL_SCALE_DB_SPL else "up"
            raise EarbenchError(
                f"A reading of {reading_db_spl:g} dB is out of range for this tone. Check the number. "
                f"If it is right, turn the volume {advice} and start again."
            )
        confirmed = self.readings > 0 and abs(reading_db_spl - self.expected_db_spl) <= _AGREEMENT_DB
        # A reading typed too low would otherwise make the next tone far too loud.
        tone_db_fs = min(_AIM_DB_SPL - full_scale, self.tone_db_fs + _MAX_RISE_DB, _HIGHEST_DB_FS)
        return Measurement(full_scale, tone_db_fs, self.readings + 1, confirmed)

    def tone_wav(self, ear: Ear, rate_hz: int) -> bytes:
        channel = Channel(full_scale_db_spl=self.full_scale_db_spl)
        tone = Sound.tone(_TONE_HZ, _TONE_S, rate_hz, level_db_spl=self.expected_db_spl).ramped(_SWELL_S)
        route = Route(rate_hz, ear, calibration=Calibration(left=channel, right=channel))
        return deliver(tone, route, limit_db_spl=CEILING_DB_SPL)


def highest_peak_db_spl(calibration: Calibration, ear: str = "both") -> float:
    """The level of the strongest sine that plays without clipping, at the frequency that is boosted most."""
    channels = [getattr(calibration, side) for side in ("left", "right") if ear in (side, "both")]
    return min(
        channel.full_scale_db_spl + float(np.min([0, *(level_db for _, level_db in channel.response)]))
        for channel in channels
    )


def require_playable(survey: Survey, calibration: Calibration, *, ear: str, booth_name: str) -> None:
    lacking_db = survey.peak_db_spl - highest_peak_db_spl(calibration, ear)
    if lacking_db >= 0:
        raise EarbenchError(
            f"{booth_name} cannot play this study's loudest peaks without distorting them. Turn its volume up "
            f"by at least {math.floor(lacking_db) + 1} dB and calibrate it again, or lower the study's levels."
        )


def require_comfortable(survey: Survey, limit_db_spl: float | None) -> None:
    if limit_db_spl is None:
        return
    if not MIN_COMFORT_DB_SPL <= limit_db_spl <= MAX_COMFORT_DB_SPL:
        raise EarbenchError(
            f"A comfort limit lies between {MIN_COMFORT_DB_SPL:g} and {MAX_COMFORT_DB_SPL:g} dB SPL, "
            f"not at {limit_db_spl:g}."
        )
    if limit_db_spl < survey.loudest_db_spl:
        raise EarbenchError(
            f"This study reaches {survey.loudest_db_spl:g} dB SPL, which is above a comfort limit of "
            f"{limit_db_spl:g}. Lower the study's levels, or make a quieter copy of it for this listener."
        )

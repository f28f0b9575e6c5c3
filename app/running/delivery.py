"""From a sound at its true level to the file that a device plays. Every sound that the server sends passes here."""

import hashlib
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from app.strict import Strict
from auditory.corpus import bundled
from auditory.errors import EarbenchError
from auditory.files import wav_bytes
from auditory.sound import FULL_SCALE_DB_SPL, Sound, concatenate

DEFAULT_RATE_HZ = 48_000
MIN_RATE_HZ, MAX_RATE_HZ = 8_000, 384_000
#: Bluetooth links fall asleep in digital silence and swallow onsets. Faint noise wakes them.
BLUETOOTH_LEAD_IN_S = 0.5
_LEAD_IN_DB_SPL = 25.0
_REFERENCE_S = 6.0
_FADE_IN_S, _FADE_IN_DB = 2.0, 25.0
Ear = Literal["both", "left", "right"]


class TooLoudError(EarbenchError):
    """The sound is above a limit or above full scale, and is not played."""


class Channel(Strict):
    """One earphone or loudspeaker."""

    full_scale_db_spl: float = Field(
        ge=60, le=140, description="What a full-scale sine of 1 kHz would measure"
    )
    response: list[tuple[float, float]] = Field(
        [], description="(Hz, dB re 1 kHz) in rising order, to be undone"
    )

    def correct(self, sound: Sound) -> Sound:
        sound = sound.gain(FULL_SCALE_DB_SPL - self.full_scale_db_spl)
        if not self.response:
            return sound
        frequencies_hz, response_db = np.transpose(self.response)
        frames = 1 << (len(sound) + sound.rate_hz // 10).bit_length()
        bins_hz = np.fft.rfftfreq(frames, 1 / sound.rate_hz).clip(min=1)
        gain = 10 ** (-np.interp(np.log(bins_hz), np.log(frequencies_hz), response_db) / 20)
        return Sound(
            np.fft.irfft(np.fft.rfft(sound.samples, frames) * gain)[: len(sound)], sound.rate_hz
        ).ramped(0.002)


class Calibration(Strict):
    left: Channel
    right: Channel


@dataclass(frozen=True)
class Route:
    """How a sound gets to a listener. Stored with each trial, it makes the same file again."""

    rate_hz: int = DEFAULT_RATE_HZ
    ear: Ear = "both"
    lead_in_s: float = 0.0
    calibration: Calibration | None = None


def deliver(sound: Sound, route: Route, *, limit_db_spl: float) -> bytes:
    """A WAV file at the device's rate. It is never scaled down or clipped to fit: it is refused."""
    if not sound.fast_max_db_spl <= limit_db_spl:
        raise TooLoudError(
            f"The sound reaches {sound.fast_max_db_spl:.1f} dB SPL; the limit is {limit_db_spl:g}."
        )
    sound = sound.resampled(route.rate_hz)
    if route.lead_in_s:
        sound = concatenate([_lead_in(route.lead_in_s, sound), sound])
    if route.ear != "both" or route.calibration:
        sound = _for_each_ear(sound, route)
    if not sound.peak < 1:
        raise TooLoudError("The sound is louder than this device can play without clipping.")
    return wav_bytes(sound)


def sha256(wav: bytes) -> str:
    return hashlib.sha256(wav).hexdigest()


def reference_sound(loudest_db_spl: float) -> Sound:
    """Speech that swells to the level of a study's loudest sound, to set the volume by."""
    speech = _reference_speech()
    return speech.gain(loudest_db_spl - speech.fast_max_db_spl - 0.01)


@cache
def _reference_speech() -> Sound:
    sentences: list[Sound] = []
    for utterance in bundled("sentences").values():
        if sum(sentence.duration_s for sentence in sentences) < _REFERENCE_S:
            sentences += [utterance.sound.at_active_level(60), Sound.silence(0.3, utterance.sound.rate_hz)]
    speech = concatenate(sentences)
    fade_db = np.interp(np.arange(len(speech)) / speech.rate_hz, [0, _FADE_IN_S], [-_FADE_IN_DB, 0])
    return speech.shaped(10 ** (fade_db / 20))


def _lead_in(duration_s: float, sound: Sound) -> Sound:
    shape = (round(duration_s * sound.rate_hz), *sound.samples.shape[1:])
    return (
        Sound(np.random.default_rng(0).standard_normal(shape), sound.rate_hz)
        .at_level(_LEAD_IN_DB_SPL)
        .ramped()
    )


def _for_each_ear(sound: Sound, route: Route) -> Sound:
    both = np.broadcast_to(sound.samples.T, (2, len(sound)))
    ears = np.zeros((len(sound), 2))
    for number, ear in enumerate(("left", "right")):
        if route.ear in (ear, "both"):
            own = Sound(both[number], sound.rate_hz)
            ears[:, number] = (
                getattr(route.calibration, ear).correct(own) if route.calibration else own
            ).samples
    return Sound(ears, sound.rate_hz)

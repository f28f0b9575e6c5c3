"""Sounds from and to files."""

import io
from pathlib import Path

import numpy as np
import soundfile

from auditory.errors import EarbenchError
from auditory.sound import Sound


def read_mono(path: Path | str) -> Sound:
    """Read any format that libsndfile knows, at its own rate, with its channels averaged."""
    name = Path(path).name
    try:
        with soundfile.SoundFile(path) as file:
            samples, rate_hz, log = file.read(always_2d=True).mean(axis=1), file.samplerate, file.extra_info
    except soundfile.LibsndfileError as error:
        raise EarbenchError(f"{name} cannot be read as sound: {error.error_string}") from error
    # libsndfile reads what is left of a truncated WAV or AIFF, and tells only its log.
    if any(line.strip().startswith(("data", "SSND")) and "should be" in line for line in log.splitlines()):
        raise EarbenchError(f"{name} is cut short: it holds less sound than its header says.")
    if not np.isfinite(samples).all():
        raise EarbenchError(f"{name} holds samples that are not numbers.")
    if not samples.any():
        raise EarbenchError(f"{name} is silent.")
    return Sound(samples, rate_hz)


def wav_bytes(sound: Sound) -> bytes:
    """24-bit WAV, which browsers decode exactly. Refuses a sound that would clip."""
    if not sound.peak < 1:
        raise EarbenchError(f"The sound peaks at {sound.peak:.2f} times full scale and would clip.")
    file = io.BytesIO()
    soundfile.write(file, sound.samples, sound.rate_hz, format="WAV", subtype="PCM_24")
    return file.getvalue()

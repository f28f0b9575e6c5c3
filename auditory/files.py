"""Sounds from and to files."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from auditory.errors import EarbenchError
from auditory.sound import Sound

MAX_SAMPLES = 350_000_000  # an hour of stereo at 48 kHz
_SUFFIXES = {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw", ".mat"}
# libsndfile reads the first row under other names. The second it cannot read, and users should be told so.
_SUFFIXES |= {".aif", ".aifc", ".oga", ".opus", ".sph", ".wave"}
_SUFFIXES |= {".aac", ".m4a", ".webm", ".wma"}
# libsndfile reads what is left of a truncated file, and tells only its log.
_SHORTFALL = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_UNFINISHED_OGG = re.compile("File ended unexpectedly|lacks an end-of-stream bit.\nOgg: Junk")
# A program that writes to a pipe cannot know the length, and puts a huge one in the header.
_UNKNOWN_BYTES = 0x7F000000


def read_mono(path: Path | str) -> Sound:
    """Read any format that libsndfile knows, at its own rate, with its channels averaged."""
    name = Path(path).name
    if not Path(path).is_file():
        raise EarbenchError(f"There is no file {path}.")
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames * file.channels > MAX_SAMPLES:
                raise EarbenchError(
                    f"{name} is too long. The limit is {MAX_SAMPLES:,} samples over all channels."
                )
            channels, rate_hz = file.read(always_2d=True), file.samplerate
            cut_short = _cut_short(file, len(channels))
    except (soundfile.LibsndfileError, TypeError) as error:  # a TypeError is for raw samples with no header
        raise EarbenchError(
            f"{name} cannot be read as sound. It is damaged, or not WAV, FLAC, AIFF, Ogg or MP3."
        ) from error
    if cut_short:
        raise EarbenchError(f"{name} is cut short: it holds less sound than its header says.")
    if not np.isfinite(channels).all():
        raise EarbenchError(f"{name} holds samples that are not numbers.")
    if not channels.any():
        raise EarbenchError(f"{name} is silent.")
    samples = channels.mean(axis=1)
    if np.abs(samples).max() < 0.01 * np.abs(channels).max():
        raise EarbenchError(f"The channels of {name} cancel each other. Save one of them alone.")
    return Sound(samples, rate_hz)


def _cut_short(file: soundfile.SoundFile, frames_read: int) -> bool:
    sizes = _SHORTFALL.findall(file.extra_info)
    return (
        any(int(found) < int(stated) < _UNKNOWN_BYTES for stated, found in sizes)
        or _UNFINISHED_OGG.search(file.extra_info) is not None
        or frames_read < 0.9 * file.frames  # an MP3's length may be an estimate
    )


def sound_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the sound files in the folders named, at any depth. Each comes once."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif found := sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in _SUFFIXES):
            files += found
        else:
            raise EarbenchError(f"The folder {path} holds no sound files.")
    return list(dict.fromkeys(files))


def wav_bytes(sound: Sound) -> bytes:
    """24-bit WAV, which browsers decode exactly. Refuses a sound that would clip."""
    if not sound.peak < 1:
        raise EarbenchError(f"The sound peaks at {sound.peak:.2f} times full scale and would clip.")
    file = io.BytesIO()
    soundfile.write(file, sound.samples, sound.rate_hz, format="WAV", subtype="PCM_24")
    return file.getvalue()


def write_float_wav(path: Path, sound: Sound) -> None:
    """For processed sound, which may peak above its original: floats keep its level without clipping."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, sound.samples, sound.rate_hz, format="WAV", subtype="FLOAT")

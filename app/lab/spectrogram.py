"""A spectrogram as a bare PNG. The page draws its axes, so that the server need not load matplotlib."""

import io

import numpy as np

from auditory.sound import Sound
from auditory.spectra import short_time_spectra

TOP_HZ = 8000
RANGE_DB = 60
_WIDTH, _HEIGHT = 1200, 320
_COLOURS = np.array([(9, 22, 36), (20, 66, 96), (24, 132, 140), (140, 205, 140), (255, 247, 190)])


def spectrogram_png(sound: Sound) -> bytes:
    """Of the left ear, if the ears differ."""
    from PIL import Image

    mono = Sound(sound.samples.reshape(len(sound), -1)[:, 0], sound.rate_hz).resampled(2 * TOP_HZ)
    level_db = 20 * np.log10(np.abs(short_time_spectra(mono, hop_ms=4)[1:-1]) + 1e-12)
    strength = ((level_db - max(level_db.max(), -150)) / RANGE_DB + 1).clip(0, 1).T[::-1]
    image = Image.fromarray((255 * strength).astype(np.uint8)).resize(
        (_WIDTH, _HEIGHT), Image.Resampling.BILINEAR
    )
    stops = np.linspace(0, 255, len(_COLOURS))
    palette = np.column_stack([np.interp(np.arange(256), stops, channel) for channel in _COLOURS.T])
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()

"""Novel sounds (McDermott, Wrobleski and Oxenham 2011): noise under a random spectrogram.

Spectrograms have shape (bands, windows) and hold each cell's level in dB SPL.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from auditory.erb import erb_number, erb_spaced_hz
from auditory.errors import EarbenchError
from auditory.sound import FULL_SCALE_DB_SPL, Samples, Sound
from auditory.spectra import fast_length

BANDS = 39
HOP_S = 0.01
KNOTS_HZ = erb_spaced_hz(20, 4000, BANDS + 2)
_FLAT_SPECTRUM_DB = 10 * np.log10(KNOTS_HZ[2:] - KNOTS_HZ[:-2])[:, None]

# Each band is handled as a complex signal shifted down to 0 Hz. The widest spans 560 Hz, so
# 12 points a hop hold it and the sidebands of its envelope, at a fraction of the work.
_POINTS_PER_HOP = 12
_RISE = np.sin(np.pi / 2 * np.arange(_POINTS_PER_HOP) / _POINTS_PER_HOP) ** 2
_FALL = 1 - _RISE
_RINGING_HOPS = 6  # silence after the sound, so that the filters' ringing doesn't wrap round to its start
_FLOOR_DB_SPL = -100.0

_PROBE_ATTEMPTS = 50
_PROBE_RANGE_DB = 40.0
_PROBE_DIFFERENCE_DB = 7.0

_FITTED_WINDOW_LAGS = 36  # to 350 ms, as in the thesis
_FITTED_BAND_LAGS = 20
_FITTED_RANGE_DB = 90.0
_LEAST_FITTED_WINDOWS = 100


@dataclass(frozen=True)
class NovelSounds:
    """A family of sounds. Cells correlate by exp(-decay × lag), with lags in bands and in 10 ms windows."""

    duration_s: float = 0.3
    band_decay: float = 0.059
    window_decay: float = 0.070
    sd_db: float = 14.0
    rate_hz: int = 16_000

    def __post_init__(self) -> None:
        if not (self.duration_s >= HOP_S and self.band_decay > 0 and self.window_decay > 0):
            raise EarbenchError("Novel sounds need a duration of at least 10 ms and decays above zero.")
        if self.rate_hz < 2 * round(KNOTS_HZ[-1]):
            raise EarbenchError("Novel sounds reach 4 kHz, so they need a rate of at least 8,000 Hz.")

    def draw(self, rng: np.random.Generator) -> Samples:
        """A random spectrogram. Its windows are centred every 10 ms, from the sound's start to its end."""
        cells = rng.standard_normal((_hops(self.duration_s) + 1, BANDS))
        cells = _correlate_rows(_correlate_rows(cells, self.window_decay).T.copy(), self.band_decay)
        return _FLAT_SPECTRUM_DB + self.sd_db * cells

    def synthesise(self, spectrogram: Samples, rng: np.random.Generator) -> Sound:
        """Fresh noise at the spectrogram's levels, without ramps."""
        hops = _hops(self.duration_s)
        bank = _filter_bank(hops)
        noise = rng.standard_normal(2 * bank.bin_count).view(np.complex128)
        bands = bank.split(noise)[:, :hops]
        gains = np.sqrt(10 ** ((spectrogram - FULL_SCALE_DB_SPL) / 10) / _window_power(bands))[..., None]
        bands *= gains[:, :-1] * _FALL + gains[:, 1:] * _RISE
        samples = fft.irfft(bank.join(bands) / 2, bank.frames(self.rate_hz), norm="forward")
        return Sound(samples[: round(self.duration_s * self.rate_hz)], self.rate_hz)

    def analyse(self, sound: Sound) -> Samples:
        """The spectrogram of a mono sound of any length and rate, on the grid that `draw` uses."""
        hops = _hops(sound.duration_s)
        bank = _filter_bank(hops)
        heard = 2 * fft.rfft(sound.samples, bank.frames(sound.rate_hz), norm="forward")[: bank.bin_count]
        power = _window_power(bank.split(np.pad(heard, (0, bank.bin_count - len(heard))))[:, :hops])
        return FULL_SCALE_DB_SPL + 10 * np.log10(power + 10 ** ((_FLOOR_DB_SPL - FULL_SCALE_DB_SPL) / 10))

    def incorrect_probe(self, target: Samples, distractor: Samples, rng: np.random.Generator) -> Samples:
        """A spectrogram that could have been in the mixture of these two, but is not the target.

        It is on the target's scale, with the distractor brought to the target's power. It comes out
        about 3 dB weaker than the target, so play either at the lower of their two levels.
        """
        level_db = _mean_power_db(target)
        distractor = distractor + level_db - _mean_power_db(distractor)
        mixture = 10 * np.log10(10 ** (target / 10) + 10 ** (distractor / 10))
        audible = mixture > mixture.max() - _PROBE_RANGE_DB
        windows = np.arange(target.shape[1])
        run = max(round(len(windows) / 8), 1)
        best, best_difference_db = mixture, -math.inf
        for _ in range(_PROBE_ATTEMPTS):
            fresh = self.draw(rng)
            fresh += level_db - _mean_power_db(fresh)
            start = rng.integers(len(windows) - run + 1)
            # The process is Markov in time, so conditioning on a run acts through its nearest window.
            nearest = windows.clip(start, start + run - 1)
            fresh += (mixture - fresh)[:, nearest] * np.exp(-self.window_decay * np.abs(windows - nearest))
            probe = np.minimum(fresh, mixture)
            difference_db = np.abs(probe - target)[audible].mean()
            if difference_db >= _PROBE_DIFFERENCE_DB:
                return probe
            if difference_db > best_difference_db:
                best, best_difference_db = probe, difference_db
        return best


def fit_decays(sounds: Iterable[Sound]) -> tuple[float, float]:
    """The (band_decay, window_decay) whose exponentials best fit these recordings' spectrograms.

    Cells are correlated across all recordings, each at one level and without the silence at its ends.
    """
    by_band, by_window = np.zeros((BANDS, BANDS)), np.zeros((_FITTED_WINDOW_LAGS, BANDS))
    pairs = np.zeros(_FITTED_WINDOW_LAGS)
    spectrograms = [_levelled_spectrogram(sound) for sound in sounds]
    if sum(max(cells.shape[1] - _FITTED_WINDOW_LAGS, 0) for cells in spectrograms) < _LEAST_FITTED_WINDOWS:
        raise EarbenchError("The fit needs a few seconds of sound, in recordings longer than 0.35 s.")
    mean = np.hstack(spectrograms).mean(axis=1, keepdims=True)
    for cells in spectrograms:
        cells -= mean
        by_band += cells @ cells.T
        for lag in range(min(_FITTED_WINDOW_LAGS, cells.shape[1])):
            by_window[lag] += np.einsum("ij,ij->i", cells[:, lag:], cells[:, : cells.shape[1] - lag])
            pairs[lag] += cells.shape[1] - lag
    by_band /= np.sqrt(np.outer(np.diag(by_band), np.diag(by_band)))
    by_window /= pairs[:, None]
    across_bands = np.array([np.diag(by_band, lag).mean() for lag in range(_FITTED_BAND_LAGS)])
    return _best_decay(across_bands), _best_decay((by_window / by_window[0]).mean(axis=1))


def _levelled_spectrogram(sound: Sound) -> Samples:
    cells = NovelSounds().analyse(sound.cut(*sound.active_span_s).at_level(60))
    # Digital silence in a pause would otherwise outweigh all the sound.
    return np.maximum(cells, cells.max() - _FITTED_RANGE_DB)


def _best_decay(correlations: Samples) -> float:
    """Least squares, on a grid finer than any fit is precise."""
    decays = np.geomspace(0.001, 5, 4000)
    errors = np.square(np.exp(-np.outer(decays, np.arange(len(correlations)))) - correlations).sum(axis=1)
    return float(decays[errors.argmin()])


def _hops(duration_s: float) -> int:
    return max(math.ceil(duration_s / HOP_S - 1e-6), 1)


def _mean_power_db(spectrogram: Samples) -> float:
    return 10 * math.log10(np.mean(10 ** (spectrogram / 10)))


def _correlate_rows(cells: Samples, decay: float) -> Samples:
    """Turn independent rows of unit variance into a first-order autoregression, in place."""
    correlation = math.exp(-decay)
    cells[1:] *= math.sqrt(1 - correlation**2)
    # The recursion by doubling: each pass reaches twice as far back.
    lag = 1
    while lag < len(cells):
        cells[lag:] += correlation**lag * cells[:-lag]
        lag *= 2
    return cells


def _window_power(bands: NDArray[np.complex128]) -> Samples:
    """From (bands, hops, points) to the mean squared amplitude under each raised-cosine window."""
    power = np.square(bands.real) + np.square(bands.imag)
    windows = np.zeros((BANDS, bands.shape[1] + 1))
    weights = np.zeros(bands.shape[1] + 1)
    for side, half in ((slice(None, -1), _FALL**2), (slice(1, None), _RISE**2)):
        windows[:, side] += power @ half
        weights[side] += half.sum()
    return windows / weights


@dataclass(frozen=True)
class _FilterBank:
    """Half-cosine filters on a spectrum. Band b takes the `bins[b]` of it, with `gains[b]`."""

    hops: int
    bins: NDArray[np.intp]
    gains: Samples

    @property
    def bin_count(self) -> int:
        return int(self.bins[-1, -1]) + 1

    def frames(self, rate_hz: int) -> int:
        return round(self.hops * HOP_S * rate_hz)

    def split(self, spectrum: NDArray[np.complex128]) -> NDArray[np.complex128]:
        bands = fft.ifft(spectrum[self.bins] * self.gains, self.hops * _POINTS_PER_HOP, norm="forward")
        return bands.reshape(BANDS, self.hops, _POINTS_PER_HOP)

    def join(self, bands: NDArray[np.complex128]) -> NDArray[np.complex128]:
        spectra = fft.fft(bands.reshape(BANDS, -1), self.hops * _POINTS_PER_HOP, norm="forward")
        filtered = (spectra[:, : self.bins.shape[1]] * self.gains).ravel()
        bins = self.bins.ravel()
        return np.bincount(bins, filtered.real) + 1j * np.bincount(bins, filtered.imag)


@lru_cache(maxsize=8)
def _filter_bank(sound_hops: int) -> _FilterBank:
    # An even count is a whole number of frames at 22,050 Hz too.
    hops = 2 * fast_length((sound_hops + _RINGING_HOPS + 1) // 2)
    bin_hz = 1 / (hops * HOP_S)
    width = math.ceil((KNOTS_HZ[-1] - KNOTS_HZ[-3]) / bin_hz) + 1
    bins = np.ceil(KNOTS_HZ[:-2, None] / bin_hz).astype(np.intp) + np.arange(width)
    knots = erb_number(KNOTS_HZ)
    steps = (erb_number(bins * bin_hz) - knots[1:-1, None]) / (knots[1] - knots[0])
    return _FilterBank(hops, bins, np.where(np.abs(steps) < 1, np.cos(np.pi / 2 * steps), 0))

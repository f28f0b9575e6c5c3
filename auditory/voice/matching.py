"""Speaks words and sentences so that those of one set differ in neither length, duration nor level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditory.sound import Sound
from auditory.voice.synthesiser import FRAME_S, Frames, Synthesiser

LEVEL_DB_SPL = 74.0
STRESS = "ˈ"
# Alone, a word can stretch to seconds. The carrier sets its pace and is given no time of its own.
_CARRIER = "ðə wˈɜːd ɪz, "
_PAUSE_FRAMES = (8, 4)
_VOWELS = "aeiouɐɑɒɔəɛɜɪʊʌː"
_AUDIBLE_RANGE_DB = 45.0
_MARGIN_S = 0.015
_ATTEMPTS = 6


@dataclass(frozen=True)
class Spoken:
    sound: Sound
    boundary_s: float | None


@dataclass(frozen=True, eq=False)
class _Take:
    """One way to time an utterance. Rows of `frames` are the symbols' places plus one."""

    voice: Synthesiser
    symbols: str
    frames: Frames
    onset: slice  # the rows before a word's first stress; none in a sentence

    @property
    def rest(self) -> slice:
        return slice(self.onset.stop, len(self.symbols))

    @cached_property
    def sound(self) -> Sound:
        return self.voice.speak(self.symbols, self.frames)

    @property
    def anchor_s(self) -> float:
        return float(self.frames[: self.onset.stop].sum() * FRAME_S)

    @property
    def active_s(self) -> float:
        start_s, stop_s = self.sound.active_span_s
        return stop_s - start_s

    def retimed(self, rows: slice | list[int], total: float) -> "_Take":
        """Share `total` frames among the rows, in their present proportions."""
        frames = self.frames.copy()
        part = frames[rows]
        if part.size:
            edges = np.round(np.cumsum(part) * total / part.sum())
            frames[rows] = np.maximum(np.diff(edges, prepend=0), 1).reshape(part.shape)
        return replace(self, frames=frames)

    def lengthened(self, extra_frames: int) -> "_Take":
        """Vowels take up the change, since consonants are told apart by their timing."""
        rows = [row for row, symbol in enumerate(self.symbols, 1) if symbol in STRESS + _VOWELS]
        rows = [row for row in rows if row >= self.onset.stop]
        return self.retimed(rows, self.frames[rows].sum() + extra_frames)


def speak_set(voice: Synthesiser, phonemes: Sequence[str]) -> list[Spoken]:
    """Sounds of one length and active level. Words meet at their boundary, and sentences at their start."""
    takes = [_natural_take(voice, symbols) for symbols in phonemes]
    if len(takes) > 1:
        takes = _share_timing(takes)
        target_s = float(np.mean([take.active_s for take in takes]))
        takes = [_with_active_duration(take, target_s) for take in takes]
    words = all(_is_word(symbols) for symbols in phonemes)
    spans = np.array([_audible_span_s(take.sound) for take in takes])
    anchors_s = np.array([take.anchor_s for take in takes]) if words else spans[:, 0]
    lead_s = (anchors_s - spans[:, 0]).max()
    duration_s = lead_s + (spans[:, 1] - anchors_s).max()
    spoken = []
    for take, (start_s, stop_s), anchor_s in zip(takes, spans, anchors_s, strict=True):
        sound = take.sound.cut(start_s, stop_s).ramped()
        sound = sound.placed(at_s=lead_s - (anchor_s - start_s), duration_s=duration_s)
        spoken.append(Spoken(sound.at_active_level(LEVEL_DB_SPL), float(lead_s) if words else None))
    return spoken


def _is_word(symbols: str) -> bool:
    return " " not in symbols


def _natural_take(voice: Synthesiser, symbols: str) -> _Take:
    symbols += "" if symbols[-1] in ".?!" else "."
    if not _is_word(symbols):
        return _Take(voice, symbols, voice.natural_frames(symbols), slice(1, 1))
    frames = voice.natural_frames(_CARRIER + symbols)
    first = len(_CARRIER) + 1
    frames[:first] = 0
    frames[first - 1] = _PAUSE_FRAMES
    vowel = next((place for place, symbol in enumerate(symbols) if symbol in STRESS + _VOWELS), 0)
    return _Take(voice, _CARRIER + symbols, frames, slice(first, first + vowel))


def _share_timing(takes: list[_Take]) -> list[_Take]:
    """Give all the mean length of onset and of the rest; words that rhyme get the very same timing."""
    onset = float(np.mean([take.frames[take.onset].sum() for take in takes]))
    rest = float(np.mean([take.frames[take.rest].sum() for take in takes]))
    takes = [take.retimed(take.onset, onset).retimed(take.rest, rest) for take in takes]
    if len({take.symbols[take.onset.stop - 1 :] for take in takes}) == 1:
        rhyme = np.round(np.mean([take.frames[take.onset.stop :] for take in takes], axis=0))
        for take in takes:
            take.frames[take.onset.stop :] = rhyme
    return takes


def _with_active_duration(take: _Take, target_s: float) -> _Take:
    tried = {0: take}
    extra = 0
    for _ in range(_ATTEMPTS):
        extra += round((target_s - tried[extra].active_s) / FRAME_S)
        if extra in tried:
            break
        tried[extra] = take.lengthened(extra)
    return min(tried.values(), key=lambda attempt: abs(attempt.active_s - target_s))


def _audible_span_s(sound: Sound) -> tuple[float, float]:
    """Wider than the active span, so that a faint “f” or “th” is kept whole."""
    size = round(0.01 * sound.rate_hz)
    power = np.convolve(np.square(sound.samples), np.ones(size), mode="same")
    audible = np.flatnonzero(power > power.max() * 10 ** (-_AUDIBLE_RANGE_DB / 10)) / sound.rate_hz
    return max(audible[0] - _MARGIN_S, 0), min(audible[-1] + _MARGIN_S, sound.duration_s)

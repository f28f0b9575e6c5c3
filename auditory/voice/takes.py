"""One way to time a word or sentence, and its sound."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditory.errors import EarbenchError
from auditory.sound import Sound
from auditory.voice.phonetics import with_voice_bar
from auditory.voice.script import Line
from auditory.voice.synthesiser import FRAME_S, Frames, Synthesiser

_VOCALIC = "ˈˌːaeiouæɐɑɒɔəɚɛɜɪʊʌ"
# This speaker starts these without voice, so that “zed” comes out as “said”.
_VOICED_FRICATIVES = ("v", "z", "ð")
_PAUSE_FRAMES = (8, 4)


@dataclass(frozen=True, eq=False)
class Take:
    voice: Synthesiser
    symbols: str
    frames: Frames  # symbol i has row i + 1
    onset: slice  # the rows of a word's first consonants; none in a sentence

    @classmethod
    def natural(cls, voice: Synthesiser, line: Line) -> Take:
        symbols = line.phonemes + ("" if line.phonemes[-1] in ".?!" else ".")
        vowel = next((place for place, symbol in enumerate(symbols) if symbol in _VOCALIC), None)
        if vowel is None:
            raise EarbenchError(f"The phonemes of “{line.text}” have no vowel.")
        if not line.is_word:
            return cls(voice, symbols, voice.natural_frames(symbols), slice(1, 1))
        symbols = f"{line.carrier} {symbols}"
        frames = voice.natural_frames(symbols)
        first = len(line.carrier) + 2
        frames[:first] = 0
        frames[first - 1] = _PAUSE_FRAMES
        return cls(voice, symbols, frames, slice(first, first + vowel))

    @property
    def rest(self) -> slice:
        """The rows from the end of the onset to the closing punctuation."""
        return slice(self.onset.stop, len(self.symbols))

    @property
    def onset_end_s(self) -> float:
        return float(self.frames[: self.onset.stop].sum() * FRAME_S)

    @property
    def active_s(self) -> float:
        start_s, stop_s = self.sound.active_span_s
        return stop_s - start_s

    @cached_property
    def sound(self) -> Sound:
        sound = self.voice.speak(self.symbols, self.frames)
        start, stop = self.onset.start - 1, self.onset.stop - 1
        if self.symbols[start:stop] not in _VOICED_FRICATIVES:
            return sound
        hummed = self.voice.speak(f"{self.symbols[:start]}m{self.symbols[stop:]}", self.frames)
        return with_voice_bar(sound, hummed, near_s=self.onset_end_s)

    def retimed(self, rows: slice | list[int], total: float) -> Take:
        """Share `total` frames among the rows, in their present proportions."""
        frames = self.frames.copy()
        part = frames[rows]
        if part.size:
            edges = np.round(np.cumsum(part) * total / part.sum())
            frames[rows] = np.maximum(np.diff(edges, prepend=0), 1).reshape(part.shape)
        return replace(self, frames=frames)

    def lengthened(self, extra_frames: int) -> Take:
        """Vowels take up the change, since consonants are told apart by their timing."""
        rows = [row for row in range(self.rest.start, self.rest.stop) if self.symbols[row - 1] in _VOCALIC]
        return self.retimed(rows, self.frames[rows].sum() + extra_frames)

"""Speaks words or sentences so that those of one set differ in neither length, duration nor level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditory.sound import Sound
from auditory.voice.phonetics import audible_span_s, vowel_onset_s
from auditory.voice.script import Line
from auditory.voice.synthesiser import FRAME_S, Synthesiser
from auditory.voice.takes import Take

LEVEL_DB_SPL = 74.0
_TRANSITION_S = 0.03
_ATTEMPTS = 8


@dataclass(frozen=True)
class Spoken:
    sound: Sound
    boundary_s: float | None


def speak_set(voice: Synthesiser, lines: Sequence[Line]) -> list[Spoken]:
    """Sounds of one length and active level. Words meet at their boundary, and sentences at their start."""
    takes = _share_timing([Take.natural(voice, line) for line in lines], lines)
    target_s = float(np.mean([take.active_s for take in takes]))
    takes = [_with_active_duration(take, target_s) for take in takes]
    starts_s, stops_s = np.transpose([audible_span_s(take.sound) for take in takes])
    words = all(line.is_word for line in lines)
    anchors_s = _boundaries_s(takes) if words else starts_s
    lead_s = float(np.max(anchors_s - starts_s))
    duration_s = lead_s + np.max(stops_s - anchors_s)
    spoken = []
    for take, start_s, stop_s, anchor_s in zip(takes, starts_s, stops_s, anchors_s, strict=True):
        sound = take.sound.cut(start_s, stop_s).ramped()
        sound = sound.placed(at_s=lead_s - (anchor_s - start_s), duration_s=duration_s)
        spoken.append(Spoken(sound.at_active_level(LEVEL_DB_SPL), lead_s if words else None))
    return spoken


def _share_timing(takes: Sequence[Take], lines: Sequence[Line]) -> list[Take]:
    """Give all the mean length of onset and of the rest. Words that rhyme get the very same timing."""
    onset = float(np.mean([take.frames[take.onset].sum() for take in takes]))
    rest = float(np.mean([take.frames[take.rest].sum() for take in takes]))
    takes = [
        take.retimed(take.onset, onset * line.onset_scale).retimed(take.rest, rest)
        for take, line in zip(takes, lines, strict=True)
    ]
    if len({take.symbols[take.onset.stop - 1 :] for take in takes}) == 1:
        rhyme = np.round(np.mean([take.frames[take.onset.stop :] for take in takes], axis=0))
        for take in takes:
            take.frames[take.onset.stop :] = rhyme
    return takes


def _with_active_duration(take: Take, target_s: float) -> Take:
    """Correct by the error until that leads nowhere new, and then try next to the best so far."""
    tried = {0: take}
    extra = best = 0
    for _ in range(_ATTEMPTS):
        if abs(tried[best].active_s - target_s) < FRAME_S / 2:
            break
        corrected = extra + round((target_s - tried[extra].active_s) / FRAME_S)
        nearby = (best + step * side for step in range(1, _ATTEMPTS) for side in (1, -1))
        extra = next(frames for frames in (corrected, *nearby) if frames not in tried)
        tried[extra] = take.lengthened(extra)
        best = min(tried, key=lambda frames: abs(tried[frames].active_s - target_s))
    return tried[best]


def _boundaries_s(takes: Sequence[Take]) -> np.ndarray:
    """The ends of the onsets, brought forward together if they lie well inside every word's vowel."""
    ends_s = np.array([take.onset_end_s for take in takes])
    vowels_s = np.array([vowel_onset_s(take.sound, near_s=take.onset_end_s) for take in takes])
    return ends_s - max(np.min(ends_s - vowels_s) - _TRANSITION_S, 0)

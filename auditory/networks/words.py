"""The thesis's 1,225 consonant-vowel-consonant-vowel words, spoken in the bundled voice."""

from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

import soundfile

from auditory.files import read_mono
from auditory.networks.spectrogram import CLIP_SAMPLES, RATE_HZ
from auditory.sound import Sound, concatenate
from auditory.voice.matching import LEVEL_DB_SPL
from auditory.voice.phonetics import audible_span_s
from auditory.voice.script import Line
from auditory.voice.synthesiser import Synthesiser, load_voice
from auditory.voice.takes import Take

_SYLLABLES = [f"{c}ˈ{v}" for c, v in product("bdɡkpts", ("ɒ", "eɪ", "iː", "əʊ", "uː"))]
WORDS = ["".join(syllables) for syllables in product(_SYLLABLES, repeat=2)]
_WORD_FRAMES = 38  # 440 ms, which with its lead and decay fills a clip


def thesis_words(cache: Path, *, progress: Callable[[list[str]], Iterable[str]] = iter) -> list[Sound]:
    """One clip for each word. They are spoken once, which needs the voice extra, and then kept in `cache`."""
    path = cache / "cvcv-1225.flac"
    if not path.exists():
        voice = load_voice()
        spoken = concatenate([speak_word(voice, word) for word in progress(WORDS)])
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.flac")
        soundfile.write(partial, spoken.samples, RATE_HZ)
        partial.replace(path)
    return [Sound(clip, RATE_HZ) for clip in read_mono(path).samples.reshape(-1, CLIP_SAMPLES)]


def speak_word(voice: Synthesiser, word: str) -> Sound:
    take = Take.natural(voice, Line(word, word, word))
    sound = take.retimed(slice(take.onset.start, take.rest.stop), _WORD_FRAMES).sound.resampled(RATE_HZ)
    clip = sound.cut(*audible_span_s(sound)).placed(at_s=0, duration_s=CLIP_SAMPLES / RATE_HZ)
    return clip.ramped().at_active_level(LEVEL_DB_SPL)

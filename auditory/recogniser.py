"""Mandel's listener: a GMM-HMM speech recogniser that may only answer with one of the given choices."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from auditory.corpus import bundled
from auditory.errors import EarbenchError
from auditory.extras import require_extra
from auditory.sound import Sound

_RATE_HZ = 16_000
_PEAK = 20_000
_MARGIN_S = 0.1
_DITHER = 4  # steps of 16 bits
_SEARCH = "choices"
_PHONES = {
    "tʃ": "CH", "dʒ": "JH", "eɪ": "EY", "aɪ": "AY", "ɔɪ": "OY", "aʊ": "AW", "əʊ": "OW", "eə": "EH R", "oʊ": "OW",
    "i": "IY", "ɪ": "IH", "ɛ": "EH", "a": "AE", "ɑ": "AA", "ɒ": "AA", "ɔ": "AO", "ʊ": "UH", "u": "UW",
    "ʌ": "AH", "ə": "AH", "ɐ": "AH", "ɜ": "ER", "ɡ": "G", "h": "HH", "j": "Y", "ɹ": "R", "ŋ": "NG",
    "θ": "TH", "ð": "DH", "ʃ": "SH", "ʒ": "ZH", "æ": "AE", "ɚ": "ER", "e": "EY", "o": "OW", "r": "R",
} | {letter: letter.upper() for letter in "bdfklmnpstvwz"}  # fmt: skip


def arpabet(word: str, phonemes: str) -> str:
    symbols = re.findall("|".join([*_PHONES, "[^ˈˌː.]"]), phonemes)
    if not symbols or set(symbols) - set(_PHONES):
        raise EarbenchError(f"The recogniser cannot read “{phonemes}”, the phonemes of “{word}”.")
    return " ".join(_PHONES[symbol] for symbol in symbols)


class Recogniser:
    """Chooses among words or sentences. Keep one for many trials, and use it from one thread.

    `phonemes` gives IPA for words of a lab's own corpus. They come before the bundled words' phonemes,
    and those before pocketsphinx's dictionary.
    """

    def __init__(self, phonemes: Mapping[str, str] | None = None) -> None:
        words = (*bundled("rhyme").values(), *bundled("cvcv").values())
        self._phonemes = {word.text: word.labels["phonemes"] for word in words}
        self._phonemes |= {word.lower(): symbols for word, symbols in (phonemes or {}).items()}
        require_extra("recogniser", "pocketsphinx")
        from pocketsphinx import Decoder

        # Default beams prune every path in heavy noise.
        self._decoder = Decoder(
            lm=None, beam=1e-120, pbeam=1e-120, wbeam=1e-100, bestpath=False, loglevel="FATAL"
        )
        self._choices: tuple[str, ...] = ()
        self._choice_of: dict[str, str] = {}

    def choose(self, sound: Sound, choices: Sequence[str]) -> str | None:
        """The likeliest choice, or None when no choice fits. The sound's level plays no part."""
        self._listen_for(tuple(sorted(choices)))
        if not sound.peak > 0:
            return None
        mono = Sound(sound.samples.reshape(len(sound), -1).mean(axis=1), sound.rate_hz).resampled(_RATE_HZ)
        samples = np.pad(mono.samples * _PEAK / sound.peak, round(_MARGIN_S * _RATE_HZ))
        # The acoustic model never met digital silence. The same faint noise every time keeps answers fixed.
        samples += np.random.default_rng(0).normal(scale=_DITHER, size=len(samples))
        self._decoder.reinit_feat()  # forgets the noise floor and the cepstral mean of the last sound
        self._decoder.start_utt()
        self._decoder.process_raw(samples.round().astype(np.int16).tobytes(), full_utt=True)
        self._decoder.end_utt()
        hypothesis = self._decoder.hyp()
        return self._choice_of.get(hypothesis.hypstr) if hypothesis else None

    def _listen_for(self, choices: tuple[str, ...]) -> None:
        if not choices:
            raise EarbenchError("The recogniser needs at least one choice.")
        if choices == self._choices:
            return
        choice_of = {" ".join(self._entries(choice)): choice for choice in choices}
        grammar = f"#JSGF V1.0; grammar choices; public <choice> = {' | '.join(choice_of)};"
        self._decoder.add_jsgf_string(_SEARCH, grammar)
        self._decoder.activate_search(_SEARCH)
        self._choices, self._choice_of = choices, choice_of

    def _entries(self, choice: str) -> list[str]:
        """The choice's words as the decoder's dictionary names them."""
        entries = []
        for word in re.findall(r"\w+(?:'\w+)*", choice.lower().replace("’", "'")) or [choice]:
            entry = f"{word}_given" if word in self._phonemes else word
            if self._decoder.lookup_word(entry) is None:
                if word not in self._phonemes:
                    raise EarbenchError(f"The recogniser does not know the word “{word}”. Give its phonemes.")
                self._decoder.add_word(entry, arpabet(word, self._phonemes[word]), update=False)
            entries.append(entry)
        return entries

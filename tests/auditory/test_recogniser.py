import numpy as np
import pytest

from auditory.corpus import bundled
from auditory.errors import EarbenchError
from auditory.noise import speech_shaped_noise
from auditory.recogniser import Recogniser
from auditory.sound import Sound, scale_to_snr

SENTENCES = list(bundled("bubbles").values())
TEXTS = [sentence.text for sentence in SENTENCES]


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser()


def in_noise(speech, snr_db, rng):
    noise = speech_shaped_noise(speech.duration_s, speech.rate_hz, rng)
    return scale_to_snr(speech, noise, snr_db=snr_db) + noise


def test_it_knows_all_eight_sentences_in_quiet(recogniser):
    assert [recogniser.choose(sentence.sound, TEXTS) for sentence in SENTENCES] == TEXTS


def test_it_fails_in_overwhelming_noise(recogniser):
    rng = np.random.default_rng(1)
    assert sum(recogniser.choose(in_noise(s.sound, -30, rng), TEXTS) == s.text for s in SENTENCES) <= 3


def test_an_answer_depends_on_neither_earlier_sounds_nor_the_order_of_choices(recogniser):
    rng = np.random.default_rng(2)
    words = list(bundled("rhyme").values())[::8]
    trials = [(in_noise(word.sound, -3, rng), word.labels["pair"].split("/")) for word in words]
    forwards = [recogniser.choose(sound, choices) for sound, choices in trials]
    fresh = Recogniser()
    backwards = [fresh.choose(sound, choices[::-1]) for sound, choices in reversed(trials)]
    assert forwards == backwards[::-1]
    assert forwards != [word.text for word in words]  # hard enough that a trace of history would show


def test_level_rate_and_channels_play_no_part(recogniser):
    sound = bundled("rhyme")["moon"].sound
    stereo = Sound(np.column_stack([sound.samples, sound.samples]), sound.rate_hz)
    for variant in (sound.gain(-60), sound.gain(40), sound.resampled(48_000), stereo):
        assert recogniser.choose(variant, ["Noon", "Moon"]) == "Moon"


@pytest.mark.parametrize("duration_s", [0, 0.5])
def test_silence_has_no_answer(recogniser, duration_s):
    assert recogniser.choose(Sound.silence(duration_s, 16_000), ["moon", "noon"]) is None


def test_a_new_word_needs_its_phonemes(recogniser):
    sound = bundled("cvcv")["dubei"].sound
    with pytest.raises(EarbenchError, match="does not know the word “doobay”"):
        recogniser.choose(sound, ["doobay", "gapo"])
    assert Recogniser({"Doobay": "dˈuːbeɪ"}).choose(sound, ["doobay", "gapo"]) == "doobay"
    with pytest.raises(EarbenchError, match="cannot read"):
        Recogniser({"doobay": "dʘuː"}).choose(sound, ["doobay", "gapo"])


def test_choices_are_text_and_never_grammar(recogniser):
    assert recogniser.choose(bundled("rhyme")["moon"].sound, ["<moon>;", "noon | (x)*"]) == "<moon>;"
    with pytest.raises(EarbenchError, match="at least one choice"):
        recogniser.choose(bundled("rhyme")["moon"].sound, [])

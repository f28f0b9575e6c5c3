import sys

import numpy as np
import pystoi
import pytest

from auditory import quality
from auditory.corpus import bundled
from auditory.errors import EarbenchError
from auditory.noise import babble
from auditory.sound import Sound

MEASURES = [
    pytest.param(measure, marks=pytest.mark.skipif(not quality.installed(name), reason="users install it"))
    for name, measure in quality.MEASURES.items()
]


def speech_and_mixture(snr_db):
    speech = next(iter(bundled("sentences").values())).sound.placed(at_s=0.5, duration_s=4).at_level(60)
    return speech, speech + babble(4, np.random.default_rng(0)).at_level(60 - snr_db)


@pytest.mark.parametrize("snr_db", [-10, 0, 15])
@pytest.mark.parametrize(("rate_hz", "tolerance"), [(10_000, 1e-9), (22_050, 2e-3)])
def test_stoi_agrees_with_pystoi(snr_db, rate_hz, tolerance):
    speech, mixture = (sound.resampled(rate_hz) for sound in speech_and_mixture(snr_db))
    expected = pystoi.stoi(speech.samples, mixture.samples, rate_hz)
    assert quality.stoi(speech, mixture) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("measure", MEASURES)
def test_noise_lowers_a_score_and_level_does_not(measure):
    speech, mixture = speech_and_mixture(25)
    score = measure(speech, mixture)
    assert measure(*speech_and_mixture(5)) < score < measure(speech, speech)
    assert measure(speech.gain(-40), mixture.gain(-40)) == pytest.approx(score, abs=0.01)


@pytest.mark.parametrize("measure", MEASURES)
def test_too_little_speech_gives_no_number(measure):
    speech, mixture = speech_and_mixture(10)
    assert measure(speech.cut(1, 1.3), mixture.cut(1, 1.3)) is None
    assert measure(speech.cut(0, 0), mixture.cut(0, 0)) is None
    assert measure(Sound.silence(4, speech.rate_hz), mixture) is None


def test_stoi_does_not_count_silence_towards_its_length():
    word = speech_and_mixture(0)[0].cut(1, 1.3).placed(at_s=1, duration_s=3)
    assert quality.stoi(word, word) is None


def test_unlike_or_broken_sounds_are_refused():
    speech, mixture = speech_and_mixture(0)
    with pytest.raises(EarbenchError, match="one rate and length"):
        quality.stoi(speech, mixture.cut(0, 3))
    with pytest.raises(EarbenchError, match="not numbers"):
        quality.stoi(speech, mixture.gain(np.nan))


@pytest.mark.parametrize("name", ["pesq", "visqol"])
def test_a_missing_package_gets_a_plain_message(monkeypatch, name):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(EarbenchError, match=f"not installed.*pip install.*{name}"):
        quality.MEASURES[name](*speech_and_mixture(0))

"""Noises, novel sounds and bubbles, tested by measuring them."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from scipy import signal, stats

from auditory.bubbles import bubble_gain_db, cut_bubbles, draw_centres
from auditory.corpus import Utterance, bundled
from auditory.erb import erb_number, erb_number_to_hz
from auditory.errors import EarbenchError
from auditory.noise import babble, speech_excerpt, speech_shaped_noise, white_noise
from auditory.novel import KNOTS_HZ, NovelSounds, fit_decays
from auditory.sound import Sound, concatenate

NOVEL = NovelSounds()


def third_octaves_db(sound):
    frequencies, power = signal.welch(sound.samples, sound.rate_hz, nperseg=sound.rate_hz // 5)
    bands, _ = np.histogram(frequencies, 141 * 2 ** (np.arange(18) / 3), weights=power)
    return 10 * np.log10(bands / bands.sum())


def corpus_of(folder, *sounds):
    for index, sound in enumerate(sounds):
        soundfile.write(folder / f"{index}.wav", sound.samples, sound.rate_hz)
    return {path.stem: Utterance(path.stem, "", path, None, {}) for path in sorted(folder.iterdir())}


def power(spectrogram):
    return 10 ** (spectrogram / 10)


@given(st.floats(0.02, 1.5), st.sampled_from([8000, 22_050, 48_000]))
def test_maskers_have_exactly_their_frames(duration_s, rate_hz):
    rng = default_rng(0)
    for noise in (white_noise, speech_shaped_noise):
        assert len(noise(duration_s, rate_hz, rng)) == round(duration_s * rate_hz)
    for speech in (speech_excerpt, babble):
        assert len(speech(duration_s, rng)) == round(duration_s * 22_050)


@pytest.mark.parametrize("rate_hz", [22_050, 48_000])
def test_speech_shaped_noise_is_gaussian_with_the_spectrum_of_the_sentences(rate_hz):
    speech = concatenate([utterance.sound.at_active_level(60) for utterance in bundled("sentences").values()])
    noise = speech_shaped_noise(30, rate_hz, default_rng(0))
    assert third_octaves_db(noise) == pytest.approx(third_octaves_db(speech), abs=0.7)
    assert stats.kurtosis(noise.samples) == pytest.approx(0, abs=0.05)


def test_white_noise_rises_1_db_a_third_octave():
    levels = third_octaves_db(white_noise(30, 16_000, default_rng(0)))
    assert np.polyfit(np.arange(len(levels)), levels, 1)[0] == pytest.approx(1, abs=0.05)


def test_a_labs_own_corpus_of_mixed_rates_shapes_the_noise(tmp_path):
    corpus = corpus_of(tmp_path, *(Sound.tone(2000, 1, rate, level_db_spl=70) for rate in (16_000, 44_100)))
    noise = speech_shaped_noise(1, 16_000, default_rng(0), corpus=corpus)
    energy = np.abs(np.fft.rfft(noise.samples)) ** 2
    assert energy[1950:2050].sum() > 0.99 * energy.sum()
    assert len(speech_excerpt(5, default_rng(0), corpus=corpus)) == 80_000


def test_an_excerpt_is_never_mostly_pause(tmp_path):
    word = Sound.tone(500, 0.5, 16_000, level_db_spl=70)
    corpus, rng = corpus_of(tmp_path, concatenate([word, Sound.silence(3, 16_000), word])), default_rng(0)
    excerpts = [speech_excerpt(0.4, rng, corpus=corpus).samples for _ in range(100)]
    assert max(np.mean(samples == 0) for samples in excerpts) < 0.45
    assert len({samples.tobytes() for samples in excerpts}) > 10


def test_more_talkers_fill_the_gaps_of_babble():
    def fluctuation_db(talkers):
        blocks = babble(10, default_rng(0), talkers=talkers).samples.reshape(-1, 441)
        return np.std(10 * np.log10(np.mean(blocks**2, axis=1)))

    assert fluctuation_db(8) < 0.4 * fluctuation_db(1)


def test_drawn_cells_have_the_papers_mean_and_covariance():
    rng = default_rng(0)
    cells = np.array([NOVEL.draw(rng) for _ in range(3000)])
    cells -= 10 * np.log10(KNOTS_HZ[2:] - KNOTS_HZ[:-2])[:, None]
    assert np.abs(cells.mean(axis=(0, 2))).max() < 0.6
    for bands, windows in [(0, 0), (1, 0), (10, 0), (0, 1), (0, 20), (5, 5)]:
        covariance = np.mean(cells[:, bands:, windows:] * cells[:, : 39 - bands, : 31 - windows])
        assert covariance / 14**2 == pytest.approx(np.exp(-0.059 * bands - 0.070 * windows), abs=0.03)


@pytest.mark.parametrize("novel", [NOVEL, NovelSounds(duration_s=0.105, rate_hz=22_050)])
def test_a_novel_sound_has_the_spectrogram_that_was_drawn(novel):
    rng = default_rng(0)
    drawn = np.array([novel.draw(rng) for _ in range(40)])
    sounds = [novel.synthesise(cells, rng) for cells in drawn]
    heard = np.array([novel.analyse(sound) for sound in sounds])
    assert len(sounds[0]) == round(novel.duration_s * novel.rate_hz)
    assert np.corrcoef(drawn.ravel(), heard.ravel())[0, 1] > 0.94
    assert np.median(heard - drawn) == pytest.approx(0, abs=1)


@pytest.mark.parametrize("band", [5, 20, 38])
def test_a_loud_patch_sounds_at_its_time_and_frequency(band):
    cells = np.full((39, 31), -20.0)
    cells[band, 10:21] = 60
    sound = NOVEL.synthesise(cells, default_rng(0))
    energy, frequencies = np.abs(np.fft.rfft(sound.samples)) ** 2, np.fft.rfftfreq(len(sound), 1 / 16_000)
    assert (
        energy[(frequencies > KNOTS_HZ[band]) & (frequencies < KNOTS_HZ[band + 2])].sum()
        > 0.99 * energy.sum()
    )
    assert np.square(sound.cut(0.08, 0.22).samples).sum() > 0.99 * np.square(sound.samples).sum()
    # Filtering a second time takes 1.25 dB from a band whose neighbours are silent.
    levels = [NOVEL.synthesise(cells, default_rng(seed)).cut(0.1, 0.2).level_db_spl for seed in range(20)]
    assert np.median(levels) == pytest.approx(60 - 1.25, abs=1)


@given(st.integers(0, 2**32))
def test_an_incorrect_probe_fits_under_the_mixture_meets_it_for_a_while_and_is_not_the_target(seed):
    rng = default_rng(seed)
    target, distractor = NOVEL.draw(rng), NOVEL.draw(rng)
    probe = NOVEL.incorrect_probe(target, distractor, rng)
    mixture = 10 * np.log10(power(target) + power(distractor) * power(target).sum() / power(distractor).sum())
    assert (probe <= mixture + 1e-9).all()
    assert np.isclose(probe, mixture).all(axis=0).sum() >= 4
    assert np.abs(probe - target)[mixture > mixture.max() - 40].mean() >= 7


def test_a_probe_is_found_even_when_none_can_differ_enough():
    flat, rng = NovelSounds(sd_db=0.1), default_rng(0)
    target = flat.draw(rng)
    assert 0 < np.abs(flat.incorrect_probe(target, flat.draw(rng), rng) - target).mean() < 7


@pytest.mark.parametrize("decays", [(0.059, 0.070), (0.15, 0.04)])
def test_the_fit_recovers_known_decays(decays):
    novel, rng = NovelSounds(3, *decays), default_rng(0)
    fitted = fit_decays(novel.synthesise(novel.draw(rng), rng) for _ in range(30))
    assert fitted == pytest.approx(decays, rel=0.2)


def test_the_fit_refuses_too_little_sound():
    with pytest.raises(EarbenchError, match="a few seconds"):
        fit_decays([white_noise(0.2, 16_000, default_rng(0))] * 50)


def test_centres_are_uniform_counted_and_survive_text():
    centres = draw_centres(default_rng(0), bubbles_per_s=1000.2, duration_s=2, high_hz=8000)
    assert centres.shape == (2000, 2)
    assert all(float(f"{value:.3f}") == value for value in centres.ravel())
    for values, top in zip(centres.T, (2, erb_number(8000)), strict=True):
        assert stats.kstest(values / top, "uniform").pvalue > 0.01


def test_a_bubble_has_the_published_shape():
    gain = bubble_gain_db([[0.5, 20]], [0.5, 0.6, 0.679], erb_number_to_hz([20, 22]))
    assert gain == pytest.approx(np.array([[-80, -55, 0], [-55, -30, 0]]))


@given(st.integers(0, 40), st.integers(0, 1000))
def test_gains_equal_the_formula_on_any_grid(count, seed):
    rng = default_rng(seed)
    centres = draw_centres(rng, bubbles_per_s=count, duration_s=1, high_hz=8000)
    times, frequencies = rng.uniform(-0.5, 1.5, 30), rng.uniform(0, 11_000, 20)
    expected = np.zeros((20, 30))
    for at_s, at_erb in centres:
        q = ((times - at_s) / 0.02) ** 2 + ((erb_number(frequencies)[:, None] - at_erb) / 0.4) ** 2
        expected = np.minimum(expected, q - 80)
    assert np.allclose(bubble_gain_db(centres, times, frequencies), expected)


@pytest.mark.parametrize("rate_hz", [16_000, 22_050, 48_000])
def test_a_cut_bubble_is_deep_in_its_place_and_leaves_the_rest_alone(rate_hz):
    noise = speech_shaped_noise(1.3, rate_hz, default_rng(0))
    cut = cut_bubbles(noise, [[0.6, erb_number(2000)]])
    before, after = (
        signal.stft(sound.samples, rate_hz, nperseg=round(0.04 * rate_hz), noverlap=round(0.03 * rate_hz))
        for sound in (noise, cut)
    )
    frequencies, times, _ = before
    band = np.abs(frequencies - 2000) < 100
    gain_db = 20 * np.log10(np.linalg.norm(after[2][band], axis=0) / np.linalg.norm(before[2][band], axis=0))
    assert gain_db[np.abs(times - 0.6) < 0.02].mean() == pytest.approx(-79, abs=2)
    assert np.average(times, weights=-gain_db) == pytest.approx(0.6, abs=0.004)
    outside = np.abs(np.arange(len(noise)) / rate_hz - 0.6) > 0.22
    assert np.allclose(cut.samples[outside], noise.samples[outside], atol=1e-12)

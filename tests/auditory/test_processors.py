import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from pydantic import TypeAdapter, ValidationError

from auditory.bubbles import cut_bubbles, draw_centres
from auditory.corpus import bundled
from auditory.files import wav_bytes
from auditory.noise import babble, speech_shaped_noise, white_noise
from auditory.novel import NovelSounds
from auditory.processors import BinaryMask, Enhancer, Intact, KernelCoder, Processor, Vocoder
from auditory.quality import stoi
from auditory.sound import Sound

PROCESSORS = [Intact(), Vocoder(), Vocoder(carrier="noise", channels=3), BinaryMask(), KernelCoder()]


@pytest.fixture(scope="module")
def speech():
    return next(iter(bundled("sentences").values())).sound.at_level(60)


def noise_for(sound):
    return speech_shaped_noise(sound.duration_s, sound.rate_hz, default_rng(0)).at_level(sound.level_db_spl)


@pytest.mark.parametrize("processor", PROCESSORS, ids=lambda processor: processor.kind)
@settings(max_examples=15)
@given(
    st.integers(0, 5000), st.sampled_from([8000, 22_050, 48_000]), st.sampled_from([(), (2,)]), st.booleans()
)
def test_a_processor_is_pure_keeps_the_format_and_is_never_louder(processor, frames, rate_hz, ears, masked):
    target, masker = (Sound(default_rng(seed).normal(0, 0.01, (frames, *ears)), rate_hz) for seed in (0, 1))
    arguments, mixture = ((target, masker), target + masker) if masked else ((target,), target)
    kept = target.samples.copy()
    processed = processor(*arguments)
    assert (processed.rate_hz, processed.samples.shape) == (rate_hz, kept.shape)
    assert processed.level_db_spl <= mixture.level_db_spl + 1e-9
    assert np.array_equal(processor(*arguments).samples, processed.samples)
    assert np.array_equal(target.samples, kept)


@pytest.mark.parametrize("processor", PROCESSORS, ids=lambda processor: processor.kind)
def test_a_processor_survives_storage_and_leaves_silence_silent(processor):
    assert TypeAdapter(Processor).validate_json(processor.model_dump_json()) == processor
    assert processor(Sound.silence(0.1, 16_000)).peak == 0


@pytest.mark.parametrize(
    "written",
    [
        {"kind": "vocoder", "channels": 0},
        {"kind": "vocoder", "chanels": 8},
        {"kind": "vocoder", "low_hz": 4000, "high_hz": 1000},
        {"kind": "binary_mask", "criterion_db": float("nan")},
        {"kind": "kernels", "kernels_per_s": 1e9},
        {"kind": "reverb"},
    ],
)
def test_bad_settings_are_refused(written):
    with pytest.raises(ValidationError):
        TypeAdapter(Processor).validate_python(written)


@pytest.mark.parametrize("centre_hz", [366, 526, 757, 1089, 1566, 2252, 3241, 4662])
def test_the_vocoder_moves_a_tone_to_its_bands_published_centre(centre_hz):
    tone = Sound.tone(0.92 * centre_hz, 1, 16_000, level_db_spl=60)
    vocoded = Vocoder()(tone)
    assert np.abs(np.fft.rfft(vocoded.samples)).argmax() == pytest.approx(centre_hz, abs=1)
    assert vocoded.level_db_spl == pytest.approx(tone.level_db_spl)


@pytest.mark.parametrize("carrier", ["tone", "noise"])
def test_the_vocoder_keeps_envelopes_better_with_more_channels_and_loses_the_waveform(speech, carrier):
    vocoded = [Vocoder(channels=channels, carrier=carrier)(speech) for channels in (2, 8, 24)]
    scores = [stoi(speech, sound) for sound in vocoded]
    assert scores == sorted(scores)
    assert scores[-1] > 0.75
    assert abs(np.corrcoef(speech.samples, vocoded[1].samples)[0, 1]) < 0.1
    assert vocoded[1].level_db_spl == pytest.approx(60, abs=0.01)


def test_the_binary_mask_keeps_the_target_and_drops_the_masker(speech):
    low, high = (Sound.tone(hz, 0.5, 16_000, level_db_spl=60).ramped() for hz in (500, 3000))
    assert np.abs(BinaryMask()(low, high).samples - low.samples).max() < 0.01 * low.peak
    noise = noise_for(speech).gain(10)
    assert stoi(speech, BinaryMask(criterion_db=-15)(speech, noise)) > stoi(speech, speech + noise) + 0.25


def test_the_masks_criterion_is_in_decibels():
    target = white_noise(0.2, 16_000, default_rng(0))
    masker = target.gain(5)
    assert np.allclose(BinaryMask(criterion_db=-5.1)(target, masker).samples, (target + masker).samples)
    assert BinaryMask(criterion_db=-4.9)(target, masker).peak == 0


def test_more_kernels_keep_more_of_the_speech(speech):
    scores = [stoi(speech, KernelCoder(kernels_per_s=rate)(speech)) for rate in (20, 100, 500)]
    assert scores == sorted(scores)
    assert scores[0] < 0.8 < 0.93 < scores[-1]


def test_the_enhancer_runs_a_saved_network_on_the_mixture(speech, tmp_path):
    torch = pytest.importorskip("torch")
    from auditory.networks import lstm

    network, noise = lstm.Masker(1), noise_for(speech)
    torch.nn.init.zeros_(network.output.weight)
    torch.nn.init.zeros_(network.output.bias)  # a mask of one half everywhere
    lstm.save_network(network, tmp_path / "half.safetensors", {})
    enhanced = Enhancer(model=str(tmp_path / "half.safetensors"))(speech, noise)
    assert enhanced.level_db_spl == pytest.approx((speech + noise).level_db_spl - 6, abs=0.2)
    assert np.corrcoef(enhanced.samples, (speech + noise).samples)[0, 1] > 0.98


def test_stored_recipes_still_render_the_same_samples(speech):
    """If this fails, trials stored by earlier releases no longer replay. Mend the code, not the hashes."""
    rng, novel, word = default_rng(1), NovelSounds(), speech.cut(0, 0.7)
    probe = novel.incorrect_probe(novel.draw(rng), novel.draw(rng), rng)
    centres = draw_centres(rng, bubbles_per_s=15, duration_s=0.7, high_hz=8000)
    sounds = {
        "novel": novel.synthesise(probe, rng),
        "white": white_noise(0.7, 16_000, rng),
        "babble": babble(0.7, rng),
        "bubbles": cut_bubbles(noise_for(word), centres),
        "tone vocoder": Vocoder()(word),
        "noise vocoder": Vocoder(carrier="noise")(word),
        "mask": BinaryMask()(word, noise_for(word)),
        "kernels": KernelCoder()(word),
    }
    hashes = {name: hashlib.sha256(wav_bytes(sound)).hexdigest()[:8] for name, sound in sounds.items()}
    assert hashes == {
        "novel": "2f8cfa2e",
        "white": "aa774bbd",
        "babble": "dde4d0f6",
        "bubbles": "7f1b30bf",
        "tone vocoder": "2429d646",
        "noise vocoder": "3098aefa",
        "mask": "c417c919",
        "kernels": "8b2ad85e",
    }

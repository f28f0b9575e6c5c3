"""The LSTM networks, trained for real on the 16 bundled nonsense words."""

import pickle
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")
pytest.importorskip("safetensors")

from auditory.corpus import bundled  # noqa: E402
from auditory.errors import EarbenchError  # noqa: E402
from auditory.networks import experiments, lstm, mixtures, spectrogram, training  # noqa: E402
from auditory.networks.enhancer import enhance, load_enhancer  # noqa: E402
from auditory.networks.words import WORDS  # noqa: E402
from auditory.noise import speech_shaped_noise, white_noise  # noqa: E402
from auditory.quality import stoi  # noqa: E402
from auditory.sound import Sound, concatenate  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def targets():
    return mixtures.to_clips(word.sound.cut(0, 0.5) for word in bundled("cvcv").values())


def run(name, iterations, targets, folder, **options):
    variants = [variant for variant in experiments.enhancer_variants(iterations) if variant.name == name]
    return experiments.run(variants, targets, folder, **{"noise": "talker", "seeds": 1} | options)[0]


def saved(network, folder):
    lstm.save_network(network, folder / "model.safetensors", {})
    return folder / "model.safetensors"


@pytest.fixture(scope="module")
def open_mask(tmp_path_factory):
    """A mask that keeps everything."""
    network = lstm.Masker(1)
    torch.nn.init.constant_(network.output.bias, 50)
    return saved(network, tmp_path_factory.mktemp("open"))


def test_there_are_1225_different_words():
    assert len(set(WORDS)) == 1225


def test_mixtures_are_at_0_db_and_test_sentences_are_held_out(targets):
    heard, held_out = mixtures.split_sentences()
    assert not set(heard) & set(held_out)
    assert len(heard) + len(held_out) == len(bundled("sentences"))
    for noise in ("talker", "babble", "speech-shaped"):
        probes = mixtures.Mixtures(targets, noise, 1).test
        ratio = spectrogram.rms(probes.clean) / spectrogram.rms(probes.mixed - probes.clean)
        assert ratio.numpy() == pytest.approx(1, abs=1e-3)


def test_a_single_context_repeats_the_training_mixture_and_a_multiple_one_never_does(targets):
    data, rows = mixtures.Mixtures(targets, "talker", 1), torch.tensor([3])
    probe = data.train.mixed_logs[rows]
    assert data.context("none", rows) is None
    assert all(torch.equal(part, probe) for part in data.context("single", rows).chunk(4, dim=1))
    assert len(torch.cat([*data.context("multiple", rows).chunk(4, dim=1), probe]).unique(dim=0)) == 5


def test_the_encoder_decoder_learns(targets, tmp_path):
    scores = run("supervised", 60, targets, tmp_path, seeds=1)["scores"]
    clean = mixtures.Mixtures(targets, "talker", 1).train.clean_logs
    network = load_enhancer(experiments.model_path(tmp_path, "supervised", 1))
    best_constant = network.errors(clean.mean(dim=(0, 1)).expand_as(clean), clean).mean()
    assert scores["train_loss"] < 0.7 * best_constant


def test_the_mask_raises_stoi_on_unheard_distractors(tmp_path):
    targets = mixtures.to_clips(word.sound for word in bundled("rhyme").values())
    scores = run("mask", 200, targets, tmp_path, noise="babble")["scores"]
    assert scores["stoi"] > scores["stoi_mixture"] + 0.02


def test_the_general_mask_helps_unheard_words_in_noise_and_spares_them_in_quiet(
    targets, tmp_path, monkeypatch
):
    monkeypatch.setattr(training, "VARIED_BATCH", 16)
    run("general", 300, targets, tmp_path)
    model = experiments.model_path(tmp_path, "general", 1)
    words = concatenate([word.sound for word in bundled("rhyme").values()][::6])
    assert stoi(words, enhance(words, model)) > 0.97
    for noise in (speech_shaped_noise, white_noise):
        masker = noise(words.duration_s, words.rate_hz, np.random.default_rng(0))
        mixture = words + masker.at_level(words.active_level_db_spl)
        assert stoi(words, enhance(mixture, model)) > stoi(words, mixture) + 0.02


@pytest.mark.parametrize("stop_at", [4, 6])  # within pre-training, and just after it
def test_an_interrupted_run_ends_exactly_as_an_unbroken_one(targets, tmp_path, monkeypatch, stop_at):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY", 2)
    ticks = count(1)

    def interrupt():
        if next(ticks) == stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("no-context", 4, targets, tmp_path / "broken", tick=interrupt)
    (checkpoint,) = tmp_path.glob("broken/models/*.checkpoint")
    tensors, notes = lstm.read_tensors(checkpoint)
    notes["curve"][0]["kept"] = True  # shows that the run goes on, and doesn't start again
    lstm.write_tensors(checkpoint, tensors, notes)
    resumed = run("no-context", 4, targets, tmp_path / "broken")
    assert resumed["curve"][0].pop("kept")
    assert resumed == run("no-context", 4, targets, tmp_path / "whole")


def test_a_folder_is_not_resumed_with_other_settings(targets, tmp_path):
    run("mask", 1, targets, tmp_path)
    with pytest.raises(EarbenchError, match=r"other settings: iterations \(1\), speech"):
        run("mask", 2, targets[:8], tmp_path)


@settings(max_examples=15)
@given(
    duration_s=st.floats(0.05, 1.6),
    rate_hz=st.sampled_from([8_000, 16_000, 22_050, 48_000]),
    level_db_spl=st.floats(-20, 100),
)
def test_an_open_mask_gives_back_any_sound_as_it_was(open_mask, duration_s, rate_hz, level_db_spl):
    tone = Sound.tone(440, duration_s, rate_hz, level_db_spl=level_db_spl).ramped(0.02)
    enhanced = enhance(tone, open_mask)
    assert (enhanced.rate_hz, len(enhanced)) == (rate_hz, len(tone))
    assert np.abs(enhanced.samples - tone.samples).max() < 0.002 * tone.peak


def test_a_wild_network_adds_no_loudness_and_leaves_silence_silent(tmp_path):
    network = lstm.EncoderDecoder(1)
    torch.nn.init.constant_(network.output.bias, 1e4)
    sound = bundled("cvcv")["dabo"].sound.placed(at_s=1, duration_s=2)
    enhanced = enhance(sound, saved(network, tmp_path))
    assert enhanced.level_db_spl < sound.level_db_spl + 3
    assert enhanced.cut(0, 0.4).peak < 1e-9
    assert enhance(Sound.silence(1, 16_000), saved(network, tmp_path)).peak == 0


def test_a_model_is_read_once_until_it_changes(tmp_path):
    path = saved(lstm.Masker(1), tmp_path)
    assert load_enhancer(path) is load_enhancer(path)
    assert load_enhancer(saved(lstm.Masker(2), tmp_path)).layers == 2


def test_only_sound_models_load(tmp_path):
    path = tmp_path / "model.safetensors"
    with pytest.raises(EarbenchError, match="no model at"):
        load_enhancer(path)
    network = lstm.Masker(1)
    for contents in (b"", pickle.dumps({"kind": "mask"}), saved(network, tmp_path).read_bytes()[:-9]):
        path.write_bytes(contents)
        with pytest.raises(EarbenchError, match="is not a model"):
            lstm.load_network(path)
    for notes in (
        {"kind": "mask", "layers": 2},
        {"kind": "mask", "layers": 10**9},
        {"kind": [], "layers": 1},
    ):
        lstm.write_tensors(path, network.state_dict(), notes)
        with pytest.raises(EarbenchError, match="is not a model"):
            lstm.load_network(path)
    network.centre[0] = torch.nan
    with pytest.raises(EarbenchError, match="damaged"):
        lstm.load_network(saved(network, tmp_path))

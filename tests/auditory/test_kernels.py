from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from auditory.errors import EarbenchError
from auditory.kernels import pursue
from auditory.kernels.coding import Spikes, encode, sparsened
from auditory.kernels.dictionary import RATE_HZ, gammatones, load_dictionary, save_dictionary
from auditory.kernels.learning import bundled_split, learn
from auditory.sound import Sound


def unit(vector):
    return vector / np.linalg.norm(vector)


def held_out(count):
    return [utterance.sound.resampled(RATE_HZ) for utterance in list(bundled_split()[1].values())[:count]]


def full_search(samples, kernels, threshold, max_atoms):
    residual, atoms = samples.copy(), []
    while len(atoms) < max_atoms:
        table = np.zeros((len(kernels), len(samples) + 1))
        for row, kernel in zip(table, kernels, strict=True):
            if len(kernel) <= len(samples):
                row[: len(samples) - len(kernel) + 1] = np.correlate(residual, kernel)
        index, onset = np.unravel_index(np.abs(table).argmax(), table.shape)
        if abs(table[index, onset]) < threshold:
            break
        residual[onset : onset + len(kernels[index])] -= table[index, onset] * kernels[index]
        atoms.append((index, onset, table[index, onset]))
    return np.reshape(atoms, (-1, 3)), residual


def assert_as_full_search(samples, kernels, threshold, max_atoms):
    code = pursue(samples, kernels, threshold, max_atoms=max_atoms)
    atoms, residual = full_search(samples, kernels, threshold, max_atoms)
    assert np.array_equal(np.column_stack([code.kernel, code.onset]), atoms[:, :2])
    assert np.allclose(code.amplitude, atoms[:, 2], atol=1e-12)
    assert np.allclose(code.residual, residual, atol=1e-12)


@given(
    st.integers(0, 2500),
    st.lists(st.integers(2, 150), min_size=1, max_size=6),
    st.floats(0.05, 3),
    st.integers(0, 99),
)
def test_pursuit_picks_the_atoms_of_a_full_search(frames, lengths, threshold, seed):
    rng = default_rng(seed)
    kernels = [unit(rng.standard_normal(length)) for length in lengths]
    assert_as_full_search(rng.standard_normal(frames), kernels, threshold, 150)


@pytest.mark.parametrize("name", ["gammatone", "learned"])
def test_pursuit_picks_the_atoms_of_a_full_search_on_speech(name):
    assert_as_full_search(held_out(1)[0].cut(0.2, 0.5).at_level(83).samples, load_dictionary(name), 0.1, 250)


def test_a_long_pursuit_keeps_the_energy_and_stops_at_the_threshold():
    samples, kernels = default_rng(0).standard_normal(60_000), gammatones(8, low_hz=1000)
    kept = samples.copy()
    code = pursue(samples, kernels, threshold=0.2)
    assert len(code) > 40_000
    assert samples @ samples == pytest.approx(code.residual @ code.residual + code.amplitude @ code.amplitude)
    assert (
        max(np.abs(np.correlate(code.residual, k)).max() for k in kernels)
        < 0.2
        <= np.abs(code.amplitude).min()
    )
    assert np.array_equal(samples, kept)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_atoms_at_the_very_ends_are_found_at_any_scale(scale):
    kernels, samples = gammatones(), np.zeros(5001)
    samples[: len(kernels[3])] = 2 * scale * kernels[3]
    samples[-len(kernels[30]) :] = -scale * kernels[30]
    code = pursue(samples, kernels, 0.1 * scale)
    assert (list(code.kernel), list(code.onset)) == ([3, 30], [0, 5001 - len(kernels[30])])
    assert code.amplitude / scale == pytest.approx([2, -1])


def test_ties_and_silence_end():
    assert sorted(pursue([0.3] * 100, [[1.0]], 0.3).onset) == list(range(100))
    assert len(pursue(np.zeros(999), gammatones(), 0, max_atoms=5)) == 0


def test_the_srr_after_some_atoms_is_that_of_a_pursuit_stopped_there():
    samples, kernels = held_out(1)[0].samples, gammatones()
    stopped = pursue(samples, kernels, 0, max_atoms=50)
    expected = 20 * np.log10(np.linalg.norm(samples) / np.linalg.norm(stopped.residual))
    assert len(stopped) == 50
    assert pursue(samples, kernels, 0, max_atoms=300).srr_db([0, 50]) == pytest.approx([0, expected])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, np.nan], [[1]]), "not numbers"),
        ((np.ones((9, 2)), [[1]]), "one row"),
        (([1, 2], [[1, 1]]), "unit norm"),
        (([1, 2], [[]]), "unit norm"),
        (([1, 2], []), "at least one"),
        (([1, 2], [[1]], 0), "above 0"),
        (([1, 2], [[1]], np.nan), "above 0"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(EarbenchError, match=cause):
        pursue(*arguments)


@pytest.mark.parametrize("kernels_per_s", [100, 500])
def test_the_learned_dictionary_beats_gammatones_on_every_unheard_sentence(kernels_per_s):
    for sound in held_out(8):
        learned, gammatone = (
            encode(sound, load_dictionary(name), threshold=0, kernels_per_s=kernels_per_s)[1]
            for name in ("learned", "gammatone")
        )
        assert len(learned) == len(gammatone) == round(kernels_per_s * sound.duration_s)
        assert learned.srr_db() > gammatone.srr_db() + 0.5
    assert len(load_dictionary("learned")) == 32


@pytest.mark.parametrize("centre_hz", [700, 2000])
def test_learning_finds_the_kernel_that_a_sound_was_made_of(centre_hz):
    rng, planted = default_rng(0), gammatones(1, low_hz=centre_hz)
    atoms = np.zeros(60, int), rng.integers(2 * RATE_HZ, size=60), rng.uniform(0.5, 1, 60)
    (learned,) = learn([Spikes(planted, *atoms, 33_000).sound()], rng, count=1, steps=400)
    assert np.abs(np.correlate(planted[0], learned, "full")).max() > 0.97


def test_a_code_does_not_depend_on_level_and_comes_back_from_its_file(tmp_path):
    sound = held_out(1)[0]
    spikes, code = encode(sound, gammatones())
    assert np.array_equal(encode(sound.gain(-30), gammatones())[0].onset, spikes.onset)
    spikes.save(tmp_path / "code")
    assert np.allclose(Spikes.load(tmp_path / "code").sound().samples + code.residual, sound.samples)


def test_the_coder_reaches_a_sound_shorter_than_its_kernels():
    burst = Sound.tone(300, 0.01, RATE_HZ, level_db_spl=60)
    assert np.corrcoef(sparsened(burst, gammatones(), kernels_per_s=2000).samples, burst.samples)[0, 1] > 0.98


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_a_dictionary_never_runs_code(tmp_path):
    np.savez(tmp_path / "trap.npz", kernel_samples=np.array([Trap(tmp_path / "ran")]), kernel_lengths=[1])
    with pytest.raises(EarbenchError, match=r"trap\.npz is not a dictionary"):
        load_dictionary(tmp_path / "trap.npz")
    assert not (tmp_path / "ran").exists()


def test_damaged_files_are_refused_by_name(tmp_path):
    path = tmp_path / "mine.npz"
    save_dictionary([np.ones(4)], path)
    with pytest.raises(EarbenchError, match=r"mine\.npz is damaged"):
        load_dictionary(path)
    with pytest.raises(EarbenchError, match=r"mine\.npz is not a coded sound"):
        Spikes.load(path)
    Spikes(gammatones(), np.array([0]), np.array([900]), np.array([1.0]), 1000).save(path)
    with pytest.raises(EarbenchError, match="do not fit"):
        Spikes.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(EarbenchError, match=r"mine\.npz is not a dictionary"):
        load_dictionary(path)

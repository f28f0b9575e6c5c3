import io
import math
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from auditory.errors import EarbenchError
from auditory.files import read_mono, sound_files, wav_bytes
from auditory.sound import Sound, concatenate, scale_to_snr


def tone(level_db_spl=70, duration_s=0.5, rate_hz=48_000):
    return Sound.tone(1000, duration_s, rate_hz, level_db_spl=level_db_spl)


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def half_scale_sine(rate_hz=16_000):
    return 0.5 * np.sin(2 * np.pi * 1000 * np.arange(rate_hz) / rate_hz)


def test_a_70_db_tone_has_the_peak_and_rms_of_the_convention():
    assert tone().peak == pytest.approx(0.03162, abs=1e-5)
    assert rms(tone().samples) == pytest.approx(0.02236, abs=1e-5)
    assert tone().level_db_spl == pytest.approx(70)


def test_writing_does_not_normalise():
    quiet, loud = (soundfile.read(io.BytesIO(wav_bytes(tone(level))))[0] for level in (60, 70))
    assert rms(loud) / rms(quiet) == pytest.approx(3.162, abs=1e-3)


@pytest.mark.parametrize("sample", [1.0, -1.5, np.nan, np.inf])
def test_a_sound_that_would_clip_is_refused(sample):
    with pytest.raises(EarbenchError, match="would clip"):
        wav_bytes(Sound(np.array([0.1, sample, 0.1]), 8000))


def test_a_sample_just_under_full_scale_does_not_wrap_round():
    written, _ = soundfile.read(io.BytesIO(wav_bytes(Sound(np.array([1, -1]) * (1 - 1e-12), 8000))))
    assert written == pytest.approx([1, -1], abs=1e-6)


@pytest.mark.parametrize("shape", [(4800,), (4800, 2)])
def test_ramps_start_and_end_at_zero_and_are_half_way_at_5_ms(shape):
    ramped = Sound(np.ones(shape), 48_000).ramped().samples
    assert not ramped[[0, -1]].any()
    assert np.allclose(ramped[[240, -241]], 0.5)
    assert (ramped[480:-480] == 1).all()


def test_a_gap_has_exactly_its_frames():
    joined = concatenate([tone(), Sound.silence(0.4, 48_000), tone()])
    assert len(joined) - 2 * len(tone()) == 19_200


@pytest.mark.parametrize("rate_hz", [44_100, 48_000, 96_000])
def test_resampling_keeps_length_pitch_and_level(rate_hz):
    original = tone(rate_hz=22_050).ramped()
    resampled = original.resampled(rate_hz)
    assert len(resampled) == rate_hz // 2
    assert np.abs(np.fft.rfft(resampled.samples)).argmax() / resampled.duration_s == 1000
    assert resampled.level_db_spl == pytest.approx(original.level_db_spl, abs=0.01)


@given(st.floats(-30, 30), st.floats(0, 1))
def test_snr_ignores_the_silence_around_a_word(snr_db, lead_s):
    word = tone(55, rate_hz=16_000).placed(at_s=lead_s, duration_s=2)
    noise = Sound(np.random.default_rng(0).standard_normal(32_000), 16_000).at_level(60)
    scaled = scale_to_snr(word, noise, snr_db=snr_db).cut(lead_s, lead_s + 0.5)
    assert 20 * np.log10(rms(scaled.samples) / rms(noise.samples)) == pytest.approx(snr_db, abs=0.1)


def test_the_fast_meter_reads_as_a_sound_level_meter_does():
    assert tone(duration_s=2).fast_max_db_spl == pytest.approx(70, abs=0.01)
    # IEC 61672 has a burst of 200 ms read 1 dB low.
    assert tone(duration_s=0.2).fast_max_db_spl == pytest.approx(69, abs=0.1)
    one_ear = np.column_stack([tone(duration_s=2).samples, np.zeros(96_000)])
    assert Sound(one_ear, 48_000).fast_max_db_spl == pytest.approx(70, abs=0.01)


@given(st.integers(-30, 30), st.integers(0, 20))
def test_placing_keeps_what_falls_inside(start, frames):
    placed = Sound(np.arange(1.0, 11), 100).placed(at_s=start / 100, duration_s=frames / 100)
    assert list(placed.samples) == [i - start + 1 if 0 <= i - start < 10 else 0 for i in range(frames)]


def test_a_cut_from_before_the_start_begins_at_the_start():
    assert np.array_equal(tone().cut(-0.1, 0.2).samples, tone().cut(0, 0.2).samples)


@pytest.mark.parametrize("duration_s", [0, 0.1])
def test_silence_has_no_level_to_scale(duration_s):
    silence = Sound.silence(duration_s, 8000)
    assert silence.fast_max_db_spl == -math.inf
    with pytest.raises(EarbenchError, match="silent"):
        silence.at_active_level(60)


def test_a_nan_is_never_taken_for_silence():
    broken = Sound(np.r_[tone().samples, np.nan], 48_000)
    assert not broken.fast_max_db_spl <= 85
    with pytest.raises(EarbenchError, match="not numbers"):
        broken.at_active_level(60)


def test_sounds_of_different_rates_are_not_mixed_or_joined():
    with pytest.raises(EarbenchError, match="one rate"):
        tone() + tone(duration_s=1, rate_hz=24_000)
    with pytest.raises(EarbenchError, match="one rate"):
        concatenate([tone(), tone(rate_hz=24_000)])


@pytest.mark.parametrize(
    ("kind", "subtype", "rate_hz", "channels"),
    [
        ("WAV", "PCM_16", 16_000, 1),
        ("WAVEX", "PCM_24", 96_000, 2),
        ("WAV", "FLOAT", 44_100, 6),
        ("FLAC", "PCM_24", 48_000, 2),
        ("AIFF", "PCM_16", 22_050, 1),
        ("OGG", "VORBIS", 44_100, 2),
        ("MP3", "MPEG_LAYER_III", 44_100, 1),
    ],
)
def test_recordings_of_mixed_kinds_read_alike(tmp_path, kind, subtype, rate_hz, channels):
    samples = np.tile(half_scale_sine(rate_hz)[:, None], channels)
    soundfile.write(tmp_path / "Müller 妈", samples, rate_hz, subtype, format=kind)
    sound = read_mono(tmp_path / "Müller 妈")
    assert sound.duration_s == 1
    assert rms(sound.samples) == pytest.approx(0.3536, abs=0.01 if kind in ("OGG", "MP3") else 1e-4)


@pytest.mark.parametrize(
    "edit",
    [
        lambda wav: wav[:4] + struct.pack("<I", len(wav) + 4) + wav[8:36] + b"zzzz\4\0\0\0abcd" + wav[36:],
        lambda wav: wav[:4] + b"\xff" * 4 + wav[8:40] + b"\xff" * 4 + wav[44:],
    ],
    ids=["unknown chunk", "written to a pipe"],
)
def test_unusual_wav_headers_read_alike(tmp_path, edit):
    path = tmp_path / "word.wav"
    soundfile.write(path, half_scale_sine(), 16_000)
    plain = read_mono(path)
    path.write_bytes(edit(path.read_bytes()))
    assert np.array_equal(read_mono(path).samples, plain.samples)


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "ogg", "mp3", "au", "w64", "rf64"])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix):
    path = tmp_path / f"word.{suffix}"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 48_000), 16_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(EarbenchError, match=rf"word\.{suffix} (is cut short|cannot be read)"):
        read_mono(path)


@pytest.mark.parametrize(
    ("name", "content"), [("a.wav", b""), ("a.wav", b"<html>Not found</html>" * 9), ("a.raw", bytes(99))]
)
def test_what_is_not_audio_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EarbenchError, match=f"{name} cannot be read"):
        read_mono(tmp_path / name)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([0.0, 0.0], "silent"), ([0.1, np.nan], "not numbers"), ([[0.1, -0.1], [0.2, -0.2]], "cancel")],
)
def test_unusable_samples_are_refused_with_their_cause(tmp_path, samples, cause):
    soundfile.write(tmp_path / "word.wav", samples, 8000, "FLOAT")
    with pytest.raises(EarbenchError, match=rf"word\.wav.*{cause}"):
        read_mono(tmp_path / "word.wav")


def test_a_folder_gives_its_sound_files_once_at_any_depth(tmp_path):
    (tmp_path / "sub").mkdir()
    with pytest.raises(EarbenchError, match="no sound files"):
        sound_files([tmp_path])
    for name in ("a.WAV", "sub/b.flac", "notes.txt", "._a.wav"):
        (tmp_path / name).touch()
    assert sound_files([tmp_path, tmp_path / "a.WAV"]) == [tmp_path / "a.WAV", tmp_path / "sub/b.flac"]

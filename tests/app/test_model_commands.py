"""`earbench kernels`, `earbench model hebbian` and `earbench model statistics`, as users run them."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from joblib import parallel_config

from analysis.kernels.report import kernel_use, srr_curves
from analysis.kernels.study import Study
from app.cli import main
from auditory.files import read_mono
from auditory.kernels import pursue
from auditory.kernels.dictionary import gammatones, load_dictionary
from auditory.kernels.learning import bundled_split
from auditory.sound import Sound


def earbench(*arguments):
    with parallel_config("sequential"):  # starting workers would take longer than the work
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def sentence(index=0):
    return list(bundled_split()[1].values())[index].sound


@pytest.fixture
def recordings(tmp_path):
    """Two good files with one name, in different formats, and three bad ones."""
    folder = tmp_path / "recordings"
    (folder / "more").mkdir(parents=True)
    soundfile.write(folder / "talk.WAV", np.tile(sentence().resampled(44_100).samples[:, None], 2), 44_100)
    soundfile.write(folder / "more/talk.flac", sentence(1).cut(0.2, 0.5).samples, 22_050)
    soundfile.write(folder / "hush.wav", np.zeros(999), 8000)
    soundfile.write(folder / "nan.wav", [0.1, np.nan], 8000, "FLOAT")
    (folder / "page.wav").write_text("<html>")
    return folder


def assert_bad_files_named(result):
    assert result.exit_code == 1
    for cause in ("hush.wav is silent", "nan.wav holds", "page.wav cannot be read", "without 3 of the files"):
        assert cause in result.stderr


def test_a_batch_is_coded_and_made_again_past_its_bad_files(recordings, tmp_path):
    assert_bad_files_named(earbench("kernels", "encode", recordings, "-o", tmp_path / "codes"))
    assert earbench("kernels", "reconstruct", tmp_path / "codes", "-o", tmp_path / "again").exit_code == 0
    original = sentence().resampled(16_000)
    again = read_mono(tmp_path / "again/talk-2.reconstructed.wav").like(original)
    assert original.level_db_spl - Sound(again.samples - original.samples, 16_000).level_db_spl > 13
    assert read_mono(tmp_path / "again/talk.reconstructed.wav").duration_s == pytest.approx(0.3, abs=1e-3)


def test_a_learned_dictionary_is_repeatable_and_codes_to_a_budget(recordings, tmp_path):
    for name in ("a.npz", "b.npz"):
        assert_bad_files_named(
            earbench("kernels", "learn", recordings, "-o", tmp_path / name, "--count", 4, "--steps", 5)
        )
    first, second = (load_dictionary(tmp_path / name) for name in ("a.npz", "b.npz"))
    assert len(first) == 4
    assert np.array_equal(np.concatenate(first), np.concatenate(second))
    options = ["-o", tmp_path, "--dictionary", tmp_path / "a.npz", "--kernels-per-s", 900]
    assert "900 a second" in earbench("kernels", "encode", recordings / "talk.WAV", *options).stdout


def test_learning_does_not_write_over_a_recording(recordings):
    result = earbench("kernels", "learn", "-o", recordings / "talk.WAV", recordings / "more")
    assert "is not a dictionary" in result.stderr
    assert read_mono(recordings / "talk.WAV").rate_hz == 44_100


def test_evaluate_reports_on_a_labs_own_speech_and_noise(recordings, tmp_path):
    soundfile.write(tmp_path / "fan & $hum$.wav", np.random.default_rng(0).normal(0, 0.1, 4000), 8000)
    options = [
        "--speech",
        recordings,
        "--noise",
        tmp_path / "fan & $hum$.wav",
        "--snr",
        10,
        "--measure",
        "stoi",
    ]
    assert_bad_files_named(earbench("kernels", "evaluate", "-o", tmp_path / "out", *options))
    rows = pd.read_csv(tmp_path / "out/tables/reconstructions.csv", index_col="speech")
    assert rows.loc["talk"].filter(like="stoi").isna().all()
    assert rows.loc["talk-2"].filter(like="stoi").between(0.8, 1).all()
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for text in ("STOI gave no score in 1 of 2", "hush.wav is silent", "fan &amp; $hum$", "Spikegrams"):
        assert text in page
    assert "stand-ins" not in page


def test_evaluate_names_a_file_too_short_to_code(tmp_path):
    soundfile.write(tmp_path / "click.wav", [0.1], 96_000)
    result = earbench("kernels", "evaluate", "-o", tmp_path / "out", "--speech", tmp_path)
    assert "click.wav is shorter than 0.1 s" in result.stderr
    assert "None of the files could be used" in result.stderr


def test_speech_like_noises_are_coded_better_than_white_noise():
    study = Study(
        load_dictionary("learned"), speech={"one": sentence().cut(0, 1.5)}, snrs_db=[0], measures=["stoi"]
    )
    reached = srr_curves(list(study.run())).query("kernels_per_s == 500").set_index("noise")["srr_db"]
    assert min(reached["babble"], reached["announcement"]) > reached["train"] > reached["white"]


def test_the_studys_shortcuts_equal_separate_pursuits():
    kernels, speech = gammatones(), sentence().resampled(16_000).cut(0, 1)
    noise = Sound(np.random.default_rng(0).standard_normal(16_000), 16_000)
    study = Study(kernels, speech={"s": speech}, noises={"n": noise}, snrs_db=[5, 8, 40], measures=["stoi"])
    results = list(study.run())
    clean, noise = (0.1 * sound.samples / np.sqrt(np.mean(sound.samples**2)) for sound in (speech, noise))
    alone = pursue(noise * 10 ** (-8 / 20), kernels)
    shares = kernel_use(study, results).query("snr_db == 8")["noise_share"]
    assert list(shares) == pytest.approx(np.bincount(alone.kernel, minlength=32) / len(alone))
    budgeted = pursue(clean + noise / 100, kernels, 0, max_atoms=500)
    assert srr_curves(results)["srr_db"].iloc[-1] == pytest.approx(budgeted.srr_db())


def test_the_hebbian_comparison_gives_the_thesiss_four_signs(tmp_path):
    assert earbench("model", "hebbian", "-o", tmp_path, "--runs", 20, "--seed", 7).exit_code == 0
    table = pd.read_csv(tmp_path / "tables/distances.csv")
    z = (table["d"] / table["se"]).groupby([table["network"], table["change"]])
    assert list(table["repeats"]) == [3, 5, 8] * 4
    assert min(z.min()["hebbian", "target"], z.min()["anti-hebbian", "masker"]) > 3
    assert max(z.max()["hebbian", "masker"], z.max()["anti-hebbian", "target"]) < -3
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"distances.svg", "learning.svg"}


def test_statistics_prints_two_settings(recordings):
    result = earbench("model", "statistics", recordings)
    assert_bad_files_named(result)
    settings = dict(line.split(" = ") for line in result.stdout.splitlines())
    assert 0.02 < float(settings["band_decay"]) < float(settings["window_decay"]) < 0.5

import sys

import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner

from app.cli import main
from auditory.corpus import bundled

TINY = ("--speech", "cvcv", "--iterations", 2)


def run(*arguments):
    return CliRunner().invoke(main, ["model", *map(str, arguments)])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_the_autoencoder_writes_a_report_of_each_context_and_seed(torch, tmp_path):
    assert run("autoencoder", "-o", tmp_path, *TINY, "--seeds", 2).exit_code == 0
    scores = pd.read_csv(tmp_path / "tables/scores.csv").set_index(["variant", "seed"])
    assert len(scores) == 3 * 2
    assert scores.test.is_unique
    assert (scores.test == scores.test_without_context).groupby("variant").all().to_dict() == {
        "no-context": True,
        "single": False,
        "multiple": False,
    }
    assert "of 2 seeds" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_trained_enhancer_cleans_files_and_names_the_one_it_cannot(torch, tmp_path):
    assert run("enhancer", "train", "-o", tmp_path, *TINY, "--seeds", 1).exit_code == 0
    means = pd.read_csv(tmp_path / "tables/means.csv").set_index("variant")
    assert len(means) == 6
    model = tmp_path / "enhancer.safetensors"
    assert model.read_bytes() == (tmp_path / "models/general-1.safetensors").read_bytes()
    some = ["--variant", "single", "--variant", "mask"]
    assert run("enhancer", "train", "-o", tmp_path, *TINY, "--seeds", 1, *some).exit_code == 0
    best = means.stoi[["single", "mask"]].idxmax()
    assert model.read_bytes() == (tmp_path / f"models/{best}-1.safetensors").read_bytes()

    sound = bundled("sentences")["sentence-001"].sound.resampled(44_100)
    soundfile.write(tmp_path / "talk.wav", sound.samples, sound.rate_hz)
    (tmp_path / "broken.wav").write_text("no sound")
    result = run(
        "enhancer", "clean", model, tmp_path / "broken.wav", tmp_path / "talk.wav", "-o", tmp_path / "out"
    )
    assert (result.exit_code, "broken.wav" in result.output) == (1, True)
    info = soundfile.info(tmp_path / "out/talk.enhanced.wav")
    assert (info.samplerate, info.frames) == (sound.rate_hz, len(sound))


@pytest.mark.parametrize("command", [["autoencoder"], ["enhancer", "train"], ["enhancer", "clean", "a", "b"]])
def test_without_the_extra_it_says_how_to_get_it(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[networks]"' in run(*command, "-o", tmp_path).output


def test_a_command_leaves_the_processs_arithmetic_as_it_was(tmp_path):
    pytest.importorskip("torch")
    assert run("enhancer", "clean", tmp_path / "no.safetensors", tmp_path, "-o", tmp_path).exit_code == 1
    assert sys.float_info.min / 2 > 0

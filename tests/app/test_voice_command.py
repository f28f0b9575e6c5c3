"""`earbench voice` with the real synthesiser. These tests need the voice extra and its model."""

import sys

import numpy as np
import pytest
from click.testing import CliRunner

from app.cli import main
from auditory.corpus import bundled, load_corpus
from auditory.errors import EarbenchError
from auditory.recogniser import Recogniser
from auditory.voice.synthesiser import load_voice


@pytest.fixture(scope="module")
def voice():
    try:
        return load_voice()
    except EarbenchError as error:
        pytest.skip(str(error))


def run(*arguments):
    return CliRunner().invoke(main, ["voice", *map(str, arguments)])


def test_the_bundled_words_can_be_rendered_again(voice, tmp_path):
    assert run("cvcv", "-o", tmp_path).exit_code == 0
    for name, word in load_corpus(tmp_path).items():
        shipped = bundled("cvcv")[name]
        assert (word.labels, word.boundary_s) == (shipped.labels, pytest.approx(shipped.boundary_s, abs=1e-3))
        assert word.sound.duration_s == pytest.approx(shipped.sound.duration_s, abs=1e-3)
        # Another processor's rounding may move a cut by a sample, which a spectrum forgives.
        spectra = [np.abs(np.fft.rfft(each.sound.samples, 2**15)) for each in (word, shipped)]
        assert np.corrcoef(spectra)[0, 1] > 0.999


def test_a_labs_own_pairs_are_spoken_from_ordinary_text_and_matched(voice, tmp_path):
    (tmp_path / "list.csv").write_text(
        "Text;Pair;Contrast\nzip;1;first\nship;1;first\n\ncab;2;last\ncash;2;last\n"
    )
    assert run(tmp_path / "list.csv", "-o", tmp_path / "out").exit_code == 0
    corpus, recogniser = load_corpus(tmp_path / "out"), Recogniser()
    assert corpus["cab"].labels == {"pair": "2", "contrast": "last", "phonemes": "kˈab"}
    for pair in (["zip", "ship"], ["cab", "cash"]):
        assert len({len(corpus[word].sound) for word in pair}) == 1
        assert [recogniser.choose(corpus[word].sound, pair) for word in pair] == pair


def test_sentences_come_from_a_text_file(voice, tmp_path):
    texts = ["Turn left at the bank, then stop.", "Is the oven still warm?"]
    (tmp_path / "list.txt").write_text("\r\n\r\n".join(texts), encoding="utf-8-sig")
    assert run(tmp_path / "list.txt", "-o", tmp_path / "out", "--one-length").exit_code == 0
    sentences = load_corpus(tmp_path / "out").values()
    assert [Recogniser().choose(sentence.sound, texts) for sentence in sentences] == texts
    assert len({len(sentence.sound) for sentence in sentences}) == 1


def test_a_list_without_pairs_needs_no_recogniser(voice, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    (tmp_path / "list.txt").write_text("go")
    assert run(tmp_path / "list.txt", "-o", tmp_path / "out").exit_code == 0


def test_a_bad_phoneme_leaves_nothing_behind(voice, tmp_path):
    (tmp_path / "list.csv").write_text("text,phonemes\ngo,ɡˈəʊ\nno,NOW1ə\n", encoding="utf-8")
    assert "no phoneme N or O or W" in run(tmp_path / "list.csv", "-o", tmp_path / "out").output
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    assert "not empty" in run("cvcv", "-o", tmp_path).output
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_without_the_extra_it_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'pip install ".[voice]"' in run("cvcv", "-o", tmp_path).output

"""The shipped corpora, checked by measuring them."""

import csv
from collections import Counter

import numpy as np
import pytest

from auditory.corpus import BUNDLED, SPEECH_RATE_HZ, bundled
from auditory.voice.matching import LEVEL_DB_SPL
from auditory.voice.render import misheard
from auditory.voice.script import LISTS

CORPORA = ("rhyme", "cvcv", "bubbles", "sentences")


def pairs(name):
    corpus = bundled(name)
    labels = dict.fromkeys(word.labels["pair"] for word in corpus.values())
    return [[corpus[word] for word in label.split("/")] for label in labels]


def active_s(utterance):
    start_s, stop_s = utterance.sound.active_span_s
    return stop_s - start_s


def test_it_fits_in_twelve_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*")) < 12e6


@pytest.mark.parametrize("name", CORPORA)
def test_every_file_is_at_one_level_and_starts_and_ends_softly(name):
    for utterance in bundled(name).values():
        sound = utterance.sound
        assert sound.rate_hz == SPEECH_RATE_HZ
        assert sound.active_level_db_spl == pytest.approx(LEVEL_DB_SPL, abs=0.05)
        assert sound.peak < 0.7
        assert np.abs(sound.samples[[0, 1, -2, -1]]).max() < 1e-3
        assert active_s(utterance) > 0.4 * sound.duration_s


@pytest.mark.parametrize("name", ["rhyme", "cvcv", "bubbles"])
def test_the_corpus_says_what_its_list_says(name):
    with (LISTS / f"{name}.csv").open(encoding="utf-8") as file:
        listed = [(row["text"], row["phonemes"]) for row in csv.DictReader(file)]
    assert [(word.text, word.labels["phonemes"]) for word in bundled(name).values()] == listed


def test_the_rhyme_list_is_balanced():
    cells = Counter(
        tuple(word.labels[label] for label in ("feature", "quadrant", "attribute"))
        for word in bundled("rhyme").values()
    )
    assert len(cells) == 6 * 4 * 2
    assert set(cells.values()) == {4}


def test_a_rhyme_pair_differs_in_its_first_consonant_only():
    for first, second in pairs("rhyme"):
        (onset, rhyme), (other_onset, other_rhyme) = (
            w.labels["phonemes"].split("ˈ") for w in (first, second)
        )
        assert onset != other_onset
        assert rhyme == other_rhyme


@pytest.mark.parametrize(("name", "count"), [("rhyme", 96), ("cvcv", 8)])
def test_length_and_duration_do_not_tell_a_pair_apart(name, count):
    assert len(pairs(name)) == count
    for first, second in pairs(name):
        assert len(first.sound) == len(second.sound)
        assert first.boundary_s == second.boundary_s
        assert active_s(first) == pytest.approx(active_s(second), abs=0.021)


def test_the_boundary_has_a_consonant_before_it_and_a_vowel_after():
    for word in bundled("rhyme").values():
        sound, boundary_s = word.sound, word.boundary_s
        assert sound.active_span_s[0] < boundary_s < 0.6 * sound.duration_s
        assert sound.cut(boundary_s, boundary_s + 0.05).level_db_spl > LEVEL_DB_SPL - 10


def test_the_bubble_sentences_have_one_length():
    corpus = bundled("bubbles")
    assert list(corpus) == ["BKZ", "GL8", "RE2", "RK6", "RRZ", "WE8", "WL2", "WR6"]
    assert len({len(sentence.sound) for sentence in corpus.values()}) == 1


def test_there_are_about_three_minutes_of_sentences():
    assert sum(sentence.sound.duration_s for sentence in bundled("sentences").values()) > 170


def test_a_recogniser_tells_the_words_from_their_partners():
    assert len(misheard(bundled("rhyme"))) <= 192 - 186
    assert misheard(bundled("cvcv")) == []

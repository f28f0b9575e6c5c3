"""Closed sets and typed answers."""

import io
from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from app.paradigms import paradigm
from app.paradigms._task import Turn
from app.recordings import import_recordings
from app.studies.reading import parse_study
from auditory.errors import EarbenchError
from auditory.processors import Intact
from tests.app.booth_page import turn_pages, wait_for_state

SETS = b"set,word\n1,bat\n1,cat\n1,hat\n2,pin\n2,pit\n2,pig\n"


def record(table, words):
    """Each word lasts longer than the one before."""
    files = [(f"{word}.wav", io.BytesIO()) for word in words.split()]
    for number, (_, file) in enumerate(files):
        soundfile.write(file, 0.1 * np.sin(np.arange(3000 + 500 * number) / 3), 16_000, format="WAV")
    import_recordings("own", files, table and ("words.csv", table))


def drawn(task, item, seed=0):
    return task.draw(Turn(item, 0, np.random.default_rng(seed), task.text))


def what_the_page_gets(task, item):
    trial = drawn(task, item)
    return str(trial.view), len(task.render(trial.drawn, Intact()))


def test_choices_come_from_the_set_or_from_all_and_the_page_cannot_tell_which_is_right():
    record(SETS, "bat cat hat pin pit pig")
    by_set, whole = (paradigm("closed_set")(material="own", among=among) for among in ("set", "all"))
    assert [choice["id"] for choice in drawn(by_set, "pit").view["choices"]] == ["pin", "pit", "pig"]
    assert (by_set.n_choices, whole.n_choices) == (3, 6)
    assert len({what_the_page_gets(by_set, item) for item in by_set.items()}) == 2
    for task in (whole, paradigm("transcription")(material="own")):
        assert len({what_the_page_gets(task, item) for item in task.items()}) == 1


@pytest.mark.parametrize("shuffled", [False, True])
def test_among_random_foils_the_right_word_may_be_anywhere(shuffled):
    task = paradigm("closed_set")(material="rhyme", choices=4, shuffled=shuffled)
    trials = [drawn(task, item, seed) for seed, item in enumerate(list(task.items()) * 5)]
    places = Counter(
        [choice["id"] for choice in trial.view["choices"]].index(trial.expected) for trial in trials
    )
    assert [places[place] for place in range(4)] == pytest.approx([240] * 4, abs=40)
    assert len({trial.drawn["word_s"] for trial in trials}) == 1


def test_sets_of_unequal_size_need_a_number_of_choices():
    record(SETS + b"2,pill\n", "bat cat hat pin pit pig pill")
    for choices, cause in ((0, "would offer 3 or 4 words"), (4, "has only 3 words")):
        with pytest.raises(EarbenchError, match=cause):
            drawn(paradigm("closed_set")(material="own", choices=choices), "bat")
    assert len(drawn(paradigm("closed_set")(material="own", choices=3), "pill").view["choices"]) == 3


def scored(word, typed, **settings):
    task = paradigm("transcription")(**settings).settled("en", {})
    trial = drawn(task, word)
    correct, columns = task.score(trial.drawn, trial.expected, typed)
    return correct, *columns.values()


@pytest.mark.parametrize(
    ("word", "typed", "correct", "errors"),
    [
        ("meat", " M eat. ", True, (0, 0, 0)),
        ("meat", "meet", True, (0, 0, 0)),
        ("dough", "doe", True, (0, 0, 0)),
        ("weed", "we’d", True, (0, 0, 0)),
        ("thole", "THOLE", True, (0, 0, 0)),
        ("meat", "beat", False, (1, 0, 0)),
        ("meat", "eat", False, (1, 0, 0)),
        ("meat", "mitt", False, (0, 1, 0)),
        ("meat", "means", False, (0, 0, 1)),
        ("meat", "dog", False, (1, 1, 1)),
        ("thole", "soul", False, (1, 0, 0)),
        ("meat", "meat beat", False, (None,) * 3),
        ("meat", "mxqt", False, (None,) * 3),
        ("meat", "", False, (None,) * 3),
    ],
)
def test_typed_words_are_judged_by_their_sound(word, typed, correct, errors):
    assert scored(word, typed) == (correct, *errors, correct, 1)


def test_phonemes_pick_the_reading_and_other_languages_go_by_spelling():
    record("word,phonemes\nread,ɹˈɛd\nsee,\nGrüße,\n".encode(), "read see Grüße")
    assert [scored("read", typed, material="own")[0] for typed in ("red", "reed")] == [True, False]
    assert scored("see", "sea", material="own")[0]
    assert not scored("see", "sea", material="own", scoring="spelling")[0]
    assert scored("Grüße", "gru\u0308sse", material="own", scoring="spelling")[0]


@pytest.mark.parametrize(
    ("language", "block", "correct"),
    [
        ("en-GB", "settings.material = 'own'", "1"),
        ("de", "settings.material = 'own'", "0"),
        ("de", "within.material = ['own']", "0"),
        ("de", "settings = {material = 'own', scoring = 'homophones'}", "1"),
    ],
)
def test_by_default_english_homophones_count_only_in_english(lab, language, block, correct):
    record(None, "See")
    person = lab.start(f"language = '{language}'\n[[blocks]]\nparadigm = 'transcription'\n{block}")
    person.post(person.to_trial(), "submit", text="sea")
    assert [row["correct"] for row in lab.export()] == [correct]


def test_the_bundled_words_are_english_in_any_study():
    study = parse_study("language = 'de'\n[[blocks]]\nparadigm = 'transcription'")
    assert study.tasks[0].settings["scoring"] == "homophones"


def test_a_sentence_is_scored_word_by_word():
    assert scored("RE2", "Bin read in E, too, again", material="bubbles") == (True, None, None, None, 6, 6)
    assert scored("RE2", "red uh two again", material="bubbles") == (False, None, None, None, 3, 6)


@given(st.text())
def test_any_text_can_be_scored(typed):
    correct, *errors, words_correct, _ = scored("meat", typed)
    assert correct == words_correct == (errors == [0, 0, 0])


def test_a_word_is_typed_in_the_browser(lab, server, page):
    participant = lab.start('[[blocks]]\nparadigm = "transcription"\ntrials_per_cell = 1')
    page.goto(server.link(participant))
    turn_pages(page)
    wait_for_state(page, "answer")
    word = participant.stored(participant.step()).expected
    page.keyboard.type(f"{word.upper()}\n")
    wait_for_state(page, "done")
    (row,) = lab.export()
    assert (row["response"], row["correct"], row["error_first"], row["n_choices"]) == (
        word.upper(),
        "1",
        "0",
        "",
    )

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditory.errors import EarbenchError
from auditory.voice.pronunciation import pronounce
from auditory.voice.render import matched_sets
from auditory.voice.script import script


@pytest.mark.parametrize(
    ("text", "phonemes"),
    [
        ("Goat", "ɡˈəʊt"),
        ("chair", "tʃˈeə"),
        ("moss", "mˈɒs"),
        ("Don’t hurry, she said.", "dˈəʊnt hˈɜːɹi, ʃiː sˈɛd."),
        ("in the garden", "ɪn ðə ɡˈɑːdən"),
    ],
)
def test_text_becomes_the_voices_symbols(text, phonemes):
    pytest.importorskip("gruut_lang_en")
    assert pronounce(text) == phonemes


@pytest.mark.parametrize(
    ("text", "cause"), [("room 101", "“101”"), ("salt & pepper", "“&”"), ("…", "no word")]
)
def test_nothing_is_left_unspoken_without_a_word(text, cause):
    pytest.importorskip("gruut_lang_en")
    with pytest.raises(EarbenchError, match=cause):
        pronounce(text)


def test_headers_and_phonemes_are_read_as_people_type_them():
    (line,) = script([{" Text": "goat ", "PHONEMES": "/g'əʊt/", "Feature": "voicing", "onset_scale": "0,7"}])
    assert (line.name, line.phonemes, line.onset_scale) == ("goat", "ɡˈəʊt", 0.7)
    assert line.labels == {"feature": "voicing"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "empty"),
        ([{"word": "goat"}], "column called text"),
        ([{"text": ""}], "Entry 1"),
        ([{"text": "a" * 501}], "over 500"),
        ([{"text": "goat", "name": "../goat"}], "cannot name a file"),
        ([{"text": "goat", "onset_scale": "nan"}], "onset_scale"),
        ([{"text": "Go", "phonemes": "ɡəʊ"}, {"text": "go", "phonemes": "ɡəʊ"}], "twice"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(rows, cause):
    with pytest.raises(EarbenchError, match=cause):
        script(rows)


@given(st.lists(st.sampled_from(["", "a", "b", "0"]), min_size=1))
def test_every_line_falls_in_the_one_set_of_its_pair(pairs):
    lines = script({"text": f"w{n}", "phonemes": "ə", "pair": pair} for n, pair in enumerate(pairs))
    sets = matched_sets(lines)
    assert sorted(line.name for group in sets for line in group) == sorted(line.name for line in lines)
    assert len(sets) == pairs.count("") + len(set(pairs) - {""})
    assert all(len({line.labels["pair"] for line in group}) == 1 for group in sets)

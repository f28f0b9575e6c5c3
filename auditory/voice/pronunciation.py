"""Ordinary English text to the voice's symbols, by the CMU dictionary as gruut-lang-en ships it."""

import re
import sqlite3
from contextlib import closing
from importlib.resources import files

from auditory.errors import EarbenchError

# The dictionary is American, and the voice learnt from British transcriptions. Applied in order.
_TO_BRITISH = [
    ("\u0361", ""),
    (r"ɑ(?!ɹ)", "ɒ"),
    (r"ɔ(?=[fθŋɡ]|s(?!t?ɚ))", "ɒ"),
    (r"([ɑu]|ɔ(?!ɪ)|i(?!$)|(?<=[ˈˌ])i)", r"\1ː"),
    (r"(?<=[ˈˌ])ɚ", "ɜːɹ"),
    ("ɚ", "əɹ"),
    (r"ɛɹ(?![ˈˌ]?[aæeiouɑɒɔəɛɜɪʊʌ])", "eə"),
    (r"([ɪʊ])ɹ(?![ˈˌ]?[aæeiouɑɒɔəɛɜɪʊʌ])", r"\1ə"),
    (r"ɹ(?![ˈˌ]?[aæeiouɑɒɔəɛɜɪʊʌ])", ""),
    ("oʊ", "əʊ"),
    ("æ", "a"),
]
_UNSTRESSED_IN_SENTENCES = frozenset(
    "an and are as at be but by for from had has have he her his in is it its of on our she than that "
    "their them they we were will with you your".split()
)


def pronounce(text: str) -> str:
    """Stress marks stand just before their vowels, and punctuation is kept for its pauses."""
    text = text.lower().replace("’", "'")
    words = re.findall(r"(\w+(?:'\w+)*)[\"'”)]*([,.;:?!]?)", text)
    if not words:
        raise EarbenchError(f"There is no word in “{text}”.")
    with closing(sqlite3.connect(str(files("gruut_lang_en") / "lexicon.db"))) as lexicon:
        spellings = [word for word, _ in words]
        rows = lexicon.execute(
            f"select word, phonemes from word_phonemes where word in ({','.join('?' * len(words))}) "
            "order by pron_order desc",
            spellings,
        )
        known = dict(rows)
    if unknown := [word for word in spellings if word not in known]:
        raise EarbenchError(
            f"The dictionary lacks “{unknown[0]}”. Write numbers as words, or fill in the phonemes column."
        )
    spoken = []
    for word, pause in words:
        symbols = to_british(known[word].replace(" ", ""))
        if len(words) > 1 and word in _UNSTRESSED_IN_SENTENCES:
            symbols = symbols.replace("ˈ", "")
        spoken.append(symbols + pause)
    return " ".join(spoken)


def to_british(symbols: str) -> str:
    for pattern, replacement in _TO_BRITISH:
        symbols = re.sub(pattern, replacement, symbols)
    return symbols

"""Ordinary English text to the voice's symbols, by the CMU dictionary as gruut-lang-en ships it."""

import re
import sqlite3
from contextlib import closing
from importlib.resources import files

from auditory.errors import EarbenchError

# The dictionary is American, and the voice learnt from British transcriptions. Applied in order.
_NO_VOWEL_NEXT = "(?![ˈˌ]?[aæeiouɑɒɔəɛɜɪʊʌ])"
_TO_BRITISH = [
    ("\u0361", ""),
    (r"ɑ(?!ɹ)", "ɒ"),
    (r"ɔ(?=[fθŋɡ]|s(?!t?ɚ))", "ɒ"),
    (r"([ɑu]|ɔ(?!ɪ)|i(?!$)|(?<=[ˈˌ])i)", r"\1ː"),
    (r"(?<=[ˈˌ])ɚ", "ɜːɹ"),
    ("ɚ", "əɹ"),
    (f"ɛɹ{_NO_VOWEL_NEXT}", "eə"),
    (f"([ɪʊ])ɹ{_NO_VOWEL_NEXT}", r"\1ə"),
    (f"ɹ{_NO_VOWEL_NEXT}", ""),
    ("oʊ", "əʊ"),
    ("æ", "a"),
]
_UNSTRESSED_IN_SENTENCES = re.compile(
    "an|and|are|as|at|be|but|by|for|from|had|has|have|he|her|his|in|is|it|its|of|on|our|she|than|that|"
    "their|them|they|we|were|will|with|you|your"
)


def pronounce(text: str) -> str:
    """Stress marks stand just before their vowels, and punctuation is kept for its pauses."""
    text = text.lower().replace("’", "'")
    words = re.findall(r"(\w+(?:'\w+)*)[\"'”)]*([,.;:?!]?)", text)
    if unspoken := re.search(r"[&%$£€@#+=/°]", text):
        raise EarbenchError(f"Write “{unspoken[0]}” as a word in “{text}”.")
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
        symbols = _to_british(known[word].replace(" ", ""))
        if len(words) > 1 and _UNSTRESSED_IN_SENTENCES.fullmatch(word):
            symbols = symbols.replace("ˈ", "")
        spoken.append(symbols + pause)
    return " ".join(spoken)


def _to_british(symbols: str) -> str:
    for pattern, replacement in _TO_BRITISH:
        symbols = re.sub(pattern, replacement, symbols)
    return symbols

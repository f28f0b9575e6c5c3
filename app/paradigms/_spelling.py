"""How typed English sounds, by the CMU dictionary that comes with pocketsphinx."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path

from auditory.extras import require_extra

Phones = tuple[str, ...]
PARTS = ("first", "vowel", "last")
_PAGE_LETTERS = 2


def words_of(text: str) -> list[str]:
    """Without case or punctuation, but for an apostrophe inside a word."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    # Unlike \w, this keeps the vowel signs of scripts such as Devanagari.
    kept = (sign if sign == "'" or unicodedata.category(sign)[0] in "LMN" else " " for sign in text)
    return [word.strip("'") for word in "".join(kept).split() if word.strip("'")]


def pronunciations(word: str) -> list[Phones]:
    """Empty for a word that the dictionary lacks."""
    lines = _dictionary().get(word[:_PAGE_LETTERS], "")
    return [tuple(found.split()) for found in re.findall(rf"\n{re.escape(word)}(?:\(\d+\))? (.*)", lines)]


@cache
def _dictionary() -> dict[str, str]:
    """Its lines, "word PHONES" or "word(2) PHONES", joined by their first letters to take little memory."""
    require_extra("recogniser", "pocketsphinx")
    from pocketsphinx import get_model_path

    pages: defaultdict[str, str] = defaultdict(str)
    with Path(get_model_path("en-us/cmudict-en-us.dict")).open(encoding="utf-8") as file:
        for start, lines in groupby(file, lambda line: line[:_PAGE_LETTERS].rstrip(" (")):
            pages[start] += "\n" + "".join(lines)
    return pages


def wrong_parts(said: Phones, typed: Phones) -> list[bool]:
    """For each of PARTS, whether it differs."""
    return [one != other for one, other in zip(_parts(said), _parts(typed), strict=True)]


def _parts(phones: Phones) -> tuple[Phones, Phones, Phones]:
    """The consonants before the first vowel, all from there to the last vowel, and the consonants after it."""
    vowels = [place for place, phone in enumerate(phones) if re.match("[AEIOU]", phone)]
    start, stop = (vowels[0], vowels[-1] + 1) if vowels else (len(phones), len(phones))
    return phones[:start], phones[start:stop], phones[stop:]

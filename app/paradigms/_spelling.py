"""How typed English sounds, by the CMU dictionary that comes with pocketsphinx."""

import re
import unicodedata
from bisect import bisect_left
from functools import cache
from pathlib import Path

from auditory.extras import require_extra

Phones = tuple[str, ...]
PARTS = ("first", "vowel", "last")


def words_of(text: str) -> list[str]:
    """Without case or punctuation, but for an apostrophe inside a word."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    # Unlike \w, this keeps the vowel signs of scripts such as Devanagari.
    kept = (sign if sign == "'" or unicodedata.category(sign)[0] in "LMN" else " " for sign in text)
    return [word.strip("'") for word in "".join(kept).split() if word.strip("'")]


def pronunciations(word: str) -> list[Phones]:
    """Empty for a word that the dictionary lacks."""
    lines = _dictionary()
    # A word's lines start with "word " and "word(2) ". Only its forms with an apostrophe sort between them.
    found = lines[bisect_left(lines, f"{word} ") : bisect_left(lines, f"{word})")]
    return [tuple(line.split()[1:]) for line in found if line[len(word)] in " ("]


@cache
def _dictionary() -> list[str]:
    require_extra("recogniser", "pocketsphinx")
    from pocketsphinx import get_model_path

    return sorted(Path(get_model_path("en-us/cmudict-en-us.dict")).read_text(encoding="utf-8").splitlines())


def wrong_parts(said: Phones, typed: Phones) -> list[bool]:
    """For each of PARTS, whether it differs."""
    return [one != other for one, other in zip(_parts(said), _parts(typed), strict=True)]


def _parts(phones: Phones) -> tuple[Phones, Phones, Phones]:
    """The consonants before the first vowel, all from there to the last vowel, and the consonants after it."""
    vowels = [place for place, phone in enumerate(phones) if re.match("[AEIOU]", phone)]
    start, stop = (vowels[0], vowels[-1] + 1) if vowels else (len(phones), len(phones))
    return phones[:start], phones[start:stop], phones[stop:]

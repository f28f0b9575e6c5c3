"""Sets of recorded speech: a folder of FLAC files with a `manifest.csv`."""

import csv
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from auditory.files import read_mono
from auditory.sound import Sound

SPEECH_RATE_HZ = 22_050
BUNDLED = Path(__file__).parent / "speech"
MANIFEST = "manifest.csv"


@dataclass(frozen=True, eq=False)
class Utterance:
    """One row of a manifest. Its sound is read when first asked for."""

    name: str
    text: str
    path: Path
    boundary_s: float | None  # where the first consonant gives way to the vowel
    labels: dict[str, str]  # the manifest's other columns, such as pair, feature or phonemes

    @cached_property
    def sound(self) -> Sound:
        return read_mono(self.path)


Corpus = dict[str, Utterance]


@cache
def load_corpus(folder: Path) -> Corpus:
    """The manifest's columns are name, text, file, boundary_s, and any labels."""
    corpus = {}
    with (folder / MANIFEST).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            name, text, path, boundary = (row.pop(key) for key in ("name", "text", "file", "boundary_s"))
            corpus[name] = Utterance(name, text, folder / path, float(boundary) if boundary else None, row)
    return corpus


def bundled(name: str) -> Corpus:
    """The synthetic voice that ships with Earbench: `rhyme`, `cvcv`, `bubbles` or `sentences`."""
    return load_corpus(BUNDLED / name)

"""From a list of words or sentences to a corpus on disk."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import soundfile

from auditory.corpus import MANIFEST, SPEECH_RATE_HZ, Corpus
from auditory.errors import EarbenchError
from auditory.recogniser import Recogniser
from auditory.voice.matching import speak_set
from auditory.voice.script import Line
from auditory.voice.synthesiser import Synthesiser


def matched_sets(lines: Sequence[Line], *, one_length: bool = False) -> list[list[Line]]:
    """Lines that share a `pair` belong together, and with `one_length` all do."""
    if one_length:
        return [list(lines)]
    sets: dict[str | int, list[Line]] = {}
    for place, line in enumerate(lines):
        sets.setdefault(line.labels.get("pair") or place, []).append(line)
    return list(sets.values())


def render_corpus(voice: Synthesiser, sets: Iterable[Sequence[Line]], folder: Path) -> None:
    """Write a 16-bit FLAC file for each line, and the manifest."""
    rendered = [
        (line, spoken) for lines in sets for line, spoken in zip(lines, speak_set(voice, lines), strict=True)
    ]
    if clipped := [line.text for line, spoken in rendered if not spoken.sound.peak < 1]:
        raise EarbenchError(f"“{clipped[0]}” came out too peaky to store. Check its phonemes.")
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for line, spoken in rendered:
        file = f"{line.name}.flac"
        soundfile.write(folder / file, spoken.sound.samples, SPEECH_RATE_HZ, subtype="PCM_16")
        boundary_s = "" if spoken.boundary_s is None else f"{spoken.boundary_s:.4f}"
        row = {"name": line.name, "text": line.text, "file": file, "boundary_s": boundary_s}
        rows.append(row | line.labels | {"phonemes": line.phonemes})
    with (folder / MANIFEST).open("w", encoding="utf-8", newline="") as manifest:
        writer = csv.DictWriter(manifest, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def misheard(corpus: Corpus) -> list[str]:
    """The names of those that the recogniser takes for another of their `pair`, in quiet."""
    paired = [utterance for utterance in corpus.values() if utterance.labels.get("pair")]
    if not paired:
        return []
    choices: dict[str, list[str]] = {}
    for utterance in paired:
        choices.setdefault(utterance.labels["pair"], []).append(utterance.text)
    recogniser = Recogniser({utterance.text: utterance.labels["phonemes"] for utterance in paired})
    return [
        utterance.name
        for utterance in paired
        if recogniser.choose(utterance.sound, choices[utterance.labels["pair"]]) != utterance.text
    ]

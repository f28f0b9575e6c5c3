"""Stores a set of recordings whole or not at all, and never again under that name."""

import csv
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import soundfile

from app.durable import durable_file, put_in_place
from app.folders import recordings_folder
from app.paradigms._speech import MATERIAL_NAME, material, material_names
from app.recordings.matching import Item, matched_groups
from app.recordings.trimming import trimmed
from app.recordings.upload import Upload, unpack
from app.recordings.word_list import read_entries
from auditory.corpus import BUNDLED, MANIFEST, SPEECH_RATE_HZ, Corpus
from auditory.errors import EarbenchError
from auditory.sound import Sound

_HIGHEST_PEAK = 0.99
_LOWEST_PEAK = 1e-4
_SHORTEST_S = 0.03
_INCOMING = ".incoming-"
_ABANDONED_AFTER_S = 24 * 3600


@dataclass(frozen=True)
class RecordingSet:
    name: str
    bundled: bool
    recordings: int
    pairs: int
    sets: int


def recording_sets() -> list[RecordingSet]:
    """Every set that a study can name: the bundled ones, then the lab's own."""
    summaries = []
    for name in material_names():
        words = material(name).values()
        pairs, sets = ({word.labels.get(label) for word in words} - {None, ""} for label in ("pair", "set"))
        summaries.append(RecordingSet(name, (BUNDLED / name).is_dir(), len(words), len(pairs), len(sets)))
    return summaries


def import_recordings(
    name: str,
    files: Sequence[Upload],
    table: tuple[str, bytes] | None,
    *,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Corpus:
    """Add sound files and zips, each given with its file name, as the set `name`.

    `table` lists their words, unless a table is among the files. With none, the file names are the words.
    """
    _require_free(name)
    recordings_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    _remove_abandoned()
    with TemporaryDirectory(prefix=_INCOMING, dir=recordings_folder()) as scratch:
        recordings, table = unpack(files, table, Path(scratch))
        groups = matched_groups(recordings, read_entries(*table) if table else None)
        folder = Path(scratch) / "set"
        folder.mkdir()
        _write_set(folder, progress(groups))
        try:
            put_in_place(folder, recordings_folder() / name)
        except OSError:
            _require_free(name)
            raise
    return material(name)


def _remove_abandoned() -> None:
    """An import that was killed leaves its scratch folder."""
    for folder in recordings_folder().glob(f"{_INCOMING}*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(folder)


def _require_free(name: str) -> None:
    if not MATERIAL_NAME.fullmatch(name):
        raise EarbenchError(
            f"“{name[:80]}” cannot name recordings. Use up to 60 small letters, digits, - and _, as in my-words."
        )
    if name in material_names():
        raise EarbenchError(
            f"There are already recordings named “{name}”. Studies rely on them staying as they are, "
            "so choose another name."
        )


def _write_set(folder: Path, groups: Iterable[list[Item]]) -> None:
    rows: list[dict[str, Any]] = []
    for group in groups:
        for item, (sound, boundary_s) in zip(group, _of_one_length(group), strict=True):
            file_name = f"{len(rows) + 1:04d}.flac"
            with durable_file(folder / file_name, "w+b") as file:
                soundfile.write(file, sound.samples, sound.rate_hz, format="FLAC", subtype="PCM_24")
            facts = {"name": item.name, "text": item.entry.text, "file": file_name, "boundary_s": boundary_s}
            rows.append(facts | item.entry.labels)
    with durable_file(folder / MANIFEST, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _of_one_length(group: list[Item]) -> Iterator[tuple[Sound, float | None]]:
    """Padded alike, so that length tells nothing. They meet at their boundaries, or else at their starts."""
    sounds, boundaries_s = zip(*map(_prepared, group), strict=True)
    anchors_s = [0.0] * len(group) if None in boundaries_s else boundaries_s
    delays_s = [max(anchors_s) - anchor_s for anchor_s in anchors_s]
    duration_s = max(delay_s + sound.duration_s for delay_s, sound in zip(delays_s, sounds, strict=True))
    for sound, boundary_s, delay_s in zip(sounds, boundaries_s, delays_s, strict=True):
        yield sound.placed(at_s=delay_s, duration_s=duration_s), boundary_s and round(boundary_s + delay_s, 4)


def _prepared(item: Item) -> tuple[Sound, float | None]:
    """At its own level, unless that would clip. Tasks set the level at which it is played."""
    name, whole = item.recording.name, item.recording.sound()
    if whole.duration_s < _SHORTEST_S:
        raise EarbenchError(f"{name} lasts {whole.duration_s * 1000:.0f} ms, too short to hold a word.")
    whole = Sound(whole.samples - whole.samples.mean(), whole.rate_hz).resampled(SPEECH_RATE_HZ)
    sound, start_s = trimmed(whole)
    if sound.peak < _LOWEST_PEAK:
        raise EarbenchError(f"{name} is silent, or nearly so.")
    if sound.peak > _HIGHEST_PEAK:
        sound = Sound(sound.samples * _HIGHEST_PEAK / sound.peak, sound.rate_hz)
    if (boundary_s := item.entry.boundary_s) is None:
        return sound, None
    if not start_s < boundary_s < start_s + sound.duration_s:
        raise EarbenchError(
            f"The boundary of {name} is at {boundary_s:g} s, but its word lies between {start_s:.2f} and "
            f"{start_s + sound.duration_s:.2f} s. Count seconds from the start of the file, "
            "or call the column boundary_ms."
        )
    return sound, boundary_s - start_s

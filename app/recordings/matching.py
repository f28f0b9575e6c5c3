"""Finds each word's recording, and checks that pairs and sets are whole."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from app.recordings.upload import Recording
from app.recordings.word_list import Entry
from auditory.errors import EarbenchError


@dataclass(frozen=True)
class Item:
    name: str  # unique within the set
    entry: Entry
    recording: Recording


def matched_groups(recordings: Sequence[Recording], entries: Sequence[Entry] | None) -> list[list[Item]]:
    """The items, together with those that a listener must tell them from. Without entries, files name words."""
    for name, count in Counter(_stem_path(recording.name) for recording in recordings).items():
        if count > 1:
            first, second, *_ = (other.name for other in recordings if _stem_path(other.name) == name)
            raise EarbenchError(f"Two recordings have one name: {first} and {second}. Keep one of them.")
    if entries is None:
        found = sorted(recordings, key=lambda recording: recording.name)
        entries = [Entry("", "", None, {})] * len(found)
    else:
        found = _listed(recordings, entries)
    entries = [
        replace(entry, text=entry.text or recording.word)
        for entry, recording in zip(entries, found, strict=True)
    ]
    return _groups([Item(*parts) for parts in zip(_names(entries), entries, found, strict=True)])


def _stem_path(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _key(name: str) -> str:
    return " ".join(name.casefold().replace("\\", "/").replace("_", " ").split()).removeprefix("./")


def _listed(recordings: Sequence[Recording], entries: Sequence[Entry]) -> list[Recording]:
    """A table may name a file in any letter case, with or without its suffix and its folders."""
    by_key = defaultdict(list)
    for recording in recordings:
        for name in {recording.name, _stem_path(recording.name)}:
            parts = _key(name).split("/")
            for start in range(len(parts)):
                by_key["/".join(parts[start:])].append(recording)

    found = []
    for entry in entries:
        wanted = entry.file or entry.text
        # Files picked in a browser come without the folders that the table gives.
        fitting = by_key.get(_key(wanted)) or [
            other for other in by_key.get(_key(wanted).rpartition("/")[2], []) if "/" not in other.name
        ]
        if len(fitting) > 1:
            fitting = [other for other in fitting if other.word == wanted] or fitting
        if len(fitting) > 1:
            raise EarbenchError(
                f"“{wanted}” could be {fitting[0].name} or {fitting[1].name}. "
                "Say which in a column called file, with its folder."
            )
        if not fitting:
            close = difflib.get_close_matches(_key(wanted), by_key, n=1, cutoff=0.7)
            hint = f" Is {by_key[close[0]][0].name} meant?" if close else ""
            raise EarbenchError(f"The table lists “{wanted}”, but no recording has that name.{hint}")
        found.append(fitting[0])
    if unlisted := sorted(recording.name for recording in set(recordings) - set(found)):
        more = f" (nor are {len(unlisted) - 1:,} more)" if unlisted[1:] else ""
        raise EarbenchError(f"{unlisted[0]} is not in the table{more}. Add a row, or leave the file out.")
    return found


def _names(entries: Sequence[Entry]) -> list[str]:
    """A word that comes again, in another pair or voice, is numbered."""
    counts: Counter[str] = Counter()
    texts, names = {entry.text for entry in entries}, []
    for entry in entries:
        counts[entry.text] += 1
        while counts[entry.text] > 1 and f"{entry.text}-{counts[entry.text]}" in texts:
            counts[entry.text] += 1
        names.append(f"{entry.text}-{counts[entry.text]}" if counts[entry.text] > 1 else entry.text)
    return names


def _groups(items: list[Item]) -> list[list[Item]]:
    rows = Counter(
        (item.recording, item.entry.labels.get("pair"), item.entry.labels.get("set")) for item in items
    )
    (recording, *_), count = rows.most_common(1)[0]
    if count > 1:
        raise EarbenchError(f"The table lists {recording.name} twice.")
    pairs, sets = _by_label(items, "pair"), _by_label(items, "set")
    for label, pair in pairs.items():
        if len(pair) != 2 or len({item.entry.text.casefold() for item in pair}) != 2:
            raise EarbenchError(f"The pair “{label}” needs two different words, and has {_listing(pair)}.")
        if pair[0].entry.labels.get("attribute", "one") == pair[1].entry.labels.get("attribute", "other"):
            raise EarbenchError(f"The pair “{label}” needs one word that is present and one that is absent.")
    for label, members in sets.items():
        if len({item.entry.text for item in members}) < 2:
            raise EarbenchError(f"The set “{label}” needs at least two words, and has {_listing(members)}.")
    return list((pairs or sets).values()) or [[item] for item in items]


def _by_label(items: list[Item], column: str) -> dict[str, list[Item]]:
    members = defaultdict(list)
    for item in items:
        if column in item.entry.labels:
            members[item.entry.labels[column]].append(item)
    return members


def _listing(items: list[Item]) -> str:
    return ", ".join(item.recording.name for item in items[:6])

"""Reads a lab's table of words, pairs or sets: one entry for each word to be played."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from app.recordings.upload import MAX_FILES, MAX_TABLE_BYTES
from auditory.errors import EarbenchError

MAX_TEXT_CHARACTERS = 500
_SYNONYMS = {
    "word": "words text sentence sentences",
    "file": "files filename file_name recording audio audio_file sound sound_file wav path",
    "boundary_s": "boundary boundary_sec boundary_seconds",
    "phonemes": "ipa pronunciation",
    "pair": "pair_id pair_number",
    "set": "set_id set_number",
    "feature": "features",
}
_COLUMNS = {other: column for column, others in _SYNONYMS.items() for other in others.split()}
#: The columns that differ between the words of one row, as in `present_file` or `word2_boundary_ms`.
_OWN = ("file", "boundary_s", "boundary_ms", "phonemes")
_ATTRIBUTES = ("present", "absent")
_NUMBERED = re.compile(r"word(\d+|[a-h])")
_NOT_GIVEN = {"", "-", "–", "—", "na", "n/a", "#n/a"}

Cells = Mapping[str, str]


@dataclass(frozen=True)
class Entry:
    text: str
    file: str  # empty if the recording is named after the text
    boundary_s: float | None  # from the start of the file as it was uploaded
    labels: dict[str, str]


def read_entries(name: str, data: bytes) -> list[Entry]:
    from analysis.tables import parse_table  # pandas is slow to import

    frame = parse_table(data, name, text=True, max_bytes=MAX_TABLE_BYTES)
    try:
        columns = [_column(heading) for heading in frame.columns]
        for column in columns:
            if columns.count(column) > 1:
                first, second, *_ = frame.columns[[other == column for other in columns]]
                raise EarbenchError(f"the columns “{first}” and “{second}” mean the same. Keep one.")
        if not 0 < len(frame) <= MAX_FILES:
            raise EarbenchError(f"it has {len(frame):,} rows of words, and needs 1 to {MAX_FILES:,}.")
        rows = [dict(zip(columns, map(_tidy, row), strict=True)) for row in frame.to_numpy().tolist()]
        entries = [entry for row in rows for entry in _entries_of(row)]
        if len(entries) > MAX_FILES:
            raise EarbenchError(f"it lists {len(entries):,} words, and a set may hold {MAX_FILES:,}.")
        return _with_one_spelling(entries)
    except EarbenchError as error:
        raise EarbenchError(f"{name}: {error}") from error


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _column(heading: str) -> str:
    """The headings Word 1, Boundary (ms) and File name become word1, boundary_ms and file."""
    name = re.sub(r"[\W_]+", "_", heading.lower()).strip("_")
    name = re.sub(r"^word_(\d+|[a-h])(?=_|$)", r"word\1", name)
    owner, _, rest = name.partition("_")
    if rest and (owner in _ATTRIBUTES or _NUMBERED.fullmatch(owner)):
        return owner if rest == "word" else f"{owner}_{_COLUMNS.get(rest, rest)}"
    return _COLUMNS.get(name, name)


def _entries_of(row: Cells) -> Iterator[Entry]:
    owners = [column for column in row if _NUMBERED.fullmatch(column)]
    owners = list(_ATTRIBUTES) if set(_ATTRIBUTES) <= set(row) else owners
    if len(owners) < 2:
        if "word" not in row and "file" not in row:
            raise EarbenchError(
                "its first row must name the columns: word or file; or, for a pair on each row, present and "
                f"absent, or word1 and word2. It has: {', '.join(list(row)[:12])}."
            )
        yield _entry(row)
        return
    words = [row[owner] for owner in owners if row[owner]]
    if len(words) < 2:
        raise EarbenchError(f"the row “{_quoted(row)}” needs at least two words.")
    shared = {column: cell for column, cell in row.items() if column.partition("_")[0] not in owners}
    group = "pair" if len(owners) == 2 else "set"
    shared[group] = shared.get(group) or "/".join(words)
    for owner in filter(row.get, owners):
        own = {column: row[f"{owner}_{column}"] for column in _OWN if f"{owner}_{column}" in row}
        attribute = {"attribute": owner} if owner in _ATTRIBUTES else {}
        yield _entry(shared | own | attribute | {"word": row[owner]})


def _entry(row: Cells) -> Entry:
    labels = dict(row)
    text, file = labels.pop("word", ""), labels.pop("file", "")
    if not (text or (file and "word" not in row)):
        raise EarbenchError(f"the row “{_quoted(row)}” has no word.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise EarbenchError(f"“{text[:40]}…” is longer than {MAX_TEXT_CHARACTERS} characters.")
    seconds, milliseconds = (
        _number(labels.pop(f"boundary_{unit}", ""), text or file) for unit in ("s", "ms")
    )
    if "attribute" in labels:
        labels["attribute"] = labels["attribute"].lower()
        if labels["attribute"] not in _ATTRIBUTES:
            raise EarbenchError(
                f"the attribute of “{text or file}” must be present or absent, not “{row['attribute']}”."
            )
    labels.pop("name", None)
    return Entry(text, file, seconds if milliseconds is None else milliseconds / 1000, labels)


def _number(cell: str, word: str) -> float | None:
    if cell.lower() in _NOT_GIVEN:
        return None
    try:
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise EarbenchError(f"the boundary of “{word}” must be a number, not “{cell}”.")


def _quoted(row: Cells) -> str:
    return ", ".join(filter(None, row.values()))[:80]


def _with_one_spelling(entries: list[Entry]) -> list[Entry]:
    """Voicing and voicing are one feature. The first spelling holds."""
    spellings: dict[tuple[str, str], str] = {}
    for entry in entries:
        for column in {"pair", "set", "feature", "quadrant"} & set(entry.labels):
            label = entry.labels[column]
            if not label and column != "quadrant":
                raise EarbenchError(f"“{entry.text or entry.file}” has no {column}. Fill in every row's.")
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            entry.labels[column] = spellings.setdefault((column, key), label)
    return entries

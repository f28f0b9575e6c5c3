"""What is to be spoken: the rows of a word or sentence list, checked and given their phonemes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from auditory.errors import EarbenchError
from auditory.voice.pronunciation import pronounce

LISTS = Path(__file__).parent / "lists"
#: Alone, a word can stretch to seconds. The carrier sets its pace, and is given no time of its own.
CARRIER = "ðə wˈɜːd ɪz,"
MAX_CHARACTERS = 500
_ONSET_SCALES = (0.25, 4.0)
_WRITTEN_BY_EARBENCH = ("file", "boundary_s")
# Letters that people type in place of the voice's own.
_LOOK_ALIKES = str.maketrans("g'", "ɡˈ", "/[]")


@dataclass(frozen=True)
class Line:
    name: str
    text: str
    phonemes: str
    labels: dict[str, str] = field(default_factory=dict)
    carrier: str = CARRIER
    onset_scale: float = 1.0

    @property
    def is_word(self) -> bool:
        return " " not in self.phonemes


def script(rows: Iterable[Mapping[str, str]]) -> list[Line]:
    """Rows need `text`. They may give `name`, `phonemes`, `carrier` and `onset_scale`; the rest are labels."""
    lines: dict[str, Line] = {}
    for number, row in enumerate(rows, 1):
        line = _line({column.strip().lower(): cell.strip() for column, cell in row.items()}, number)
        # Names become file names, and on Windows and macOS their case doesn't tell them apart.
        if lines.setdefault(line.name.lower(), line) is not line:
            raise EarbenchError(f"“{line.name}” is in the list twice. Add a name column to tell them apart.")
    if not lines:
        raise EarbenchError("The list is empty.")
    return list(lines.values())


def _line(row: dict[str, str], number: int) -> Line:
    if "text" not in row:
        raise EarbenchError(f"The list needs a column called text. It has: {', '.join(row)}.")
    text, phonemes = row.pop("text"), row.pop("phonemes", "").translate(_LOOK_ALIKES)
    if not text:
        raise EarbenchError(f"Entry {number} of the list has no text.")
    if max(len(text), len(phonemes)) > MAX_CHARACTERS:
        raise EarbenchError(f"Entry {number} is over {MAX_CHARACTERS} characters. Split it into sentences.")
    name = row.pop("name", "") or (f"sentence-{number:03}" if " " in text else re.sub(r"[^\w-]", "", text))
    if not re.fullmatch(r"\w[\w -]{0,99}", name):
        raise EarbenchError(f"“{name or text}” cannot name a file. Use letters, digits, spaces and hyphens.")
    carrier = row.pop("carrier", "").translate(_LOOK_ALIKES) or CARRIER
    onset_scale = _onset_scale(row.pop("onset_scale", "") or "1", text)
    labels = {column: cell for column, cell in row.items() if column not in _WRITTEN_BY_EARBENCH}
    return Line(name, text, phonemes or pronounce(text), labels, carrier, onset_scale)


def _onset_scale(cell: str, text: str) -> float:
    least, most = _ONSET_SCALES
    scale = float(cell.replace(",", ".")) if re.fullmatch(r"\d*[.,]?\d+", cell) else 0
    if not least <= scale <= most:
        raise EarbenchError(f"The onset_scale of “{text}” must be from {least} to {most}, not {cell}.")
    return scale

import csv
from dataclasses import dataclass
from pathlib import Path

from auditory.voice.pronunciation import pronounce

LISTS = Path(__file__).parent / "lists"


@dataclass(frozen=True)
class Line:
    name: str
    text: str
    phonemes: str
    labels: dict[str, str]


def read_script(path: Path) -> list[Line]:
    lines = path.read_text(encoding="utf-8").splitlines()
    if path.suffix == ".txt":
        return [Line(f"sentence-{n:03}", text, pronounce(text), {}) for n, text in enumerate(lines, 1)]
    return [
        Line(row.pop("name", row["text"]), row.pop("text"), row.pop("phonemes"), row)
        for row in csv.DictReader(lines)
    ]

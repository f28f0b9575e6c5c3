"""The two tables that the console reads itself: a list of listeners, and a frequency response."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.lab import words
from app.lab.levels import require_comfortable
from app.lab.web import Upload
from app.studies.survey import Survey
from auditory.errors import EarbenchError

MAX_BOOST_DB = 12.0
_MAX_BYTES = 20_000_000
_MAX_PEAK_DB = 40.0
_MAX_POINTS = 240
_REFERENCE_HZ = 1000
_LISTENER_COLUMNS = {
    "id": r"((participant|listener|subject) ?)?(id|code)|participant|listener|subject",
    "listens through": r"listens.*|transducer|equipment",
    "ear": r"(which |test )?ears?|side",
    "comfort limit": r".*(comfort|limit|ceiling|loudest|\b(ucl|ull|ldl)\b|\bmax.*\b(level|db|spl|volume)\b).*",
}
_RESPONSE_COLUMNS = {
    "frequency": r"(f|freq\w*|k?hz)\b(?!.*\bdb\b).*",
    "left": r"(.* )?(left|l)( .*)?",
    "right": r"(.* )?(right|r)( .*)?",
    "level": r"(?!.*\b(left|right|l|r)\b).*\b(db|spl|level|response|magnitude|raw)\b.*",
}
#: A correction is a response upside down. Read as one, it would double each peak.
_NO_CORRECTION = r"(?!.*\b(correct|compensat|eq\b|equali[sz]|boost|attenuat))"
_NO_LIMIT = {"", "-", "–", "na", "n/a", "none"}
_SYNONYMS = {"l": "left", "r": "right", "headphone": "headphones", "speaker": "loudspeaker"}

Response = list[tuple[float, float]]


@dataclass(frozen=True)
class ListenerList:
    codes: list[str]
    profiles: list[dict[str, Any]]
    unused_columns: list[str]


def read_listeners(file: Upload, survey: Survey) -> ListenerList:
    columns, unused = _columns(file, _LISTENER_COLUMNS)
    if not columns.get("id"):
        raise EarbenchError(
            f"{file.name} needs a column headed “id”, with one listener in each row below it."
        )
    profiles = []
    for number, code in enumerate(columns["id"]):
        cells = {name: column[number] for name, column in columns.items()}
        try:
            if not code:
                raise EarbenchError("It has no ID.")
            profiles.append(
                profile(
                    cells.get("listens through", ""),
                    cells.get("ear", ""),
                    cells.get("comfort limit", ""),
                    survey,
                )
            )
        except EarbenchError as error:
            raise EarbenchError(f"{file.name}, listener {code or number + 1}: {error}") from error
    return ListenerList(columns["id"], profiles, unused)


def profile(transducer: str, ear: str, limit: str, survey: Survey) -> dict[str, Any]:
    """A listener's profile from what was typed. Empty text takes the default."""
    limit_db_spl = (
        _number(re.sub(r"(?i)\s*db( spl)?$", "", limit)) if limit.strip().lower() not in _NO_LIMIT else None
    )
    require_comfortable(survey, limit_db_spl)
    return {
        "transducer": _one_of(transducer, words.TRANSDUCERS),
        "ear": _one_of(re.sub(r"(?i) ears?$", "", ear), words.EARS) or "both",
        "comfort_limit_db_spl": limit_db_spl,
    }


def read_response(file: Upload) -> dict[str, Response]:
    """For each ear, (Hz, dB re 1 kHz). Dips are cut off at the most that the equaliser may boost."""
    columns, _ = _columns(file, {name: _NO_CORRECTION + own for name, own in _RESPONSE_COLUMNS.items()})
    sides = ("left", "right") if {"left", "right"} & set(columns) else ("level", "level")
    if not {"frequency", *sides} <= set(columns):
        raise EarbenchError(
            f"{file.name} needs a column headed “frequency”, and either one headed “level” or two headed "
            "“left” and “right”. They hold what the equipment puts out, and not a correction."
        )
    try:
        hz = _frequencies_hz(columns["frequency"])
        return {
            ear: _response(hz, np.array([_number(cell) for cell in columns[side]]))
            for ear, side in zip(("left", "right"), sides, strict=True)
        }
    except EarbenchError as error:
        raise EarbenchError(f"{file.name}: {error}") from error


def _frequencies_hz(cells: list[str]) -> np.ndarray:
    """12.500 is 12.5 Hz only where that keeps the column in order."""
    hz = np.array([_number(cell) for cell in cells])
    doubtful = next((cell for cell in cells if re.fullmatch(r"[1-9]\d?[.,]\d{3}", cell)), None)
    if doubtful and len(set(np.sign(np.diff(hz)))) > 1:
        raise EarbenchError(
            f"“{doubtful}” could be two numbers. Write frequencies without a mark for thousands."
        )
    return hz


def _response(hz: np.ndarray, level_db: np.ndarray) -> Response:
    if len(set(hz)) < len(hz):
        raise EarbenchError("A frequency is given twice.")
    if not (len(hz) > 1 and 1 <= hz.min() <= _REFERENCE_HZ <= hz.max() <= 200_000):
        raise EarbenchError("The frequencies must be in Hz, with some on each side of 1000 Hz.")
    order = np.argsort(hz)
    hz, level_db = hz[order], level_db[order]
    kept_hz = (
        hz if len(hz) <= _MAX_POINTS else np.union1d(np.geomspace(hz[0], hz[-1], _MAX_POINTS), _REFERENCE_HZ)
    )
    reference_db, *kept_db = np.interp(np.log([_REFERENCE_HZ, *kept_hz]), np.log(hz), level_db)
    relative_db = np.maximum(np.array(kept_db) - reference_db, -MAX_BOOST_DB)
    if relative_db.max() > _MAX_PEAK_DB:
        raise EarbenchError(
            f"A level lies more than {_MAX_PEAK_DB:g} dB above that at 1000 Hz. Is it mistyped?"
        )
    return list(zip(kept_hz.round(3).tolist(), relative_db.round(2).tolist(), strict=True))


def _columns(file: Upload, patterns: dict[str, str]) -> tuple[dict[str, list[str]], list[str]]:
    """The columns whose headings fit the patterns, and the headings of the others."""
    from analysis.tables import parse_table  # the server itself never loads pandas

    frame = parse_table(file.data, file.name, text=True, max_bytes=_MAX_BYTES)
    headings: dict[str, str] = {}
    for heading in frame.columns:
        plain = " ".join(re.findall(r"[^\W_]+", heading.lower()))
        name = next((name for name, pattern in patterns.items() if re.fullmatch(pattern, plain)), None)
        if name and headings.setdefault(name, heading) != heading:
            raise EarbenchError(
                f"In {file.name}, both “{headings[name]}” and “{heading}” could be the {name}."
            )
    unused = [heading for heading in frame.columns if heading not in headings.values()]
    return {name: frame[heading].tolist() for name, heading in headings.items()}, unused


def _number(text: str) -> float:
    try:
        number = float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise EarbenchError(f"“{text}” is not a number." if text else "A number is missing.")
    return number


def _one_of(text: str, known: dict[str, str]) -> str | None:
    word = text.strip(" .").lower()
    word = _SYNONYMS.get(word, word)
    if word and word not in known:
        raise EarbenchError(f"“{text}” is not one of: {', '.join(known)}.")
    return word or None

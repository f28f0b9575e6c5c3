"""The trial table: the same columns from people and from simulated listeners."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Row = dict[str, Any]
Values = Sequence[Any]  # a row, in the order of its table's columns

COLUMNS = (
    "study", "study_version", "participant", "session", "listener", "block", "paradigm", "trial", "practice",
    "item", "expected", "response", "correct", "rt_s", "track", "track_value", "reversal", "snr_db",
    "noise_db_spl", "calibrated", "interrupted", "audio_sha256", "answered_at", "excluded", "n_choices",
    "plays", "late_s", "rate_hz", "ear", "calibration", "track_setting", "track_target", "track_threshold",
    "track_outcome",
)  # fmt: skip
_LONG_COLUMNS = ("factors", "model", "method")


def table_columns(descriptions: Iterable[Mapping[str, Any]]) -> list[str]:
    own = (name for description in descriptions for name in description["columns"])
    return list(dict.fromkeys([*COLUMNS, *own, *_LONG_COLUMNS]))


def in_order(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[Values]:
    return (tuple(map(row.get, columns)) for row in rows)


def trial_row(trial: Any) -> Row:
    """The columns that are known once a trial has been drawn."""
    return {
        "block": trial.block,
        "trial": trial.number,
        "practice": trial.practice,
        "item": trial.item,
        "expected": trial.expected,
        "track": trial.track,
        "track_value": trial.track_value,
        **trial.columns,
    }


def described(rows: Iterable[Row], description: Mapping[str, Any], **listener: Any) -> Iterator[Row]:
    """One listener's rows, completed with what is true of the listener and of each block."""
    methods = dict(description["methods"])
    for row in rows:
        block = row["block"]
        yield {**listener, **description["blocks"][block], "method": methods.pop(block, None), **row}

"""The trial table of a study in the database."""

from collections.abc import Iterator
from typing import Any

from app.export.trial_table import Row, described, table_columns, trial_row
from app.store import results
from app.store.models import StudyRow


def trial_table(study: StudyRow) -> tuple[list[str], Iterator[Row]]:
    """The columns, and the rows one participant at a time."""
    participants = [
        participant for participant in results.participants_of(study.id) if participant.version_id
    ]
    versions = {version.id: version for version in results.versions_of(study.id)}

    def rows() -> Iterator[Row]:
        for participant in participants:
            version = versions[participant.version_id or 0]
            yield from described(
                map(_answered_row, results.finished_trials(participant.id)),
                version.description,
                study=study.name,
                study_version=version.number,
                participant=participant.code,
                listener="human",
                excluded=participant.excluded_because is not None,
            )

    return table_columns(version.description for version in versions.values()), rows()


def _answered_row(trial: Any) -> Row:
    return trial_row(trial) | {
        "session": trial.session,
        "response": trial.response,
        "correct": trial.correct,
        "rt_s": trial.rt_s,
        "reversal": trial.reversal,
        "calibrated": trial.calibration_id is not None,
        "interrupted": trial.interrupted,
        "audio_sha256": trial.audio_sha256,
        "answered_at": trial.answered_at.isoformat(timespec="milliseconds") + "Z",
        "plays": trial.plays,
        "late_s": trial.late_s,
        "rate_hz": trial.rate_hz,
        "ear": trial.ear,
        "calibration": trial.calibration_id,
    }

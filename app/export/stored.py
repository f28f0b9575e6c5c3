"""A study in the database, and its trial table."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from app.export.trial_table import Row, described, table_columns
from app.store import results
from app.store.models import ParticipantRow, StudyRow
from app.studies.plan import group_of
from app.studies.schema import Study

_AS_STORED = (
    "block", "practice", "item", "expected", "track", "track_value", "session", "response", "correct", "rt_s",
    "reversal", "interrupted", "audio_sha256", "answered_at", "plays", "late_s", "rate_hz", "ear",
)  # fmt: skip
#: Columns of the trial table, and the fields of a stored trial that they come from.
_FIELDS = {"trial": "number", "calibration": "calibration_id"} | {name: name for name in _AS_STORED}


def iso(time: datetime | None) -> str | None:
    return time and time.isoformat(timespec="milliseconds") + "Z"


class StoredStudy:
    """Who had enrolled, and on which versions, when the export began."""

    def __init__(self, study: StudyRow) -> None:
        self.id, self.name = study.id, study.name
        self.participants = results.participants_of(study.id)
        self.versions = {version.id: version for version in results.versions_of(study.id)}

    @cached_property
    def designs(self) -> dict[int, Study]:
        return {key: Study.model_validate(version.settings) for key, version in self.versions.items()}

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(name for design in self.designs.values() for name in design.between))

    @property
    def trial_columns(self) -> list[str]:
        return table_columns(version.description for version in self.versions.values())

    @property
    def trial_count(self) -> int:
        return sum(map(trials_taken, self.participants))

    def facts(self, participant: ParticipantRow) -> Row:
        """What every table says of a participant."""
        return {
            "study": self.name,
            "study_version": participant.version_id and self.versions[participant.version_id].number,
            "participant": participant.code,
            "excluded": participant.excluded_because is not None,
        }

    def group(self, participant: ParticipantRow) -> Row:
        if participant.version_id is None or participant.seat is None:
            return {}
        return group_of(self.designs[participant.version_id], participant.seat)

    def trials(self) -> Iterator[Row]:
        """One participant's are in memory at a time."""
        for participant in self.participants:
            if participant.version_id:
                description = self.versions[participant.version_id].description
                yield from described(
                    _rows(participant), description, **self.facts(participant), listener="human"
                )


def trials_taken(participant: ParticipantRow) -> int:
    return participant.progress.get("trials", 0)


def trial_table(study: StudyRow) -> tuple[list[str], Iterator[Row]]:
    stored = StoredStudy(study)
    return stored.trial_columns, stored.trials()


def _rows(participant: ParticipantRow) -> Iterator[Row]:
    for trial in results.finished_trials(participant.id, [*_FIELDS.values(), "columns"]):
        row = trial[-1]
        row.update(zip(_FIELDS, trial, strict=False))
        row["calibrated"] = row["calibration"] is not None
        row["answered_at"] = iso(row["answered_at"])
        yield row

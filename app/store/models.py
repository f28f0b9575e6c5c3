"""The tables. A change here needs a migration in `app/migrations/versions`."""

from datetime import UTC, datetime
from typing import Any

from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import JSON, ForeignKey, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, registry, relationship

Json = dict[str, Any]
_CONSTRAINT_NAMES = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
}


def now() -> datetime:
    """Times are stored in UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)


class Base(DeclarativeBase):
    registry = registry(
        metadata=MetaData(naming_convention=_CONSTRAINT_NAMES),
        type_annotation_map={Json: JSON(none_as_null=True), str: Text},
    )


db = SQLAlchemy(model_class=Base, session_options={"expire_on_commit": False})


def _owner(table: str, **options: Any) -> Any:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class SecretRow(Base):
    """In the database, so that all servers of one lab share it."""

    __tablename__ = "secret"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class AccountRow(Base):
    """Someone who may use the console."""

    __tablename__ = "account"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)  # in lower case
    password_hash: Mapped[str | None]  # None until the invitation is taken up
    key: Mapped[str] = mapped_column(unique=True)  # what a signed-in browser holds; a new one signs all out
    invitation: Mapped[str | None] = mapped_column(unique=True)  # hash of a one-time link's token
    invited_at: Mapped[datetime | None]


class AttemptRow(Base):
    """A recent try at something that is open to all, and so limited: signing in, pairing, joining."""

    __tablename__ = "attempt"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(default=now)


class StudyRow(Base):
    __tablename__ = "study"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    open_token: Mapped[str | None] = mapped_column(unique=True)  # set while anyone may join by link
    created_at: Mapped[datetime] = mapped_column(default=now)


class VersionRow(Base):
    """One set of a study's settings. It is frozen once a participant has started on it."""

    __tablename__ = "study_version"
    __table_args__ = (UniqueConstraint("study_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = _owner("study")
    number: Mapped[int]
    frozen: Mapped[bool] = mapped_column(default=False)
    source: Mapped[str]  # the TOML as it was written
    settings: Mapped[Json]  # the same with every default filled in
    digest: Mapped[str]  # of the settings
    survey: Mapped[Json]
    description: Mapped[Json]
    created_at: Mapped[datetime] = mapped_column(default=now)


class BoothRow(Base):
    __tablename__ = "booth"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    token: Mapped[str | None] = mapped_column(unique=True)  # the cookie of the browser that is paired with it
    calibration_id: Mapped[int | None] = mapped_column(ForeignKey("calibration.id"))  # the one in force
    calibration_ids: Mapped[Json] = mapped_column(default=dict)  # the latest for each transducer
    volume_in_doubt: Mapped[bool] = mapped_column(default=False)  # a listener was asked to set it by ear
    pairing_code: Mapped[str | None] = mapped_column(unique=True)
    pairing_until: Mapped[datetime | None]
    seen_at: Mapped[datetime | None]
    greeting: Mapped[str | None]  # rewords the waiting page

    calibration: Mapped["CalibrationRow | None"] = relationship(lazy="joined")


class CalibrationRow(Base):
    """Never changed or deleted, because trials name it."""

    __tablename__ = "calibration"

    id: Mapped[int] = mapped_column(primary_key=True)
    booth_name: Mapped[str]
    channels: Mapped[Json]
    transducer: Mapped[str] = mapped_column(default="headphones")
    note: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=now)


class ParticipantRow(Base):
    __tablename__ = "participant"
    __table_args__ = (UniqueConstraint("study_id", "code"), UniqueConstraint("study_id", "seat"))

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = _owner("study")
    code: Mapped[str]
    token: Mapped[str] = mapped_column(unique=True)
    seat: Mapped[int | None]  # decides group and block order; None for a try-out, which is not data
    transducer: Mapped[str | None]  # None takes the study's
    ear: Mapped[str] = mapped_column(default="both")
    comfort_limit_db_spl: Mapped[float | None]
    excluded_because: Mapped[str | None]
    hold: Mapped[str | None]  # "paused" or "stopped", by the experimenter
    booth_id: Mapped[int | None] = mapped_column(ForeignKey("booth.id", ondelete="SET NULL"))  # sent to
    enrolled_at: Mapped[datetime] = mapped_column(default=now)

    version_id: Mapped[int | None] = mapped_column(ForeignKey("study_version.id"))
    step: Mapped[int] = mapped_column(default=1)
    progress: Mapped[Json] = mapped_column(default=dict)
    view: Mapped[Json | None]  # of the trial in hand
    session: Mapped[int] = mapped_column(default=1)
    started_at: Mapped[datetime | None]
    answered_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class TrialRow(Base):
    """Written when the trial is drawn, and completed by its answer."""

    __tablename__ = "trial"

    participant_id: Mapped[int] = _owner("participant", primary_key=True)
    step: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int]
    block: Mapped[str]
    practice: Mapped[bool]
    item: Mapped[str]
    expected: Mapped[str]
    track: Mapped[str | None]
    track_value: Mapped[float | None]
    columns: Mapped[Json]

    plays: Mapped[int] = mapped_column(default=0)
    audio_sha256: Mapped[str | None]
    rate_hz: Mapped[int | None]
    ear: Mapped[str | None]
    lead_in_s: Mapped[float | None]
    calibration_id: Mapped[int | None] = mapped_column(ForeignKey("calibration.id"))

    session: Mapped[int | None]
    response: Mapped[str | None]
    button: Mapped[int | None]  # the place of the choice among those on the page, from 0
    correct: Mapped[bool | None]
    reversal: Mapped[bool | None]
    interrupted: Mapped[bool] = mapped_column(default=False)
    rt_s: Mapped[float | None]
    late_s: Mapped[float | None]
    answered_at: Mapped[datetime | None]
    recipe: Mapped[Json]  # last, because SQLite must read past a long value to reach the columns after it


class TrackRow(Base):
    __tablename__ = "track"

    participant_id: Mapped[int] = _owner("participant", primary_key=True)
    block: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
    trials: Mapped[int]
    reversals: Mapped[int]
    outcome: Mapped[str | None]
    threshold: Mapped[float | None]
    memory: Mapped[Json]


class ReplyRow(Base):
    """An answer to a consent form or a question."""

    __tablename__ = "reply"

    participant_id: Mapped[int] = _owner("participant", primary_key=True)
    step: Mapped[int] = mapped_column(primary_key=True)
    question: Mapped[str]
    response: Mapped[str | None]
    answered_at: Mapped[datetime] = mapped_column(default=now)


class EventRow(Base):
    """A line in a session's log: a check passed, failed or skipped, a refused sound, a note."""

    __tablename__ = "event"

    id: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[int] = _owner("participant", index=True)
    kind: Mapped[str]
    text: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)

"""A person's course, kept in the database. An answer is one transaction, and sent twice it counts once."""

from dataclasses import fields
from datetime import timedelta
from functools import cached_property
from typing import Any

from app.adaptive import TrackState
from app.running import catalogue, pages
from app.running.course import Course
from app.running.delivery import BLUETOOTH_LEAD_IN_S
from app.running.steps import Answer, DrawnTrial, Equipment, Outcome, Progress, Step
from app.store import sessions, studies
from app.store.connection import transaction
from app.store.models import BoothRow, EventRow, ParticipantRow, ReplyRow, TrackRow, TrialRow, now
from auditory.errors import EarbenchError

LONG_GAP = timedelta(minutes=30)
_TRIAL_FIELDS = [field.name for field in fields(DrawnTrial)]
_TRACK_FIELDS = [field.name for field in fields(TrackState)]


class UnknownLinkError(EarbenchError):
    """No participant has this token."""


class StaleStepError(EarbenchError):
    """The session is at another step, or this one already has a different answer."""


class Sitting:
    """A participant at a device. `booth` is the booth that the device is paired with, if any."""

    def __init__(
        self, participant: ParticipantRow, booth: BoothRow | None, digest: str | None = None
    ) -> None:
        self.participant = participant
        version_id = participant.version_id or studies.latest_version(participant.study_id).id
        self.version = catalogue.version(version_id, digest)
        self.study = self.version.design.study
        transducer = participant.transducer or self.study.transducer
        self.calibration = booth.calibration if booth and not booth.volume_in_doubt else None
        if self.calibration and self.calibration.transducer != transducer:
            self.calibration = None
        self.equipment = Equipment(transducer, participant.ear, bool(self.calibration))
        # A loudspeaker reaches whichever ear hears, and is calibrated with both channels playing.
        self.played_ear = "both" if transducer == "loudspeaker" else participant.ear
        self.lead_in_s = BLUETOOTH_LEAD_IN_S if transducer == "bluetooth" else 0.0
        self.progress = Progress(**participant.progress)

    @classmethod
    def open(cls, token: str, booth: BoothRow | None) -> "Sitting":
        participant, digest = sessions.participant_and_digest(token)
        if not participant:
            raise UnknownLinkError("This link is not in use. Please ask the experimenter for a new one.")
        return cls(participant, booth, digest)

    @classmethod
    def begin(cls, token: str, booth: BoothRow | None) -> "Sitting":
        """As `open`, and the first time it binds the participant to the study's latest version, which freezes."""
        sitting = cls.open(token, booth)
        if sitting.participant.started_at:
            return sitting
        with transaction():
            return cls._locked(token, booth)

    @classmethod
    def _locked(cls, token: str, booth: BoothRow | None) -> "Sitting":
        sessions.lock_participant(token)
        sitting = cls.open(token, booth)
        participant = sitting.participant
        if participant.started_at:
            return sitting
        studies.lock_study(participant.study_id)
        version = studies.latest_version(participant.study_id)
        version.frozen |= participant.seat is not None
        participant.version_id, participant.started_at = version.id, now()
        return cls(participant, booth)

    @classmethod
    def answer(
        cls, token: str, booth: BoothRow | None, step_id: int, answer: Answer
    ) -> "tuple[Sitting, Outcome | None]":
        """Store the response, step the staircase and draw the next recipe. A repeat has no outcome."""
        with transaction():
            sitting = cls._locked(token, booth)
            if step_id == sitting.participant.step and not sitting.course.is_over(sitting.progress):
                return sitting, sitting._advance(answer)
            sitting._require_repeat(step_id, answer)
            return sitting, None

    @cached_property
    def course(self) -> Course:
        seat = self.participant.id if self.participant.seat is None else self.participant.seat
        return Course(
            self.version.design, participant=self.participant.code, seat=seat, equipment=self.equipment
        )

    @property
    def equipment_key(self) -> str:
        """When this changes, the volume that was set no longer holds."""
        calibration_id = self.calibration.id if self.calibration else 0
        return f"{self.equipment.transducer}-{self.played_ear}-{calibration_id}"

    @property
    def is_after_long_gap(self) -> bool:
        return bool(self.participant.answered_at and now() - self.participant.answered_at > LONG_GAP)

    def shown(self) -> tuple[str, dict[str, Any]]:
        """The kind and view of the step in hand, or of the page that the experimenter holds the session on."""
        if self.participant.hold == "stopped" and not self.participant.finished_at:
            return "done", pages.ending(self.study.text, early=True, completion_code="")
        if self.participant.hold == "paused":
            return "page", pages.notice(self.study.text, "paused") | {"choices": []}
        if self.participant.view:
            return "trial", self.participant.view
        step = self.course.step(self.progress)
        return step.kind, step.view

    def _advance(self, answer: Answer) -> Outcome:
        participant, block = self.participant, self.course.current_task(self.progress)
        row = sessions.trial_at(participant.id, participant.step) if participant.view else None
        tracks = sessions.tracks_of(participant.id, block.name) if block and block.track else []
        self.progress.tracks = {track.name: TrackState(*_values(track, _TRACK_FIELDS)) for track in tracks}
        states = self.progress.tracks  # still this block's, should the answer end it

        if row and participant.view:
            step = Step("trial", participant.view, DrawnTrial(*_values(row, _TRIAL_FIELDS)))
        else:
            step = self.course.step(self.progress)
        outcome = self.course.answer(self.progress, step, answer)

        participant.session += self.is_after_long_gap and self.progress.trials > bool(row)
        participant.answered_at = now()
        self._store_outcome(row, answer, outcome)
        for track in tracks:
            if row and track.name == row.track:
                _assign(track, vars(states[track.name]))
        self._store_next_step(with_tracks=not tracks)
        return outcome

    def _store_outcome(self, row: TrialRow | None, answer: Answer, outcome: Outcome) -> None:
        participant = self.participant
        if row:
            row.response, row.correct, row.reversal = outcome.response, outcome.correct, outcome.reversal
            row.rt_s = None if outcome.response is None else answer.rt_s
            row.button = _button(participant.view, answer)
            row.late_s, row.interrupted = answer.late_s, answer.interrupted
            row.session, row.answered_at = participant.session, participant.answered_at
            row.columns = row.columns | outcome.columns
        elif outcome.question:
            reply = {"question": outcome.question, "response": outcome.response}
            sessions.add(ReplyRow(participant_id=participant.id, step=participant.step, **reply))
        for kind, text in outcome.events:
            sessions.add(EventRow(participant_id=participant.id, kind=kind, text=text))

    def _store_next_step(self, *, with_tracks: bool) -> None:
        participant, step = self.participant, self.course.step(self.progress)
        participant.step += 1
        participant.progress = {
            name: value for name, value in vars(self.progress).items() if name != "tracks"
        }
        participant.view = step.view if step.trial else None
        if step.kind == "done":
            participant.finished_at = participant.answered_at
        if step.trial:
            sessions.add(TrialRow(participant_id=participant.id, step=participant.step, **vars(step.trial)))
            for name, state in self.progress.tracks.items() if with_tracks else ():
                sessions.add(
                    TrackRow(participant_id=participant.id, block=step.trial.block, name=name, **vars(state))
                )

    def _require_repeat(self, step_id: int, answer: Answer) -> None:
        """An answer to a past step is welcome only if it is the one already stored."""
        if not 0 < step_id < self.participant.step:
            raise StaleStepError("The session is not at that step.")
        row = sessions.trial_at(self.participant.id, step_id) or sessions.reply_at(
            self.participant.id, step_id
        )
        if row and row.response != answer.response:
            raise StaleStepError("That step already has another answer.")


def _button(view: dict[str, Any] | None, answer: Answer) -> int | None:
    if not view or view.get("typed") or answer.response is None:
        return None
    return [choice["id"] for choice in view["choices"]].index(answer.choice)


def _values(row: object, names: list[str]) -> list[Any]:
    return [getattr(row, name) for name in names]


def _assign(row: object, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(row, name, value)

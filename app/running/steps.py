"""The plain data that passes between a course, its listener and the store."""

from dataclasses import dataclass, field
from typing import Any, Literal

from app.adaptive import TrackState
from app.paradigms._task import Equipment
from app.studies.conditions import Recipe

__all__ = ["Answer", "DrawnTrial", "Equipment", "Outcome", "Progress", "Step"]


@dataclass
class Progress:
    """How far a listener has come. With the study, it decides the next step."""

    stage: int = 0
    turn: int = 0  # the place in this stage's plan, counting the turns of staircases that have ended
    attempt: int = 0  # interruptions of this turn
    done: int = 0  # trials finished in this stage
    right: int = 0
    missed: int = 0  # trials in a row without an answer
    trials: int = 0  # rows written so far
    interlude: Literal["rest", "absent"] | None = None
    ended_early: bool = False
    tracks: dict[str, TrackState] = field(default_factory=dict)  # of this stage's block


@dataclass(frozen=True)
class DrawnTrial:
    """What is stored before a trial is played. None of it reaches the page."""

    number: int
    block: str
    practice: bool
    item: str
    expected: str
    track: str | None
    track_value: float | None
    recipe: Recipe
    columns: dict[str, Any]


@dataclass(frozen=True)
class Step:
    kind: Literal["page", "trial", "done"]
    view: dict[str, Any]
    trial: DrawnTrial | None = None


@dataclass(frozen=True)
class Answer:
    choice: str | None = None  # None when a paced trial went by unanswered
    text: str | None = None  # what was typed, on a step that asks for it
    rt_s: float | None = None
    late_s: float | None = None
    interrupted: bool = False

    @property
    def response(self) -> str | None:
        if self.interrupted or self.choice is None:
            return None
        return self.choice if self.text is None else self.text.strip()


@dataclass
class Outcome:
    """What an answer came to."""

    response: str | None = None
    correct: bool | None = None
    reversal: bool | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    feedback: dict[str, Any] | None = None
    question: str | None = None  # the name of the consent or question that `response` answers
    events: list[tuple[str, str]] = field(default_factory=list)  # (kind, text) for the session's log

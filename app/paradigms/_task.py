"""What a paradigm is: settings, with methods that draw, render and score one trial."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, NotRequired, Protocol, Self, TypedDict

import numpy as np
from pydantic import Field

from app.strict import Strict
from auditory.sound import Sound

LevelDbSpl = Annotated[float, Field(ge=-10, le=110)]
RatioDb = Annotated[float, Field(ge=-60, le=60)]
Drawn = dict[str, Any]
Labels = Mapping[str, str]


class Picture(TypedDict):
    """SVG path data in a box of 100 by 100."""

    fill: str
    line: str


class Choice(TypedDict):
    id: str
    label: str
    key: NotRequired[str]  # as in KeyboardEvent.key
    picture: NotRequired[Picture]


class Cue(TypedDict):
    at_s: float
    until_s: float
    text: NotRequired[str]
    picture: NotRequired[Picture]


class View(TypedDict):
    """What the page shows. Times count from the sound's first sample, and must not depend on the answer."""

    choices: list[Choice]
    onset_s: float  # response times count from here
    answer_from_s: float
    show_from_s: NotRequired[float]  # when the choices appear, if not at once; negative is before the sound
    deadline_s: NotRequired[float]
    period_s: NotRequired[float]  # the least time from the last sound's start to this one's
    cues: NotRequired[list[Cue]]
    typed: NotRequired[bool]  # the answer is text, sent by the one choice


@dataclass(frozen=True)
class Turn:
    """What the study's plan gives a paradigm to draw one trial from."""

    item: str
    side: int  # 0 or 1, balanced within each condition: where to put the right answer
    rng: np.random.Generator
    text: Mapping[str, str]

    def seed(self) -> int:
        """A seed to keep in the recipe, for the noise that `render` needs."""
        return int(self.rng.integers(2**53))


@dataclass(frozen=True)
class Trial:
    drawn: Drawn  # every random choice, as plain data
    expected: str
    view: View
    columns: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Equipment:
    transducer: str = "headphones"
    ear: str = "both"
    calibrated: bool = False


class Mix(Protocol):
    """Adds target and masker, through the condition's processor."""

    def __call__(self, target: Sound, masker: Sound | None = None) -> Sound: ...


class Paradigm(Strict):
    """An instance is one condition: every field can be fixed, made a factor or, if numeric, tracked."""

    #: Raise this when `render` changes for recipes already stored, and keep rendering those as before.
    version: ClassVar[int] = 1
    #: What the participant reads. `title`, `instructions` and `question` are needed. Studies can reword all.
    text: ClassVar[dict[str, str]]
    #: One or two sentences for a methods section, with {setting} filled in.
    method: ClassVar[str]
    #: Factors that decide the right answer, and so always vary.
    crossed: ClassVar[dict[str, list[Any]]] = {}
    #: Settings exported on every row, whether or not they vary.
    reported: ClassVar[tuple[str, ...]] = ()

    processing: str = Field("intact", description="The processor that every sound goes through")
    pause_s: float = Field(0.8, ge=0.1, le=30, description="From an answer to the next sound")

    @abstractmethod
    def draw(self, turn: Turn) -> Trial: ...

    @abstractmethod
    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        """The whole trial at its true level. It may depend on nothing but the settings and `drawn`."""

    def settled(self, language: str, factors: Mapping[str, list[Any]]) -> Self:
        """With any default that depends on the study's language or the block's factors written out."""
        return self

    def items(self) -> Mapping[str, Labels]:
        """The words or sentences to deal out, each with the labels to export. One nameless item by default."""
        return {"": {}}

    def score(self, drawn: Drawn, expected: str, response: str) -> tuple[bool, dict[str, Any]]:
        """Whether the response is right, and any more columns for its row."""
        return response == expected, {}

    def right_choices(self, drawn: Drawn, expected: str, choices: list[Choice]) -> list[Choice]:
        """Those that would score. There are several on a rating scale, and none where answers are typed."""
        return [choice for choice in choices if self.score(drawn, expected, choice["id"])[0]]

    @property
    def n_choices(self) -> int | None:
        return 2

    def skip_reason(self, equipment: Equipment) -> str | None:
        """Why a listener with this equipment cannot do the task, if so."""
        return None

    def typical_accuracy(self, labels: Labels) -> float:
        """The proportion right that the `psychometric` listener takes as typical of people."""
        return 0.75

    def fixed_effects(self, terms: Sequence[str]) -> str:
        """The fixed part of the model, given the block's factors as formula terms."""
        return " * ".join(terms)

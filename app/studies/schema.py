"""The shape of a study file. `reading.py` checks what the shape alone cannot."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, StrictBool, StrictFloat, StrictInt, StrictStr, Tag, field_validator

from app.adaptive import AnyRule
from app.strict import Strict
from auditory.processors import Intact, Processor, Vocoder

#: `processing_channels` is the setting `channels` of the condition's processor.
PROCESSOR_PREFIX = "processing_"
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=60)]
Text = Annotated[str, Field(max_length=20_000)]
Transducer = Literal["headphones", "loudspeaker", "cable", "bluetooth"]
Level = StrictBool | StrictInt | StrictFloat | StrictStr
Factors = dict[str, Annotated[list[Level], Field(min_length=1, max_length=100)]]


class TaskBlock(Strict):
    name: Name = Field(description="The block's name in the trial table; by default its paradigm's")
    paradigm: str = Field(description="The listening task")
    settings: dict[str, Any] = Field({}, description="Settings that hold for the whole block")
    within: Factors = Field({}, description="Settings that vary within each listener, fully crossed")
    grouped_by: list[str] = Field(
        [], description="Factors that stay the same for a run, instead of being shuffled"
    )
    trials_per_cell: int | None = Field(
        None, ge=1, le=100_000, description="Trials per combination of factors; by default each item once"
    )
    track: AnyRule | None = Field(None, description="A staircase, which then decides the number of trials")
    practice: int = Field(0, ge=0, le=1000, description="Practice trials, with feedback")
    practice_settings: dict[str, Any] = Field(
        {}, description="Settings that make practice and the example easier"
    )
    feedback: bool = Field(False, description="Say whether each answer was right, after practice too")
    rest_every: int = Field(0, ge=0, description="Offer a rest after this many trials; 0 for never")
    pass_mark: int | None = Field(
        None, ge=1, description="Makes the block a check, passed by this many right answers"
    )
    if_failed: Literal["continue", "end"] = Field("continue", description="What follows a failed check")
    text: dict[str, Text] = Field({}, description="Rewordings of the task's texts")


class ConsentBlock(Strict):
    name: Name = "consent"
    consent: Text = Field(description="What the participant agrees to. Declining ends the session")


class Question(Strict):
    name: Name = Field(description="Its column in the table of sessions")
    ask: Text = Field(description="The question")
    choices: list[Text] = Field([], max_length=20, description="The answers on offer; with none, it is typed")


class QuestionsBlock(Strict):
    name: Name = "questions"
    questions: list[Question] = Field(min_length=1, max_length=100)


def _kind_of_block(block: Any) -> str:
    keys = block if isinstance(block, dict) else getattr(type(block), "model_fields", ())
    return next((f"{key} block" for key in ("consent", "questions") if key in keys), "task block")


Block = Annotated[
    Annotated[TaskBlock, Tag("task block")]
    | Annotated[ConsentBlock, Tag("consent block")]
    | Annotated[QuestionsBlock, Tag("questions block")],
    Discriminator(_kind_of_block),
]


class Study(Strict):
    name: Name = Field(description="The study's name in commands and tables; by default the file's")
    title: Text = Field("Listening test", description="What the participant's browser tab says")
    language: str = Field(
        "en", pattern=r"^[a-zA-Z]{2,3}(-[a-zA-Z0-9]+)*$", description="Such as en, de or zh-Hans"
    )
    seed: int = Field(
        0, description="With the study's name and a participant's ID, it decides every random choice"
    )
    ceiling_db_spl: float = Field(85, ge=40, le=100, description="No sound may be louder")
    transducer: Transducer = Field(
        "headphones", description="How listeners hear, unless their profile differs"
    )
    block_order: Literal["fixed", "balanced"] = Field(
        "fixed", description="Balanced rotates the tasks over listeners"
    )
    completion_code: Text = Field("", description="Shown at the end, for a recruiting service")
    between: Factors = Field({}, description="Settings that vary between listeners, in balanced groups")
    processors: dict[Name, Processor] = Field(
        {}, validate_default=True, description="Processors by name, for the setting `processing`"
    )
    text: dict[str, Text] = Field({}, description="Rewordings of the texts around the tasks")
    blocks: list[Block] = Field(min_length=1, max_length=100)

    @field_validator("processors")
    @classmethod
    def _with_built_in(cls, processors: dict[str, Processor]) -> dict[str, Processor]:
        return {"intact": Intact(), "vocoded": Vocoder(), **processors}

    @field_validator("blocks", mode="before")
    @classmethod
    def _named_after_paradigm(cls, blocks: Any) -> Any:
        if not isinstance(blocks, list):
            return blocks
        return [
            {"name": block["paradigm"], **block} if isinstance(block, dict) and "paradigm" in block else block
            for block in blocks
        ]

    @property
    def tasks(self) -> list[TaskBlock]:
        return [block for block in self.blocks if isinstance(block, TaskBlock)]

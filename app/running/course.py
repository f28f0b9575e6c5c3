"""One listener's way through a study. No Flask, no SQL and no sound."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from app.paradigms._task import Choice, Trial, Turn
from app.running import pages
from app.running.steps import Answer, DrawnTrial, Equipment, Outcome, Progress, Step
from app.studies.conditions import Condition, Levels, Recipe, condition_of
from app.studies.plan import Deck, Slot, blocks_in_order, group_of, seeded
from app.studies.schema import Block, ConsentBlock, QuestionsBlock, Study, TaskBlock
from auditory.errors import EarbenchError

_MISSES_BEFORE_PAUSE = 4


class Stage(NamedTuple):
    part: Literal["volume", "consent", "question", "instructions", "practice", "practice_over", "trials"]
    block: Block
    question: int = 0


@dataclass(eq=False)
class Design:
    """A study with the work that its listeners can share."""

    study: Study
    _decks: dict[tuple, Deck] = field(default_factory=dict)

    def deck(self, block: TaskBlock, group: Levels) -> Deck:
        key = (block.name, *group.values())
        if key not in self._decks:
            self._decks[key] = Deck(self.study, block, group)
        return self._decks[key]


class Course:
    """`step` reads a listener's progress, and `answer` moves it on."""

    def __init__(self, design: Design, *, participant: str, seat: int, equipment: Equipment) -> None:
        self.design, self.study = design, design.study
        self.participant, self.equipment = participant, equipment
        self.group = group_of(self.study, seat)
        self.stages = _stages(blocks_in_order(self.study, seat))

    def step(self, progress: Progress) -> Step:
        text = self.study.text
        if self.is_over(progress):
            code = self.study.completion_code
            return Step("done", pages.ending(text, early=progress.ended_early, completion_code=code))
        part, block, number = self.stages[progress.stage]
        if isinstance(block, ConsentBlock):
            return Step("page", pages.consent(text, block))
        if isinstance(block, QuestionsBlock):
            return Step("page", pages.question(text, block.questions[number]))
        if part == "volume":
            return Step("page", self.volume_page())
        if part == "instructions":
            return Step("page", self.instructions_page(block))
        if part == "practice_over" or progress.interlude:
            return Step("page", pages.notice(text, progress.interlude or part))
        return self._trial(progress, block, practice=part == "practice")

    def answer(self, progress: Progress, step: Step, answer: Answer) -> Outcome:
        _require_allowed(step, answer)
        outcome = Outcome(answer.response)
        stage = self.stages[progress.stage]
        if step.trial and isinstance(stage.block, TaskBlock):
            progress.trials += 1
            if answer.interrupted:
                progress.attempt += 1
            else:
                self._score(stage.block, step.trial, step.view["choices"], outcome)
                _move_track(progress, stage.block, step.trial, outcome)
                self._next_turn(progress, stage.block, step.trial, outcome)
        elif progress.interlude:
            progress.interlude = None
        else:
            if isinstance(stage.block, ConsentBlock):
                outcome.question, progress.ended_early = stage.block.name, outcome.response == pages.DECLINE
            elif isinstance(stage.block, QuestionsBlock):
                outcome.question = stage.block.questions[stage.question].name
            self._next_stage(progress, outcome)
        return outcome

    def is_over(self, progress: Progress) -> bool:
        return progress.ended_early or progress.stage >= len(self.stages)

    def current_task(self, progress: Progress) -> TaskBlock | None:
        block = None if self.is_over(progress) else self.stages[progress.stage].block
        return block if isinstance(block, TaskBlock) else None

    def is_among_tasks(self, progress: Progress) -> bool:
        """The volume has been set, and there are sounds to come."""
        places = [place for place, stage in enumerate(self.stages) if isinstance(stage.block, TaskBlock)]
        return bool(places) and places[0] < progress.stage <= places[-1] and not progress.ended_early

    def fraction_done(self, progress: Progress) -> float:
        sizes = [self._size(stage) for stage in self.stages]
        if self.is_over(progress):
            return 1.0
        return round(
            (sum(sizes[: progress.stage]) + min(progress.done, sizes[progress.stage])) / sum(sizes), 4
        )

    def volume_page(self) -> pages.Page:
        return pages.volume(self.study.text, calibrated=self.equipment.calibrated)

    def instructions_page(self, block: TaskBlock) -> pages.Page:
        condition, trial = self._example(block)
        right = condition.task.right_choices(trial.drawn, trial.expected, trial.view["choices"])
        return pages.instructions(self.study.text, block, trial, right)

    def example_recipe(self, block: TaskBlock) -> Recipe:
        condition, trial = self._example(block)
        return condition.recipe(trial.drawn)

    def _example(self, block: TaskBlock) -> tuple[Condition, Trial]:
        return self._draw(block, self._deck(block).practice_slot(self.participant, block.practice), "example")

    def _deck(self, block: TaskBlock) -> Deck:
        return self.design.deck(block, self.group)

    def _size(self, stage: Stage) -> int:
        if not isinstance(stage.block, TaskBlock) or stage.part not in ("practice", "trials"):
            return 1
        return stage.block.practice if stage.part == "practice" else self._deck(stage.block).trial_count

    def _draw(self, block: TaskBlock, slot: Slot, *place: object) -> tuple[Condition, Trial]:
        condition = condition_of(self.study, block, slot.levels)
        rng = seeded(self.study.name, self.study.seed, self.participant, block.name, "trial", *place)
        return condition, condition.task.draw(Turn(slot.item, slot.side, rng, block.text))

    def _trial(self, progress: Progress, block: TaskBlock, *, practice: bool) -> Step:
        deck, value = self._deck(block), None
        slot = (deck.practice_slot if practice else deck.slot)(self.participant, progress.turn)
        if slot.track and block.track:
            value = block.track.presented(progress.tracks[slot.track])
            slot = slot._replace(levels=slot.levels | {block.track.setting: value})
        condition, trial = self._draw(block, slot, practice, progress.turn, progress.attempt)
        task = condition.task
        reported = {name: getattr(task, name) for name in task.reported}
        columns = {
            **reported,
            **slot.levels,
            **slot.labels,
            **trial.columns,
            "n_choices": task.n_choices,
        }
        view = {
            **trial.view,
            "question": block.text["question"],
            "pause_s": task.pause_s,
            "practice": practice,
        }
        recipe = condition.recipe(trial.drawn)
        drawn = DrawnTrial(
            progress.trials + 1,
            block.name,
            practice,
            slot.item,
            trial.expected,
            slot.track,
            value,
            recipe,
            columns,
        )
        return Step("trial", view, drawn)

    def _score(self, block: TaskBlock, trial: DrawnTrial, choices: list[Choice], outcome: Outcome) -> None:
        task, drawn = Condition.of_recipe(trial.recipe).task, trial.recipe["drawn"]
        if outcome.response is not None:
            outcome.correct, outcome.columns = task.score(drawn, trial.expected, outcome.response)
        if trial.practice or block.feedback:
            right = [choice["id"] for choice in task.right_choices(drawn, trial.expected, choices)]
            outcome.feedback = pages.feedback(
                self.study.text, correct=outcome.correct, expected=right or [trial.expected]
            )

    def _next_turn(self, progress: Progress, block: TaskBlock, trial: DrawnTrial, outcome: Outcome) -> None:
        progress.turn, progress.attempt, progress.done = progress.turn + 1, 0, progress.done + 1
        progress.right += bool(outcome.correct)
        progress.missed = progress.missed + 1 if outcome.response is None else 0

        if progress.tracks and not all(state.outcome for state in progress.tracks.values()):
            while progress.tracks[
                self._deck(block).slot(self.participant, progress.turn).track or ""
            ].outcome:
                progress.turn += 1
        elif progress.tracks or progress.done == self._size(self.stages[progress.stage]):
            if block.pass_mark and not trial.practice:
                _judge_check(progress, block, block.pass_mark, outcome)
            self._next_stage(progress, outcome)
            return
        if progress.missed == _MISSES_BEFORE_PAUSE:
            progress.interlude, progress.missed = "absent", 0
        elif block.rest_every and not trial.practice and progress.done % block.rest_every == 0:
            progress.interlude = "rest"

    def _next_stage(self, progress: Progress, outcome: Outcome) -> None:
        vars(progress).update(
            vars(Progress(progress.stage + 1, trials=progress.trials, ended_early=progress.ended_early))
        )
        while (block := self.current_task(progress)) and self.stages[progress.stage].part == "instructions":
            tasks = (condition_of(self.study, block, cell).task for cell in self._deck(block).cells)
            reason = next(filter(None, (task.skip_reason(self.equipment) for task in tasks)), None)
            if not reason:
                break
            outcome.events.append(("skipped", f"{block.name}: {reason}"))
            progress.stage += sum(stage.block is block for stage in self.stages[progress.stage :])
        if block and block.track and self.stages[progress.stage].part == "trials":
            progress.tracks = {name: block.track.begin() for name in self._deck(block).cards_by_track}


def _stages(blocks: list[Block]) -> list[Stage]:
    stages: list[Stage] = []
    for block in blocks:
        if isinstance(block, ConsentBlock):
            stages.append(Stage("consent", block))
        elif isinstance(block, QuestionsBlock):
            stages += [Stage("question", block, number) for number in range(len(block.questions))]
        else:
            if not any(stage.part == "volume" for stage in stages):
                stages.append(Stage("volume", block))
            practice = [Stage("practice", block), Stage("practice_over", block)] if block.practice else []
            stages += [Stage("instructions", block), *practice, Stage("trials", block)]
    return stages


def _require_allowed(step: Step, answer: Answer) -> None:
    if step.kind == "trial" and (answer.interrupted or (answer.choice is None and "deadline_s" in step.view)):
        return
    typed = step.view.get("typed") and answer.choice is not None
    if answer.interrupted or not (
        typed or any(choice["id"] == answer.choice for choice in step.view["choices"])
    ):
        raise EarbenchError("That is not one of this step's choices.")
    if answer.text is not None and not typed:
        raise EarbenchError("This step takes no typed answer.")


def _move_track(progress: Progress, block: TaskBlock, trial: DrawnTrial, outcome: Outcome) -> None:
    if not (block.track and trial.track) or outcome.correct is None:
        return
    before = progress.tracks[trial.track]
    after = progress.tracks[trial.track] = block.track.advance(before, outcome.correct)
    outcome.reversal = after.reversals > before.reversals
    if after.outcome:
        outcome.columns |= {"track_outcome": after.outcome, "track_threshold": after.threshold}


def _judge_check(progress: Progress, block: TaskBlock, pass_mark: int, outcome: Outcome) -> None:
    passed = progress.right >= pass_mark
    outcome.events.append(
        ("passed" if passed else "failed", f"{block.name}: {progress.right} of {progress.done}")
    )
    progress.ended_early = not passed and block.if_failed == "end"

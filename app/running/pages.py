"""The pages between trials: volume, instructions, rests, consent and questions."""

from collections.abc import Mapping
from typing import Any

from app.paradigms._task import Choice, Trial
from app.studies.schema import ConsentBlock, Question, TaskBlock

Page = dict[str, Any]
Text = Mapping[str, str]
DECLINE = "decline"


def notice(text: Text, name: str) -> Page:
    """The page made of the texts `name_title` and `name`."""
    return _page(text, text[f"{name}_title"], text[name])


def volume(text: Text, *, calibrated: bool) -> Page:
    return notice(text, "calibrated" if calibrated else "volume") | {"sound": "volume", "play": text["play"]}


def instructions(text: Text, block: TaskBlock, example: Trial, right: list[Choice]) -> Page:
    """The example plays with its cues, and ends by showing the `right` choices."""
    body = block.text["instructions"] + (f"\n\n{text['practice_note']}" if block.practice else "")
    labels = " / ".join(choice["label"] for choice in right) or example.expected
    answer: dict[str, Any] = {"text": f"{text['example_answer']} {labels}"}
    if right and "picture" in right[0]:
        answer = {"text": text["example_answer"], "picture": right[0]["picture"]}
    return _page(text, block.text["title"], body) | {
        "sound": "example",
        "play": text["play_example"],
        "cues": example.view.get("cues", []),
        "example_answer": answer,
    }


def consent(text: Text, block: ConsentBlock) -> Page:
    choices = [{"id": name, "label": text[name]} for name in ("agree", DECLINE)]
    return {"title": text["consent_title"], "body": block.consent, "choices": choices}


def question(text: Text, asked: Question) -> Page:
    page = _page(text, asked.ask, "")
    if not asked.choices:
        return page | {"typed": True}
    choices = [{"id": choice, "label": choice} for choice in asked.choices]
    return page | {"choices": [*choices, {"id": "", "label": text["no_answer"]}]}


def ending(text: Text, *, early: bool, completion_code: str) -> Page:
    body = text["ended" if early else "done"]
    if completion_code and not early:
        body += f"\n\n{text['completion_code']} {completion_code}"
    return {"title": text["done_title"], "body": body, "choices": []}


def feedback(text: Text, *, correct: bool | None, expected: list[str]) -> dict[str, Any]:
    if correct is None:
        return {"correct": False, "text": text["too_late"], "expected": []}
    return {"correct": correct, "text": text["right" if correct else "wrong"], "expected": expected}


def _page(text: Text, title: str, body: str) -> Page:
    return {"title": title, "body": body, "choices": [{"id": "continue", "label": text["continue"]}]}

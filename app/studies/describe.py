"""What the trial table says about a study as a whole: its columns, and each block's model and method."""

from collections.abc import Iterator
from typing import Any, TypedDict

from app.paradigms._task import Turn
from app.studies.conditions import all_factors, between_factors, condition_of, crossing, first_levels
from app.studies.plan import Deck, seeded
from app.studies.schema import PROCESSOR_PREFIX, Study, TaskBlock


class Description(TypedDict):
    """Stored with each version of a study, so that an export needs neither paradigms nor recordings."""

    columns: list[str]  # those particular to this study
    blocks: dict[str, dict[str, Any]]  # by block, the values that are the same on each of its rows
    methods: dict[str, str]


def describe(study: Study) -> Description:
    columns = [*study.between, *(name for block in study.tasks for name in _own_columns(study, block))]
    return {
        "columns": list(dict.fromkeys(columns)),
        "blocks": {block.name: _shared_values(study, block) for block in study.tasks},
        "methods": {block.name: _method(study, block) for block in study.tasks},
    }


def _own_columns(study: Study, block: TaskBlock) -> Iterator[str]:
    """A paradigm adds columns as it draws and scores, so ask it for one trial of each condition."""
    yield from block.within
    yield from [block.track.setting] if block.track else []
    yield from block.practice_settings
    cells = crossing(all_factors(study, block))
    for levels in [*cells, cells[0] | block.practice_settings]:
        task = condition_of(study, block, levels).task
        item, labels = next(iter(task.items().items()))
        trial = task.draw(Turn(item, 0, seeded("columns"), block.text))
        _, scored = task.score(trial.drawn, trial.expected, trial.view["choices"][0]["id"])
        yield from (*task.reported, *labels, *trial.columns, *scored)


def _shared_values(study: Study, block: TaskBlock) -> dict[str, Any]:
    factors = {name: levels for name, levels in all_factors(study, block).items() if len(levels) > 1}
    task = condition_of(study, block, first_levels(study, block)).task
    terms = [name if isinstance(levels[0], str) else f"factor({name})" for name, levels in factors.items()]
    if block.track:
        terms.append(f"log({block.track.setting})" if block.track.multiply else block.track.setting)
    groupings = " + (1 | participant)" + (" + (1 | item)" if len(task.items()) > 1 else "")
    return {
        "block": block.name,
        "paradigm": block.paradigm,
        "factors": " ".join(factors),
        "model": f"correct ~ {task.fixed_effects(terms) or 1}{groupings}",
        "track_setting": block.track and block.track.setting,
        "track_target": block.track and round(block.track.target_accuracy, 4),
    }


def _method(study: Study, block: TaskBlock) -> str:
    factors = all_factors(study, block)
    task = condition_of(study, block, first_levels(study, block)).task
    levels = {name: [value] for name, value in block.settings.items()} | factors
    words = {name: _listed(values) for name, values in levels.items()}
    if block.track:
        words[block.track.setting] = "a varying number of" if "_per_" in block.track.setting else "a varying"
        levels[block.track.setting] = ["varying"]
    sentences = [task.method.format_map(words)]
    for name in levels["processing"]:
        settings = study.processors[name].model_dump()
        if (kind := settings.pop("kind").replace("_", " ")) != "intact":
            listed = ", ".join(
                f"{key} = {_listed(levels.get(PROCESSOR_PREFIX + key, [value]))}"
                for key, value in settings.items()
            )
            sentences.append(f"Sounds called {name} went through the {kind} processor ({listed}).")
    if between := between_factors(study, block):
        sentences.append(f"Listeners were assigned to balanced groups by {' and '.join(between)}.")
    if block.track:
        sentences.append(block.track.describe())
        if block.track.per:
            sentences.append(f"There was one staircase per {' and '.join(block.track.per)}, interleaved.")
    else:
        runs = f" within runs of one {' and '.join(block.grouped_by)}" if block.grouped_by else ""
        sentences.append(
            f"Each listener had {Deck.of_first_group(study, block).trial_count} trials, shuffled{runs}."
        )
    if block.practice:
        sentences.append(f"{block.practice} practice trials with feedback came first.")
    if block.feedback:
        sentences.append("Every answer got feedback.")
    return " ".join(sentences)


def _listed(levels: list[Any]) -> str:
    *most, last = (
        f"{level:g}" if isinstance(level, float) else str(level).replace("_", "-") for level in levels
    )
    return f"{', '.join(most)} or {last}" if most else last

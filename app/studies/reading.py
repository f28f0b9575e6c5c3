"""From a study file to a Study with every default filled in, or to a message that names the line or key."""

import difflib
import math
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from app.adaptive import QuestPlus, Rule, Transformed, Weighted
from app.paradigms import paradigm
from app.studies.conditions import (
    Levels,
    all_factors,
    between_factors,
    condition_of,
    crossing,
    first_levels,
)
from app.studies.plan import trial_counts
from app.studies.schema import PROCESSOR_PREFIX, ConsentBlock, QuestionsBlock, Study, TaskBlock
from app.studies.text import TEXT
from auditory.errors import EarbenchError

PRESETS = Path(__file__).parent / "presets"
MAX_FILE_CHARACTERS = 500_000
MAX_CELLS = 2000
MAX_TRIALS = 100_000
_UNION_TAGS = {"transformed", "weighted", "quest_plus", "bool", "int", "float", "str"}


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def study_source(preset_or_file: str) -> tuple[str, str]:
    """The TOML text of a preset or file, and the name that it goes by unless it gives one."""
    path = PRESETS / f"{preset_or_file}.toml" if preset_or_file in preset_names() else Path(preset_or_file)
    if not path.is_file():
        raise EarbenchError(
            f"{preset_or_file!r} is not a study, a file or a preset. The presets are {', '.join(preset_names())}."
        )
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_FILE_CHARACTERS + 1), "-".join(path.stem.split())
    except UnicodeDecodeError as error:
        raise EarbenchError(
            f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8."
        ) from error


def load_study(preset_or_file: str) -> Study:
    return parse_study(*study_source(preset_or_file))


def parse_study(source: str, default_name: str = "study") -> Study:
    if len(source) > MAX_FILE_CHARACTERS:
        raise EarbenchError(f"A study file may hold at most {MAX_FILE_CHARACTERS:,} characters.")
    try:
        table = tomllib.loads(source)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise EarbenchError(f"The study file is not valid TOML: {error}") from error
    models = (Study, TaskBlock, Transformed, Weighted, QuestPlus)
    with _at("", [key for model in models for key in model.model_fields]):
        study = Study(**{"name": default_name, **table})

    with _at("text"):
        _require_known(study.text, TEXT)
    with _at("blocks"):
        _require_distinct([block.name for block in study.blocks], "name")
        questions = [q.name for b in study.blocks if isinstance(b, QuestionsBlock) for q in b.questions]
        consents = [block.name for block in study.blocks if isinstance(block, ConsentBlock)]
        _require_distinct(questions + consents, "question name")
    blocks = [
        _completed(study, block, f"blocks[{number}]") if isinstance(block, TaskBlock) else block
        for number, block in enumerate(study.blocks, 1)
    ]
    with _at("between"):
        _require_known(study.between, {name for task in study.tasks for name in between_factors(study, task)})
        _require_few_cells(study.between)
    study = study.model_copy(update={"blocks": blocks, "text": TEXT | study.text})
    if (trials := sum(trial_counts(study))) > MAX_TRIALS:
        raise EarbenchError(f"The study has {trials:,} trials per listener, and the limit is {MAX_TRIALS:,}.")
    return study


def _completed(study: Study, block: TaskBlock, key: str) -> TaskBlock:
    """The block with its paradigm's defaults written out, so that a later release cannot change a frozen study."""
    with _at(f"{key}.paradigm"):
        task = paradigm(block.paradigm)
    with _at(f"{key}.text"):
        _require_known(block.text, task.text)
    given = {**block.settings, **between_factors(study, block)}
    crossed = {name: levels for name, levels in task.crossed.items() if name not in given}
    block = block.model_copy(
        update={"within": block.within | (crossed | block.within), "text": task.text | block.text}
    )

    with _at(key):
        tracked = [block.track.setting] if block.track else []
        _require_distinct(
            [*block.settings, *block.within, *between_factors(study, block), *tracked], "setting"
        )
    with _at(f"{key}.grouped_by"):
        _require_known(block.grouped_by, block.within)
    with _at(f"{key}.settings", task.model_fields):
        defaults = task(**{k: v for k, v in block.settings.items() if not k.startswith(PROCESSOR_PREFIX)})
    factors = all_factors(study, block)
    defaults = defaults.settled(study.language, factors)
    block = block.model_copy(update={"settings": block.settings | defaults.model_dump()})

    for name, levels in factors.items():
        with _at(f"{key}.within" if name in block.within else "between", task.model_fields):
            _require_distinct(levels, f"level of {name}")
            for level in levels:
                condition_of(study, block, first_levels(study, block) | {name: level})
    with _at(key):
        _require_few_cells(factors)
        _require_valid(study, block, {})
    with _at(f"{key}.practice_settings", task.model_fields):
        _require_valid(study, block, block.practice_settings)
    if not block.track:
        return block
    with _at(f"{key}.track", task.model_fields):
        return block.model_copy(update={"track": _completed_track(study, block, block.track)})


def _completed_track(study: Study, block: TaskBlock, track: Rule) -> Rule:
    if block.trials_per_cell or block.grouped_by:
        raise EarbenchError("a staircase decides its own trials, so leave out trials_per_cell and grouped_by")
    condition = condition_of(study, block, first_levels(study, block))
    settings = condition.task.model_dump() | {
        PROCESSOR_PREFIX + key: value for key, value in condition.processor
    }
    types = {name: field.annotation for name, field in type(condition.task).model_fields.items()}
    _require_known([track.setting], [name for name, value in settings.items() if type(value) in (int, float)])
    whole = types.get(track.setting, type(settings[track.setting])) is int
    labels = next(iter(condition.task.items().values()))
    _require_known(track.per, [*block.within, *labels, "item"])
    for bound in (track.easiest, track.hardest):
        _require_valid(study, block, {track.setting: bound})
    derived: dict[str, Any] = {"whole": whole or track.whole}
    if "chance" not in track.model_fields_set:
        derived["chance"] = 1 / (condition.task.n_choices or math.inf)
    return track.model_copy(update=derived)


def _require_few_cells(factors: dict[str, list[Any]]) -> None:
    if math.prod(map(len, factors.values())) > MAX_CELLS:
        raise EarbenchError(f"its factors make more than {MAX_CELLS} combinations")


def _require_valid(study: Study, block: TaskBlock, changes: Levels) -> None:
    for cell in crossing(all_factors(study, block)):
        condition_of(study, block, cell | changes)


def _require_known(names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            options = f" Choose from: {', '.join(sorted(known))}." if known else ""
            raise EarbenchError(f"{name!r} is not known here.{_suggestion(name, known) or options}")


def _require_distinct(values: list[Any], what: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise EarbenchError(f"the {what} {value!r} is given twice")


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), [other for other in known if other != name], n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


@contextmanager
def _at(key: str, known: Iterable[str] = ()) -> Iterator[None]:
    """Report what goes wrong inside as a fault of this key of the study file."""
    try:
        yield
    except ValidationError as error:
        faults = {_path(key, fault["loc"]): _explain(fault, known) for fault in reversed(error.errors()[:10])}
        raise EarbenchError("\n".join(f"{path}: {why}" for path, why in reversed(faults.items()))) from error
    except EarbenchError as error:
        raise EarbenchError(f"{key}: {error}") from error


def _path(key: str, location: tuple[int | str, ...]) -> str:
    parts = [part for part in location if part not in _UNION_TAGS and not str(part).endswith(" block")]
    return (key + "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in parts)).lstrip(".")


def _explain(fault: Any, known: Iterable[str]) -> str:
    if fault["type"] == "extra_forbidden":
        return "there is no such key here." + _suggestion(fault["loc"][-1], known)
    if fault["type"] == "missing":
        return "this key is needed."
    if fault["type"] == "union_tag_not_found":
        return f"it needs the key {fault['ctx']['discriminator']}."
    if fault["type"] == "string_pattern_mismatch" and fault["loc"][-1] == "name":
        return f"{fault['input']!r} may hold only letters, digits and - _ ."
    if fault["type"] == "value_error" or isinstance(fault["input"], dict | list):
        return fault["msg"].removeprefix("Value error, ") + "."
    return f"{fault['msg']}, not {fault['input']!r}."

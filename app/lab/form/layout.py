"""The controls of a whole study. They come from the schemas, so a new paradigm needs nothing here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from app.adaptive import AnyRule
from app.lab import words
from app.lab.form.controls import Control, Schema, options_of, settings_of, variants_of
from app.lab.form.document import Path, Table, value_at
from app.paradigms import paradigm
from app.studies.conditions import PROCESSOR_PREFIX
from app.studies.schema import ConsentBlock, Question, Study, TaskBlock
from app.studies.text import TEXT
from auditory.errors import EarbenchError
from auditory.processors import Processor

MODES = {
    "fixed": "Fixed",
    "within": "Varies by trial",
    "between": "Varies by group",
    "track": "Staircase",
}
_BUILT_IN_PROCESSORS = {"intact": {"kind": "intact"}, "vocoded": {"kind": "vocoder"}}
#: These have parts of the form to themselves, or follow from other settings.
_SET_ELSEWHERE = {
    *("between", "processors", "text", "blocks", "paradigm", "settings", "within", "track"),
    *("practice_settings", "setting", "chance", "whole"),
}
_TRACK_VALUES = ("start", "easiest", "hardest")
_ONE_LINE = {"title", "completion_code", "ask"}


@dataclass(frozen=True)
class Setting:
    """One setting of a paradigm: how it varies, and its value or values."""

    key: str
    mode_name: str
    mode: str
    modes: list[str]
    control: Control
    default: Any
    is_main: bool


@dataclass
class BlockForm:
    kind: str  # a paradigm, "consent" or "questions"
    name: str
    controls: list[Control] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    track: list[Control] = field(default_factory=list)
    practice: list[Control] = field(default_factory=list)
    texts: list[Control] = field(default_factory=list)
    questions: list[list[Control]] = field(default_factory=list)


class StudyForm:
    """`table` has the shape of a study, but its values may be wrong."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.controls: list[Control] = []
        self.general = self._group((), {k: s for k, s in settings_of(Study).items() if k != "name"})
        self.texts = self._texts(("text",), TEXT)
        self.processors = {
            name: self._variant(("processors", name), "kind", variants_of(Processor))
            for name in table.get("processors", {})
        }
        self.blocks = [self._block(("blocks", number), block) for number, block in enumerate(table["blocks"])]

    def _control(self, path: Path, schema: Schema, *, name: Path | None = None) -> Control:
        if path[-1] in _ONE_LINE:
            schema = schema | {"maxLength": 0}
        text = ".".join(map(str, name or path))
        self.controls.append(
            Control(text, path, schema, value_at(self.table, path), schema.get("needed", False))
        )
        return self.controls[-1]

    def _group(self, path: Path, schemas: Mapping[str, Schema]) -> list[Control]:
        return [
            self._control((*path, key), schema)
            for key, schema in schemas.items()
            if key not in _SET_ELSEWHERE
        ]

    def _texts(self, path: Path, defaults: Mapping[str, str]) -> list[Control]:
        return [
            self._control(
                (*path, key), {"type": "string", "default": text, "maxLength": 20_000 * (len(text) > 60)}
            )
            for key, text in defaults.items()
        ]

    def _variant(self, path: Path, tag: str, variants: Mapping[str, Mapping[str, Schema]]) -> list[Control]:
        schemas = variants.get(value_at(self.table, (*path, tag)), {})
        needed_first = dict(sorted(schemas.items(), key=lambda entry: not entry[1]["needed"]))
        choice = self._control((*path, tag), {"enum": list(variants), "needed": True})
        return [choice, *self._group(path, needed_first)]

    def _block(self, path: Path, block: Table) -> BlockForm:
        if "consent" in block:
            consent = self._control((*path, "consent"), settings_of(ConsentBlock)["consent"])
            return BlockForm("consent", block.get("name", "consent"), [consent])
        if "questions" in block:
            questions = [
                self._group((*path, "questions", number), settings_of(Question))
                for number in range(len(block["questions"]))
            ]
            return BlockForm("questions", block.get("name", "questions"), questions=questions)
        return self._task(path, block)

    def _task(self, path: Path, block: Table) -> BlockForm:
        task, schemas = paradigm(block["paradigm"]), self._task_settings(block)
        form = BlockForm(block["paradigm"], block.get("name") or block["paradigm"])
        form.settings = [self._setting(path, block, key, schema) for key, schema in schemas.items()]
        form.texts = self._texts((*path, "text"), task.text)
        form.practice = self._group(
            (*path, "practice_settings"),
            {key: schema | {"default": None, "description": ""} for key, schema in schemas.items()},
        )
        factors = [setting.key for setting in form.settings if setting.mode == "within"]
        own = settings_of(TaskBlock) | {"grouped_by": _some_of(settings_of(TaskBlock)["grouped_by"], factors)}
        own["name"] = own["name"] | {"default": block["paradigm"], "needed": False}
        if "track" in block:
            del own["trials_per_cell"]
            form.track = self._variant((*path, "track"), "rule", _rules(block, factors))
        if "track" in block or not factors:
            del own["grouped_by"]
        form.controls = self._group(path, own)
        return form

    def _task_settings(self, block: Table) -> dict[str, Schema]:
        """The paradigm's own, and those that all of the block's processors have."""
        processors = _BUILT_IN_PROCESSORS | self.table.get("processors", {})
        schemas = dict(settings_of(paradigm(block["paradigm"])))
        schemas["processing"] = schemas["processing"] | {"enum": list(processors)}
        named = levels_of(self.table, block, "processing") or [schemas["processing"]["default"]]
        used = [processors[name] for name in named if name in processors]
        kinds = [variants_of(Processor).get(processor.get("kind"), {}) for processor in used]
        for key, schema in kinds[0].items() if kinds else ():
            if all(key in kind for kind in kinds):
                schemas[PROCESSOR_PREFIX + key] = schema | {
                    "default": used[0].get(key, schema.get("default"))
                }
        return schemas

    def _setting(self, path: Path, block: Table, key: str, schema: Schema) -> Setting:
        task, mode = paradigm(block["paradigm"]), mode_of(self.table, block, key)
        is_number = schema.get("type") in ("number", "integer") and not options_of(schema)
        can_vary = schema.get("type") in ("number", "integer", "string", "boolean")
        modes = list(MODES)[: 4 if is_number else 3 if can_vary else 1]
        if mode in ("within", "between"):
            levels = {"type": "array", "items": schema, "description": schema.get("description", "")}
            where = (*path, mode, key) if mode == "within" else (mode, key)
            control = self._control(
                where, levels | {"default": task.crossed.get(key), "needed": True}, name=(*path, mode, key)
            )
        else:
            control = self._control((*path, "settings", key), schema | {"needed": key in task.crossed})
        is_main = mode != "fixed" or control.value is not None or key in task.reported or key == "material"
        mode_name = ".".join(map(str, (*path, "mode", key)))
        return Setting(key, mode_name, mode, modes, control, schema.get("default"), is_main)


def mode_of(study: Table, block: Table, key: str) -> str:
    if value_at(block, ("track", "setting")) == key:
        return "track"
    if key in study.get("between", {}):
        return "between"
    is_crossed = key in paradigm(block["paradigm"]).crossed and key not in block.get("settings", {})
    return "within" if is_crossed or key in block.get("within", {}) else "fixed"


def levels_of(study: Table, block: Table, key: str) -> list[Any]:
    """The values that the study file gives a setting, if any."""
    if key in block.get("settings", {}):
        return [block["settings"][key]]
    if value_at(block, ("track", "setting")) == key and "start" in block["track"]:
        return [block["track"]["start"]]
    crossed = paradigm(block["paradigm"]).crossed.get(key, [])
    return list(value_at(block, ("within", key)) or value_at(study, ("between", key)) or crossed)


def _some_of(schema: Schema, names: Iterable[str]) -> Schema:
    return schema | {"items": {"enum": list(names)}}


def _rules(block: Table, factors: list[str]) -> dict[str, dict[str, Schema]]:
    """Each rule's settings, with what can have a staircase of its own, and in the tracked setting's unit."""
    try:
        chosen = {key: value for key, value in block.get("settings", {}).items() if key.endswith("material")}
        labels = list(next(iter(paradigm(block["paradigm"])(**chosen).items().values())))
    except (EarbenchError, ValueError):
        labels = []
    unit = {"unit": words.unit(block["track"]["setting"])}
    return {
        name: {key: schema | unit if key in _TRACK_VALUES else schema for key, schema in schemas.items()}
        | {"per": _some_of(schemas["per"], [*factors, *labels, "item"]) | {"label": "One staircase per"}}
        for name, schemas in variants_of(AnyRule).items()
    }

"""What a submitted study form does to the study's file."""

import itertools
import tomllib
from collections.abc import Iterable
from typing import Any

from werkzeug.datastructures import MultiDict

from app.adaptive import AnyRule
from app.lab.form.controls import variants_of
from app.lab.form.document import Table, put, rewritten, value_at
from app.lab.form.layout import MODES, Setting, StudyForm, levels_of
from app.paradigms import paradigm
from app.studies.conditions import PROCESSOR_PREFIX
from app.studies.reading import preset_names, study_source
from auditory.errors import EarbenchError
from auditory.processors import Processor

_CONSENT = "Say here what the study involves, what is stored, and how to withdraw."


def submitted(source: str, sent: MultiDict) -> str:
    """Only what was changed is written, so the rest of the file stays as its author left it."""
    table = tomllib.loads(source)
    form = StudyForm(table)
    for control in form.controls:
        if control.name in sent and control.is_changed_by(texts := sent.getlist(control.name)):
            value = control.read(texts)
            # Without its one key, a block of consent would be no block at all.
            put(table, control.path, "" if value is None and control.path[-1] == "consent" else value)
    for block, block_form in zip(table["blocks"], form.blocks, strict=True):
        for setting in block_form.settings:
            if (mode := sent.get(setting.mode_name)) in MODES and mode != setting.mode:
                _set_mode(table, block, setting, mode)
    _drop_leftovers(table, form)
    return rewritten(source, table)


def reshaped(source: str, action: str, sent: MultiDict) -> str:
    """`action` is the value of the button that was pressed, such as "up 2"."""
    table = tomllib.loads(source)
    blocks = table["blocks"]
    match action.split():
        case ["add"]:
            _add_block(blocks, sent["new_block"])
        case ["up", number]:
            blocks.insert(int(number) - 1, blocks.pop(int(number)))
        case ["remove", number] if len(blocks) > 1:
            del blocks[int(number)]
            tasks = [block for block in blocks if "paradigm" in block]
            for key in list(table.get("between", {})):
                if not any(_has(block, key) for block in tasks):
                    put(table, ("between", key), None)
        case ["ask", number]:
            blocks[int(number)]["questions"].append(_question(blocks))
        case ["unask", number, question]:
            del blocks[int(number)]["questions"][int(question)]
        case ["process"]:
            name = sent["new_processor"].strip() or _free("processor", table.get("processors", {}))
            if name in table.get("processors", {}):
                raise EarbenchError(f"There is already a processor named {name}.")
            put(table, ("processors", name), {"kind": "vocoder"})
        case ["unprocess", number]:
            put(table, ("processors", list(table["processors"])[int(number)]), None)
    return rewritten(source, table)


def _set_mode(study: Table, block: Table, setting: Setting, mode: str) -> None:
    key = setting.key
    levels = levels_of(study, block, key) or [value for value in [setting.default] if value is not None]
    # A factor between listeners belongs to the study, and so holds in every block that has the setting.
    shared = "between" in (mode, setting.mode)
    for each in [other for other in study["blocks"] if _has(other, key)] if shared else [block]:
        _unset(each, key)
        if mode == "fixed" or (mode != "between" and each is not block):
            put(each, ("settings", key), next(iter(levels), None))
    put(study, ("between", key), levels if mode == "between" else None)
    if mode == "within":
        put(block, ("within", key), levels)
    if mode == "track":
        if old := block.pop("track", None):
            put(block, ("settings", old["setting"]), old.get("start"))
        block["track"] = {"rule": next(iter(variants_of(AnyRule))), "setting": key}
        put(block, ("track", "start"), next(iter(levels), None))
        block.pop("trials_per_cell", None)
        block.pop("grouped_by", None)


def _has(block: Table, key: str) -> bool:
    return "paradigm" in block and (
        key in paradigm(block["paradigm"]).model_fields or key.startswith(PROCESSOR_PREFIX)
    )


def _unset(block: Table, key: str) -> None:
    put(block, ("settings", key), None)
    put(block, ("within", key), None)
    if value_at(block, ("track", "setting")) == key:
        del block["track"]
    for path in (("grouped_by",), ("track", "per")):
        put(block, path, [name for name in value_at(block, path) or () if name != key] or None)


def _drop_leftovers(table: Table, before: StudyForm) -> None:
    """Settings of a rule or a processor that is no longer chosen would be errors with no control to mend them."""
    chosen = [(block["track"], "rule", AnyRule) for block in table["blocks"] if "track" in block]
    chosen += [(processor, "kind", Processor) for processor in table.get("processors", {}).values()]
    for settings, tag, union in chosen:
        for key in settings.keys() - {tag, *variants_of(union).get(settings.get(tag), settings)}:
            del settings[key]
    for block, old, new in zip(table["blocks"], before.blocks, StudyForm(table).blocks, strict=True):
        for key in {setting.key for setting in old.settings} - {setting.key for setting in new.settings}:
            _unset(block, key)
            put(block, ("practice_settings", key), None)
            put(table, ("between", key), None)


def _add_block(blocks: list[Table], kind: str) -> None:
    block: Table
    if kind == "consent":
        block = {"consent": _CONSENT}
    elif kind == "questions":
        block = {"questions": [_question(blocks)]}
    else:
        block = _starter(kind)
    name = _free(block.get("name", kind), [_name(other) for other in blocks])
    blocks.insert(0 if kind == "consent" else len(blocks), block if name == kind else block | {"name": name})


def _starter(name: str) -> Table:
    """A paradigm's block as a preset has it, and best of all the preset that is named after it."""
    paradigm(name)
    for preset in sorted(
        preset_names(), key=lambda preset: (preset != name.replace("_", "-"), preset == "tour")
    ):
        for block in tomllib.loads(study_source(preset)[0])["blocks"]:
            if block.get("paradigm") == name:
                return block
    return {"paradigm": name}


def _question(blocks: list[Table]) -> Table:
    taken = [question.get("name") for block in blocks for question in block.get("questions", ())]
    return {"name": _free("question", taken), "ask": "What would you like to ask?"}


def _name(block: Table) -> str:
    return block.get("name") or block.get("paradigm") or ("consent" if "consent" in block else "questions")


def _free(name: str, taken: Iterable[Any]) -> str:
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)

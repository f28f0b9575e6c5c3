"""One control of a form, made from the JSON schema of one setting."""

import math
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

import tomlkit
from pydantic import TypeAdapter

from app.lab import words
from app.lab.form.document import Path
from app.paradigms._speech import material_names

Schema = dict[str, Any]
_NUMBERS = ("number", "integer")
_LONG_TEXT = 1000


@dataclass(frozen=True)
class Control:
    """`value` is None where the study file says nothing, and an emptied control makes it so."""

    name: str
    path: Path
    schema: Schema
    value: Any
    required: bool = False

    @property
    def label(self) -> str:
        return self.schema.get("label") or words.label(str(self.path[-1]))

    @property
    def unit(self) -> str:
        return self.schema.get("unit", words.unit(str(self.path[-1])))

    @property
    def hint(self) -> str:
        return words.with_labels(self.schema.get("description", "").replace("`", "").rstrip("."))

    @property
    def kind(self) -> str:
        if self.schema.get("type") == "array":
            items = self.schema.get("items", {})
            if options_of(items) is not None:
                return "several"
            return (
                "numbers"
                if items.get("type") in _NUMBERS
                else "lines"
                if items.get("type") == "string"
                else "toml"
            )
        if self.schema.get("type") == "boolean" and self.schema.get("default") is not None:
            return "checkbox"
        if options_of(self.schema) is not None:
            return "select"
        if self.schema.get("type") == "string":
            return "textarea" if self.schema.get("maxLength", 0) > _LONG_TEXT else "text"
        return "number" if self.schema.get("type") in _NUMBERS else "toml"

    @property
    def options(self) -> dict[str, Any]:
        """By the text that the form sends. A value that the schema lacks stays on offer, so that it is not lost."""
        offered = options_of(self.schema.get("items", self.schema)) or []
        return {_text(option): option for option in [*offered, *self._listed]}

    @property
    def shown(self) -> list[str]:
        if self.kind == "toml" and self._current is not None:
            table = tomlkit.inline_table()
            table["value"] = self._current
            return [table.as_string().removeprefix("{value = ").removesuffix("}")]
        texts = [_text(value) for value in self._listed]
        if self.kind in ("numbers", "lines"):
            return [(", " if self.kind == "numbers" else "\n").join(texts)]
        return texts

    def is_changed_by(self, sent: list[str]) -> bool:
        shown = [text for text in self.shown if self.kind != "checkbox" or text == "true"]
        return set(_tidied(sent)) != set(_tidied(shown))

    def read(self, sent: list[str]) -> Any:
        """Text that is not a number stays text, for the study's own checks to name."""
        texts = _tidied(sent)
        value: Any = None
        if self.kind == "checkbox":
            value = bool(texts)
        elif self.kind == "several":
            value = [self.options.get(text, text) for text in texts]
        elif texts and self.kind == "numbers":
            value = _numbers(texts[0])
        elif texts and self.kind == "lines":
            value = _tidied(texts[0].split("\n"))
        elif texts:
            readers = {"number": _number, "toml": _toml, "select": lambda text: self.options.get(text, text)}
            value = readers.get(self.kind, str)(texts[0])
        return None if value == self.schema.get("default") and not self.required else value

    @property
    def _current(self) -> Any:
        return self.schema.get("default") if self.value is None else self.value

    @property
    def _listed(self) -> list[Any]:
        return (
            self._current
            if isinstance(self._current, list)
            else []
            if self._current is None
            else [self._current]
        )


def options_of(schema: Schema) -> list[Any] | None:
    if schema.get("format") == "material":
        return material_names()
    return [True, False] if schema.get("type") == "boolean" else schema.get("enum")


@cache
def settings_of(model: Any) -> dict[str, Schema]:
    whole = model.model_json_schema()
    return _properties(whole, whole)


@cache
def variants_of(union: Any) -> dict[str, dict[str, Schema]]:
    """The settings of each member of a tagged union, by its tag."""
    whole = TypeAdapter(union).json_schema()
    tag = whole["discriminator"]["propertyName"]
    names = {ref: name for name, ref in whole["discriminator"]["mapping"].items()}
    return {
        names[member["$ref"]]: {
            k: s for k, s in _properties(_plain(member, whole), whole).items() if k != tag
        }
        for member in whole["oneOf"]
    }


def _properties(model: Schema, whole: Schema) -> dict[str, Schema]:
    return {
        name: _plain(schema, whole) | {"needed": name in model.get("required", ())}
        for name, schema in model["properties"].items()
    }


def _plain(schema: Schema, whole: Schema) -> Schema:
    """With references followed, and `X or None` as X."""
    if "$ref" in schema:
        schema = whole["$defs"][schema["$ref"].rpartition("/")[2]] | schema
    kinds = [kind for kind in schema.get("anyOf", ()) if kind.get("type") != "null"]
    if len(kinds) == 1:
        schema = _plain(kinds[0], whole) | schema
    return schema | {"items": _plain(schema["items"], whole)} if "items" in schema else schema


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _tidied(texts: list[str]) -> list[str]:
    return [text.replace("\r\n", "\n").strip() for text in texts if text.strip()]


def _numbers(text: str) -> list[int | float | str]:
    """2,5 may be one number or two, so it stays text and is refused. 0,5,10 can only be a list."""
    entries = [entry for entry in re.split(r",?[;\s]+|,$", text) if entry]
    if len(entries) == 1 and entries[0].count(",") > 1:
        entries = entries[0].split(",")
    return [_number(entry) for entry in entries]


def _number(text: str) -> int | float | str:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return text
    if not math.isfinite(number):
        return text
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else number


def _toml(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text

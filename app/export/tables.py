"""A study's tables, each column with its meaning. Every format is written from these."""

import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from app.export.session_table import SessionTable
from app.export.stored import StoredStudy
from app.export.threshold_table import threshold_columns, threshold_rows
from app.export.trial_table import Values, in_order
from app.paradigms import paradigm
from app.store.models import ParticipantRow
from app.studies.conditions import PROCESSOR_PREFIX

Progress = Callable[[Sequence[ParticipantRow]], Iterable[ParticipantRow]]
UNDESCRIBED = "A column that the paradigm adds"
_UNITS = {"_per_s": "1/s", "_db_spl": "dB SPL", "_db": "dB", "_hz": "Hz", "_s": "s"}


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    unit: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    rows: Callable[[], Iterable[Values]]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


class Tables:
    def __init__(self, study: StoredStudy, progress: Progress) -> None:
        self.study, self._progress = study, progress

    @property
    def title(self) -> str:
        return self.study.designs[max(self.study.designs)].title

    @cached_property
    def trials(self) -> Table:
        columns = self._described("trials", self.study.trial_columns)
        return Table("trials", columns, lambda: self.study.trials(self._progress(self.study.participants)))

    @cached_property
    def sessions(self) -> Table:
        table = SessionTable(self.study)
        own = {column: f"The reply to: {table.asked[name]}" for name, column in table.reply_columns.items()}
        for block in table.checks:
            own[f"check_{block}"] = f"The block {block}: passed, failed or skipped. Empty without a verdict"
            own[f"check_{block}_detail"] = f"The score in the block {block}, or why it was skipped"
        return Table(
            "sessions",
            self._described("sessions", table.columns, own),
            lambda: in_order(table.columns, table.rows()),
        )

    @cached_property
    def thresholds(self) -> Table:
        names = threshold_columns(self.study)
        columns = self._described("thresholds", names)
        return Table("thresholds", columns, lambda: in_order(names, threshold_rows(self.study)))

    @cached_property
    def dictionary(self) -> Table:
        rows = [
            (table.name, column.name, column.unit, column.description)
            for table in (self.trials, self.sessions, self.thresholds)
            for column in table.columns
        ]
        columns = [Column(name, "") for name in ("table", "column", "unit", "description")]
        return Table("dictionary", columns, lambda: rows)

    def _described(self, table: str, names: list[str], own: dict[str, str] | None = None) -> list[Column]:
        meanings = self._settings | _meanings()["trials"] | _meanings()[table]
        return [
            Column(name, own[name])
            if own and name in own
            else Column(name, meanings.get(name, UNDESCRIBED), _unit(name))
            for name in names
        ]

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The settings of the study's paradigms and processors. One name may mean a thing of its own in each."""
        meanings: dict[str, dict[str, str]] = {}
        for design in self.study.designs.values():
            owners = [("", block.paradigm, paradigm(block.paradigm).model_fields) for block in design.tasks]
            owners += [(PROCESSOR_PREFIX, p.kind, type(p).model_fields) for p in design.processors.values()]
            for prefix, owner, fields in owners:
                for name, field in fields.items():
                    meanings.setdefault(prefix + name, {})[owner] = (field.description or "").rstrip(".")
        return {
            name: next(iter(texts.values()))
            if len(set(texts.values())) == 1
            else ". ".join(f"In {owner}: {text}" for owner, text in texts.items())
            for name, texts in meanings.items()
        }


@cache
def _meanings() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("columns.toml").read_text(encoding="utf-8"))


def _unit(name: str) -> str:
    return next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), "")

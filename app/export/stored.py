"""A study in the database, and its trial table."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain, repeat
from operator import itemgetter

from app.export.trial_table import Row, Values, table_columns
from app.store import results
from app.store.models import ParticipantRow, StudyRow
from app.studies.plan import group_of
from app.studies.schema import Study

_AS_STORED = (
    "practice", "item", "expected", "track", "track_value", "session", "correct", "rt_s",
    "reversal", "interrupted", "audio_sha256", "plays", "late_s", "rate_hz", "ear",
)  # fmt: skip
#: Columns of the trial table, and the fields of a stored trial that they come from.
_FIELDS = {"block": "block", "calibration": "calibration_id", "response": "response", "trial": "number"} | {
    n: n for n in _AS_STORED
}
_FACTS = ("study", "study_version", "participant", "excluded")
_CONDITIONS_KEPT = 4096
_TOKEN_CHARACTERS = 32
_LONG_WORD = re.compile(rf"(/(?:booth|join|welcome)/)?([A-Za-z0-9_-]{{{_TOKEN_CHARACTERS},}})")


def iso(time: datetime | str | None) -> str | None:
    """To the millisecond. Text is written as `str` writes a time."""
    text = str(time)
    return f"{text[:10]}T{text[11:19]}.{text[20:23] or '000'}Z" if time else None


class StoredStudy:
    """Who had enrolled, and on which versions, when the export began."""

    def __init__(self, study: StudyRow) -> None:
        self.id, self.name = study.id, study.name
        self.participants = results.participants_of(study.id)
        self.versions = {version.id: version for version in results.versions_of(study.id)}
        self._tokens = {study.open_token, *(participant.token for participant in self.participants)}

    def without_tokens(self, text: str) -> str:
        """A link pasted into a note, an answer or an ID would let any reader of the data use it."""

        def hidden(match: re.Match) -> str:
            if not (match[1] or match[2] in self._tokens):
                return match[0]
            # The digest keeps two such IDs apart.
            return f"{match[1] or ''}hidden-{hashlib.sha256(match[2].encode()).hexdigest()[:8]}"

        return _LONG_WORD.sub(hidden, text)

    @cached_property
    def designs(self) -> dict[int, Study]:
        return {key: Study.model_validate(version.settings) for key, version in self.versions.items()}

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(name for design in self.designs.values() for name in design.between))

    @cached_property
    def trial_columns(self) -> list[str]:
        return table_columns(version.description for version in self.versions.values())

    @property
    def trial_count(self) -> int:
        return sum(map(trials_taken, self.participants))

    def facts(self, participant: ParticipantRow) -> Row:
        """What every table says of a participant."""
        version = participant.version_id and self.versions[participant.version_id].number
        values = (
            self.name,
            version,
            self.without_tokens(participant.code),
            participant.excluded_because is not None,
        )
        return dict(zip(_FACTS, values, strict=True))

    def group(self, participant: ParticipantRow) -> Row:
        if participant.version_id is None or participant.seat is None:
            return {}
        return group_of(self.designs[participant.version_id], participant.seat)

    def trials(self, participants: Iterable[ParticipantRow]) -> Iterator[Values]:
        """In the order of `trial_columns`."""
        return chain.from_iterable(self._batches(participants))

    def _batches(self, participants: Iterable[ParticipantRow]) -> Iterator[Iterator[Values]]:
        """Put together column by column. A dict per row would double the time."""
        known = [*_FIELDS, "answered_at", "calibrated", "method", "listener", *_FACTS]
        rest = [name for name in self.trial_columns if name not in known]
        in_order = itemgetter(*map([*known, *rest].index, self.trial_columns))

        @lru_cache(_CONDITIONS_KEPT)
        def condition(version_id: int, block: str, columns_json: str) -> tuple:
            values = self.versions[version_id].description["blocks"][block] | json.loads(columns_json)
            return tuple(map(values.get, rest))

        for participant in participants:
            if not (version_id := participant.version_id):
                continue
            methods = dict(self.versions[version_id].description["methods"])
            person = [repeat(fact) for fact in ("human", *self.facts(participant).values())]
            for batch in results.finished_trials(participant.id, _FIELDS.values()):
                *stored, times, columns_json = zip(*batch, strict=True)
                blocks, calibrations, responses = stored[:3]
                if max(map(len, filter(None, responses)), default=0) >= _TOKEN_CHARACTERS:
                    stored[2] = tuple(text and self.without_tokens(text) for text in responses)
                calibrated = [calibration is not None for calibration in calibrations]
                own = (map(iso, times), calibrated, map(methods.pop, blocks, repeat(None)))
                conditions = zip(*map(condition, repeat(version_id), blocks, columns_json), strict=True)
                yield zip(*in_order((*stored, *own, *person, *conditions)), strict=False)


def trials_taken(participant: ParticipantRow) -> int:
    return participant.progress.get("trials", 0)

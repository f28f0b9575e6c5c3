"""Adds studies to the database, and enrols people in them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from app.running.course import Design
from app.store import studies
from app.store.connection import transaction
from app.store.models import ParticipantRow, StudyRow, VersionRow
from app.studies.describe import describe
from app.studies.kept_files import with_kept_files
from app.studies.reading import parse_study, study_source
from app.studies.schema import Study
from app.studies.survey import Survey, survey
from auditory.errors import EarbenchError

MAX_ENROLMENT = 10_000
MAX_CODE_CHARACTERS = 100
_DESIGNS_KEPT = 64


@dataclass(frozen=True)
class Version:
    design: Design
    survey: Survey


_versions: dict[str, Version] = {}


def add_study(source: str, default_name: str) -> tuple[Study, VersionRow]:
    """Check the study and store it. The same settings again change nothing."""
    study = parse_study(source, default_name)
    # The survey comes first: it refuses a file that is no dictionary or model, before that is copied.
    surveyed, study = survey(study), with_kept_files(study)
    settings = study.model_dump(mode="json")
    digest = hashlib.sha256(json.dumps(settings).encode()).hexdigest()
    facts = {"survey": asdict(surveyed), "description": describe(study)}
    with transaction():
        return study, studies.save_version(
            study.name, source=source, settings=settings, digest=digest, **facts
        )


def find_or_add(name_or_file: str) -> StudyRow:
    """The study of that name. A file, or a preset not yet added, is added first."""
    if not _is_file(name_or_file) and (row := studies.find_study(name_or_file)):
        return row
    study, _ = add_study(*study_source(name_or_file))
    return existing(study.name)


def existing(name_or_file: str) -> StudyRow:
    name = parse_study(*study_source(name_or_file)).name if _is_file(name_or_file) else name_or_file
    if row := studies.find_study(name):
        return row
    added = ", ".join(studies.study_names()) or "none"
    raise EarbenchError(f"No study named {name!r} has been added. The studies here are: {added}.")


def _is_file(name_or_file: str) -> bool:
    return name_or_file.lower().endswith(".toml")


def version(version_id: int, digest: str | None = None) -> Version:
    """Parsed once per process. The key is the digest, because a draft's id can be used again."""
    digest = digest or studies.digest_of(version_id)
    if not (found := _versions.get(digest)):
        if len(_versions) >= _DESIGNS_KEPT:
            _versions.clear()
        row = studies.version_by_id(version_id)
        found = _versions[digest] = Version(Design(Study.model_validate(row.settings)), Survey(**row.survey))
    return found


def enrol(study: StudyRow, codes: Sequence[str | None], **profile: Any) -> list[ParticipantRow]:
    """Enrol all of them or none. A code of None is numbered automatically."""
    codes = checked_codes(codes)
    with transaction():
        return studies.add_participants(study.id, codes, **profile)


def checked_codes(codes: Sequence[str | None]) -> list[str | None]:
    if len(codes) > MAX_ENROLMENT:
        raise EarbenchError(f"At most {MAX_ENROLMENT:,} participants can be enrolled at once.")
    stripped = [code if code is None else code.strip() for code in codes]
    for code in stripped:
        if code is not None and not (0 < len(code) <= MAX_CODE_CHARACTERS and code.isprintable()):
            raise EarbenchError(
                f"An ID is one line of 1 to {MAX_CODE_CHARACTERS} characters, not {code[:120]!r}."
            )
    return stripped

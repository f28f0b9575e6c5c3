"""The STUDY argument of commands that only read a study."""

from pathlib import Path

from app.studies.reading import load_study
from app.studies.schema import Study


def study_named(name_or_file: str) -> Study:
    """A file; else the latest version of an added study; else a preset."""
    if not Path(name_or_file).is_file():
        from app.factory import database
        from app.store.studies import find_study, latest_version

        with database():
            if row := find_study(name_or_file):
                return Study.model_validate(latest_version(row.id).settings)
    return load_study(name_or_file)

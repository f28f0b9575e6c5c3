"""One way in to every format, for the command and the console."""

from pathlib import Path

from app.export import FORMATS, TABLES
from app.export.bids import write_bids
from app.export.csv_file import write_values
from app.export.excel_file import write_excel
from app.export.psych_ds import write_psych_ds
from app.export.stored import StoredStudy
from app.export.tables import Progress, Tables
from app.store.models import StudyRow
from auditory.errors import EarbenchError

_WRITERS = {"excel": write_excel, "bids": write_bids, "psych-ds": write_psych_ds}


def export_study(
    study: StudyRow,
    path: Path,
    *,
    format: str = "csv",
    table: str = "trials",
    progress: Progress = iter,
) -> int:
    """Write the whole export or leave `path` as it was. Returns the rows of the CSV, or else the trials.

    CSV holds the one `table`, and the other formats hold them all. BIDS and Psych-DS make a folder, or a zip
    file if `path` ends in .zip. `progress` is given the participants whose trials are written.
    """
    for given, known in ((format, FORMATS), (table, TABLES)):
        if given not in known:
            raise EarbenchError(f"Cannot export {given!r}. Choose from {', '.join(known)}.")
    tables = Tables(StoredStudy(study), progress)
    if format != "csv":
        return _WRITERS[format](path, tables)
    chosen = getattr(tables, table)
    return write_values(path, chosen.names, chosen.rows())

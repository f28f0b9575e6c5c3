"""A study as a behavioural dataset in the Brain Imaging Data Structure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from app.export.csv_file import Cells, cell_text, quoted
from app.export.dataset import labels, methods, write_json, write_readme
from app.export.placing import whole_folder
from app.export.tables import Table, Tables
from app.export.trial_table import Values
from auditory.errors import EarbenchError

BIDS_VERSION = "1.10.0"
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})
#: BIDS allows only its own values in these columns, and a reply can be anything.
_RESERVED = {"age", "sex", "handedness", "species", "strain", "strain_rrid", "HED"}
_LAYOUT = (
    "Each participant has one file of trials per sitting and block. `participants.tsv` gives the ID that each "
    "`sub-` label stands for, with replies and checks. The thresholds of any staircases are in "
    "`derivatives/earbench/thresholds.tsv`. The JSON files describe every column."
)


class _TsvCells(Cells):
    separator, line_end = "\t", "\n"

    def written(self, value: Any) -> str:
        text = cell_text(value)
        text = text if text.isprintable() else text.translate(_ESCAPES)
        return quoted(text) if text.startswith('"') else text or "n/a"


def write_bids(path: Path, tables: Tables) -> int:
    """Returns the number of trials."""
    if not tables.study.trial_count:
        raise EarbenchError("A BIDS dataset needs trials, and nobody has answered one yet.")
    codes = (tables.study.facts(participant)["participant"] for participant in tables.study.participants)
    subjects = {code: f"sub-{label}" for code, label in labels(codes).items()}
    with whole_folder(path) as folder:
        description = {
            "Name": tables.study.name,
            "BIDSVersion": BIDS_VERSION,
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "Earbench", "Version": version("earbench")}],
        }
        write_json(folder / "dataset_description.json", description)
        write_readme(folder, tables, _LAYOUT)
        count = _write_trials(folder, tables, subjects)
        with_trials = {code: label for code, label in subjects.items() if (folder / label).is_dir()}
        _write_by_subject(folder / "participants.tsv", tables.sessions, with_trials)
        derived = folder / "derivatives" / "earbench"
        write_json(derived / "dataset_description.json", description | {"DatasetType": "derivative"})
        _write_by_subject(derived / "thresholds.tsv", tables.thresholds, with_trials)
    return count


def _write_trials(folder: Path, tables: Tables, subjects: dict[str, str]) -> int:
    block_methods, names, count = methods(tables), tables.trials.names, 0
    tasks, taken = labels(block_methods), set()
    run_of = itemgetter(names.index("session"), names.index("block"))
    for code, rows in groupby(tables.trials.rows(), itemgetter(names.index("participant"))):
        runs = defaultdict(list)
        for row in rows:
            runs[run_of(row)].append(row)
        for (session, block), run in runs.items():
            name = f"{subjects[code]}_ses-{session}_task-{tasks[block]}_beh.tsv"
            _write_tsv(folder / subjects[code] / f"ses-{session}" / "beh" / name, names, run)
            taken.add(block)
            count += len(run)
    texts = {block.name: block.text for design in tables.study.designs.values() for block in design.tasks}
    for block in taken:
        task = {
            "TaskName": tasks[block],
            "TaskDescription": block_methods[block],
            "Instructions": texts[block]["instructions"],
        }
        write_json(folder / f"task-{tasks[block]}_beh.json", task | _sidecar(tables.trials))
    return count


def _write_by_subject(path: Path, table: Table, subjects: dict[str, str]) -> None:
    code = table.names.index("participant")
    rows = ((subjects[row[code]], *row) for row in table.rows() if row[code] in subjects)
    _write_tsv(path, ["participant_id", *map(_free, table.names)], rows)
    write_json(path.with_suffix(".json"), _sidecar(table))


def _free(name: str) -> str:
    return f"{name}_reply" if name in _RESERVED else name


def _write_tsv(path: Path, names: Sequence[str], rows: Iterable[Values]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        _TsvCells().write(file, [names, *rows])


def _sidecar(table: Table) -> dict[str, Any]:
    return {
        _free(column.name): {"Description": column.description}
        | ({"Units": column.unit} if column.unit else {})
        for column in table.columns
    }

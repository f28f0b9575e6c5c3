"""A study as a Psych-DS dataset."""

from pathlib import Path
from typing import Any

from app.export.csv_file import write_values
from app.export.dataset import labels, summary, write_json, write_readme
from app.export.placing import whole_folder
from app.export.tables import Column, Tables

_LAYOUT = (
    "`data/` holds one file each of trials (one row per `participant` and `trial`), sessions (one per "
    "`participant`) and thresholds (one per `participant`, `block` and `track`). The JSON file beside each "
    "describes its columns."
)


def write_psych_ds(path: Path, tables: Tables) -> int:
    """Returns the number of trials."""
    (label,) = labels([tables.study.name]).values()
    variables: dict[str, Any] = {}
    counts = []
    with whole_folder(path) as folder:
        for table in (tables.trials, tables.sessions, tables.thresholds):
            file = folder / "data" / f"study-{label}_description-{table.name}_data.csv"
            counts.append(write_values(file, table.names, table.rows(), for_excel=False))
            own = {column.name: _variable(column) for column in table.columns}
            write_json(file.with_suffix(".json"), {"variableMeasured": list(own.values())})
            variables |= {name: variable for name, variable in own.items() if name not in variables}
        description = {
            "@context": "https://schema.org/",
            "@type": "Dataset",
            "name": tables.study.name,
            "description": summary(tables),
            "variableMeasured": list(variables.values()),
        }
        write_json(folder / "dataset_description.json", description)
        write_readme(folder, tables, _LAYOUT)
    return counts[0]


def _variable(column: Column) -> dict[str, str]:
    unit = {"unitText": column.unit} if column.unit else {}
    return {"@type": "PropertyValue", "name": column.name, "description": column.description, **unit}

from pathlib import Path

import click

from app.cli._progress import with_progress
from app.export import FORMATS, TABLES

_FORMAT_OF_SUFFIX = {".csv": ("csv",), ".xlsx": ("excel",), ".zip": ("bids", "psych-ds"), ".xls": ()}
_NOUNS = {"trials": "trial", "sessions": "participant", "thresholds": "staircase", "dictionary": "column"}


@click.command("export")
@click.argument("study")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="The file to write. For BIDS and Psych-DS, a new folder or a .zip file.",
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default excel for a .xlsx file, and otherwise csv.",
)
@click.option(
    "--table",
    type=click.Choice(TABLES, case_sensitive=False),
    default="trials",
    show_default=True,
    help="The table that a CSV holds. The other formats hold them all.",
)
def command(study: str, output: Path, format_: str | None, table: str) -> None:
    """Write STUDY's trials, sessions and thresholds."""
    from app.export.writing import export_study
    from app.factory import database
    from app.running.catalogue import existing

    suffix = output.suffix.lower()
    format_ = format_ or ("excel" if suffix == ".xlsx" else "csv")
    if format_ not in _FORMAT_OF_SUFFIX.get(suffix, FORMATS):
        raise click.UsageError(
            f"{output.name} does not suit the format {format_}. CSV goes in a .csv file, Excel in a .xlsx file, "
            "and BIDS or Psych-DS in a folder or a .zip file."
        )
    with database():
        count = export_study(
            existing(study),
            output,
            format=format_,
            table=table,
            progress=lambda participants: with_progress(participants, "Participants"),
        )
    noun = _NOUNS[table if format_ == "csv" else "trials"]
    click.echo(f"Wrote {count:,} {noun}{'' if count == 1 else 's'} to {output}")

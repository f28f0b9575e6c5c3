from pathlib import Path

import click

from app.cli._progress import with_progress


@click.command("export")
@click.argument("study")
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The file to write.")
@click.option("--format", "format_", type=click.Choice(["csv"]), default="csv", show_default=True)
def command(study: str, output: Path, format_: str) -> None:
    """Write STUDY's trials, one row each."""
    from app.export.csv_file import write_csv
    from app.export.stored import trial_table
    from app.factory import database
    from app.running.catalogue import existing

    with database():
        columns, rows = trial_table(existing(study))
        count = write_csv(output, columns, with_progress(rows, "Trials"))
    click.echo(f"Wrote {count:,} trials to {output}")

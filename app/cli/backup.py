from pathlib import Path

import click


@click.command("backup")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The zip file to write.  [default: a dated file in the data folder's backups]",
)
def command(output: Path | None) -> None:
    """Save the database and the recordings in one file. Safe while sessions run."""
    from app.factory import database
    from app.store.backup import dated_backup_path, write_backup
    from app.store.connection import engine

    with database():
        write_backup(engine(), output := output or dated_backup_path("backup"))
    click.echo(f"Wrote {output}")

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
    from app.folders import data_folder
    from app.store.backup import dated_backup_path, write_backup
    from app.store.connection import engine
    from app.store.studies import study_names

    with database():
        write_backup(engine(), output := output or dated_backup_path("backup"))
        names = ", ".join(study_names()) or "none"
    # Run as another user, this backs up another data folder, perhaps an empty one.
    click.echo(f"Wrote {output}")
    click.echo(f"It holds the lab in {data_folder()}, whose studies are: {names}.", err=True)

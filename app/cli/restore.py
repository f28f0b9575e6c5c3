from pathlib import Path

import click


@click.command("restore")
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the data that are here, after backing them up.")
def command(backup: Path, replace: bool) -> None:
    """Put BACKUP's database and recordings in place. Stop the server first."""
    from app.factory import database
    from app.store.backup import restore
    from app.store.connection import engine

    with database():
        earlier = restore(engine(), backup, replace=replace)
    click.echo(f"Restored {backup}. What was here before is in {earlier}")

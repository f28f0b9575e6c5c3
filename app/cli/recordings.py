from pathlib import Path

import click

from app.cli._progress import with_progress


@click.group("recordings")
def command() -> None:
    """Add and list sets of recordings."""


@command.command()
@click.argument("name")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The words or pairs, as CSV or Excel. By default the table among PATHS, or else the file names.",
)
def add(name: str, paths: tuple[Path, ...], table: Path | None) -> None:
    """Store the sound files, zips and folders in PATHS as the set NAME, for a study's `material`."""
    from app.recordings import import_recordings
    from app.recordings.upload import files_in

    corpus = import_recordings(
        name,
        files_in(paths),
        (table.name, table.read_bytes()) if table else None,
        progress=lambda groups: with_progress(groups, "Recordings"),
    )
    click.echo(f'Added {len(corpus):,} recordings. Use them in a block with material = "{name}".')


@command.command("list")
def list_() -> None:
    """Name the bundled sets and the lab's own."""
    from app.recordings import recording_sets

    for found in recording_sets():
        counts = {"recordings": found.recordings, "pairs": found.pairs, "sets": found.sets}
        facts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        click.echo(f"{found.name}: {facts}{' (bundled)' if found.bundled else ''}")

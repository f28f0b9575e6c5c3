from pathlib import Path

import click


@click.command("replay")
@click.argument("study")
@click.argument("participant")
@click.argument("trial", type=click.IntRange(1, 10**9))
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The WAV to write."
)
def command(study: str, participant: str, trial: int, output: Path) -> None:
    """Write the exact sound of a stored trial, checked against its hash.

    STUDY, PARTICIPANT and TRIAL are the columns of those names in the trial table.
    """
    from app.factory import database
    from app.running.catalogue import existing
    from app.running.playback import replayed_wav
    from app.store.sessions import trial_numbered
    from app.store.studies import find_participant

    with database():
        if not (person := find_participant(existing(study).id, participant)):
            raise click.ClickException(f"{study} has no participant {participant!r}.")
        if not (row := trial_numbered(person.id, trial)):
            raise click.ClickException(f"{participant} has no trial {trial}.")
        output.write_bytes(replayed_wav(row))
    click.echo(f"Wrote {output}. Its SHA-256 is the stored one, {row.audio_sha256}")

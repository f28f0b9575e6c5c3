import click


@click.group("study")
def command() -> None:
    """Add, list and show studies."""


@command.command()
@click.argument("study")
def add(study: str) -> None:
    """Check STUDY, a preset or a TOML file, and add it. A change to a study in use makes a new version."""
    from app.factory import database
    from app.running.catalogue import add_study
    from app.studies.reading import study_source

    with database():
        added, version = add_study(*study_source(study))
    click.echo(
        "{}, version {}: about {trials:,} trials in {minutes:.0f} minutes, up to {loudest_db_spl:.0f} dB SPL.".format(
            added.name, version.number, **version.survey
        )
    )


@command.command("list")
def list_() -> None:
    """Name the studies that have been added, and the presets."""
    from app.factory import database
    from app.store.studies import study_names
    from app.studies.reading import preset_names

    with database():
        click.echo(f"Added: {', '.join(study_names()) or 'none'}")
    click.echo(f"Presets: {', '.join(preset_names())}")


@command.command()
@click.argument("study")
def show(study: str) -> None:
    """Print the TOML of an added study or a preset, to start a study of your own from."""
    from app.factory import database
    from app.store.studies import find_study, latest_version
    from app.studies.reading import study_source

    with database():
        row = find_study(study)
        click.echo(latest_version(row.id).source if row else study_source(study)[0], nl=False)

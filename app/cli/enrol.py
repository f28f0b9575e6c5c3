import click


@click.command("enrol")
@click.argument("study")
@click.option(
    "--count", type=click.IntRange(1, 10_000), help="How many participants to number automatically."
)
@click.option(
    "--participant", "codes", metavar="ID", multiple=True, help="An ID of your own. Can be repeated."
)
@click.option("--url", help="The server's address as booths see it.  [default: that of the last `serve`]")
def command(study: str, count: int | None, codes: tuple[str, ...], url: str | None) -> None:
    """Enrol participants in STUDY, and print each one's ID and booth link."""
    from app.factory import database
    from app.running.catalogue import enrol, find_or_add
    from app.serving import booth_link

    if codes and count not in (None, len(codes)):
        raise click.UsageError("Give --count or --participant, not both.")
    with database():
        for participant in enrol(find_or_add(study), codes or [None] * (count or 1)):
            click.echo(f"{participant.code}\t{booth_link(participant.token, url)}")

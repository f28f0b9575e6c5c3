import click


@click.command("move")
@click.argument("url")
def command(url: str) -> None:
    """Copy the lab's data to the empty PostgreSQL database at URL. Stop the server first."""
    from app.factory import database
    from app.store.backup import move
    from app.store.connection import engine
    from app.store.engines import postgresql_url

    with database():
        move(engine(), postgresql_url(url))
    click.echo("Everything is copied. Set EARBENCH_DATABASE_URL to that address, and start the server again.")

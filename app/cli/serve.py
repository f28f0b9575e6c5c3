import click


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets the lab's network in.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--public-url",
    envvar="EARBENCH_PUBLIC_URL",
    help="The https address of a proxy in front. Links use it, and its X-Forwarded headers are trusted.",
)
def command(host: str, port: int, public_url: str | None) -> None:
    """Run the server, and print a link to the tour."""
    from app.serving import serve

    serve(host, port, public_url=public_url and public_url.rstrip("/"))

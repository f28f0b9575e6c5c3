"""Options of the commands that run models of hearing."""

import click


def _by_name(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if bare := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"'{bare[0]}' must look like NAME=VALUE, as in stretch=false.")
    return {name.strip(): value.strip() for name, value in (text.split("=", 1) for text in texts)}


settings_option = click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_by_name,
    help="A setting of a cochlear model, such as stretch=false. Can be repeated.",
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 10_000), help="Processes to use. By default, as many cores as pay."
)

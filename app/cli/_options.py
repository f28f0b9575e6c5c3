"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster whose scheduler is at this address, instead of on this machine's cores.",
)

include_option = click.option(
    "--include",
    type=click.Choice(["practice", "interrupted", "excluded"]),
    multiple=True,
    help="Keep these trials, which otherwise stay out. May be repeated.",
)

folder_option = click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder to write."
)


def report_option(default: str) -> Callable:
    return click.option(
        "-o",
        "--output",
        "folder",
        default=default,
        show_default=True,
        type=click.Path(file_okay=False, writable=True, path_type=Path),
        help="The folder for report.html, its tables and its figures.",
    )

"""Options that several commands share."""

import click

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster whose scheduler is at this address, instead of on this machine's cores.",
)
